//! What can go wrong in shading.

use glam::UVec2;

/// Why a view could not be shaded, or a shader could not be made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ShadeError {
    /// The view could not be rasterized, is another renderer's, or found no memory.
    #[error(transparent)]
    Rasterize(#[from] crate::Error),
    /// The view's picture is from an earlier frame, and its pages may have left the pool.
    #[error("view {0:?} has not been rasterized since `prepare`")]
    NotRasterized(String),
    /// A shadow view was asked for more than depth.
    #[error("view {0:?} keeps only depth; use `write_shadow` or `write_depth`")]
    DepthOnlyView(String),
    /// The debug view needs counters that the view did not keep.
    #[error("view {0:?} did not count overdraw; call `View::set_debug` before rasterizing it")]
    NoCounters(String),
    /// The viewport does not lie inside a target.
    #[error("the {target} target is {size} pixels, but the viewport ends at {end}")]
    ViewportOutside {
        /// Which target.
        target: &'static str,
        /// Its size.
        size: UVec2,
        /// The origin plus the camera's size.
        end: UVec2,
    },
    /// A target has the wrong format, usage, size or sample count.
    #[error("the {target} target ({format:?}) {cause}")]
    Target {
        /// Which target.
        target: &'static str,
        /// Its format.
        format: wgpu::TextureFormat,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// wgpu refuses the targets together, or a shader's bind group; this is its report.
    #[error("the targets or a shader's bindings cannot be used: {0}")]
    Refused(String),
    /// The host's WGSL does not compile, or does not fit its bindings or the device's limits.
    #[error("shader {label:?} is invalid: {message}")]
    InvalidShader {
        /// The shader's label.
        label: String,
        /// wgpu's report, with line numbers of the host's own text.
        message: String,
    },
    /// The id is the built-in shader's, or another renderer's.
    #[error("this renderer made no such shader")]
    UnknownShader,
    /// An instance has eight bits for its shader.
    #[error("a renderer has at most 255 shaders; reuse one with `replace_shader`")]
    TooManyShaders,
}
