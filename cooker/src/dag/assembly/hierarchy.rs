//! The hierarchy of a stand-in, whose leaves already have an error.

use super::Workshop;
use crate::clean::{self, CleanMesh};
use crate::dag::fences::{self, Fences};
use crate::dag::progress::Progress;
use crate::dag::{BuildError, Dag, ERROR_GROWTH, build};
use crate::instances::Instance;
use crate::{Mesh, Monitor, Settings};
use glam::{DAffine3, DVec3};
use std::collections::HashSet;
use vgeo_format::{GroupId, ROOT_ERROR};

/// Passes on cancellation alone: the scene's own meshes have filled the progress bar.
struct Quiet<'a>(&'a dyn Monitor);

impl Monitor for Quiet<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl Workshop<'_> {
    /// Builds levels over a mesh, on a lattice of `step` if it fits one. Those of `seals` that lie on
    /// an open border never move. `None` if no triangle has an area.
    pub(super) fn hierarchy(
        &self,
        mesh: Mesh,
        step: f64,
        seals: &[DVec3],
    ) -> Result<Option<Dag>, BuildError> {
        let reach = mesh.positions.iter().fold(0.0, |most, p| p.abs().max_element().max(most));
        let settings = Settings {
            // Its positions are `f32`, so a finer lattice would add nothing.
            precision: Some(step.max(f64::from(reach * f32::EPSILON))),
            lock_borders: self.settings.lock_borders || !seals.is_empty(),
            ..self.settings.clone()
        };
        let meshes = [mesh];
        let Ok(placements) = clean::place_on_lattices(&meshes, &[], &settings) else {
            return Ok(None);
        };
        let unmoved = [Instance { mesh: 0, world_from_node: DAffine3::IDENTITY }];
        let fences = fences::find(&meshes, &unmoved, self.palette).into_iter().flatten().collect();
        let ([mesh], placement) = (meshes, &placements[0]);
        let origin = mesh.origin;
        let snap = |point: DVec3| placement.lattice.snap(origin, point).0;
        let mut mesh = CleanMesh::new(mesh, placement, self.materials);
        if !self.settings.lock_borders {
            let seals: HashSet<_> = seals.iter().map(|&seal| snap(seal)).collect();
            mesh.pinned.retain(|point| seals.contains(point));
        }
        let (looks, quiet) = ((self.materials, self.palette), Quiet(self.monitor));
        let (fences, progress) = (Fences::new(fences, snap), Progress::new(&quiet, 0));
        let dag = build(mesh, placement, fences, looks, &settings, &progress)?;
        Ok(Some(dag).filter(|dag| !dag.groups.is_empty()))
    }
}

/// Counts the leaves' own error, which `with_own` adds to another, in every group's.
pub(super) fn add_error(dag: &mut Dag, with_own: impl Fn(f32) -> f32, is_aggregate: bool) {
    dag.quantization_error = with_own(dag.quantization_error);
    // A group comes after those that it was made from.
    for index in 0..dag.groups.len() {
        let finer = dag.groups[index].clusters.iter().filter_map(|cluster| cluster.finer_group);
        let below = finer.map(|it| dag.groups[it.0 as usize].lod_error).fold(0.0, f32::max);
        let group = &mut dag.groups[index];
        if group.lod_error < ROOT_ERROR {
            group.lod_error = with_own(group.lod_error).max(below * ERROR_GROWTH);
            group.deviation = with_own(group.deviation);
            group.aggregate |= is_aggregate;
        }
    }
}

/// Drops the finest groups until the leaves have at most `most` triangles. Returns their error.
pub(super) fn trim(dag: &mut Dag, most: usize) -> f32 {
    let mut savings = vec![0isize; dag.groups.len()];
    let mut leaves = 0;
    for (id, group) in dag.groups.iter().enumerate() {
        for cluster in &group.clusters {
            let triangles = cluster.triangles.len() as isize;
            savings[id] += triangles;
            *cluster.finer_group.map_or(&mut leaves, |it| &mut savings[it.0 as usize]) -= triangles;
        }
    }
    let mut order = Vec::from_iter(dag.groups.iter().map(|group| group.lod_error).zip(savings));
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut error, mut surplus) = (0.0, -leaves - most as isize);
    for (own, saving) in order.into_iter().filter(|group| group.0 < ROOT_ERROR) {
        if surplus > 0 {
            (error, surplus) = (own, surplus - saving);
        }
    }

    let (mut ids, mut is_aggregate) = (Vec::<Option<GroupId>>::new(), false);
    for mut group in std::mem::take(&mut dag.groups) {
        if group.lod_error <= error {
            dag.quantization_error = dag.quantization_error.max(group.deviation);
            is_aggregate |= group.aggregate;
            ids.push(None);
            continue;
        }
        group.level = 0;
        for cluster in &mut group.clusters {
            cluster.finer_group = cluster.finer_group.and_then(|finer| ids[finer.0 as usize]);
            let below = cluster.finer_group.map(|finer| dag.groups[finer.0 as usize].level + 1);
            group.level = group.level.max(below.unwrap_or(0));
        }
        ids.push(Some(GroupId(dag.groups.len() as u32)));
        dag.groups.push(group);
    }
    let replaced = dag.groups.iter_mut().filter(|group| group.lod_error < ROOT_ERROR);
    replaced.for_each(|group| group.aggregate |= is_aggregate);
    error.max(dag.quantization_error)
}
