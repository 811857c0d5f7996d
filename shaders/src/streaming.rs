//! What streaming shares with its shaders.

use crate::Features;
pub use crate::wgsl::stream::{feedback::URGENCY_SHIFT, gather::GATHER_GROUPS};

/// The kind of resource that holds the page pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PoolKind {
    /// One storage buffer, no larger than the device can bind.
    Buffer,
    /// An `Rgba32Uint` texture array, which reaches 1 GiB under default limits.
    Texture,
}

impl PoolKind {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Buffer, Self::Texture];
}

impl From<PoolKind> for Features {
    fn from(pool: PoolKind) -> Self {
        Self::POOL_TEXTURE.when(pool == PoolKind::Texture)
    }
}
