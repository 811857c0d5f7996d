//! Stored bytes to the GPU's layout.
//!
//! Boxes, widths and offsets are computed here and never read, and indices are in range by
//! construction, so no input can yield a page that leads a shader astray.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS};
use super::channel::{BEFORE, Context, Lanes, Predictor, Streams, Values};
use super::head::Head;
use super::normals::Guesser;
use super::ruler::Rulers;
use super::share::{self, Share};
use super::vertex::{ALPHA, CELL, CHANNELS, COLOR, NORMAL, POSITION, TANGENT, UV};
use super::walk::{Prediction, Walk};
use super::*;
use crate::{ClusterRecord, MAX_CLUSTER_VERTICES, Page};
use std::cell::RefCell;

thread_local! {
    /// Kept, so that a page pays for no fresh memory but its own.
    static SCRATCH: RefCell<(Vec<u8>, Box<Scratch>)> = RefCell::default();
}

/// Room for the widest offsets, and for what a [`BitWriter`] spills.
const PACKED_WORDS: usize = 3 * MAX_CLUSTER_VERTICES + 2;

struct Scratch {
    /// Those of the cluster at hand.
    values: [Values; CHANNELS],
    guesses: Values,
    weights: unfolding::Weights,
    residuals: Values,
    guesser: Guesser,
    rulers: Rulers,
    walk: Walk,
    packed: [u32; PACKED_WORDS],
    /// Those of every cluster so far, for shares to copy.
    earlier: [Vec<Lanes>; CHANNELS],
    sources: Vec<Source>,
    /// What the next channel copies, and what it predicts.
    shares: Vec<Share>,
    predictions: Vec<Prediction>,
    /// The attribute blocks, which follow all geometry blocks.
    attributes: Vec<u32>,
}

impl Default for Scratch {
    fn default() -> Self {
        let (earlier, sources, shares, predictions, attributes) = Default::default();
        Self {
            values: [[[0; 4]; _]; _],
            guesses: [[0; 4]; _],
            weights: [[0.0; 2]; _],
            residuals: [[0; 4]; _],
            guesser: Guesser::default(),
            rulers: Rulers::default(),
            walk: Walk::default(),
            packed: [0; _],
            earlier,
            sources,
            shares,
            predictions,
            attributes,
        }
    }
}

/// A cluster that has been decoded.
struct Source {
    vertices: u8,
    flags: u32,
    /// Its first value of each channel in [`Scratch::earlier`].
    starts: [u32; CHANNELS],
}

pub fn decode(stored: &[u8], clusters: u32, decoded_bytes: u32) -> Result<Page, &'static str> {
    let (cluster_count, decoded_bytes) = checked_sizes(clusters, decoded_bytes)?;
    SCRATCH.with_borrow_mut(|(symbols, scratch)| {
        let (streams, raw) = streams::split(stored, 4 * decoded_bytes, symbols)?;
        scratch.clear();
        let mut bits = BitReader::new(raw);
        let has_rulers = bits.take(1) == 1;
        if has_rulers {
            scratch.rulers.read(&mut bits).ok_or("a ruler has too many marks")?;
        }
        let decoder = Decoder { scratch, streams, bits, has_rulers };
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            #[allow(unsafe_code)]
            // SAFETY: the processor has both features.
            return unsafe { page_with_avx2(decoder, cluster_count, decoded_bytes) };
        }
        decoder.page(cluster_count, decoded_bytes)
    })
}

/// The same code, which is all inlined, for processors with variable shifts and integer minima.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi2")]
fn page_with_avx2(decoder: Decoder, clusters: usize, bytes: usize) -> Result<Page, &'static str> {
    decoder.page(clusters, bytes)
}

struct Decoder<'a> {
    scratch: &'a mut Scratch,
    streams: [&'a [u8]; STREAM_COUNT],
    bits: BitReader<'a>,
    has_rulers: bool,
}

