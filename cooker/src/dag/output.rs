//! A finished hierarchy, ready to be packed into pages.

use glam::{DAffine3, DVec3, IVec3};
use vgeo_format::{Cluster, ROOT_ERROR, Sphere};

/// The cluster hierarchy of one mesh.
#[derive(Clone, Debug, Default)]
pub struct Dag {
    /// Where lattice point 0 lies; a multiple of `step`.
    pub origin: DVec3,
    /// The lattice step, a power of two.
    pub step: f32,
    /// How far the leaves may lie from the source.
    pub quantization_error: f32,
    /// What [`Cluster::finer_group`] indexes. Empty if every triangle was degenerate.
    pub groups: Vec<Group>,
    /// The lattice points that no level moves, as where it is sealed to another mesh.
    pub pinned: Vec<IVec3>,
}

impl Dag {
    /// In lattice steps; `None` if it has no groups.
    pub(crate) fn box_of_leaves(&self) -> Option<[DVec3; 2]> {
        let clusters = self.groups.iter().flat_map(|group| &group.clusters);
        let boxes = clusters.filter(|cluster| cluster.finer_group.is_none()).map(Cluster::bounds);
        let around = boxes.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        around.map(|corners| corners.map(|corner| corner.as_dvec3()))
    }

    /// To the space that a node of it is placed in.
    pub(crate) fn world_from_lattice(&self, world_from_node: &DAffine3) -> DAffine3 {
        *world_from_node
            * DAffine3::from_translation(self.origin)
            * DAffine3::from_scale(DVec3::splat(self.step.into()))
    }

    /// The clusters of a uniform cut, each with its group. A group other than a root is replaced if
    /// its error `is_allowed`.
    pub(crate) fn cut(
        &self,
        is_allowed: impl Fn(f32) -> bool + Copy,
    ) -> impl Iterator<Item = (u32, &Cluster)> {
        let is_replaced = move |it: &Group| it.lod_error < ROOT_ERROR && is_allowed(it.lod_error);
        let is_drawn = move |cluster: &&Cluster| {
            cluster.finer_group.is_none_or(|finer| is_replaced(&self.groups[finer.0 as usize]))
        };
        let open = (0..).zip(&self.groups).filter(move |(_, group)| !is_replaced(group));
        open.flat_map(move |(id, it)| it.clusters.iter().filter(is_drawn).map(move |c| (id, c)))
    }
}

/// Whether some clusters have at most this many triangles. It stops counting there.
pub(super) fn have_at_most<'a>(
    mut clusters: impl Iterator<Item = &'a Cluster>,
    most: usize,
) -> bool {
    clusters.try_fold(most, |left, cluster| left.checked_sub(cluster.triangles.len())).is_some()
}

/// The box around a box that is transformed.
pub(super) fn placed_box([min, max]: [DVec3; 2], transform: &DAffine3) -> [DVec3; 2] {
    let center = transform.transform_point3((min + max) / 2.0);
    let reach = transform.matrix3.abs() * (max - min) / 2.0;
    [center - reach, center + reach]
}

/// Clusters that are replaced together. See [`vgeo_format::GroupRecord`] for the fields.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// At most [`vgeo_format::MAX_GROUP_CLUSTERS`], and few enough to fit a page.
    pub clusters: Vec<Cluster>,
    /// In mesh space; strictly contains those of the finer groups.
    pub lod_sphere: Sphere,
    /// Above zero and at least 0.1% above the finer groups', or [`vgeo_format::ROOT_ERROR`].
    pub lod_error: f32,
    /// At least the finer groups', quantization included, or [`vgeo_format::ROOT_ERROR`].
    pub deviation: f32,
    /// 0 for a group of leaves.
    pub level: u16,
    /// Whether `deviation` is a root mean square, and no bound.
    pub aggregate: bool,
}
