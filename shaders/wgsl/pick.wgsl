// What lies under one pixel.

struct Picked {
    relative_position: vec3<f32>,
    // NONE where nothing was drawn.
    instance: u32,
    normal: vec3<f32>,
    material: u32,
}

@group(0) @binding(54) var<storage, read_write> picked: Picked;

@compute @workgroup_size(1)
fn vgeo_main() {
    picked.instance = NONE;
    if visible_depth(settings.origin) != 0.0 {
        let in = resolve(settings.origin);
        picked = Picked(in.relative_position, in.instance, in.normal, in.material);
    }
}
