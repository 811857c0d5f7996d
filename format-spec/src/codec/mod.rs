//! The disk encoding of a page: symbols in one zstd frame, and bits that would not compress.

mod bits;
mod channel;
mod decode;
mod encode;
mod head;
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
const POSITIONS: usize = 2;
const NORMALS: usize = 3;
const TANGENTS: usize = 4;
const COLORS: usize = 5;
const ALPHAS: usize = 6;
/// The first of two.
const UVS: usize = 7;
const STREAM_COUNT: usize = 9;
