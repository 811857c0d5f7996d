// Draws the host's own triangles into the pages that are due, from both sides. They are tested in
// homogeneous coordinates, which needs no clipping (Olano and Greer 1997, "Triangle Scan Conversion
// using 2D Homogeneous Coordinates").

import package::cull::bounds::{Box, covers_no_center, footprint, instance_box};
import package::raster::coverage::{PixelBox, clipped_pixels};
import package::raster::output::write_visibility;
import package::scene::instance::{Instance, world_position};
import package::scene::row::between_cells;
import package::shadow::page::{PAGE_SIDE, enter_page, shadow_slots};
import package::stream::tables::NONE;
import package::view::camera::{corner_weights, pixel_center_ndc, project, view};

struct HostCaster {
    world_from_mesh: mat3x3<f32>,
    cell: vec3<i32>,
    // 0 without indices.
    index_bytes: u32,
    offset: vec3<f32>,
    // Past its last index.
    end: u32,
    low: vec3<f32>,
    // In words, as is the next.
    first_position: u32,
    high: vec3<f32>,
    stride: u32,
}

var<storage, read> host_casters: array<HostCaster>;
// A run is up to a workgroup's triangles of one caster: its number or NONE, and the run's first index.
var<storage, read> caster_runs: array<vec2<u32>>;
var<storage, read> caster_vertices: array<f32>;
var<storage, read> caster_indices: array<u32>;

const CASTER_LANES = 64u;
// A lane draws a triangle alone if its box has no more texels.
const SMALL_CASTER_BOX = 64u;

var<workgroup> page_count: u32;
var<workgroup> runs_in_page: array<vec2<u32>, CASTER_LANES>;
var<workgroup> run_count: atomic<u32>;
var<workgroup> large_corners: array<mat3x4<f32>, CASTER_LANES>;
var<workgroup> large_corner_count: atomic<u32>;

fn caster_instance(caster: HostCaster) -> Instance {
    var instance: Instance;
    instance.world_from_mesh = caster.world_from_mesh;
    instance.translation = between_cells(caster.cell - view.eye_cell, caster.offset - view.eye_offset);
    instance.scale = length(caster.world_from_mesh[0]) + length(caster.world_from_mesh[1]) + length(caster.world_from_mesh[2]);
    return instance;
}

fn caster_box(caster: HostCaster) -> Box {
    return instance_box(caster_instance(caster), caster.low, caster.high);
}

fn is_in_page(box: Box) -> bool {
    let area = footprint(box, view.clip_from_world);
    return !area.outside && !covers_no_center(area);
}

fn caster_corner(caster: HostCaster, index: u32) -> vec4<f32> {
    var vertex = index;
    if caster.index_bytes == 4u {
        vertex = caster_indices[index];
    } else if caster.index_bytes == 2u {
        vertex = (caster_indices[index / 2u] >> (16u * (index % 2u))) & 0xffffu;
    }
    let at = caster.first_position + vertex * caster.stride;
    let position = vec3(caster_vertices[at], caster_vertices[at + 1u], caster_vertices[at + 2u]);
    return project(view.clip_from_world, world_position(caster_instance(caster), position));
}

fn box_size(box: PixelBox) -> vec2<u32> {
    return vec2<u32>(max(box.last - box.first + 1, vec2(0)));
}

// Tests every `step`-th texel of a triangle's box, from the `first`.
fn fill_caster(corners: mat3x4<f32>, box: PixelBox, first: u32, step: u32) {
    let size = box_size(box);
    for (var n = first; n < size.x * size.y; n += step) {
        let texel = vec2<u32>(box.first) + vec2(n % size.x, n / size.x);
        let unscaled = corner_weights(corners[0], corners[1], corners[2], pixel_center_ndc(texel));
        let sum = unscaled.x + unscaled.y + unscaled.z;
        if sum != 0.0 && all(unscaled * sign(sum) >= vec3(0.0)) {
            let clip = corners * (unscaled / sum);
            if clip.z > 0.0 && clip.z <= clip.w {
                write_visibility(texel.y * PAGE_SIDE + texel.x, clip.z / clip.w, 0u);
            }
        }
    }
}

// Every lane calls it.
fn draw_run(run: vec2<u32>, lane: u32) {
    let caster = host_casters[run.x];
    let index = run.y + 3u * lane;
    if index + 3u <= caster.end {
        let corners = mat3x4(caster_corner(caster, index), caster_corner(caster, index + 1u), caster_corner(caster, index + 2u));
        let box = clipped_pixels(corners);
        if box_size(box).x * box_size(box).y <= SMALL_CASTER_BOX {
            fill_caster(corners, box, 0u, 1u);
        } else {
            large_corners[atomicAdd(&large_corner_count, 1u)] = corners;
        }
    }
    let count = workgroupUniformLoad(&large_corner_count);
    if count > 0u {
        atomicStore(&large_corner_count, 0u);
        for (var large = 0u; large < count; large++) {
            fill_caster(large_corners[large], clipped_pixels(large_corners[large]), lane, CASTER_LANES);
        }
        workgroupBarrier();
    }
}

@compute @workgroup_size(CASTER_LANES)
fn draw_casters(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane == 0u {
        page_count = shadow_slots.due_count;
        atomicStore(&run_count, 0u);
        atomicStore(&large_corner_count, 0u);
    }
    let pages = workgroupUniformLoad(&page_count);
    let jobs_a_page = (arrayLength(&caster_runs) + CASTER_LANES - 1u) / CASTER_LANES;
    for (var job = group.x; job < pages * jobs_a_page; job += groups.x) {
        enter_page(shadow_slots.due[job / jobs_a_page]);
        // A caster's runs go to different workgroups.
        let position = lane * jobs_a_page + job % jobs_a_page;
        if position < arrayLength(&caster_runs) {
            let run = caster_runs[position];
            if run.x != NONE && is_in_page(caster_box(host_casters[run.x])) {
                runs_in_page[atomicAdd(&run_count, 1u)] = run;
            }
        }
        let count = workgroupUniformLoad(&run_count);
        if count > 0u {
            atomicStore(&run_count, 0u);
            for (var index = 0u; index < count; index++) {
                draw_run(runs_in_page[index], lane);
            }
        }
    }
}