impl Decoder<'_> {
    #[inline(always)]
    fn page(mut self, cluster_count: usize, decoded_bytes: usize) -> Result<Page, &'static str> {
        const OTHER_SIZE: &str = "its clusters do not have the table's size";
        let mut words = Vec::with_capacity(decoded_bytes / 4);
        words.resize(cluster_count * RECORD_WORDS, 0);
        let mut head = Head::initial();
        for index in 0..cluster_count {
            head = Head::read(&head, &mut self.bits)?;
            self.cluster(&mut head)
                .ok_or("a cluster's symbols run out or name a missing vertex")?;
            head.check()?;
            self.scratch.lay_out(index, &head, &mut words);
            if words.len() + self.scratch.attributes.len() > decoded_bytes / 4 {
                return Err(OTHER_SIZE);
            }
        }
        if !self.bits.is_at_end() || self.streams.iter().any(|stream| !stream.is_empty()) {
            return Err("its clusters do not end with its bytes");
        }

        let first_attribute = words.len() as u32;
        words.extend_from_slice(&self.scratch.attributes);
        words.resize(words.len().next_multiple_of(4), 0);
        let mut page = Page { words, cluster_count };
        for record in page.records_mut() {
            record.attributes = record.attributes.wrapping_add(first_attribute);
        }
        if page.bytes().len() == decoded_bytes { Ok(page) } else { Err(OTHER_SIZE) }
    }

    /// Fills in the walk, the values, and the rest of the head.
    #[inline(always)]
    fn cluster(&mut self, head: &mut Head) -> Option<()> {
        let Scratch { sources, shares, predictions, earlier, walk, .. } = self.scratch;
        let [steps, names, gaps, share_sources] =
            self.streams.get_disjoint_mut([STEPS, NAMES, SHARE_GAPS, SHARE_SOURCES]).ok()?;
        let flags = head.record.flags;
        let count = walk.decode(steps, names, head.record.triangle_count)?;
        walk.predictions[0] = Prediction { from: [BEFORE; 3], vertex: 0 };
        share::read(shares, sources.len(), count, [gaps, share_sources], &mut self.bits)?;
        let has_source = |share: &Share| {
            sources.get(usize::from(share.source_cluster)).is_some_and(|source| {
                share.source_vertex < source.vertices && (source.flags == flags || !share.is_whole)
            })
        };
        if count > MAX_CLUSTER_VERTICES || !shares.iter().all(has_source) {
            return None;
        }
        let starts = earlier.each_ref().map(|values| values.len() as u32);
        sources.push(Source { vertices: count as u8, flags, starts });

        share::unshared(&walk.predictions[..count], shares.iter(), predictions);
        self.positions(count)?;
        let Scratch { shares, predictions, walk, .. } = self.scratch;
        if shares.iter().any(|share| !share.is_whole) {
            shares.retain(|share| share.is_whole);
            share::unshared(&walk.predictions[..count], shares.iter(), predictions);
        }
        for channel in [NORMAL].into_iter().chain(vertex::optional(flags)) {
            match channel {
                COLOR => self.channel::<3>(channel, count),
                ALPHA => self.channel::<1>(channel, count),
                _ => self.channel::<2>(channel, count),
            }?;
        }
        let [positions, first_uvs, second_uvs] =
            [POSITION, UV, UV + 1].map(|it| &self.scratch.values[it][..count]);
        head.enclose(positions, [first_uvs, second_uvs]);
        Some(())
    }

    #[inline(always)]
    fn positions(&mut self, count: usize) -> Option<()> {
        self.channel::<3>(if self.has_rulers { CELL } else { POSITION }, count)?;
        if self.has_rulers {
            self.scratch.copy_shares(POSITION);
            let Scratch { values, rulers, predictions, earlier, .. } = self.scratch;
            let [cells, points] = values.get_disjoint_mut([CELL, POSITION]).ok()?;
            let symbols = &mut self.streams[POSITIONS];
            rulers.read_offsets(predictions, (cells, points), symbols, &mut self.bits)?;
            earlier[POSITION].extend_from_slice(&points[..count]);
        }
        Some(())
    }

    #[inline(always)]
    fn channel<const N: usize>(&mut self, channel: usize, count: usize) -> Option<()> {
        self.scratch.copy_shares(channel);
        let Scratch { values, guesses, weights, residuals, earlier, predictions, .. } =
            self.scratch;
        let may_use_positions = channel == NORMAL || (UV..UV + 2).contains(&channel);
        let predictor = match N == 2 && may_use_positions && self.bits.take(1) == 1 {
            false => Predictor::Parallelogram,
            true if channel == NORMAL => {
                let Scratch { guesser, walk, .. } = self.scratch;
                guesser.guess(&values[POSITION][..count], walk.triangles(), guesses);
                Predictor::Guesses(guesses)
            }
            true => {
                unfolding::weigh(&values[POSITION], predictions, weights);
                Predictor::Unfolding(weights)
            }
        };
        let [sizes, finenesses] =
            self.streams.get_disjoint_mut([POSITIONS + channel, FINENESSES]).ok()?;
        let (values, streams) = (&mut values[channel], Streams { sizes, finenesses });
        let context = Context { predictions, predictor };
        channel::decode::<N>(values, context, streams, &mut self.bits, residuals)?;
        values[usize::from(BEFORE)] = values[0];
        earlier[channel].extend_from_slice(&values[..count]);
        Some(())
    }
}

