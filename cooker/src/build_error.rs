//! Why a hierarchy could not be built.

/// A mesh that cannot be cooked as given, or a cancelled cook.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The mesh's arrays do not describe triangles.
    #[error("mesh {mesh:?}: {cause}")]
    InvalidMesh {
        /// The mesh's name.
        mesh: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The lattice cannot span the mesh at the precision that was asked for.
    #[error("mesh {mesh:?} is too large for a precision of {asked}; the finest is {finest:e}")]
    PrecisionTooFine {
        /// The mesh's name.
        mesh: String,
        /// The setting, in world units.
        asked: f64,
        /// The least setting that works.
        finest: f64,
    },
    /// The precision is zero, negative or not a number.
    #[error("the precision must be a length above zero, not {0}")]
    InvalidPrecision(f64),
    /// [`crate::Monitor::is_cancelled`] returned true.
    #[error("cancelled")]
    Cancelled,
}
