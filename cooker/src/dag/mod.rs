//! The cluster hierarchy.

mod output;

pub use output::{Dag, Group};

/// Why a hierarchy cannot be built.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The monitor asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// The builder is not there yet.
    #[error("the hierarchy builder is not written yet")]
    Unwritten,
}

/// Builds the hierarchy of each mesh.
pub fn build_all(
    _meshes: Vec<crate::Mesh>,
    _nodes: &[crate::Node],
    _materials: &[crate::Material],
    _settings: &crate::Settings,
    _monitor: &dyn crate::Monitor,
) -> Result<Vec<Dag>, BuildError> {
    Err(BuildError::Unwritten)
}
