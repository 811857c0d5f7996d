// Before raster: bars the tiles in which rays would give a wrong picture, and traces the other dense ones.

import package::cull::bounds::{covers_no_center, footprint, instance_box};
import package::cull::route::{is_drawn, is_hosted};
import package::raster::output::overdraw;
import package::rays::hit::ray_frame;
import package::rays::primary::{crossed_id, crossed_item, depth_along_ray, view_eye};
import package::rays::query::first_stop;
import package::scene::instance::{Instance, instance_has, world_position};
import package::scene::row::INSTANCE_FORCE_ROOT;
import package::stream::material::{BLENDED, load_material};
import package::stream::tables::{Mesh, NONE, load_mesh};
import package::view::camera::{is_in_view, view};
import package::view::instance::load_instance;
import package::view::overdraw::{OVERLAP_TILE, TILE_BARRED, TILE_DENSE, TILE_FAILED, tile_index};

const BAR_LANES = 64u;

// The error of a row's cut at a point is at most `floor`, or `slope` times the distance from `focus` less `inset`.
struct RowCut {
    // In the space of the acceleration structure.
    focus: vec3<f32>,
    floor: f32,
    slope: f32,
    inset: f32,
    // 0 if rays cannot stand for the row at any error.
    is_whole: u32,
}

var<storage, read> row_cuts: array<RowCut>;
// A pixel's visible cluster, then its triangle and depth.
var traced_pixels: texture_storage_2d_array<rg32uint, write>;

// Rasterizers draw what is nearer than the rays' `near`, so the cut need not serve there.
fn meets_threshold(cut: RowCut, instance: Instance, mesh: Mesh) -> bool {
    let to_center = length(world_position(instance, 0.5 * (mesh.min + mesh.max)));
    let nearest = max(to_center - 0.5 * distance(mesh.min, mesh.max) * instance.scale, ray_frame.near);
    let error = max(cut.floor, cut.slope * (nearest + distance(cut.focus, view_eye())) - cut.inset);
    return max(error / nearest, cut.slope) * instance.error_scale * view.lod_scale <= view.tau;
}

fn can_be_traced(instance: Instance, mesh: Mesh) -> bool {
    let is_blended = instance.material != NONE && (load_material(instance.material).flags & BLENDED) != 0u;
    if is_blended || is_hosted(instance) || instance_has(instance, INSTANCE_FORCE_ROOT) {
        return false;
    }
    let cut = row_cuts[instance.index];
    // New rays know no rows yet.
    return instance.index < arrayLength(&row_cuts) && cut.is_whole != 0u && meets_threshold(cut, instance, mesh);
}

@compute @workgroup_size(BAR_LANES)
fn bar_tiles(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var row = thread.x; row < view.instance_count; row += BAR_LANES * groups.x) {
        let instance = load_instance(row);
        if !is_drawn(instance) {
            continue;
        }
        let mesh = load_mesh(instance.mesh);
        if can_be_traced(instance, mesh) {
            continue;
        }
        let area = footprint(instance_box(instance, mesh.min, mesh.max), view.clip_from_world);
        if area.outside || covers_no_center(area) {
            continue;
        }
        let first = vec2<u32>(area.first) / OVERLAP_TILE;
        let last = select(vec2<u32>(area.last), view.size - 1u, area.unbounded) / OVERLAP_TILE;
        for (var y = first.y; y <= last.y; y++) {
            for (var x = first.x; x <= last.x; x++) {
                atomicOr(&overdraw[tile_index(vec2(x, y))], TILE_BARRED);
            }
        }
    }
}

@compute @workgroup_size(OVERLAP_TILE, OVERLAP_TILE)
fn trace_tiles(@builtin(workgroup_id) tile: vec3<u32>, @builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    let state = atomicLoad(&overdraw[tile_index(tile.xy)]);
    if (state & (TILE_DENSE | TILE_BARRED)) != TILE_DENSE || !is_in_view(pixel) {
        return;
    }
    let stop = first_stop(pixel);
    var triangle_and_depth = vec2(0u);
    if stop.distance > 0.0 {
        let item = crossed_item(stop);
        if item.y == NONE || stop.distance < ray_frame.near {
            atomicOr(&overdraw[tile_index(tile.xy)], TILE_FAILED);
        }
        textureStore(traced_pixels, pixel, 0, vec4(item, 0u, 0u));
        triangle_and_depth = vec2(crossed_id(stop) & 127u, bitcast<u32>(depth_along_ray(pixel, stop.distance)));
    }
    textureStore(traced_pixels, pixel, 1, vec4(triangle_and_depth, 0u, 0u));
}
