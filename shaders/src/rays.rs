//! The WGSL that traces rays: for a host, and for the dense tiles of a view.

use crate::wgsl::rays::{hit::LINK_RAYS, trace_tiles::TRACE_TILES};
use crate::{Features, PIECES, Piece, Source};

const ENABLE: &str = "enable wgpu_ray_query;\n";

/// The binding number of the acceleration structure in `trace.wgsl`, which no [`Slot`](crate::Slot) describes.
pub const SCENE_BINDING: u32 = 999;

/// [`TRACE_TILES`] with its ray query. The acceleration structure is binding 0 of group 1.
pub fn trace_tiles(features: Features) -> Source {
    let mut source = TRACE_TILES.source_without(features, &["rays::query"]);
    source.wgsl = [ENABLE, &source.wgsl, include_str!("../wgsl/rays/query.wgsl")].concat();
    source
}

/// Declarations with no entry point, whose resources are in `group`.
pub fn library(group: u32) -> Source {
    let mut source = Source { entry_point: "", wgsl: ENABLE.into(), slots: Vec::new() };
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
