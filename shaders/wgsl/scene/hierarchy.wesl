// What the passes that keep the instance hierarchy know of the scene.

struct Scene {
    // The box around the instances' translations, from this cell.
    cell: vec3<i32>,
    instance_count: u32,
    extent: vec3<f32>,
    sorted_instances: u32,
    update_count: u32,
    // Every batch is refitted, not only the stale ones.
    refit_all: u32,
}

var<uniform> scene: Scene;
var<storage, read_write> batch_bounds: array<vec4<u32>>;
// Instances in Morton order, then each instance's position in that order.
var<storage, read_write> instance_order: array<u32>;
