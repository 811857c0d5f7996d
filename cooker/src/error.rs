//! Why a scene cannot be cooked.

use crate::{dag, texture};
use vgeo_format::{FormatError, MAX_ROOT_PAGES};

/// Why a scene cannot be cooked. The messages read well after the source's name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CookError {
    /// The [`Monitor`](crate::Monitor) asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// A node, material or setting makes no sense.
    #[error("{0}")]
    InvalidScene(String),
    /// Nothing would be drawn.
    #[error("the scene shows no triangle that has an area")]
    NoTriangles,
    /// A mesh's hierarchy cannot be built.
    #[error(transparent)]
    Hierarchy(dag::BuildError),
    /// A texture cannot be cooked.
    #[error(transparent)]
    Texture(texture::TextureError),
    /// A mesh's coarsest level is too large to pin.
    #[error(
        "mesh {mesh:?} does not reduce below {triangles} triangles, which would pin {pages} root \
         pages where {MAX_ROOT_PAGES} are allowed; its {materials} materials each keep clusters of \
         their own, and locked borders keep their vertices: split the mesh, merge materials, or \
         unlock its borders"
    )]
    TooManyRootPages {
        /// Its name.
        mesh: String,
        /// The pages that its roots need.
        pages: usize,
        /// The triangles of its roots.
        triangles: u64,
        /// The materials of its roots.
        materials: usize,
    },
    /// The output failed.
    #[error("cannot write the cooked file: {0}")]
    Io(std::io::Error),
    /// The cooker made something that the format forbids, which is a bug.
    #[error("the cooker made an invalid file, which is a bug in vgeo: {0}")]
    Format(FormatError),
}

impl From<dag::BuildError> for CookError {
    fn from(error: dag::BuildError) -> Self {
        match error {
            dag::BuildError::Cancelled => Self::Cancelled,
            other => Self::Hierarchy(other),
        }
    }
}

impl From<texture::TextureError> for CookError {
    fn from(error: texture::TextureError) -> Self {
        match error {
            texture::TextureError::Cancelled => Self::Cancelled,
            other => Self::Texture(other),
        }
    }
}

impl From<FormatError> for CookError {
    fn from(error: FormatError) -> Self {
        match error {
            FormatError::Io(cause) => Self::Io(cause),
            other => Self::Format(other),
        }
    }
}
