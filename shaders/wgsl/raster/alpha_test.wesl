// The alpha of a masked or blended triangle, which every rasterizer finds in the same way.

import package::stream::attributes::{TriangleUv, cluster_flags, triangle_uv, vertex_color};
import package::stream::cluster::{load_cluster, triangle_vertices};
import package::stream::material::{MASKED, MASK_TEXTURE, TextureSlot, load_material, load_texture_slot};
import package::stream::tables::load_mesh;
import package::texture::mask::{MaskLevel, mask_level, sample_mask_level};
import package::view::camera::{corner_weights, pixel_center_ndc, view};
import package::view::clip::is_clipped;
import package::view::instance::{clip_position, load_instance, material_address};
import package::view::lists::VISIBLE_INSTANCE;

struct MaskedTriangle {
    a: vec4<f32>,
    b: vec4<f32>,
    c: vec4<f32>,
    slot: TextureSlot,
    uv: TriangleUv,
    // At each corner, the factor on the mask.
    alpha: vec3<f32>,
    cutoff: f32,
    // Its depth varies so little that one mip serves all its pixels.
    has_one_level: bool,
    level: MaskLevel,
}

// The UV area of a pixel is the triangle's, over the area that it would have on screen if it were
// everywhere as dense as at a point with this `w` and this sum of corner weights.
fn level_at(slot: TextureSlot, uv: TriangleUv, w: f32, weight_sum: f32) -> MaskLevel {
    let pixels = abs(weight_sum) * 0.25 * f32(view.size.x * view.size.y);
    return mask_level(slot, abs(w) * sqrt(abs(determinant(uv.edges)) / pixels));
}

fn load_masked_triangle(item: vec2<u32>, triangle: u32) -> MaskedTriangle {
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let mesh = load_mesh(instance.mesh);
    let cluster = load_cluster(item.y);
    let flags = cluster_flags(cluster);
    let vertices = triangle_vertices(cluster, triangle);
    let address = material_address(instance, mesh, cluster);
    let material = load_material(address);
    let slot = load_texture_slot(address, MASK_TEXTURE);
    let stored = triangle_uv(cluster, flags, slot.uv_set, vertices);
    let uv = TriangleUv(
        slot.transform * vec3(stored.first, 1.0), mat2x2(slot.transform[0], slot.transform[1]) * stored.edges,
    );
    let alpha = vec3(
        vertex_color(cluster, flags, vertices.x).a,
        vertex_color(cluster, flags, vertices.y).a,
        vertex_color(cluster, flags, vertices.z).a,
    );
    let a = clip_position(instance, mesh, cluster, vertices.x);
    let b = clip_position(instance, mesh, cluster, vertices.y);
    let c = clip_position(instance, mesh, cluster, vertices.z);
    let at_a = corner_weights(a, b, c, a.xy / a.w);
    // An opaque triangle is here only because something else may cut it.
    let cutoff = select(0.0, max(material.alpha_cutoff, 0.0), (material.flags & MASKED) != 0u);
    return MaskedTriangle(
        a, b, c, slot, uv, alpha * material.base_color.a, cutoff,
        max(max(a.w, b.w), c.w) < 1.125 * min(min(a.w, b.w), c.w),
        level_at(slot, uv, a.w, at_a.x + at_a.y + at_a.z),
    );
}

// Negative where a clipping plane cuts it away.
fn alpha_at(triangle: MaskedTriangle, pixel: vec2<u32>) -> f32 {
    let unscaled = corner_weights(triangle.a, triangle.b, triangle.c, pixel_center_ndc(pixel));
    let sum = unscaled.x + unscaled.y + unscaled.z;
    // Snapping can give a sliver a pixel that lies outside it.
    let weights = saturate(unscaled / sum);
    if view.clip_plane_count != 0u && is_clipped(mat3x4(triangle.a, triangle.b, triangle.c) * weights) {
        return -1.0;
    }
    var level = triangle.level;
    if !triangle.has_one_level {
        level = level_at(triangle.slot, triangle.uv, dot(weights, vec3(triangle.a.w, triangle.b.w, triangle.c.w)), sum);
    }
    let factor = triangle.alpha.x + dot(weights.yz, triangle.alpha.yz - triangle.alpha.x);
    return max(factor, 0.0) * sample_mask_level(level, triangle.uv.first + triangle.uv.edges * weights.yz);
}

fn passes_alpha_test(triangle: MaskedTriangle, pixel: vec2<u32>) -> bool {
    return alpha_at(triangle, pixel) >= triangle.cutoff;
}
