//! Decodes the pages of version 1, whose heads come first and give the layout.

mod channel;

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS, mask};
use super::head::{Head, read_change};
use super::share::{self, Share};
use super::walk::{Prediction, Walk};
use super::*;
use crate::{ClusterRecord, GroupId, MAX_CLUSTER_VERTICES, Page, frame};
use bytemuck::Zeroable;
use channel::{Channel, Values};

const NORMALS: usize = 5;
const TANGENTS: usize = 6;
const COLORS: usize = 7;
const ALPHAS: usize = 8;
/// The first of two.
const UVS: usize = 9;
const STREAM_COUNT: usize = 11;

pub fn decode(stored: &[u8], clusters: u32, decoded_bytes: u32) -> Result<Page, &'static str> {
    let (cluster_count, decoded_bytes) = checked_sizes(clusters, decoded_bytes)?;
    let mut symbols = Vec::new();
    let (streams, raw) = streams::split(stored, 2 * decoded_bytes, &mut symbols)?;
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

fn read_heads(bits: &mut BitReader, count: usize) -> Result<Vec<Head>, &'static str> {
    let mut heads = Vec::with_capacity(count);
    let initial = Head::initial();
    for _ in 0..count {
        heads.push(read_head(heads.last().unwrap_or(&initial), bits)?);
    }
    Ok(heads)
}

fn read_head(previous: &Head, bits: &mut BitReader) -> Result<Head, &'static str> {
    let before = &previous.record;
    let mut head = Head::zeroed();
    let record = &mut head.record;
    record.triangle_count = bits.take(7) as u8 + 1;
    record.vertex_count = bits.take(7) as u8 + 1;
    record.flags = bits.take(5) as u32;
    record.cone = bytemuck::cast(bits.take(32) as u32);
    record.longest_edge = f32::from_bits((bits.take(15) as u32) << 16);
    record.extent = [(); 3].map(|()| bits.number());
    record.position_bits = head::position_bits(record.extent);
    record.corner = before.corner.map(|corner| read_change(corner, bits));
    record.finer_group = GroupId(read_change(before.finer_group.0 as i32, bits) as u32);
    record.material = read_change(before.material as i32, bits) as u32;
    for set in (0..2).filter(|&set| record.has_uv(set)) {
        let (grid, before) = (&mut head.uv_grids[set], &previous.uv_grids[set]);
        grid.exponent = head::read_exponent(before, bits);
        for axis in 0..2 {
            grid.base[axis] = read_change(before.base[axis], bits);
            grid.bits[axis] = bits.take(5) as u8;
        }
    }
    head.check().map(|()| head)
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
    walk: Walk,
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
        Self {
            places,
            words,
            streams,
            bits,
            index: 0,
            walk: Walk::default(),
            shares,
            predictions,
            values,
            packed: [0; _],
        }
    }

    fn cluster(&mut self, index: usize, head: &Head) -> Option<()> {
        self.index = index;
        let place = &self.places[index];
        let [steps, names, gaps, sources] =
            self.streams.get_disjoint_mut([STEPS, NAMES, SHARE_GAPS, SHARE_SOURCES]).ok()?;
        let count = self.walk.decode(steps, names, head.record.triangle_count)?;
        self.words[place.indices..][..head.index_words()].copy_from_slice(self.walk.words());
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

        share::unshared(
            &self.walk.predictions[1..count],
            self.shares.iter(),
            &mut self.predictions,
        );
        self.offsets(POSITIONS, |place| &place.positions)?;
        if self.shares.iter().any(|share| !share.is_whole) {
            self.shares.retain(|share| share.is_whole);
            share::unshared(
                &self.walk.predictions[1..count],
                self.shares.iter(),
                &mut self.predictions,
            );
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
