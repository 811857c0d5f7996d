// What a ray has hit. Positions are relative to the eye. `pool` is the rays' own here: it holds the
// clusters of their cuts, as `cut.rs` lays them out.

import package::scene::instance::load_instance_from;
import package::scene::row::between_cells;
import package::shade::resolve::{Barycentrics, Fragment, triangle_material, with_attributes};
import package::shade::surface::{Surface, asset_surface};
import package::stream::cluster::{lattice_position, load_cluster, triangle_vertices};
import package::stream::material::{BLENDED, MASKED, MASK_TEXTURE, MATERIAL_QUADS, load_material, load_texture_slot};
import package::stream::pool::{pool_quad, pool_word};
import package::stream::tables::{NONE, load_mesh};
import package::texture::mask::{mask_level, sample_mask_level};
import package::view::camera::unit_or;

struct RayFrame {
    eye_cell: vec3<i32>,
    // A cut's error is at most this share of its distance from the eye, or of `near` if that is more.
    error_angle: f32,
    eye_offset: vec3<f32>,
    near: f32,
    // In the space of the acceleration structure.
    eye: vec3<f32>,
}

var<uniform> ray_frame: RayFrame;
// For each instance of the acceleration structure, its row and the last material of its asset.
var<storage, read> traced_rows: array<vec2<u32>>;

struct RayHit {
    is_hit: bool,
    distance: f32,
    position: vec3<f32>,
    direction: vec3<f32>,
    // Which of `traced_rows`, and where its cut starts in the pool.
    traced: u32,
    cut: u32,
    // 0 or 1, and the triangle's place in that geometry.
    geometry: u32,
    primitive: u32,
    weights: vec2<f32>,
}

// How far the surfaces that rays meet may lie from the source, around a position.
fn ray_error(position: vec3<f32>) -> f32 {
    return ray_frame.error_angle * max(length(position), ray_frame.near);
}

// Where a ray can leave a drawn surface without meeting the rays' own cut of it.
fn ray_start(position: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    return position + normal * (1.5 * ray_error(position));
}

// The change in a triangle's weights over a width, in each of two directions at right angles.
fn weights_across(edges: mat2x3<f32>, width: f32) -> mat2x2<f32> {
    let base = max(length(edges[0]), 1e-18);
    let along = edges[0] / base;
    let height = max(length(cross(along, edges[1])), 1e-18);
    return mat2x2(1.0 / base, 0.0, -dot(along, edges[1]) / base / height, 1.0 / height) * width;
}

// Textures are as coarse as the cuts: what would be a pixel is as wide as the error.
fn hit_fragment(hit: RayHit) -> Fragment {
    let row = traced_rows[hit.traced];
    let instance = load_instance_from(row.x, ray_frame.eye_cell, ray_frame.eye_offset);
    let head = pool_quad(hit.cut);
    let id = pool_word(4u * hit.cut + select(head.x, head.y, hit.geometry != 0u) + hit.primitive);
    let cluster = load_cluster(hit.cut + (id >> 7u));
    let vertices = triangle_vertices(cluster, id & 127u);
    let step = bitcast<f32>(head.z);
    let corner = lattice_position(cluster, vertices.x);
    let local_edges = mat2x3(
        vec3<f32>(lattice_position(cluster, vertices.y) - corner) * step,
        vec3<f32>(lattice_position(cluster, vertices.z) - corner) * step,
    );
    let edges = instance.world_from_mesh * local_edges;

    var out: Fragment;
    out.local_position = vec3<f32>(corner) * step + local_edges * hit.weights;
    out.relative_position = hit.position;
    out.position = between_cells(ray_frame.eye_cell, hit.position + ray_frame.eye_offset);
    out.to_eye = unit_or(-hit.direction, vec3(0.0, 0.0, 1.0));
    // After a reload, the cut may be the old version's for a few frames.
    out.material = min(triangle_material(cluster, vertices), row.y);
    let own = load_mesh(instance.mesh).materials + MATERIAL_QUADS * out.material;
    out.material_record = select(instance.material, own, instance.material == NONE);
    let place = Barycentrics(hit.weights, weights_across(edges, ray_error(hit.position)));
    return with_attributes(out, instance, cluster, vertices, edges, place, true);
}

// What the asset's own material gives there. Its normal is on the side that the ray came from.
fn hit_surface(hit: RayHit) -> Surface {
    return asset_surface(hit_fragment(hit));
}

// For a triangle that is not known to be opaque. As in shadow views, blended surfaces let everything through.
fn stops_ray(hit: RayHit) -> bool {
    let in = hit_fragment(hit);
    let record = load_material(in.material_record);
    if (record.flags & (MASKED | BLENDED)) != MASKED {
        return (record.flags & BLENDED) == 0u;
    }
    let slot = load_texture_slot(in.material_record, MASK_TEXTURE);
    let second = slot.uv_set == 1u;
    let per_pixel = mat2x2(slot.transform[0], slot.transform[1])
        * mat2x2(select(in.uv_dx, in.uv1_dx, second), select(in.uv_dy, in.uv1_dy, second));
    let level = mask_level(slot, sqrt(abs(determinant(per_pixel))));
    let alpha = sample_mask_level(level, slot.transform * vec3(select(in.uv, in.uv1, second), 1.0));
    return record.base_color.a * in.color.a * alpha >= record.alpha_cutoff;
}

// Never run. It reaches all that `trace.wgsl` and the host may use.
@compute @workgroup_size(1)
fn link_rays() {
    _ = hit_surface(RayHit());
    _ = stops_ray(RayHit());
    _ = ray_start(vec3(0.0), vec3(0.0));
}
