//! Vertices that an earlier cluster of the page has too. About a quarter of a cluster's lie on a
//! border with such a neighbour, and naming one takes a fifth of the bits of predicting it.

use super::bits::{BitReader, BitWriter, bit_length, mask};
use super::walk::Prediction;
use crate::MAX_CLUSTER_VERTICES;
use fearless_simd::{Level, dispatch, i32x8, prelude::*};
use std::hint::select_unpredictable;

/// In a gap: the source differs from that of the share before.
const NEW_SOURCE: u8 = 128;
const VERTEX_MASK: u8 = MAX_CLUSTER_VERTICES as u8 - 1;

/// A vertex, not a cluster's first, that is copied. A cluster's shares rise by `vertex`.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub vertex: u8,
    pub source_vertex: u8,
    pub source_cluster: u16,
    /// Its attributes are copied too, and not only its position.
    pub is_whole: bool,
}

pub fn write(shares: &[Share], cluster: usize, streams: [&mut Vec<u8>; 2], bits: &mut BitWriter) {
    let [gaps, sources] = streams;
    bits.put(shares.len() as u64, 7);
    let mut before = Share::default();
    for &share in shares {
        let is_new =
            (share.source_cluster, share.is_whole) != (before.source_cluster, before.is_whole);
        gaps.push((share.vertex - before.vertex - 1) | if is_new { NEW_SOURCE } else { 0 });
        sources.push(share.source_vertex.wrapping_sub(before.source_vertex) & VERTEX_MASK);
        if is_new {
            let code = u64::from(share.source_cluster) << 1 | u64::from(share.is_whole);
            bits.put(code, 1 + bit_length(cluster as u32));
        }
        before = share;
    }
}

/// Replaces `shares`. Their sources are not yet checked.
#[inline(always)]
pub fn read(
    shares: &mut Vec<Share>,
    cluster: usize,
    vertices: usize,
    [gaps, sources]: [&mut &[u8]; 2],
    bits: &mut BitReader,
) -> Option<()> {
    let count = bits.take(7) as usize;
    let (mut vertex, mut source_vertex, mut code) = (0, 0u8, 0);
    let code_bits = 1 + bit_length(cluster as u32);
    let symbols = gaps.split_off(..count)?.iter().zip(sources.split_off(..count)?);
    shares.resize(count, Share::default());
    // A copy stays in registers, and a branch would be mispredicted at each new source.
    let mut own_bits = *bits;
    for (share, (&gap, &step)) in shares.iter_mut().zip(symbols) {
        vertex += usize::from(gap & VERTEX_MASK) + 1;
        source_vertex = source_vertex.wrapping_add(step) & VERTEX_MASK;
        let is_new = gap & NEW_SOURCE != 0;
        code = select_unpredictable(is_new, own_bits.peek() & mask(code_bits), code);
        own_bits.skip(select_unpredictable(is_new, code_bits, 0));
        let (source_cluster, is_whole) = ((code >> 1) as u16, code & 1 != 0);
        *share = Share { vertex: vertex as u8, source_vertex, source_cluster, is_whole };
    }
    *bits = own_bits;
    (vertex < vertices).then_some(())
}

/// Replaces `left` with the predictions of the vertices that are not shared.
pub fn unshared<'a>(
    predictions: &[Prediction],
    shares: impl Iterator<Item = &'a Share>,
    left: &mut Vec<Prediction>,
) {
    /// Its top bit is set, unlike a vertex's.
    const GONE: Prediction = Prediction { from: [0; 3], vertex: 255 };
    let first = predictions.first().map_or(0, |prediction| prediction.vertex);
    left.clear();
    left.extend_from_slice(predictions);
    left.extend_from_slice(&[GONE; 7]);
    shares.for_each(|share| left[usize::from(share.vertex - first)] = GONE);
    let (words, mut count) = (bytemuck::cast_slice_mut::<_, i32>(left), 0);
    dispatch!(Level::new(), simd => {
        for start in (0..predictions.len()).step_by(8) {
            let eight = i32x8::from_slice(simd, &words[start..start + 8]);
            let stays = eight.simd_gt(-1);
            eight.compress(stays).store_slice(&mut words[count..count + 8]);
            count += stays.to_bitmask().count_ones() as usize;
        }
    });
    left.truncate(count);
}
