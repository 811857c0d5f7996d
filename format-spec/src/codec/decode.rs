//! Stored bytes to the GPU's layout.
//!
//! Boxes, widths and offsets are computed here and never read, and indices are in range by
//! construction, so no input can yield a page that leads a shader astray.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS, RUN_BYTES};
use super::channel::{BEFORE, Context, Lanes, Predictor, Streams, Values};
use super::head::Head;
use super::normals::Guesser;
use super::ruler::Rulers;
use super::share::{self, Share};
use super::vertex::{ALPHA, CELL, CHANNELS, COLOR, NORMAL, POSITION, TANGENT, UV};
use super::walk::{Prediction, Walk};
use super::*;
use crate::{ClusterRecord, MAX_CLUSTER_VERTICES, Page};
use fearless_simd::{Level, Simd, dispatch};
use std::cell::RefCell;

thread_local! {
    /// Kept, so that a page pays for no fresh memory but its own.
    static SCRATCH: RefCell<([Vec<u8>; 2], Box<Scratch>)> = RefCell::default();
}

/// Room for the widest offsets, and for what a [`BitWriter`] spills.
const PACKED_WORDS: usize = 3 * MAX_CLUSTER_VERTICES + 2;

struct Scratch {
    columns: [Column; CHANNELS],
    /// Where the cluster at hand starts in them.
    start: usize,
    guesses: Values,
    weights: unfolding::Weights,
    rests: Values,
    guesser: Guesser,
    rulers: Rulers,
    walk: Walk,
    packed: [u32; PACKED_WORDS],
    sources: Vec<Source>,
    shares: Vec<Share>,
    /// The places in a column that the next channel copies from and to, and what it predicts.
    copies: Vec<[u32; 2]>,
    predictions: Vec<Prediction>,
    /// The attribute blocks, which follow all geometry blocks.
    attributes: Vec<u32>,
}

impl Default for Scratch {
    fn default() -> Self {
        let (columns, sources, shares, copies, predictions, attributes) = Default::default();
        Self {
            columns,
            start: 0,
            guesses: [[0; 4]; _],
            weights: [[0.0; 2]; _],
            rests: [[0; 4]; _],
            guesser: Guesser::default(),
            rulers: Rulers::default(),
            walk: Walk::default(),
            packed: [0; _],
            sources,
            shares,
            copies,
            predictions,
            attributes,
        }
    }
}

/// A channel's values for every cluster of the page. Where a cluster lacks the channel they are stale.
#[derive(Default)]
struct Column {
    values: Vec<Lanes>,
    /// The first value of the last cluster that has the channel.
    before: Lanes,
}

impl Column {
    /// The values from `start` on, with those that are shared in place.
    #[inline(always)]
    fn open(&mut self, start: usize, copies: &[[u32; 2]]) -> Option<&mut Values> {
        if self.values.len() < start + 256 {
            self.values.resize(start + 256, [0; 4]);
        }
        let (earlier, own) = self.values.split_at_mut(start);
        let own: &mut Values = own.first_chunk_mut()?;
        for &[from, to] in copies {
            own[to as usize % 256] = *earlier.get(from as usize)?;
        }
        own[usize::from(BEFORE)] = self.before;
        Some(own)
    }

    #[inline(always)]
    fn of(&self, start: usize, count: usize) -> &[Lanes] {
        self.values.get(start..start + count).unwrap_or_default()
    }
}

/// A cluster that has been decoded.
struct Source {
    vertices: u8,
    flags: u32,
    /// Where it starts in the columns.
    start: u32,
}

pub fn decode(stored: &[u8], clusters: u32, decoded_bytes: u32) -> Result<Page, &'static str> {
    let (cluster_count, decoded_bytes) = checked_sizes(clusters, decoded_bytes)?;
    SCRATCH.with_borrow_mut(|([symbols, padded], scratch)| {
        let (streams, raw) = streams::split(stored, 4 * decoded_bytes, symbols)?;
        padded.clear();
        padded.extend_from_slice(raw);
        padded.resize(raw.len() + RUN_BYTES, 0);
        scratch.clear();
        let mut bits = BitReader::new(padded);
        let has_rulers = bits.take(1) == 1;
        if has_rulers {
            scratch.rulers.read(&mut bits).ok_or("a ruler has too many marks")?;
        }
        dispatch!(Level::new(), simd => {
            Decoder { simd, scratch, streams, bits, has_rulers }.page(cluster_count, decoded_bytes)
        })
    })
}

/// Its methods are all inlined, and so compiled for each kind of processor.
struct Decoder<'a, S> {
    simd: S,
    scratch: &'a mut Scratch,
    streams: [&'a [u8]; STREAM_COUNT],
    /// The raw bits, and [`RUN_BYTES`] of zeros.
    bits: BitReader<'a>,
    has_rulers: bool,
}

