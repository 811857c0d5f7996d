// The cut rule, the twin of `vgeo_format::cut`.

import package::scene::instance::{Instance, world_position};
import package::view::camera::{VIEW_LOD_ORTHOGRAPHIC, view, view_has};

// Tests of whole meshes and subtrees err this far towards visiting, so that rounding never hides
// a group from the test that decides.
const VISIT_MARGIN = 1.001;

fn is_root_error(lod_error: f32) -> bool {
    return lod_error > 1e38;
}

// Spelled with fma: a group's clusters and their parents must reach the same verdict on it.
fn projected_error(instance: Instance, lod_sphere: vec4<f32>, lod_error: f32) -> f32 {
    let center = world_position(instance, lod_sphere.xyz) - view.lod_eye;
    let distance = sqrt(fma(center.x, center.x, fma(center.y, center.y, center.z * center.z)));
    let nearest = max(fma(-lod_sphere.w, instance.scale, distance), view.lod_near);
    let at_unit_distance = lod_error * (instance.scale * instance.error_scale * view.lod_scale);
    return at_unit_distance / select(nearest, 1.0, view_has(VIEW_LOD_ORTHOGRAPHIC));
}

// Whether what replaces a group is too coarse, so that the group's own clusters are wanted.
fn too_coarse(error_px: f32) -> bool {
    return error_px > view.tau || view.tau == 0.0;
}

// The same for the cut that an unlimited pool would give, which is the one that streaming is told.
fn is_wanted(error_px: f32) -> bool {
    return error_px > view.ideal_tau || view.ideal_tau == 0.0;
}

fn urgency(error_px: f32) -> f32 {
    return error_px / max(view.ideal_tau, 1e-6);
}
