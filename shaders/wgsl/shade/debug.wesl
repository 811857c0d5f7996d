// The debug views that need no counters. `settings.debug_view` counts them in their listed order.

import package::blend::layers::{nearest_depth, nearest_visible};
import package::cull::cut::projected_error;
import package::shade::legend::legend_color;
import package::shade::output::{begin_pixel, color_output, linear_from_srgb, store};
import package::shade::resolve::resolve;
import package::shade::settings::settings;
import package::shade::surface::asset_surface;
import package::stream::cluster::{Cluster, load_cluster};
import package::stream::pool::pool_quad;
import package::stream::tables::{NONE, load_group, load_mesh, tables};
import package::view::camera::{is_in_view, view};
import package::view::instance::load_instance;
import package::view::lists::{
    VISIBLE_FALLBACK, VISIBLE_HARDWARE, VISIBLE_MASKED, VISIBLE_SECOND_PHASE, VISIBLE_TRACED, VISIBLE_WAITING,
};
import package::view::visibility::Visible;

fn scramble(value: u32) -> u32 {
    let spread = (value ^ (value >> 16u)) * 0x7feb352du;
    let mixed = (spread ^ (spread >> 15u)) * 0x846ca68bu;
    return mixed ^ (mixed >> 16u);
}

fn random_color(seed: u32) -> vec3<f32> {
    return 0.15 + 0.85 * unpack4x8unorm(scramble(seed + 0x9e3779b9u)).rgb;
}

// Of its content, since its address depends on the order in which pages arrived.
fn cluster_seed(cluster: Cluster) -> u32 {
    let corner = bitcast<vec3<u32>>(cluster.corner);
    let shape = cluster.finer_group + (cluster.triangle_count << 24u) + pool_quad(cluster.address + 3u).z;
    return scramble(corner.x + scramble(corner.y + scramble(corner.z + scramble(shape))));
}

fn debug_color(visible: Visible, pixel: vec2<u32>) -> vec3<f32> {
    let in = resolve(visible, pixel);
    let instance = load_instance(visible.instance);
    let mesh = load_mesh(instance.mesh);
    let cluster = load_cluster(visible.cluster);
    // A cluster's level and error are those of the simplification that made it.
    var level = 0u;
    var error = 0.0;
    var error_px = 0.0;
    if cluster.finer_group != NONE {
        // The finest group that has been read stands in for one that has not.
        let finer = load_group(mesh, min(cluster.finer_group, mesh.group_count - 1u));
        level = finer.level + 1u;
        error = finer.lod_error;
        error_px = projected_error(instance, finer.lod_sphere, finer.lod_error);
    }
    let flags = visible.flags;
    switch settings.debug_view {
        case 0u: { return random_color(cluster_seed(cluster) + visible.triangle); }
        case 1u: { return random_color(cluster_seed(cluster)); }
        case 2u: { return legend_color(in, f32(level) / 2.0); }
        case 3u: {
            let decades = log2(max(error / distance(mesh.min, mesh.max), 1e-5)) / log2(10.0);
            return legend_color(in, select(decades + 6.0, 0.0, level == 0u));
        }
        case 4u: { return legend_color(in, log2(in.triangle_area_px) / 2.0 + 1.0); }
        case 5u: {
            let rasterizer = f32((flags & VISIBLE_HARDWARE) != 0u) * 2.0 + f32((flags & VISIBLE_MASKED) != 0u);
            return legend_color(in, select(rasterizer, 4.0, (flags & VISIBLE_TRACED) != 0u));
        }
        case 9u: { return legend_color(in, f32((flags & VISIBLE_WAITING) != 0u)); }
        case 10u: { return legend_color(in, select(f32((flags & VISIBLE_SECOND_PHASE) != 0u), 2.0, (flags & VISIBLE_FALLBACK) != 0u)); }
        case 11u: {
            let ratio = error_px / max(view.tau, 1e-6);
            return legend_color(in, select(2.0 + log2(max(ratio, 1.0)), 2.0 * ratio, ratio <= 1.0));
        }
        case 12u: { return random_color(in.instance); }
        case 13u: { return in.barycentrics; }
        case 14u: { return asset_surface(in).normal * 0.5 + 0.5; }
        case 15u: {
            let color = tables[in.material_record];
            return random_color(scramble(in.material) + color.x + 3u * color.y + 5u * color.z);
        }
        default: { return vec3(1.0); }
    }
}

@compute @workgroup_size(8, 8)
fn shade_debug(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if is_in_view(pixel) && begin_pixel(pixel, nearest_depth(pixel)) {
        store(pixel, color_output(linear_from_srgb(debug_color(nearest_visible(pixel), pixel))), nearest_depth(pixel));
    }
}
