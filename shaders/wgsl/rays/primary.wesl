// A view's own rays. They stop where its rasterizers would draw, and name what they hit by its place in
// the page pool, so that shading cannot tell the two apart.

import package::cull::route::is_drawn;
import package::raster::alpha_test::{load_masked_triangle, passes_alpha_test};
import package::rays::hit::{ray_frame, traced_rows};
import package::scene::instance::Instance;
import package::scene::row::between_cells;
import package::stream::cluster::{CLUSTER_QUADS, Cluster};
import package::stream::feedback::report_page;
import package::stream::material::{MASKED, TWO_SIDED, load_material};
import package::stream::tables::{Mesh, NONE, load_group, load_mesh, page_address};
import package::view::camera::{VIEW_BACK_FACES, pixel_center_ndc, project, unproject, view, view_has};
import package::view::instance::{load_instance, material_address};
import package::view::lists::{VISIBLE_MASKED, VISIBLE_TRACED, VISIBLE_TWO_SIDED};

// What `hit.wesl` calls the pool.
var<storage, read> ray_geometry: array<vec4<u32>>;

// Where a ray crosses a triangle. The first four are as in `RayHit`.
struct Crossing {
    traced: u32,
    cut: u32,
    geometry: u32,
    primitive: u32,
    is_front: bool,
    // 0 for none.
    distance: f32,
}

// In the space of the acceleration structure.
fn view_eye() -> vec3<f32> {
    return ray_frame.eye + between_cells(view.eye_cell - ray_frame.eye_cell, view.eye_offset - ray_frame.eye_offset);
}

fn on_near_plane(pixel: vec2<u32>) -> vec3<f32> {
    return unproject(pixel_center_ndc(pixel), 1.0);
}

fn depth_along_ray(pixel: vec2<u32>, distance: f32) -> f32 {
    let clip = project(view.clip_from_world, normalize(on_near_plane(pixel)) * distance);
    return max(clip.z / clip.w, 0.0);
}

// The quad in `ray_geometry` of its cluster's record, above its seven-bit index.
fn crossed_id(crossing: Crossing) -> u32 {
    let head = ray_geometry[crossing.cut];
    let word = select(head.x, head.y, crossing.geometry != 0u) + crossing.primitive;
    return ray_geometry[crossing.cut + (word >> 2u)][word & 3u] + (crossing.cut << 7u);
}

// Its row, with `VISIBLE_` bits.
fn crossed_row(crossing: Crossing, instance: Instance) -> u32 {
    var cluster: Cluster;
    cluster.material = ray_geometry[(crossed_id(crossing) >> 7u) + 2u].w;
    let material = load_material(material_address(instance, load_mesh(instance.mesh), cluster)).flags;
    let two_sided = (material & TWO_SIDED) != 0u || view_has(VIEW_BACK_FACES);
    return instance.index | VISIBLE_TRACED | (u32(two_sided) * VISIBLE_TWO_SIDED)
        | (u32((material & MASKED) != 0u) * VISIBLE_MASKED);
}

// Its cluster's address in the page pool, or NONE. Either way it asks for the page, as the least urgent.
fn crossed_cluster(crossing: Crossing, mesh: Mesh) -> u32 {
    // The record's group, and its index in its page.
    let origin = ray_geometry[(crossed_id(crossing) >> 7u) + 3u].xw;
    if origin.x >= mesh.group_count {
        report_page(mesh.beacon, 1.0);
        return NONE;
    }
    let page = load_group(mesh, origin.x).page;
    report_page(page, 1.0);
    return select(page_address(page) + CLUSTER_QUADS * origin.y, NONE, page_address(page) == NONE);
}

fn crossed_instance(crossing: Crossing) -> Instance {
    return load_instance(traced_rows[crossing.traced].x);
}

// As a visible cluster.
fn crossed_item(crossing: Crossing) -> vec2<u32> {
    let instance = crossed_instance(crossing);
    return vec2(crossed_row(crossing, instance), crossed_cluster(crossing, load_mesh(instance.mesh)));
}

// A masked triangle that cannot be tested stops the ray, and its tile is then rasterized.
fn stops_primary_ray(crossing: Crossing, pixel: vec2<u32>) -> bool {
    let instance = crossed_instance(crossing);
    let row = crossed_row(crossing, instance);
    if !is_drawn(instance) || !(crossing.is_front || (row & VISIBLE_TWO_SIDED) != 0u) {
        return false;
    }
    if (row & VISIBLE_MASKED) == 0u {
        return true;
    }
    let address = crossed_cluster(crossing, load_mesh(instance.mesh));
    return address == NONE
        || passes_alpha_test(load_masked_triangle(vec2(row, address), crossed_id(crossing) & 127u), pixel);
}
