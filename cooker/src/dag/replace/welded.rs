//! A group's clusters as one patch.

use super::{Errors, Level, Loose, MOST_KEPT};
use crate::dag::group::set_bits;
use crate::dag::patch::{Patch, box_around};
use crate::dag::seen::Debt;
use crate::dag::simplify::{Query, Task};
use glam::{IVec3, Vec3A};
use vgeo_format::MAX_CLUSTER_TRIANGLES;

/// A group's clusters, welded.
#[derive(Clone)]
pub(super) struct Welded {
    pub patch: Patch,
    pub origin: IVec3,
    pub locked: Vec<bool>,
    /// The greatest of the members'.
    pub inherited: Errors,
    /// What they owe together.
    pub debt: Debt,
    pub has_skins: bool,
}

impl Welded {
    /// `locks` has a bit for each vertex of each member that must stay.
    pub fn new(members: &[Loose], locks: &[u128]) -> Self {
        let (patch, wedge_of_vertex) =
            Patch::from_clusters(members.iter().map(|member| &*member.cluster));
        let (mut locked, mut first) = (vec![false; patch.points.len()], 0);
        let mut inherited = Errors::default();
        for (member, &mask) in members.iter().zip(locks) {
            for vertex in set_bits(mask) {
                let wedge = wedge_of_vertex[first + usize::from(vertex)];
                locked[patch.wedges[wedge as usize].point as usize] = true;
            }
            first += member.cluster.positions.len();
            inherited.deviation = inherited.deviation.max(member.errors.deviation);
            inherited.look = inherited.look.max(member.errors.look);
            inherited.strayed = inherited.strayed.max(member.errors.strayed);
            inherited.is_aggregate |= member.errors.is_aggregate;
            inherited.lod = inherited.lod.max(member.errors.lod);
        }
        let (min, max) = box_around(patch.points.iter().copied());
        let debts = members.iter().map(|m| (m.handover.debt, m.cluster.triangles.len() as f32));
        let has_skins = members.iter().any(|member| member.handover.is_skin);
        Self {
            patch,
            has_skins,
            origin: (min + max) / 2,
            locked,
            inherited,
            debt: Debt::mean(debts),
        }
    }

    /// A whole number of clusters, unless there are so few that this would be far off the share.
    pub fn target_triangles(&self, kept_share: f64) -> usize {
        let wanted = (self.patch.triangles.len() as f64 * kept_share).ceil() as usize;
        match wanted < 4 * MAX_CLUSTER_TRIANGLES {
            true => wanted,
            false => (wanted - MAX_CLUSTER_TRIANGLES / 4).next_multiple_of(MAX_CLUSTER_TRIANGLES),
        }
    }

    pub fn is_reduced_by(&self, patch: &Patch) -> bool {
        let kept = patch.triangles.len();
        kept > 0 && kept as f64 <= MOST_KEPT * self.patch.triangles.len() as f64
    }

    /// The vertices, and the members' witnesses. A leaf has none, and may give its edges' middles.
    pub fn samples(&self, members: &[Loose], with_middles: bool) -> Vec<(u32, Vec3A)> {
        let (mut samples, mut first) = (self.patch.vertex_samples(self.origin, &self.locked), 0);
        for Loose { cluster, handover, level, .. } in members {
            let position =
                |vertex: u8| (cluster.positions[usize::from(vertex)] - self.origin).as_vec3a();
            samples.extend(
                handover
                    .witnesses
                    .unpack(position(0))
                    .map(|(triangle, point)| (first + triangle, point)),
            );
            for (&[a, b, c], triangle) in
                cluster.triangles.iter().zip(first..).filter(|_| with_middles && *level == 0)
            {
                let edges = [(a, b), (b, c), (c, a)].into_iter().filter(|edge| edge.0 < edge.1);
                samples.extend(
                    edges.map(|(from, to)| (triangle, (position(from) + position(to)) / 2.0)),
                );
            }
            first += cluster.triangles.len() as u32;
        }
        samples
    }

    /// Locks the corners of the triangle that is nearest to a point.
    pub fn pin_near(&mut self, point: Vec3A) {
        let mut query = Query::new();
        query.push(point);
        query.farthest_from(&self.patch.corners_from(self.origin));
        self.patch
            .points_of(query.nearest(0))
            .iter()
            .for_each(|&point| self.locked[point as usize] = true);
    }

    /// The task of reducing it to the level's share.
    pub fn task<'a>(&'a self, samples: &'a [(u32, Vec3A)], level: &Level<'a>) -> Task<'a> {
        Task {
            patch: &self.patch,
            origin: self.origin,
            locked: &self.locked,
            samples,
            source_distance: None,
            loose: None,
            attributes: level.attributes,
            palette: level.palette,
            target_triangles: self.target_triangles(level.kept_share),
            free_error: 0.0,
            least_triangles: 0,
            rounds_coarsely: false,
            most_error: f32::MAX,
            inherited_error: self.inherited.deviation,
        }
    }
}
