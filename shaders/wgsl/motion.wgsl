// Where instances were in the last frame.

@group(0) @binding(12) var<storage, read> previous_instances: array<vec4<u32>>;

fn load_previous_instance(index: u32) -> Instance {
    var instance = load_instance(index);
    let row = instance.previous * INSTANCE_QUADS;
    if instance.previous >= view.moved_instances || previous_instances[row + 4u].w != index {
        return instance;
    }
    let x = bitcast<vec4<f32>>(previous_instances[row]);
    let y = bitcast<vec4<f32>>(previous_instances[row + 1u]);
    let z = bitcast<vec4<f32>>(previous_instances[row + 2u]);
    let cell = bitcast<vec3<i32>>(previous_instances[row + 3u].xyz);
    instance.world_from_mesh = mat3x3(x.xyz, y.xyz, z.xyz);
    instance.translation = between_cells(cell - view.eye_cell, vec3(x.w, y.w, z.w) - view.eye_offset);
    return instance;
}
