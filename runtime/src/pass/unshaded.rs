//! Streams the textures of a view that the host rasterizes but does not shade, as it may while it
//! waits for a scene to settle.

use crate::gpu::wgsl::shade::unshaded::REQUEST_UNSHADED;
use crate::gpu::{Gpu, Kernel, Recorder};
use glam::UVec2;

/// What requests the tiles of a view's picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Requester {
    /// The host's own shading, which is also what a view is expected to get at first.
    #[default]
    Shading,
    /// Nothing so far.
    Nobody,
    /// [`Unshaded`].
    StandIn,
}

impl Requester {
    /// That of the next picture, until it is shaded.
    pub fn next(self) -> Self {
        if self == Self::Shading { Self::Nobody } else { Self::StandIn }
    }
}

pub(crate) struct Unshaded(Kernel);

impl Unshaded {
    pub fn new(gpu: &Gpu) -> Self {
        Self(gpu.kernel(&REQUEST_UNSHADED))
    }

    pub fn request_tiles(&self, recorder: &mut Recorder, size: UVec2) {
        recorder.section("tile requests");
        recorder.dispatch_with(&self.0, &(), size.map(|side| side.div_ceil(8)));
    }
}
