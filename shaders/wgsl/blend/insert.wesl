// Sorts blended fragments into each pixel's layers, whatever the order in which they come. The first
// pass inserts their keys with atomic maxima, and the second draws them again to store the ids of those
// that were kept (Liu, Huang, Liu and Wu 2010, "FreePipe").

import package::blend::key::{KEY_MATERIAL_SHIFT, KEY_TRANSMITS, OPTICAL_STEPS, depth_key, key_alpha, rank_of, word_of};
import package::gpu::stage::stage;
import package::raster::alpha_test::{MaskedTriangle, alpha_at, load_masked_triangle};
import package::scene::instance::Instance;
import package::stream::cluster::{Cluster, lattice_position, load_cluster, triangle_vertices};
import package::stream::material::{MASKED, load_material};
import package::stream::tables::{Mesh, load_group, load_mesh};
import package::view::camera::{
    VIEW_ORTHOGRAPHIC, is_in_view, pixel_center_ndc, project, unit_or, unproject, view, view_has,
};
import package::view::instance::{load_instance, material_address};
import package::view::lists::{LAYER_BOXES, VISIBLE_INSTANCE};
import package::view::visibility::{visible_depth, visible_id};
import package::view::work::{counter, work};

var<storage, read_write> layer_keys: array<atomic<u32>>;
var<storage, read_write> layer_tails: array<atomic<u32>>;
var layer_ids: texture_storage_2d_array<r32uint, write>;

// A decal is at most this many times farther behind a surface along the ray than along its normal.
const GRAZING = 10.0;

struct BlendedTriangle {
    mask: MaskedTriangle,
    normal: vec3<f32>,
    // How far its cluster may lie from the source, in the world.
    error: f32,
    // The bits of its keys that come from its material.
    key: u32,
    is_cut_out: bool,
}

fn cluster_error(instance: Instance, mesh: Mesh, cluster: Cluster) -> f32 {
    var error = mesh.step;
    if cluster.finer_group < mesh.group_count {
        error += load_group(mesh, cluster.finer_group).lod_error;
    }
    return error * instance.scale;
}

fn triangle_normal(instance: Instance, cluster: Cluster, triangle: u32) -> vec3<f32> {
    let vertices = triangle_vertices(cluster, triangle);
    let corner = lattice_position(cluster, vertices.x);
    let edges = instance.world_from_mesh * mat2x3(
        vec3<f32>(lattice_position(cluster, vertices.y) - corner) / instance.scale,
        vec3<f32>(lattice_position(cluster, vertices.z) - corner) / instance.scale,
    );
    return unit_or(cross(edges[0], edges[1]), vec3(0.0));
}

fn load_blended_triangle(item: vec2<u32>, triangle: u32) -> BlendedTriangle {
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let mesh = load_mesh(instance.mesh);
    let cluster = load_cluster(item.y);
    let address = material_address(instance, mesh, cluster);
    let record = load_material(address);
    let transmits = select(0u, KEY_TRANSMITS, record.transmission > 0.5);
    return BlendedTriangle(
        load_masked_triangle(item, triangle),
        triangle_normal(instance, cluster, triangle),
        cluster_error(instance, mesh, cluster),
        ((cluster.material % 4u) << KEY_MATERIAL_SHIFT) | transmits,
        (record.flags & MASKED) != 0u,
    );
}

// Whether a fragment that is behind the opaque surface lies on it in the source, as a decal does.
fn lies_on_opaque(pixel: vec2<u32>, depth: f32, opaque: f32, triangle: BlendedTriangle) -> bool {
    if depth * 1.000004 + select(0.0, 4e-7, view_has(VIEW_ORTHOGRAPHIC)) >= opaque {
        return true;
    }
    let point = unproject(pixel_center_ndc(pixel), depth);
    let gap = point - unproject(pixel_center_ndc(pixel), opaque);
    let pixel_size = project(view.clip_from_world, point).w / view.pixel_scale;
    let apart = max(abs(dot(gap, triangle.normal)), length(gap) / GRAZING);
    // Snapping accounts for a little. A cluster that waits for finer ones excuses no more than they would.
    let most_error = (view.tau + 0.25) * pixel_size;
    let excused = pixel_size * view.grid_step / 64.0 + min(triangle.error, most_error);
    if apart > excused + most_error {
        return false;
    }
    let id = visible_id(pixel);
    let item = work.items[id >> 7u];
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let cluster = load_cluster(item.y);
    // A triangle seen edge-on is near in its own plane, however deep it lies.
    let below = abs(dot(gap, triangle_normal(instance, cluster, id & 127u)));
    return max(apart, below) <= excused + min(cluster_error(instance, load_mesh(instance.mesh), cluster), most_error);
}

fn insert(pixel: vec2<u32>, new_key: u32) {
    var key = new_key;
    for (var layer = 0u; layer < view.layers; layer++) {
        let held = atomicMax(&layer_keys[word_of(layer, pixel)], key);
        if held == 0u || held == key {
            return;
        }
        key = min(held, key);
    }
    atomicMax(&layer_tails[word_of(0u, pixel)], rank_of(key));
    if (key & KEY_TRANSMITS) == 0u {
        let optical_depth = -log(max(1.0 - key_alpha(key), 1e-3));
        atomicAdd(&layer_tails[word_of(1u, pixel)], u32(optical_depth * OPTICAL_STEPS + 0.5));
    }
}

fn store_id(pixel: vec2<u32>, key: u32, id: u32) {
    var layer = 0u;
    while layer < view.layers && atomicLoad(&layer_keys[word_of(layer, pixel)]) != key {
        layer++;
    }
    if layer == view.layers && atomicLoad(&layer_tails[word_of(0u, pixel)]) != rank_of(key) {
        return;
    }
    textureStore(layer_ids, pixel, layer, vec4(id));
    // Whole blocks, so that few pixels move a box.
    let sides = vec4(pixel, ~pixel) | vec4(31u);
    for (var side = 0u; side < 4u; side++) {
        if counter(LAYER_BOXES + 4u * layer + side) < sides[side] {
            atomicMax(&work.counters[LAYER_BOXES + 4u * layer + side], sides[side]);
        }
    }
}

fn draw_blended(pixel: vec2<u32>, depth: f32, id: u32, triangle: BlendedTriangle) {
    let opaque = visible_depth(pixel);
    if depth < opaque && !lies_on_opaque(pixel, depth, opaque, triangle) {
        return;
    }
    var alpha = alpha_at(triangle.mask, pixel);
    if triangle.is_cut_out {
        alpha = f32(alpha >= triangle.mask.cutoff);
    }
    let steps = u32(saturate(alpha) * 255.0 + 0.5);
    if steps == 0u {
        return;
    }
    let key = depth_key(max(depth, opaque)) | triangle.key | steps;
    if stage.round == 0u {
        insert(pixel, key);
    } else {
        store_id(pixel, key, id);
    }
}

// Most pixels have no layer, and cost one word's read.
@compute @workgroup_size(16, 16)
fn clear_layers(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if is_in_view(pixel) && atomicLoad(&layer_keys[word_of(0u, pixel)]) != 0u {
        for (var layer = 0u; layer < view.layers; layer++) {
            atomicStore(&layer_keys[word_of(layer, pixel)], 0u);
        }
        atomicStore(&layer_tails[word_of(0u, pixel)], 0u);
        atomicStore(&layer_tails[word_of(1u, pixel)], 0u);
    }
}