impl Scratch {
    fn clear(&mut self) {
        self.values.iter_mut().for_each(|values| values[usize::from(BEFORE)] = [0; 4]);
        self.earlier.iter_mut().for_each(Vec::clear);
        self.sources.clear();
        self.attributes.clear();
    }

    #[inline(always)]
    fn copy_shares(&mut self, channel: usize) {
        let (values, earlier) = (&mut self.values[channel], &self.earlier[channel]);
        for share in &self.shares {
            let start = self.sources[usize::from(share.source_cluster)].starts[channel] as usize;
            values[usize::from(share.vertex)] = earlier[start + usize::from(share.source_vertex)];
        }
    }

    /// Writes the cluster at hand: its record and geometry into the page, and its attributes aside.
    #[inline(always)]
    fn lay_out(&mut self, index: usize, head: &Head, words: &mut Vec<u32>) {
        let (at, count) = (index * RECORD_WORDS, usize::from(head.record.vertex_count));
        let record = ClusterRecord {
            geometry: (words.len() - at) as u32,
            attributes: self.attributes.len().wrapping_sub(at) as u32,
            ..head.record
        };
        words[at..at + RECORD_WORDS].copy_from_slice(bytemuck::cast_slice(&[record]));
        words.extend_from_slice(self.walk.words());
        let of = |channel: usize| &self.values[channel][..count];
        pack(of(POSITION), record.corner, record.position_widths(), &mut self.packed, words);

        let attributes = &mut self.attributes;
        for (_, grid) in head.uv_sets() {
            attributes.extend(bytemuck::cast::<_, [u32; 3]>(*grid));
        }
        let frames = attributes.len();
        attributes.extend(of(NORMAL).iter().map(|&normal| vertex::join_normal(normal)));
        if record.flags & ClusterRecord::HAS_TANGENT != 0 {
            let frames = attributes[frames..].iter_mut().zip(of(TANGENT));
            frames.for_each(|(frame, &tangent)| *frame |= vertex::join_tangent(tangent));
        }
        if record.flags & ClusterRecord::HAS_COLOR != 0 {
            let colors = of(COLOR).iter().zip(of(ALPHA));
            attributes.extend(colors.map(|(&color, &alpha)| vertex::join_color(color, alpha)));
        }
        for (set, grid) in head.uv_sets() {
            pack(of(UV + set), grid.base, grid.bits.map(u32::from), &mut self.packed, attributes);
        }
    }
}

/// Appends the offsets from `base` without gaps. Each must fit its width.
#[inline(always)]
fn pack<const N: usize>(
    values: &[Lanes],
    base: [i32; N],
    widths: [u32; N],
    packed: &mut [u32; PACKED_WORDS],
    words: &mut Vec<u32>,
) {
    let mut writer = BitWriter::new(bytemuck::cast_slice_mut(packed));
    let offset =
        |value: &Lanes, axis: usize| u64::from(value[axis].wrapping_sub(base[axis]) as u32);
    let width: u32 = widths.iter().sum();
    if width <= MAX_FIELD_BITS {
        for value in values {
            let mut joined = 0;
            for axis in (0..N).rev() {
                joined = joined << widths[axis] | offset(value, axis);
            }
            writer.put(joined, width);
        }
    } else {
        for value in values {
            for (axis, width) in widths.into_iter().enumerate() {
                writer.put(offset(value, axis), width);
            }
        }
    }
    // Clears the rest of the last word, which may hold an earlier cluster's bits.
    writer.put(0, 0);
    words.extend_from_slice(&packed[..(values.len() * width as usize).div_ceil(32)]);
}
