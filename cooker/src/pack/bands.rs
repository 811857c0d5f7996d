//! Cuts the groups into *bands* of falling error, whose tables a reader loads one by one.

use super::groups::SortedMesh;
use rayon::prelude::*;
use std::ops::Range;
use vgeo_format::Instance;
use vgeo_format::cut::scale_bound;

/// The groups below the roots that opening reads: some 12 KB of tables, which describe a megabyte of
/// pages.
const FIRST_BAND_GROUPS: usize = 128;
/// A band's tables take about a hundredth of its pages, so reading one too many costs less than a
/// tenth of the pages before it. More bands would cut more levels in two, and scatter their pages.
const BAND_GROWTH: usize = 8;

/// For each band, its groups of each mesh. The roots, which go with the first, are left out.
pub fn divide(meshes: &[SortedMesh], instances: &[Instance]) -> Vec<Vec<Range<u32>>> {
    let mut scales = vec![0.0f64; meshes.len()];
    for instance in instances {
        let scale = &mut scales[instance.mesh as usize];
        *scale = scale.max(scale_bound(instance.world_from_mesh.matrix3));
    }
    let mut errors: Vec<(f64, usize)> = Vec::new();
    for (index, mesh) in meshes.iter().enumerate() {
        let groups = &mesh.groups[mesh.record.root_groups as usize..];
        errors.extend(groups.iter().map(|it| (f64::from(it.lod_error) * scales[index], index)));
    }
    errors.par_sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut bands, mut rest, mut quota) = (Vec::new(), &errors[..], FIRST_BAND_GROUPS);
    let mut ends: Vec<u32> = meshes.iter().map(|mesh| mesh.record.root_groups).collect();
    while !rest.is_empty() {
        // A small last band would not be worth its round trip.
        let (band, later) = rest.split_at(if rest.len() <= 2 * quota { rest.len() } else { quota });
        let starts = ends.clone();
        band.iter().for_each(|&(_, mesh)| ends[mesh] += 1);
        bands.push(starts.into_iter().zip(&ends).map(|(start, &end)| start..end).collect());
        (rest, quota) = (later, quota * BAND_GROWTH);
    }
    bands
}
