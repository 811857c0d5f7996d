//! Stored bytes to the GPU's layout.
//!
//! Offsets are computed here and never read, and indices and values are in range by construction,
//! so no input can yield a page that leads a shader astray.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS, mask};
use super::channel::{Channel, Values};
use super::head::Head;
use super::share::{self, Share};
use super::walk::{self, Prediction};
use super::*;
use crate::{ClusterRecord, MAX_CLUSTER_VERTICES, MAX_PAGE_BYTES, Page, frame};
use std::cell::RefCell;
use zstd::zstd_safe::DCtx;

thread_local! {
    /// Making a context queries the processor, which a virtual machine takes long to answer.
    static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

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
    let places = lay_out(&heads, &mut words);
    let mut decoder = ClusterDecoder::new(&places, &mut words, streams, bits);
    for (index, head) in heads.iter().enumerate() {
        decoder
            .cluster(index, head)
            .ok_or("a cluster's symbols run out or name a missing vertex")?;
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
    match ZSTD.with_borrow_mut(|zstd| zstd.decompress(&mut symbols, frame)) {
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

/// Packed offsets from a base.
#[derive(Clone, Copy)]
struct Offsets<const N: usize> {
    word: usize,
    widths: [u32; N],
    base: [i32; N],
}

/// Where a cluster's arrays start in the page, in words.
struct Place {
    vertices: u8,
    flags: u32,
    indices: usize,
    positions: Offsets<3>,
    frames: usize,
    colors: usize,
    uvs: [Offsets<2>; 2],
}

/// Writes the records and UV grids, and returns where the rest goes.
fn lay_out(heads: &[Head], words: &mut [u32]) -> Vec<Place> {
    let mut geometry = heads.len() * RECORD_WORDS;
    let mut attributes = geometry + heads.iter().map(Head::geometry_words).sum::<usize>();
    let place = |(index, head): (usize, &Head)| {
        let (at, vertices) = (index * RECORD_WORDS, usize::from(head.record.vertex_count));
        let record = ClusterRecord {
            geometry: (geometry - at) as u32,
            attributes: (attributes - at) as u32,
            ..head.record
        };
        words[at..at + RECORD_WORDS].copy_from_slice(bytemuck::cast_slice(&[record]));
        let mut take = |count: usize| {
            attributes += count;
            attributes - count
        };
        for (_, grid) in head.uv_sets() {
            words[take(3)..][..3].copy_from_slice(bytemuck::cast_slice(&[*grid]));
        }
        let (indices, word) = (geometry, geometry + head.index_words());
        geometry += head.geometry_words();
        Place {
            vertices: record.vertex_count,
            flags: record.flags,
            indices,
            positions: Offsets { word, widths: record.position_widths(), base: record.corner },
            frames: take(vertices),
            colors: take(if record.flags & ClusterRecord::HAS_COLOR != 0 { vertices } else { 0 }),
            uvs: head.uv_grids.map(|grid| Offsets {
                word: take(grid.offset_words(vertices)),
                widths: grid.bits.map(u32::from),
                base: grid.base,
            }),
        }
    };
    heads.iter().enumerate().map(place).collect()
}

struct ClusterDecoder<'a> {
    places: &'a [Place],
    words: &'a mut [u32],
    streams: [&'a [u8]; STREAM_COUNT],
    bits: BitReader<'a>,
    /// The cluster at hand.
    index: usize,
    /// What the next channel copies, and what it predicts.
    shares: Vec<Share>,
    predictions: Vec<Prediction>,
    values: [Values; 3],
    /// Room for the widest offsets, and for what a [`BitWriter`] spills.
    packed: [u8; 12 * MAX_CLUSTER_VERTICES + 8],
}

impl<'a> ClusterDecoder<'a> {
    fn new(
        places: &'a [Place],
        words: &'a mut [u32],
        streams: [&'a [u8]; STREAM_COUNT],
        bits: BitReader<'a>,
    ) -> Self {
        let (shares, predictions, values) = (Vec::new(), Vec::new(), [[0; _]; 3]);
        Self { places, words, streams, bits, index: 0, shares, predictions, values, packed: [0; _] }
    }

    fn cluster(&mut self, index: usize, head: &Head) -> Option<()> {
        self.index = index;
        let place = &self.places[index];
        let indices: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words[place.indices..]);
        let triangles = &mut indices.as_chunks_mut().0[..head.record.triangle_count.into()];
        let [steps, names, gaps, sources] =
            self.streams.get_disjoint_mut([STEPS, NAMES, SHARE_GAPS, SHARE_SOURCES]).ok()?;
        let mut all = [Prediction::default(); _];
        let count = walk::decode(steps, names, triangles, &mut all)?;
        share::read(&mut self.shares, index, count, [gaps, sources], &mut self.bits)?;
        let has_source = |share: &Share| {
            self.places[..index].get(usize::from(share.source_cluster)).is_some_and(|source| {
                share.source_vertex < source.vertices
                    && (source.flags == place.flags || !share.is_whole)
            })
        };
        if count != usize::from(place.vertices) || !self.shares.iter().all(has_source) {
            return None;
        }

        share::unshared(&all[..count], self.shares.iter(), &mut self.predictions);
        self.offsets(POSITIONS, |place| &place.positions)?;
        if self.shares.iter().any(|share| !share.is_whole) {
            self.shares.retain(|share| share.is_whole);
            share::unshared(&all[..count], self.shares.iter(), &mut self.predictions);
        }
        self.field(NORMALS, Channel(frame::NORMAL_WIDTHS), 0, |place| place.frames)?;
        if place.flags & ClusterRecord::HAS_TANGENT != 0 {
            let channel = Channel(frame::TANGENT_WIDTHS);
            self.field(TANGENTS, channel, frame::TANGENT_SHIFT, |place| place.frames)?;
        }
        if place.flags & ClusterRecord::HAS_COLOR != 0 {
            self.field(COLORS, Channel([8; 3]), 0, |place| place.colors)?;
            self.field(ALPHAS, Channel([8]), 24, |place| place.colors)?;
        }
        head.uv_sets().try_for_each(|(set, _)| self.offsets(UVS + set, |place| &place.uvs[set]))
    }

    /// Decodes a channel into the bits from `shift` up of an array of words.
    fn field<const N: usize>(
        &mut self,
        stream: usize,
        channel: Channel<N>,
        shift: u32,
        array: impl Fn(&Place) -> usize,
    ) -> Option<()> {
        for share in &self.shares {
            let source = array(&self.places[usize::from(share.source_cluster)]);
            let word = self.words[source + usize::from(share.source_vertex)];
            self.values[0][usize::from(share.vertex)] =
                u64::from(word >> shift) & mask(channel.width());
        }
        self.channel(stream, channel, 0)?;
        let place = &self.places[self.index];
        let words = &mut self.words[array(place)..][..place.vertices.into()];
        words
            .iter_mut()
            .zip(&self.values[0])
            .for_each(|(word, &value)| *word |= (value as u32) << shift);
        Some(())
    }

    /// Decodes offsets, and packs them without gaps.
    fn offsets<const N: usize>(
        &mut self,
        stream: usize,
        array: impl Fn(&Place) -> &Offsets<N>,
    ) -> Option<()> {
        let place = &self.places[self.index];
        let (own, count) = (array(place), usize::from(place.vertices));
        let (channel, width) = (Channel(own.widths), Channel(own.widths).width());
        let masks = own.widths.map(|width| mask(width) as u32);
        for share in &self.shares {
            let source = array(&self.places[usize::from(share.source_cluster)]);
            let stride = Channel(source.widths).width() as usize;
            let mut bits = BitReader::at(
                self.words,
                32 * source.word + stride * usize::from(share.source_vertex),
            );
            let mut fields = [0; N];
            for axis in 0..N {
                let moved = source.base[axis].wrapping_sub(own.base[axis]) as u32;
                fields[axis] =
                    (bits.take(source.widths[axis]) as u32).wrapping_add(moved) & masks[axis];
            }
            if width <= MAX_FIELD_BITS {
                self.values[0][usize::from(share.vertex)] = channel.join(fields);
            } else {
                (0..N).for_each(|axis| {
                    self.values[axis][usize::from(share.vertex)] = fields[axis].into()
                });
            }
        }

        let packed = if width <= MAX_FIELD_BITS {
            self.channel(stream, channel, 0)?;
            let mut writer = BitWriter::new(&mut self.packed);
            self.values[0][..count].iter().for_each(|&value| writer.put(value, width));
            writer.finish()
        } else {
            (0..N).try_for_each(|axis| self.channel(stream, Channel([own.widths[axis]]), axis))?;
            let mut writer = BitWriter::new(&mut self.packed);
            for vertex in 0..count {
                (0..N).for_each(|axis| writer.put(self.values[axis][vertex], own.widths[axis]));
            }
            writer.finish()
        };
        bytemuck::cast_slice_mut(&mut self.words[own.word..])[..packed.len()]
            .copy_from_slice(packed);
        Some(())
    }

    fn channel<const N: usize>(&mut self, stream: usize, of: Channel<N>, to: usize) -> Option<()> {
        of.decode(
            &self.predictions,
            &mut self.streams[stream],
            &mut self.bits,
            &mut self.values[to],
        )
    }
}
