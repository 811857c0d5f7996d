//! What can go wrong between placing an instance and drawing a view.

use thiserror::Error;

/// Why an instance could not be placed, or a view could not be drawn.
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// The handle's instance has been removed, or is another renderer's.
    #[error("the instance has been removed, or belongs to another renderer")]
    UnknownInstance,
    /// The asset has been unloaded, or is another renderer's.
    #[error("the asset has been unloaded, or belongs to another renderer")]
    UnknownAsset,
    /// The material shader is another renderer's.
    #[error("the shader belongs to another renderer")]
    UnknownShader,
    /// The view is another renderer's.
    #[error("view {0:?} belongs to another renderer; make one with this renderer's `create_view`")]
    UnknownView(String),
    /// No node of the asset has the name.
    #[error("the asset has no part named {0:?}")]
    UnknownPart(String),
    /// The asset has no node with this index or path.
    #[error("the asset has no node {0}")]
    UnknownNode(String),
    /// The asset's nodes are not known yet.
    #[error(
        "the asset has not been read yet; wait for it with `Assets::wait`, or for its `Ready` event"
    )]
    NoTables,
    /// A transform holds an infinity or a NaN.
    #[error("the transform is not finite")]
    NonFiniteTransform,
    /// The camera cannot be used.
    #[error("the camera is invalid: {0}")]
    InvalidCamera(&'static str),
    /// The view's threshold is negative or not a number.
    #[error("view {0:?}: tau must be finite and not negative")]
    InvalidThreshold(String),
    /// One of the view's clipping planes cannot be used.
    #[error("view {0:?}: a clipping plane must be finite, with a normal that is not zero")]
    InvalidClipPlane(String),
    /// The host's depth texture cannot serve as an occluder.
    #[error("the occluder is invalid: {0}")]
    InvalidOccluder(&'static str),
    /// A view's shadow settings, lights or casters cannot be used.
    #[error("the shadows are invalid: {0}")]
    InvalidShadows(&'static str),
    /// A view holds one picture a frame.
    #[error("view {0:?} was drawn with no `prepare` since its last frame; give each camera a view")]
    NotPrepared(String),
    /// The view's buffers would pass the device's limits.
    #[error("a view of {width}×{height} pixels is past this device's limits; request higher ones")]
    ViewTooLarge {
        /// Its width.
        width: u32,
        /// Its height.
        height: u32,
    },
    /// Rays cannot be turned on.
    #[error("rays cannot be traced: {0}")]
    InvalidRays(&'static str),
    /// The device has no memory left. Nothing was recorded, and a later frame may succeed.
    #[error("the GPU has no memory left for {0}; lower a budget or the view's size")]
    OutOfMemory(&'static str),
    /// Even the coarsest cut of the scene would pass the device's limits.
    #[error("the scene has {count} {what}, and this device holds {limit}; request higher limits")]
    SceneTooLarge {
        /// What there is too much of.
        what: &'static str,
        /// How many the scene has.
        count: u64,
        /// How many fit.
        limit: u64,
    },
}