impl<S: Simd> Decoder<'_, S> {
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
            self.scratch.start += usize::from(head.record.vertex_count);
            if words.len() + self.scratch.attributes.len() > decoded_bytes / 4 {
                return Err(OTHER_SIZE);
            }
        }
        if self.bits.rest().len() != RUN_BYTES
            || self.streams.iter().any(|stream| !stream.is_empty())
        {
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
        let Scratch { sources, shares, copies, predictions, walk, start, .. } = self.scratch;
        let [steps, names, gaps, share_sources] =
            self.streams.get_disjoint_mut([STEPS, NAMES, SHARE_GAPS, SHARE_SOURCES]).ok()?;
        let (flags, start) = (head.record.flags, *start);
        let count = walk.decode(steps, names, head.record.triangle_count)?;
        walk.predictions[0] = Prediction { from: [BEFORE; 3], vertex: 0 };
        share::read(shares, sources.len(), count, [gaps, share_sources], &mut self.bits)?;
        let (mut is_sound, mut are_whole) = (count <= MAX_CLUSTER_VERTICES, true);
        copies.resize(shares.len(), [0; 2]);
        for (copy, share) in copies.iter_mut().zip(&*shares) {
            let source = sources.get(usize::from(share.source_cluster))?;
            is_sound &= (share.source_vertex < source.vertices)
                & ((source.flags == flags) | !share.is_whole);
            are_whole &= share.is_whole;
            *copy = [source.start + u32::from(share.source_vertex), share.vertex.into()];
        }
        if !is_sound {
            return None;
        }
        sources.push(Source { vertices: count as u8, flags, start: start as u32 });

        share::unshared(&walk.predictions[..count], shares.iter(), predictions);
        // One call in a loop, as it is inlined.
        let mut channels = [NORMAL].into_iter().chain(vertex::optional(flags));
        let mut next = Some(if self.has_rulers { CELL } else { POSITION });
        while let Some(channel) = next {
            if channel == NORMAL && !are_whole {
                self.scratch.keep_whole_shares(count);
            }
            self.channel(channel, count)?;
            if channel == CELL {
                self.points_from_cells()?;
            }
            next = channels.next();
        }
        let columns = &self.scratch.columns;
        let [positions, first_uvs, second_uvs] =
            [POSITION, UV, UV + 1].map(|it| columns[it].of(start, count));
        head.enclose(positions, [first_uvs, second_uvs]);
        Some(())
    }

    #[inline(always)]
    fn points_from_cells(&mut self) -> Option<()> {
        let Scratch { columns, start, copies, rulers, predictions, .. } = self.scratch;
        let [cells, points] = columns.get_disjoint_mut([CELL, POSITION]).ok()?;
        let values = (cells.values[*start..].first_chunk()?, points.open(*start, copies)?);
        rulers.read_offsets(predictions, values, &mut self.streams[POSITIONS], &mut self.bits)
    }

    #[inline(always)]
    fn channel(&mut self, channel: usize, count: usize) -> Option<()> {
        let Scratch { columns, start, guesses, weights, rests, copies, predictions, .. } =
            self.scratch;
        let may_use_positions = channel == NORMAL || (UV..UV + 2).contains(&channel);
        let predictor = match may_use_positions && self.bits.take(1) == 1 {
            false => Predictor::Parallelogram,
            true if channel == NORMAL => {
                let Scratch { guesser, walk, .. } = self.scratch;
                guesser.guess(columns[POSITION].of(*start, count), walk.triangles(), guesses);
                Predictor::Guesses(guesses)
            }
            true => {
                let positions = columns[POSITION].values[*start..].first_chunk()?;
                unfolding::weigh(positions, predictions, weights);
                Predictor::Unfolding(weights)
            }
        };
        let [sizes, finenesses] =
            self.streams.get_disjoint_mut([POSITIONS + channel, FINENESSES]).ok()?;
        let values = columns[channel].open(*start, copies)?;
        let (context, streams) =
            (Context { predictions, predictor }, Streams { sizes, finenesses });
        let own = (&mut *values, vertex::FIELDS[channel]);
        channel::decode(self.simd, own, context, streams, &mut self.bits, rests)?;
        columns[channel].before = values[0];
        Some(())
    }
}

impl Scratch {
    fn clear(&mut self) {
        self.columns.iter_mut().for_each(|column| column.before = [0; 4]);
        self.start = 0;
        self.sources.clear();
        self.attributes.clear();
    }

    fn keep_whole_shares(&mut self, count: usize) {
        let mut shares = self.shares.iter();
        self.copies.retain(|_| shares.next().is_some_and(|share| share.is_whole));
        let wholes = self.shares.iter().filter(|share| share.is_whole);
        share::unshared(&self.walk.predictions[..count], wholes, &mut self.predictions);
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
        let of = |channel: usize| self.columns[channel].of(self.start, count);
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
        // Joining is linear, so the base is taken from all fields at once.
        let join = |fields: &[i32]| {
            let each = (0..N).rev();
            each.fold(0u64, |joined, axis| {
                (joined << widths[axis]).wrapping_add(fields[axis] as u64)
            })
        };
        let base = join(&base);
        for value in values {
            writer.put(join(value).wrapping_sub(base), width);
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
