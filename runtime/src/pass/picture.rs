//! What later passes know of a finished visibility buffer.

use crate::scene::Camera;

/// What a view's visibility buffer was drawn with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Picture {
    pub frame: u64,
    pub camera: Camera,
    /// The camera on whose screen its error was measured, if that is not its own.
    pub lod_camera: Option<Camera>,
    /// The threshold, raised by any pressure on the pool or the lists.
    pub tau: f32,
    pub counts_overdraw: bool,
    /// The scene has nothing to show.
    pub is_empty: bool,
    /// The blended layers that each pixel keeps in order; 0 if the scene has no blended material.
    pub layers: u32,
    /// Some instance has a shader of the host's.
    pub has_host_shaders: bool,
    /// That of the instances that name none; 0 for the built-in one.
    pub default_shader: u8,
}
