//! The disk encoding of a page: symbols in one zstd frame, and bits that would not compress.

mod bits;
mod channel;
mod decode;
mod encode;
mod head;
mod share;
mod walk;

pub(crate) use bits::BitReader;
pub(crate) use decode::decode;
pub use encode::EncodedPage;
pub(crate) use head::Head;

/// No stored page is longer.
pub const MAX_STORED_PAGE_BYTES: usize = 4 * crate::MAX_PAGE_BYTES;

/// The streams of symbols. Each has statistics, and so a zstd block, of its own.
const STEPS: usize = 0;
const NAMES: usize = 1;
const SHARE_GAPS: usize = 2;
const SHARE_SOURCES: usize = 3;
const POSITIONS: usize = 4;
const NORMALS: usize = 5;
const TANGENTS: usize = 6;
const COLORS: usize = 7;
const ALPHAS: usize = 8;
/// The first of two.
const UVS: usize = 9;
const STREAM_COUNT: usize = 11;
