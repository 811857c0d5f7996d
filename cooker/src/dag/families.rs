//! Which materials may share a cluster.
//!
//! A vertex can only go when all its triangles are in one group. Where islands of dozens of atlases
//! interleave, that would take more clusters than a group has, if each had a single material.

use crate::{Material, Mesh};
use rayon::prelude::*;
use std::collections::HashMap;
use vgeo_format::MaterialRecord;

/// With no more materials than this, a group can hold several full clusters of each.
const FEW_MATERIALS: usize = 4;
/// A cluster stores its triangles' materials as one byte above its own.
const OFFSETS: u32 = 256;

/// For each material, the first that it may share a cluster with.
pub(super) struct Families(Vec<u32>);

impl Families {
    /// Rasterizers see only a cluster's own material, so a family is opaque and has one set of
    /// flags. The offsets take the place of vertex alpha, so a mesh that uses that has no families.
    pub fn of_mesh(mesh: &Mesh, materials: &[Material]) -> Self {
        let runs = mesh.materials.par_chunk_by(|a, b| a == b).map(|run| run[0]);
        let used: std::collections::BTreeSet<u32> = runs.collect();
        let (mut families, mut firsts) = (Vec::new(), HashMap::new());
        if used.len() > FEW_MATERIALS && mesh.colors.par_iter().all(|color| color[3] == u8::MAX) {
            for material in used {
                let flags = materials[material as usize].record.flags;
                if flags & (MaterialRecord::MASKED | MaterialRecord::BLENDED) == 0 {
                    families.extend(families.len() as u32..material);
                    families.push(*firsts.entry((flags, material / OFFSETS)).or_insert(material));
                }
            }
        }
        Self(families)
    }

    #[inline]
    pub fn of(&self, material: u32) -> u32 {
        self.0.get(material as usize).copied().unwrap_or(material)
    }
}
