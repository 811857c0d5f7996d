//! Sums over the rows, from which views size their lists and choose their passes.

use super::model::Piece;
use super::{InstanceOptions, RasterizerLock, ShaderUse};
use vgeo_format::{MAX_TREE_DEPTH, MaterialRecord};

/// Sums over the enabled rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub rows: u64,
    pub root_clusters: u64,
    pub masked: u64,
    pub blended: u64,
    pub host_shaded: u64,
    pub shaders: ShaderUse,
    pub locked_to_hardware: u64,
    /// With an `error_scale` under 1.
    pub coarsened: u64,
    by_tree_depth: [u64; MAX_TREE_DEPTH as usize + 1],
}

/// What one row adds to the totals.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    root_clusters: u32,
    tree_depth: u8,
    material_flags: u8,
    shader: u8,
    may_move: bool,
    is_coarsened: bool,
    is_enabled: bool,
    is_locked_to_hardware: bool,
}

impl Load {
    pub fn new(piece: &Piece, options: &InstanceOptions, material_flags: u32) -> Self {
        Self {
            root_clusters: piece.root_clusters,
            tree_depth: piece.tree_depth,
            material_flags: material_flags as u8,
            shader: options.shader.number,
            may_move: options.offset_bound() > 0.0,
            is_coarsened: options.error_scale < 1.0,
            is_enabled: options.enabled,
            is_locked_to_hardware: options.rasterizer == Some(RasterizerLock::Hardware),
        }
    }
}

impl Totals {
    pub fn tree_depth(&self) -> u32 {
        self.by_tree_depth.iter().rposition(|&count| count > 0).unwrap_or(0) as u32
    }

    /// Adds a row or, with a `sign` of -1, takes it away.
    pub(super) fn count(&mut self, load: Load, sign: i64) {
        if !load.is_enabled {
            return;
        }
        self.shaders.count(load.shader, load.may_move, sign as i32);
        let has = |flag: u32| u32::from(load.material_flags) & flag != 0;
        for (total, amount) in [
            (&mut self.rows, 1),
            (&mut self.root_clusters, load.root_clusters.into()),
            (&mut self.masked, has(MaterialRecord::MASKED).into()),
            (&mut self.blended, has(MaterialRecord::BLENDED).into()),
            (&mut self.host_shaded, (load.shader != 0).into()),
            (&mut self.locked_to_hardware, load.is_locked_to_hardware.into()),
            (&mut self.coarsened, load.is_coarsened.into()),
            (&mut self.by_tree_depth[usize::from(load.tree_depth)], 1i64),
        ] {
            *total = total.wrapping_add_signed(amount * sign);
        }
    }
}
