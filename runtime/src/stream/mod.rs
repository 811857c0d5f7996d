//! Keeps the pages that the views need in a GPU pool of fixed budget.
//!
//! Culling lists the pages that it wants, the list is read back, the scheduler turns it into loads
//! and evictions, and the executor decodes and uploads. Only the settings and the figures are
//! public; [`Assets`](crate::asset::Assets) drives the rest.

mod arena;
mod pages;
pub(crate) mod ranges;
mod retry;
mod storage;
mod tiles;

pub use crate::io::{Executor, Worker};
pub(crate) use arena::{Arena, QUAD_BYTES};
pub use pages::PageCacheStats;
pub(crate) use pages::{Owner, PageShapes, Pages, Streamer, Trouble};
pub(crate) use retry::Retry;
pub use tiles::{TextureError, TextureStats};
pub(crate) use tiles::{TextureFault, TextureLease, Textures};
pub use vgeo_shaders::streaming::PoolKind;

use crate::io::IoSettings;
use std::num::NonZeroUsize;
use std::time::Duration;

/// The budgets of streaming.
///
/// ```
/// let small = vgeo::stream::StreamingDescriptor { pool_bytes: 64 << 20, ..Default::default() };
/// # assert_eq!(small.cpu_cache_bytes, 64 << 20);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamingDescriptor {
    /// The most GPU memory that geometry may take: 512 MiB. The pool starts at 1 MiB and grows.
    ///
    /// It is rounded down to whole pages of 128 KiB (for a texture pool above 4 MiB, to multiples
    /// of that), and to what the device allows.
    pub pool_bytes: u64,
    /// The most GPU memory that textures may take: 512 MiB.
    pub texture_bytes: u64,
    /// The most memory that keeps decoded pages in case they are needed again: 64 MiB.
    pub cpu_cache_bytes: u64,
    /// The most data of pages and textures that is on its way at once, and so that one frame uploads:
    /// 24 MiB. At least one page.
    pub upload_bytes_per_frame: u64,
    /// Who reads and decodes.
    pub executor: Executor,
    /// The threads of [`Executor::Threads`], and the reads at once of a source that blocks. By default
    /// one less than the cores, from 2 to 12.
    pub workers: Option<NonZeroUsize>,
    /// A read that has taken this long, and a second for each 8 KiB, counts as failed: 20 seconds.
    pub read_timeout: Duration,
    /// By default a buffer where the device can bind 1 GiB and has a ninth storage buffer, and else a
    /// texture.
    pub pool_kind: Option<PoolKind>,
    /// The page requests that are read back at first: 8,192. It grows when a frame has more.
    pub feedback_capacity: u32,
}

impl Default for StreamingDescriptor {
    fn default() -> Self {
        Self {
            pool_bytes: 512 << 20,
            texture_bytes: 512 << 20,
            cpu_cache_bytes: 64 << 20,
            upload_bytes_per_frame: 24 << 20,
            executor: Executor::default(),
            workers: None,
            read_timeout: Duration::from_secs(20),
            pool_kind: None,
            feedback_capacity: 8192,
        }
    }
}

impl StreamingDescriptor {
    pub(crate) fn io_settings(&self) -> IoSettings {
        IoSettings {
            executor: self.executor,
            workers: self.workers,
            budget_bytes: self.upload_bytes_per_frame,
            timeout: self.read_timeout,
        }
    }
}

/// The present sizes of streaming, and its totals since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct StreamingStats {
    /// The GPU memory of the pool.
    pub pool_bytes: u64,
    /// What it may grow to, after rounding.
    pub pool_budget_bytes: u64,
    /// The size of the resident pages.
    pub resident_bytes: u64,
    /// The part of that which is roots.
    pub pinned_bytes: u64,
    /// The resident pages, roots included.
    pub resident_pages: u32,
    /// The pages that the views need at `tau_scale`, roots aside.
    pub wanted_pages: u32,
    /// The pool space that those take.
    pub wanted_bytes: u64,
    /// The size of the pages that are being read.
    pub loading_bytes: u64,
    /// The part of the tables' buffer that is in use.
    pub table_bytes: u64,
    /// Pages uploaded.
    pub loads: u64,
    /// Reads of pages that failed.
    pub failed_loads: u64,
    /// Pages that left to make room.
    pub evictions: u64,
    /// Frames whose requests were not all read back.
    pub feedback_overflows: u64,
    /// What pool pressure multiplies every threshold by; 1 when everything fits.
    pub tau_scale: f32,
    /// The CPU's cache of decoded pages.
    pub cpu_cache: PageCacheStats,
    /// Texture memory.
    pub textures: TextureStats,
}
