//! A stored page's three parts: the lengths, one zstd frame of symbols, and the raw bits.

use super::bits::{BitReader, BitWriter};
use crate::compression;
use std::io;

pub fn join(streams: &[Vec<u8>], raw: &[u8]) -> io::Result<Vec<u8>> {
    let frame = compression::compress_streams(streams)?;
    let mut buffer = [0; 80];
    let mut lengths = BitWriter::new(&mut buffer);
    streams.iter().chain([&frame]).for_each(|part| lengths.number(part.len() as u32));
    Ok([lengths.finish(), &frame, raw].concat())
}

/// Each stream of symbols, and the raw bits.
type Split<'a, const N: usize> = ([&'a [u8]; N], &'a [u8]);

/// Decompresses at most `limit` symbols into `symbols`.
pub fn split<'a, const N: usize>(
    stored: &'a [u8],
    limit: usize,
    symbols: &'a mut Vec<u8>,
) -> Result<Split<'a, N>, &'static str> {
    let mut bits = BitReader::new(stored);
    let lengths = [(); N].map(|()| bits.number() as usize);
    let frame_bytes = bits.number() as usize;
    let (frame, raw) = bits.rest().split_at_checked(frame_bytes).ok_or("it is cut short")?;
    let total = lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length));
    if total > limit {
        return Err("it has more symbols than its size allows");
    }
    if !compression::decompress(frame, total, symbols) {
        return Err("its zstd frame is malformed or has another length");
    }
    let mut rest = &symbols[..];
    Ok((lengths.map(|length| rest.split_off(..length).unwrap_or_default()), raw))
}
