// The height and its slopes, in a texture that can be filtered.

@group(0) @binding(0) var<uniform> water: Water;
@group(0) @binding(1) var state: texture_2d<f32>;
@group(0) @binding(2) var surface: texture_storage_2d<rgba16float, write>;

fn rise(cell: vec2<i32>, axis: vec2<i32>) -> f32 {
    return (textureLoad(state, clamp_cell(cell + axis), 0).x - textureLoad(state, clamp_cell(cell - axis), 0).x) / 2.0;
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < water.cells) {
        let cell = vec2<i32>(id.xy);
        let slopes = vec2(rise(cell, vec2(1, 0)), rise(cell, vec2(0, 1))) / cell_size();
        textureStore(surface, cell, vec4(textureLoad(state, cell, 0).x, slopes, 0.0));
    }
}
