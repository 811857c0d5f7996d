// Rebuilds the surface under a pixel from the visibility buffer.

import package::host::absent::{may_move, vertex_offset};
import package::scene::instance::{Instance, instance_data, instance_has, world_position};
import package::scene::row::{INSTANCE_MIRRORED, between_cells};
import package::stream::attributes::{
    HAS_COLOR, HAS_TANGENT, cluster_flags, frames_start, triangle_uv, vertex_color, vertex_frame,
};
import package::stream::cluster::{Cluster, lattice_position, load_cluster, mesh_position, triangle_vertices};
import package::stream::pool::pool_word;
import package::stream::tables::load_mesh;
import package::view::camera::{VIEW_ORTHOGRAPHIC, pixel_center_ndc, project, unit_or, view, view_has};
import package::view::instance::{load_instance, material_address};
import package::view::lists::VISIBLE_TWO_SIDED;
import package::view::visibility::Visible;

// A cluster's flag: the alpha byte of its colours is an offset from its material.
const MIXED_MATERIALS = 16u;

// What a material is given. Vectors are unit length and in world space.
struct Fragment {
    pixel: vec2<u32>,
    position: vec3<f32>,
    // `position` minus the eye's, which stays exact far from the origin.
    relative_position: vec3<f32>,
    // From the centre that the cooker gave the mesh.
    local_position: vec3<f32>,
    to_eye: vec3<f32>,
    // On a back face of a two-sided material these three are already flipped.
    normal: vec3<f32>,
    face_normal: vec3<f32>,
    tangent: vec4<f32>,
    front_facing: bool,
    uv: vec2<f32>,
    uv_dx: vec2<f32>,
    uv_dy: vec2<f32>,
    uv1: vec2<f32>,
    uv1_dx: vec2<f32>,
    uv1_dy: vec2<f32>,
    color: vec4<f32>,
    barycentrics: vec3<f32>,
    triangle_area_px: f32,
    instance: u32,
    data: vec4<f32>,
    // Its index among its asset's materials.
    material: u32,
    material_record: u32,
}

// The weights of a triangle's second and third corners at a pixel, and their change a pixel.
struct Barycentrics {
    weights: vec2<f32>,
    per_pixel: mat2x2<f32>,
}

// Intersects the pixel's ray with a corner and two edges in clip space. Edges that are transformed
// as vectors keep their precision in a tiny triangle, and corners behind the eye need no clipping.
fn intersect(corner: vec4<f32>, edges: mat2x4<f32>, pixel: vec2<u32>) -> Barycentrics {
    let ndc = pixel_center_ndc(pixel);
    let first = fma(-ndc, edges[0].ww, edges[0].xy);
    let second = fma(-ndc, edges[1].ww, edges[1].xy);
    let area = first.x * second.y - first.y * second.x;
    if abs(area) < 1e-36 {
        return Barycentrics(vec2(1.0 / 3.0), mat2x2<f32>());
    }
    let inverse = mat2x2(second.y, -first.y, -second.x, first.x) * (1.0 / area);
    var weights = inverse * fma(ndc, corner.ww, -corner.xy);
    // Snapping can give a sliver a pixel that lies outside it.
    let inside = max(vec3(1.0 - weights.x - weights.y, weights), vec3(0.0));
    weights = inside.yz / (inside.x + inside.y + inside.z);
    let w = corner.w + dot(weights, vec2(edges[0].w, edges[1].w));
    let step = vec2(2.0, -2.0) * w / vec2<f32>(view.size);
    return Barycentrics(weights, mat2x2(inverse[0] * step.x, inverse[1] * step.y));
}

// The direction in which u grows, and on which side of it the texture's top lies.
fn tangent_of_triangle(edges: mat2x3<f32>, uv_edges: mat2x2<f32>, normal: vec3<f32>) -> vec4<f32> {
    let winding = sign(determinant(uv_edges));
    let along_u = unit_or(edges * vec2(uv_edges[1].y, -uv_edges[0].y) * winding, vec3(0.0));
    let along_v = edges * vec2(-uv_edges[1].x, uv_edges[0].x) * winding;
    return vec4(along_u, select(1.0, -1.0, dot(cross(normal, along_u), along_v) > 0.0));
}

// Counted from the first material of its asset.
fn triangle_material(cluster: Cluster, vertices: vec3<u32>) -> u32 {
    let flags = cluster_flags(cluster);
    if (flags & MIXED_MATERIALS) == 0u {
        return cluster.material;
    }
    return cluster.material + (pool_word(frames_start(cluster, flags) + cluster.vertex_count + vertices.x) >> 24u);
}

