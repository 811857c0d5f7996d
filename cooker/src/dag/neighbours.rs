//! Where a level's other groups lie, for pieces that touch them without sharing a vertex.

use super::triangle::{Frame, box_distance_squared};
use crate::box_tree::{Aabb, BoxTree};
use glam::{IVec3, Vec3A};
use std::sync::Arc;
use vgeo_format::Cluster;

/// A level's clusters, each with the number of its group.
pub(super) struct Whereabouts {
    clusters: Vec<(usize, Arc<Cluster>)>,
    tree: BoxTree,
}

/// All groups but one.
#[derive(Clone, Copy)]
pub(super) struct Neighbours<'a> {
    all: &'a Whereabouts,
    own: usize,
}

impl Whereabouts {
    /// `boxes` are those around the clusters.
    pub fn new(
        clusters: Vec<(usize, Arc<Cluster>)>,
        boxes: impl Iterator<Item = [IVec3; 2]>,
    ) -> Self {
        let boxes = boxes.map(|corners| corners.map(|corner| corner.as_dvec3()));
        let tree = BoxTree::new(boxes.map(|corners| Aabb::around(corners, 0.0)).zip(0..).collect());
        Self { clusters, tree }
    }

    pub fn around(&self, group: usize) -> Neighbours<'_> {
        Neighbours { all: self, own: group }
    }
}

impl Neighbours<'_> {
    /// Whether one of their triangles lies within `reach` of a point.
    pub fn are_near(&self, point: IVec3, reach: f32) -> bool {
        let reaches = |cluster: &Cluster, triangle: &[u8; 3]| {
            let corners = triangle.map(|v| (cluster.positions[usize::from(v)] - point).as_vec3a());
            box_distance_squared(Vec3A::ZERO, corners) <= reach * reach
                && Frame::new(corners).distance_squared(Vec3A::ZERO) <= reach * reach
        };
        let mut is_near = false;
        self.all.tree.search(&Aabb::around([point.as_dvec3()], reach.into()), |index| {
            let (group, cluster) = &self.all.clusters[index];
            is_near = is_near
                || *group != self.own && cluster.triangles.iter().any(|t| reaches(cluster, t));
        });
        is_near
    }
}
