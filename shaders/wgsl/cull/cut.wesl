// The cut rule, the twin of `vgeo_format::cut`.

import package::scene::instance::{Instance, world_position};
import package::stream::tables::Group;
import package::view::camera::{VIEW_LOD_ORTHOGRAPHIC, view, view_has};
import package::view::exact::{pin, pin3};

// Tests of whole meshes and subtrees err this far towards visiting, so that rounding never hides
// a group from the test that decides.
const VISIT_MARGIN = 1.001;

fn is_root_error(lod_error: f32) -> bool {
    return lod_error > 1e38;
}

// For what may be a little off: urgencies, and whether to visit.
fn projected_error(instance: Instance, lod_sphere: vec4<f32>, lod_error: f32) -> f32 {
    let center = world_position(instance, lod_sphere.xyz) - view.lod_eye;
    let distance = sqrt(fma(center.x, center.x, fma(center.y, center.y, center.z * center.z)));
    let nearest = max(fma(-lod_sphere.w, instance.scale, distance), view.lod_near);
    let at_unit_distance = lod_error * (instance.scale * instance.error_scale * view.lod_scale);
    return at_unit_distance / select(nearest, 1.0, view_has(VIEW_LOD_ORTHOGRAPHIC));
}

// Whether what replaces a group is too coarse, so that the group's own clusters are wanted.
//
// Those clusters and their parents each ask this, and a disagreement would be a hole. So it takes only
// sums and products, which WGSL has correctly rounded, one at a time: no root, division or `fma`.
fn is_too_coarse(instance: Instance, group: Group) -> bool {
    let axes = instance.world_from_mesh;
    let sphere = group.lod_sphere;
    var center = pin3(pin3(instance.translation) - view.lod_eye);
    center = pin3(center + pin3(axes[0] * sphere.x));
    center = pin3(center + pin3(axes[1] * sphere.y));
    center = pin3(center + pin3(axes[2] * sphere.z));
    let squares = pin3(center * center);
    let distance_squared = pin(pin(squares.x + squares.y) + squares.z);
    let error = pin(group.lod_error * pin(instance.scale * instance.error_scale));
    let reach = pin(min(pin(error * view.reach_per_error), 1e18));
    let outer = pin(reach + pin(sphere.w * instance.scale));
    let is_within = reach > view.lod_near && pin(outer * outer) > distance_squared;
    return view.tau == 0.0 || select(is_within, reach > 1.0, view_has(VIEW_LOD_ORTHOGRAPHIC));
}

// False only where `is_too_coarse` is, given a `VISIT_MARGIN`.
fn may_be_too_coarse(error_px: f32) -> bool {
    return error_px > view.tau || view.tau == 0.0;
}

// The same for the cut that an unlimited pool would give, which is the one that streaming is told.
fn is_wanted(error_px: f32) -> bool {
    return error_px > view.ideal_tau || view.ideal_tau == 0.0;
}

fn urgency(error_px: f32) -> f32 {
    return error_px / max(view.ideal_tau, 1e-6);
}
