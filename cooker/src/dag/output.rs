//! A finished hierarchy, ready to be packed into pages.

use glam::DVec3;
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
