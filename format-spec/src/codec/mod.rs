//! The disk encoding of a page: symbols in one zstd frame, and bits that would not compress.

mod bits;
mod channel;
mod classes;
mod decode;
mod encode;
mod head;
mod normals;
mod ruler;
mod share;
mod streams;
mod strides;
mod unfolding;
pub(crate) mod version1;
mod vertex;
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
/// The first of the channels' streams.
const POSITIONS: usize = 4;
/// After those of the channels.
const FINENESSES: usize = POSITIONS + vertex::CHANNELS;
const STREAM_COUNT: usize = FINENESSES + 1;

const RECORD_WORDS: usize = size_of::<crate::ClusterRecord>() / 4;

fn checked_sizes(clusters: u32, decoded_bytes: u32) -> Result<(usize, usize), &'static str> {
    let (clusters, decoded_bytes) = (clusters as usize, decoded_bytes as usize);
    if decoded_bytes > crate::MAX_PAGE_BYTES || clusters > decoded_bytes / (4 * RECORD_WORDS) {
        return Err("it is too long, or too short for its clusters");
    }
    Ok((clusters, decoded_bytes))
}
