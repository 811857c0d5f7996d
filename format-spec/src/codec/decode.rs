//! Stored bytes to the GPU's layout.
//!
//! Offsets are computed here and never read, and indices and values are in range by construction,
//! so no input can yield a page that leads a shader astray.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS};
use super::channel::{Channel, Values};
use super::head::Head;
use super::walk::{self, Predictors};
use super::*;
use crate::{ClusterRecord, MAX_CLUSTER_VERTICES, MAX_PAGE_BYTES, Page, frame};

const RECORD_WORDS: usize = size_of::<ClusterRecord>() / 4;

pub fn decode(stored: &[u8], clusters: u32, decoded_bytes: u32) -> Result<Page, &'static str> {
    let (cluster_count, decoded_bytes) = (clusters as usize, decoded_bytes as usize);
    if decoded_bytes > MAX_PAGE_BYTES || cluster_count > decoded_bytes / size_of::<ClusterRecord>()
    {
        return Err("it is too long, or too short for its clusters");
    }
    let (symbols, lengths, raw) = decompress(stored, 2 * decoded_bytes)?;
    let mut rest = &symbols[..];
    let streams = lengths.map(|length| rest.split_off(..length).unwrap_or_default());
    let mut bits = BitReader::new(raw);

    let heads = read_heads(&mut bits, cluster_count)?;
    if heads.iter().map(Head::decoded_bytes).sum::<usize>().next_multiple_of(16) != decoded_bytes {
        return Err("its clusters do not have the table's size");
    }
    let mut words = vec![0; decoded_bytes / 4];
    let mut geometry = cluster_count * RECORD_WORDS;
    let mut attributes = geometry + heads.iter().map(Head::geometry_words).sum::<usize>();
    let mut decoder = ClusterDecoder::new(streams, bits);
    for (at, head) in (0..).step_by(RECORD_WORDS).zip(&heads) {
        let record = ClusterRecord {
            geometry: (geometry - at) as u32,
            attributes: (attributes - at) as u32,
            ..head.record
        };
        words[at..at + RECORD_WORDS].copy_from_slice(bytemuck::cast_slice(&[record]));
        decoder
            .geometry(head, &mut words[geometry..][..head.geometry_words()])
            .and_then(|()| decoder.attributes(head, &mut words[attributes..]))
            .ok_or("a cluster's symbols run out or do not make its vertices")?;
        geometry += head.geometry_words();
        attributes += head.attribute_words();
    }
    if !decoder.bits.is_at_end() || decoder.streams.iter().any(|stream| !stream.is_empty()) {
        return Err("its clusters do not end with its bytes");
    }
    Ok(Page { words, cluster_count })
}

/// All symbols, the length of each stream of them, and the raw bits.
type Decompressed<'a> = (Vec<u8>, [usize; STREAM_COUNT], &'a [u8]);

fn decompress(stored: &[u8], limit: usize) -> Result<Decompressed<'_>, &'static str> {
    let mut bits = BitReader::new(stored);
    let lengths = [(); STREAM_COUNT].map(|()| bits.number() as usize);
    let frame_bytes = bits.number() as usize;
    let (frame, raw) = bits.rest().split_at_checked(frame_bytes).ok_or("it is cut short")?;
    let total = lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length));
    if total > limit {
        return Err("it has more symbols than its size allows");
    }
    let mut symbols = Vec::with_capacity(total);
    match zstd::zstd_safe::decompress(&mut symbols, frame) {
        Ok(length) if length == total => Ok((symbols, lengths, raw)),
        _ => Err("its zstd frame is malformed or has another length"),
    }
}

fn read_heads(bits: &mut BitReader, count: usize) -> Result<Vec<Head>, &'static str> {
    let mut heads = Vec::with_capacity(count);
    let initial = Head::initial();
    for _ in 0..count {
        heads.push(Head::read(heads.last().unwrap_or(&initial), bits)?);
    }
    Ok(heads)
}

