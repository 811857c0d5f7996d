// Instance rows: one for each placed mesh.

import package::scene::row::{INSTANCE_QUADS, INSTANCE_WAITING, between_cells};

var<storage, read> instances: array<vec4<u32>>;

struct Instance {
    world_from_mesh: mat3x3<f32>,
    translation: vec3<f32>,
    // The address of its mesh in the tables.
    mesh: u32,
    // Bounds the largest singular value of `world_from_mesh`.
    scale: f32,
    error_scale: f32,
    flags: u32,
    // 0 for the built-in material shader, else one of the host's.
    shader: u32,
    // The address of a material that replaces the mesh's own, or NONE.
    material: u32,
    // Its slot among last frame's transforms, if it has just moved.
    previous: u32,
    // What it was loaded by.
    index: u32,
    // A view draws it if its own mask shares a bit with this.
    mask: u32,
    // How far the host's shader may move its vertices, in the world.
    max_offset: f32,
}

// The parts of a row that make an `Instance`.
struct InstanceQuads {
    axes: mat3x4<f32>,
    place: vec4<u32>,
    rest: vec4<u32>,
    last: vec4<u32>,
}

// `translation` comes out relative to a cell and an offset from it.
fn instance_in(quads: InstanceQuads, index: u32, cell: vec3<i32>, offset: vec3<f32>) -> Instance {
    let axes = quads.axes;
    let rest = quads.rest;
    return Instance(
        mat3x3(axes[0].xyz, axes[1].xyz, axes[2].xyz),
        between_cells(bitcast<vec3<i32>>(quads.place.xyz) - cell, vec3(axes[0].w, axes[1].w, axes[2].w) - offset),
        quads.place.w,
        bitcast<f32>(rest.x), bitcast<f32>(rest.y & 0xffff0000u),
        (rest.y & 255u) | (quads.last.z & INSTANCE_WAITING), (rest.y >> 8u) & 255u, rest.z, rest.w,
        index, quads.last.x, bitcast<f32>(quads.last.y),
    );
}

fn load_instance_from(index: u32, cell: vec3<i32>, offset: vec3<f32>) -> Instance {
    let row = index * INSTANCE_QUADS;
    let axes = mat3x4(
        bitcast<vec4<f32>>(instances[row]), bitcast<vec4<f32>>(instances[row + 1u]), bitcast<vec4<f32>>(instances[row + 2u]),
    );
    let quads = InstanceQuads(axes, instances[row + 3u], instances[row + 4u], instances[row + 6u]);
    return instance_in(quads, index, cell, offset);
}

// The four numbers that the host gave the instance.
fn instance_data(index: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(instances[index * INSTANCE_QUADS + 5u]);
}

// The number of its placement, and its node's index plus 1.
fn instance_ids(index: u32) -> vec2<u32> {
    return instances[index * INSTANCE_QUADS + 6u].zw & vec2(0xffffffu, 0xffffffffu);
}

fn instance_has(instance: Instance, flag: u32) -> bool {
    return (instance.flags & flag) != 0u;
}

fn world_position(instance: Instance, position: vec3<f32>) -> vec3<f32> {
    let axes = instance.world_from_mesh;
    let with_z = fma(axes[2], vec3(position.z), instance.translation);
    return fma(axes[0], vec3(position.x), fma(axes[1], vec3(position.y), with_z));
}
