//! The shadow lookup, as a host imports it.

use crate::wgsl::shadow::lookup::IMPORTED;
use crate::{Features, PIECES};

/// WGSL that reads a view's shadow maps, for any stage of a host's shader. It declares one read-only
/// storage buffer, at `group` and `binding`, and all its names start with `vgeo_shadow_`.
///
/// Each function gives the share of the light that arrives, from 0 to 1. `point` is a world position
/// minus the eye's, `normal` has unit length, and `light` is an index into the frame's lights.
///
/// | Function | For |
/// | --- | --- |
/// | `vgeo_shadow_sun_visibility(point, normal)` | a surface that the view shows, softly filtered |
/// | `vgeo_shadow_light_visibility(light, point, normal)` | the same |
/// | `vgeo_shadow_sun_visibility_in_air(point)` | any point in view within `air_reach`, in one coarse texel |
/// | `vgeo_shadow_light_visibility_in_air(light, point)` | the same |
///
/// A point that has no page, or that lies outside the light's range or cone, gets 1.
pub fn wgsl(group: u32, binding: u32) -> String {
    let mut text = String::new();
    let pieces = IMPORTED.pieces(Features::NONE).iter().map(|&piece| &PIECES[usize::from(piece)]);
    for piece in pieces.filter(|it| !it.text.contains(IMPORTED.entry_point)) {
        if piece.slot.is_some() {
            text += &format!("@group({group}) @binding({binding}) ");
        }
        // Another prefix than the runtime's own, so that a material shader may import it too.
        text.extend([&piece.text.replace("vgeo_", "vgeo_shadow_"), "\n"]);
    }
    text
}