struct ClusterDecoder<'a> {
    streams: [&'a [u8]; STREAM_COUNT],
    bits: BitReader<'a>,
    predictors: Predictors,
    count: usize,
    values: [Values; 3],
    /// Room for the widest offsets, and for what a [`BitWriter`] spills.
    packed: [u8; 12 * MAX_CLUSTER_VERTICES + 8],
}

impl<'a> ClusterDecoder<'a> {
    fn new(streams: [&'a [u8]; STREAM_COUNT], bits: BitReader<'a>) -> Self {
        let (predictors, values) = ([[0; 4]; _], [[0; _]; 3]);
        Self { streams, bits, predictors, count: 0, values, packed: [0; _] }
    }

    fn geometry(&mut self, head: &Head, block: &mut [u32]) -> Option<()> {
        let (indices, positions) = block.split_at_mut(head.index_words());
        let triangles = bytemuck::cast_slice_mut::<_, u8>(indices).as_chunks_mut().0;
        let triangles = &mut triangles[..head.record.triangle_count.into()];
        let [steps, names] = self.streams.get_disjoint_mut([STEPS, NAMES]).ok()?;
        self.count = walk::decode(steps, names, triangles, &mut self.predictors)?;
        if self.count != usize::from(head.record.vertex_count) {
            return None;
        }
        self.offsets(POSITIONS, head.record.position_widths(), positions)
    }

    fn attributes(&mut self, head: &Head, mut block: &mut [u32]) -> Option<()> {
        for (_, grid) in head.uv_sets() {
            block.split_off_mut(..3)?.copy_from_slice(bytemuck::cast_slice(&[*grid]));
        }
        let frames = block.split_off_mut(..self.count)?;
        self.field(NORMALS, Channel(frame::NORMAL_WIDTHS), 0, frames)?;
        if head.record.flags & ClusterRecord::HAS_TANGENT != 0 {
            self.field(TANGENTS, Channel(frame::TANGENT_WIDTHS), frame::TANGENT_SHIFT, frames)?;
        }
        if head.record.flags & ClusterRecord::HAS_COLOR != 0 {
            let colors = block.split_off_mut(..self.count)?;
            self.field(COLORS, Channel([8; 3]), 0, colors)?;
            self.field(ALPHAS, Channel([8]), 24, colors)?;
        }
        for (set, grid) in head.uv_sets() {
            let offsets = block.split_off_mut(..grid.offset_words(self.count))?;
            self.offsets(UVS + set, grid.bits.map(u32::from), offsets)?;
        }
        Some(())
    }

    /// Decodes a channel into the bits of each word from `shift` up.
    fn field<const N: usize>(
        &mut self,
        stream: usize,
        channel: Channel<N>,
        shift: u32,
        words: &mut [u32],
    ) -> Option<()> {
        self.channel(stream, channel, 0)?;
        for (word, &value) in words.iter_mut().zip(&self.values[0]) {
            *word |= (value as u32) << shift;
        }
        Some(())
    }

    /// Decodes offsets, and packs them without gaps.
    fn offsets<const N: usize>(
        &mut self,
        stream: usize,
        widths: [u32; N],
        words: &mut [u32],
    ) -> Option<()> {
        let width = Channel(widths).width();
        let packed = if width <= MAX_FIELD_BITS {
            self.channel(stream, Channel(widths), 0)?;
            let mut writer = BitWriter::new(&mut self.packed);
            self.values[0][..self.count].iter().for_each(|&value| writer.put(value, width));
            writer.finish()
        } else {
            for (axis, width) in widths.into_iter().enumerate() {
                self.channel(stream, Channel([width]), axis)?;
            }
            let mut writer = BitWriter::new(&mut self.packed);
            for vertex in 0..self.count {
                for (values, width) in self.values.iter().zip(widths) {
                    writer.put(values[vertex], width);
                }
            }
            writer.finish()
        };
        bytemuck::cast_slice_mut(words)[..packed.len()].copy_from_slice(packed);
        Some(())
    }

    fn channel<const N: usize>(&mut self, stream: usize, of: Channel<N>, to: usize) -> Option<()> {
        let vertices = (&self.predictors, self.count);
        of.decode(vertices, &mut self.streams[stream], &mut self.bits, &mut self.values[to])
    }
}
