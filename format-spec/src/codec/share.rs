//! Vertices that an earlier cluster of the page has too. About a quarter of a cluster's lie on a
//! border with such a neighbour, and naming one takes a fifth of the bits of predicting it.

use super::bits::{BitReader, BitWriter, bit_length};
use super::walk::Prediction;
use crate::MAX_CLUSTER_VERTICES;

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
pub fn read(
    shares: &mut Vec<Share>,
    cluster: usize,
    vertices: usize,
    [gaps, sources]: [&mut &[u8]; 2],
    bits: &mut BitReader,
) -> Option<()> {
    let count = bits.take(7) as usize;
    let (mut share, mut vertex) = (Share::default(), 0);
    let code_bits = 1 + bit_length(cluster as u32);
    let symbols = gaps.split_off(..count)?.iter().zip(sources.split_off(..count)?);
    shares.clear();
    shares.extend(symbols.map(|(&gap, &source)| {
        vertex += usize::from(gap & VERTEX_MASK) + 1;
        share.vertex = vertex as u8;
        share.source_vertex = share.source_vertex.wrapping_add(source) & VERTEX_MASK;
        if gap & NEW_SOURCE != 0 {
            let code = bits.take(code_bits);
            (share.source_cluster, share.is_whole) = ((code >> 1) as u16, code & 1 != 0);
        }
        share
    }));
    (vertex < vertices).then_some(())
}

/// Replaces `left` with the predictions of the vertices that are not shared.
pub fn unshared<'a>(
    predictions: &[Prediction],
    shares: impl Iterator<Item = &'a Share>,
    left: &mut Vec<Prediction>,
) {
    let mut is_shared = [false; 256];
    shares.for_each(|share| is_shared[usize::from(share.vertex)] = true);
    left.clear();
    left.extend_from_slice(predictions);
    // Without a branch, which would be mispredicted at every other share.
    let mut count = 0;
    for &prediction in predictions {
        left[count] = prediction;
        count += usize::from(!is_shared[usize::from(prediction.vertex)]);
    }
    left.truncate(count);
}