// Adds the UVs, colour and frame at a point of a triangle, whose edges are in the world. `start` has `to_eye`.
fn with_attributes(
    start: Fragment, instance: Instance, cluster: Cluster, vertices: vec3<u32>, edges: mat2x3<f32>, hit: Barycentrics,
    is_two_sided: bool,
) -> Fragment {
    let flags = cluster_flags(cluster);
    let axes = instance.world_from_mesh;
    let weights = vec3(1.0 - hit.weights.x - hit.weights.y, hit.weights);
    var out = start;
    out.barycentrics = weights;
    out.triangle_area_px = 0.5 / max(abs(determinant(hit.per_pixel)), 1e-20);
    out.instance = instance.index;
    out.data = instance_data(instance.index);

    let uv = triangle_uv(cluster, flags, 0u, vertices);
    out.uv = uv.first + uv.edges * hit.weights;
    out.uv_dx = uv.edges * hit.per_pixel[0];
    out.uv_dy = uv.edges * hit.per_pixel[1];
    let uv1 = triangle_uv(cluster, flags, 1u, vertices);
    out.uv1 = uv1.first + uv1.edges * hit.weights;
    out.uv1_dx = uv1.edges * hit.per_pixel[0];
    out.uv1_dy = uv1.edges * hit.per_pixel[1];
    out.color = vec4(1.0);
    if (flags & HAS_COLOR) != 0u {
        out.color = mat3x4(
            vertex_color(cluster, flags, vertices.x),
            vertex_color(cluster, flags, vertices.y),
            vertex_color(cluster, flags, vertices.z),
        ) * weights;
        out.color.a = select(out.color.a, 1.0, (flags & MIXED_MATERIALS) != 0u);
    }

    let a = vertex_frame(cluster, flags, vertices.x);
    let b = vertex_frame(cluster, flags, vertices.y);
    let c = vertex_frame(cluster, flags, vertices.z);
    let mirror = select(1.0, -1.0, instance_has(instance, INSTANCE_MIRRORED));
    let cofactors = mat3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    let face = unit_or(cross(edges[0], edges[1]) * mirror, out.to_eye);
    let normal = unit_or(cofactors * (mat3x3(a.normal, b.normal, c.normal) * weights) * mirror, face);
    var tangent = tangent_of_triangle(edges, uv.edges, normal);
    if (flags & HAS_TANGENT) != 0u {
        let local = mat3x3(a.tangent.xyz, b.tangent.xyz, c.tangent.xyz) * weights;
        let handedness = dot(vec3(a.tangent.w, b.tangent.w, c.tangent.w), weights);
        tangent = vec4(axes * local, select(-mirror, mirror, handedness >= 0.0));
    }
    let any_across = normalize(cross(normal, select(vec3(0.0, 0.0, 1.0), vec3(0.0, 1.0, 0.0), abs(normal.z) > 0.7)));
    let across = unit_or(tangent.xyz - normal * dot(normal, tangent.xyz), any_across);
    out.front_facing = !is_two_sided || dot(face, out.to_eye) >= 0.0;
    let side = select(-1.0, 1.0, out.front_facing);
    out.face_normal = face * side;
    out.normal = normal * side;
    out.tangent = vec4(across, tangent.w) * side;
    return out;
}

// How far the host's shader moves each corner of a triangle, in the world.
fn corner_offsets(instance: Instance, visible: Visible, is_previous: bool) -> mat3x3<f32> {
    let mesh = load_mesh(instance.mesh);
    let cluster = load_cluster(visible.cluster);
    let vertices = triangle_vertices(cluster, visible.triangle);
    return mat3x3(
        vertex_offset(instance, mesh_position(mesh, cluster, vertices.x), is_previous),
        vertex_offset(instance, mesh_position(mesh, cluster, vertices.y), is_previous),
        vertex_offset(instance, mesh_position(mesh, cluster, vertices.z), is_previous),
    );
}

// The point of a triangle that lies under a pixel.
fn resolve(visible: Visible, pixel: vec2<u32>) -> Fragment {
    let instance = load_instance(visible.instance);
    let mesh = load_mesh(instance.mesh);
    var cluster = load_cluster(visible.cluster);
    let vertices = triangle_vertices(cluster, visible.triangle);
    cluster.material = triangle_material(cluster, vertices);

    let lattice = lattice_position(cluster, vertices.x);
    let local_corner = vec3<f32>(lattice) * mesh.step;
    let local_edges = mat2x3(
        vec3<f32>(lattice_position(cluster, vertices.y) - lattice) * mesh.step,
        vec3<f32>(lattice_position(cluster, vertices.z) - lattice) * mesh.step,
    );
    let axes = instance.world_from_mesh;
    var corner = world_position(instance, local_corner);
    var edges = axes * local_edges;
    if may_move(instance) {
        let offsets = corner_offsets(instance, visible, false);
        corner += offsets[0];
        edges += mat2x3(offsets[1] - offsets[0], offsets[2] - offsets[0]);
    }
    let clip_edges = view.clip_from_world * mat2x4(vec4(edges[0], 0.0), vec4(edges[1], 0.0));
    let hit = intersect(project(view.clip_from_world, corner), clip_edges, pixel);

    var out: Fragment;
    out.pixel = pixel;
    out.local_position = local_corner + local_edges * hit.weights;
    out.relative_position = corner + edges * hit.weights;
    out.position = between_cells(view.eye_cell, out.relative_position + view.eye_offset);
    let to_eye = select(-out.relative_position, view.world_from_clip[2].xyz, view_has(VIEW_ORTHOGRAPHIC));
    out.to_eye = unit_or(to_eye, vec3(0.0, 0.0, 1.0));
    out.material = cluster.material;
    out.material_record = material_address(instance, mesh, cluster);
    return with_attributes(out, instance, cluster, vertices, edges, hit, (visible.flags & VISIBLE_TWO_SIDED) != 0u);
}
