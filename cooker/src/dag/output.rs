//! A finished hierarchy, ready to be packed into pages.

use glam::{DVec3, IVec3};
use vgeo_format::{Cluster, Sphere};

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
