//! The WGSL with which a host traces rays.

use crate::wgsl::rays::hit::LINK_RAYS;
use crate::{Features, PIECES, Piece, Source};

/// The binding number of the acceleration structure in `trace.wgsl`, which no [`Slot`](crate::Slot) describes.
pub const SCENE_BINDING: u32 = 999;

/// Declarations with no entry point, whose resources are in `group`.
pub fn library(group: u32) -> Source {
    let wgsl = "enable wgpu_ray_query;\n".to_owned();
    let mut source = Source { entry_point: "", wgsl, slots: Vec::new() };
    for &piece in LINK_RAYS.pieces(Features::NONE) {
        let Piece { text, slot, .. } = &PIECES[usize::from(piece)];
        if !text.contains(LINK_RAYS.entry_point) {
            source.declare(text, *slot);
        }
    }
    source.wgsl += include_str!("../wgsl/rays/trace.wgsl");
    source.wgsl = source.wgsl.replace("@group(0)", &format!("@group({group})"));
    // A material shader knows these bare. Here they would take names from a pass of the host's.
    for name in ["Fragment", "Surface", "asset_surface"] {
        source.wgsl = source.wgsl.replace(name, &format!("vgeo_{name}"));
    }
    source
}
