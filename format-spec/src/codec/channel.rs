//! Predicted values. A channel has one to three integers for each vertex, such as its position.
//!
//! A residual has three parts. Its high bits get a [size class](super::classes). Below them, as many
//! bits as the field's *floor* says are noise, and are stored raw. Below those, bits that are zero, as
//! on a coarser lattice, are not stored.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS, Run, bit_length, mask, unzigzag, zigzag};
use super::classes::{self, EXACT, Layout, class_count};
use super::unfolding::{self, Weights};
use super::walk::Prediction;
use crate::MAX_CLUSTER_VERTICES;
use fearless_simd::{Level, Simd, dispatch, i32x4, prelude::*};
use std::array::from_fn;
use std::hint::select_unpredictable;

/// A vertex's fields, padded to the width of a vector register. The padding means nothing.
pub type Lanes = [i32; 4];
/// A value for each vertex, in the walk's order. Any byte is an index, which spares the checks.
pub type Values = [Lanes; 256];
/// The index of the value that predicts a cluster's first vertex.
pub const BEFORE: u8 = 255;

/// How much of the parallelogram's reach each predictor takes, as a shift: all, which suits smooth
/// data, down to none, which leaves the gate's midpoint for noisy data.
const DAMPINGS: [u32; 4] = [0, 1, 2, 31];
const MAX_SHIFT: u32 = 15;

/// The vertices that a channel stores, and what it may predict them from.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub predictions: &'a [Prediction],
    pub predictor: Predictor<'a>,
}

#[derive(Clone, Copy)]
pub enum Predictor<'a> {
    /// From the triangle behind each vertex's gate.
    Parallelogram,
    /// From that triangle's values, and the shape of both triangles.
    Unfolding(&'a Weights),
    /// A guess at each vertex that needs no other's value.
    Guesses(&'a Values),
}

/// A channel's symbols, and those that say how fine each vertex is.
pub struct Streams<T> {
    pub sizes: T,
    pub finenesses: T,
}

/// The prediction, plus `half`. The next vertex waits for it, so it has few steps in a row.
#[inline(always)]
fn parallelogram<S: Simd>(
    simd: S,
    values: &Values,
    from: &[u8; 3],
    damping: u32,
    half: i32,
) -> i32x4<S> {
    let at = |corner: usize| i32x4::simd_from(simd, values[usize::from(from[corner])]);
    let (sum, behind) = (at(0) + at(1), at(2));
    (sum + (2 * half + 1) + ((sum - (behind + behind)) >> damping)) >> 1
}

/// So that one load holds the low bits of all a vertex's fields.
fn max_floor(fields: usize, shift: u32, has_fine: bool) -> u32 {
    (MAX_FIELD_BITS / fields as u32 - if has_fine { shift } else { 0 }).min(31 - shift)
}

/// The low bits that are zero in every field.
fn roundness(value: Lanes) -> u32 {
    (value[0] | value[1] | value[2]).trailing_zeros().min(MAX_SHIFT)
}

/// One way to store a channel of a cluster.
pub struct Plan<const N: usize> {
    damping: usize,
    shift: u32,
    has_fine: bool,
    residuals: Vec<[i32; N]>,
    /// About its bits.
    pub cost: u32,
}

impl<const N: usize> Plan<N> {
    /// The cheapest way.
    pub fn new(values: &Values, context: Context) -> Self {
        dispatch!(Level::new(), simd => Self::cheapest(simd, values, context))
    }

    #[inline(always)]
    fn cheapest<S: Simd>(simd: S, values: &Values, context: Context) -> Self {
        let mut counts = [0; MAX_SHIFT as usize + 1];
        for prediction in context.predictions {
            counts[roundness(values[usize::from(prediction.vertex)]) as usize] += 1;
        }
        let common = counts.iter().position(|&count| count > 0).unwrap_or(0) as u32;
        // The greatest shift that a third of the vertices allow. The others pay for their low bits.
        let rounder = |shift: &u32| counts[*shift as usize..].iter().sum::<usize>();
        let bold = (common + 1..=MAX_SHIFT).rfind(|it| 3 * rounder(it) > context.predictions.len());

        let mut damping = 0;
        if matches!(context.predictor, Predictor::Parallelogram) {
            // Where half of the vertices choose wrongly, the choice matters little.
            let later = Context {
                predictions: &context.predictions[context.predictions.len() / 2..],
                ..context
            };
            let mut costs = [0; DAMPINGS.len()];
            for prediction in later.predictions {
                for (damping, cost) in costs.iter_mut().enumerate() {
                    let residual = Self::residual(simd, prediction, values, later, damping, common);
                    *cost += bits_of(residual, common);
                }
            }
            damping = (0..DAMPINGS.len()).min_by_key(|&it| costs[it]).unwrap_or(0);
        }
        let plain = Self::with(simd, values, context, damping, common, false);
        let Some(shift) = bold else { return plain };
        let bold = Self::with(simd, values, context, damping, shift, true);
        if bold.cost < plain.cost { bold } else { plain }
    }

    #[inline(always)]
    fn residual<S: Simd>(
        simd: S,
        prediction @ &Prediction { from, vertex }: &Prediction,
        values: &Values,
        context: Context,
        damping: usize,
        shift: u32,
    ) -> [i32; N] {
        let half = 1 << shift >> 1;
        let raised = match context.predictor {
            Predictor::Parallelogram => parallelogram(simd, values, &from, DAMPINGS[damping], half),
            Predictor::Unfolding(weights) => {
                i32x4::simd_from(simd, unfolding::predict(values, *prediction, weights)) + half
            }
            Predictor::Guesses(guesses) => {
                i32x4::simd_from(simd, guesses[usize::from(vertex)]) + half
            }
        };
        let residual =
            i32x4::simd_from(simd, values[usize::from(vertex)]) - (raised & (-1 << shift));
        from_fn(|lane| residual[lane])
    }

    #[inline(always)]
    fn with<S: Simd>(
        simd: S,
        values: &Values,
        context: Context,
        damping: usize,
        shift: u32,
        has_fine: bool,
    ) -> Self {
        let (mut cost, mut residuals) = (0, vec![[0; N]; context.predictions.len()]);
        for (residual, prediction) in residuals.iter_mut().zip(context.predictions) {
            *residual = Self::residual(simd, prediction, values, context, damping, shift);
            cost += bits_of(*residual, shift);
            if has_fine {
                cost += 2 + N as u32 * fineness(*residual, shift);
            }
        }
        Self { damping, shift, has_fine, residuals, cost }
    }

    /// The floor that costs least. A high one wastes bits on short codes, and a low one on escapes.
    fn floor(&self, field: usize) -> u32 {
        const ESCAPE_BITS: u32 = 24;
        let mut counts = [0; 33];
        for residual in &self.residuals {
            counts[bits_of([residual[field]], self.shift) as usize] += 1;
        }
        let longest = counts.iter().rposition(|&count| count > 0).unwrap_or(0) as u32;
        // Each higher floor wastes a bit on all codes that were no longer than the last.
        let (mut best, mut wasted, mut short, mut escapes) =
            ((u32::MAX, 0), 0, counts[0], self.residuals.len() as u32);
        escapes -= counts[..class_count(N) as usize - 1].iter().sum::<u32>();
        let most = max_floor(N, self.shift, self.has_fine);
        for floor in 0..=longest.saturating_sub(class_count(N) - 1).min(most) {
            escapes -= counts[(floor + class_count(N) - 1) as usize];
            if wasted + escapes * ESCAPE_BITS <= best.0 {
                best = (wasted + escapes * ESCAPE_BITS, floor);
            }
            short += counts[floor as usize + 1];
            wasted += short;
        }
        best.1
    }

    pub fn write(&self, streams: Streams<&mut Vec<u8>>, bits: &mut BitWriter) {
        let (shift, floors): (_, [u32; N]) = (self.shift, from_fn(|field| self.floor(field)));
        bits.put(self.damping as u64, 2);
        bits.put(shift.into(), 4);
        bits.put(self.has_fine.into(), 1);
        bits.put((floors != [0; N]).into(), 1);
        floors.iter().filter(|_| floors != [0; N]).for_each(|&floor| bits.put(floor.into(), 5));

        let has_low_bits = self.has_fine || floors != [0; N];
        for &residual in self.residuals.iter().filter(|_| has_low_bits) {
            let fineness = fineness(residual, shift);
            streams.finenesses.extend(self.has_fine.then_some(fineness as u8));
            for field in (0..N).filter(|_| residual != [0; N]) {
                let width = floors[field] + fineness;
                bits.put((residual[field] >> (shift - fineness)) as u64 & mask(width), width);
            }
        }
        let high = |residual: [i32; N]| from_fn(|it| residual[it] >> (shift + floors[it]));
        for (index, &residual) in self.residuals.iter().enumerate() {
            let high: [i32; N] = high(residual);
            if !classes::fits(high) {
                bits.put(1 | (index as u64) << 1, 8);
                high.into_iter().for_each(|field| bits.number(zigzag(field)));
            }
        }
        bits.put(0, 1);
        streams.sizes.extend(self.residuals.iter().map(|&residual| match high(residual) {
            _ if residual == [0; N] => EXACT,
            high if classes::fits(high) => classes::write(high, bits),
            _ => 0,
        }));
    }
}

/// About what a residual takes, above its lowest `shift` bits.
#[inline(always)]
fn bits_of<const N: usize>(residual: [i32; N], shift: u32) -> u32 {
    residual.into_iter().map(|field| bit_length(zigzag(field >> shift))).sum()
}

/// How many of its lowest `shift` bits a residual needs.
fn fineness<const N: usize>(residual: [i32; N], shift: u32) -> u32 {
    shift.saturating_sub(residual.into_iter().fold(0, |all, field| all | field).trailing_zeros())
}

/// Fills in the values of the predicted vertices. Whatever the bytes, nothing else is touched.
#[inline(always)]
pub fn decode<S: Simd>(
    simd: S,
    (values, fields): (&mut Values, usize),
    context: Context,
    streams: Streams<&mut &[u8]>,
    bits: &mut BitReader,
    rests: &mut Values,
) -> Option<()> {
    let count = context.predictions.len();
    let sizes = streams.sizes.split_off(..count)?;
    let head = bits.take(8) as u32;
    let (damping, shift) = (DAMPINGS[head as usize & 3], head >> 2 & 15);
    let (has_fine, has_floors) = (head & 64 != 0, head & 128 != 0);
    let floors = if has_floors { bits.take(5 * fields as u32) as u32 } else { 0 };
    let floors = [floors & 31, floors >> 5 & 31, floors >> 10, 0];
    if floors[0].max(floors[1]).max(floors[2]) > max_floor(fields, shift, has_fine) {
        return None;
    }
    let units = i32x4::simd_from(simd, floors.map(|floor| 1 << (shift + floor)));

    // What the size classes do not hold comes first, which leaves their loop without a branch.
    let (rests, mut run) = (rests.get_mut(..count)?, bits.run()?);
    let lows = LowBits { floors, shift, fields };
    if has_fine {
        let finenesses = streams.finenesses.split_off(..count)?;
        for ((rest, &symbol), &fineness) in rests.iter_mut().zip(sizes).zip(finenesses) {
            *rest = lows.read(simd, symbol, u32::from(fineness).min(shift), &mut run).into();
        }
    } else if has_floors {
        for (rest, &symbol) in rests.iter_mut().zip(sizes) {
            *rest = lows.read(simd, symbol, 0, &mut run).into();
        }
    }
    bits.resume(run);
    let mut has_rests = has_fine || has_floors;
    while bits.take(1) == 1 {
        if !std::mem::replace(&mut has_rests, true) {
            rests.fill([0; 4]);
        }
        let rest = rests.get_mut(bits.take(7) as usize)?;
        let high = i32x4::simd_from(simd, read_escape(fields, bits));
        *rest = (units * high + i32x4::simd_from(simd, *rest)).into();
    }

    static NO_RESTS: [Lanes; MAX_CLUSTER_VERTICES] = [[0; 4]; _];
    let rests = if has_rests { rests } else { &NO_RESTS[..] };
    let stored = Stored { sizes, layouts: Layout::all(fields), units, rests, shift };
    let (predictions, mut run, half) = (context.predictions, bits.run()?, 1i32 << shift >> 1);
    match context.predictor {
        Predictor::Unfolding(weights) => stored.add(
            (values, predictions, &mut run),
            #[inline(always)]
            |values, it| i32x4::simd_from(simd, unfolding::predict(values, *it, weights)) + half,
        ),
        Predictor::Guesses(guesses) => stored.add(
            (values, predictions, &mut run),
            #[inline(always)]
            |_, it| i32x4::simd_from(simd, guesses[usize::from(it.vertex)]) + half,
        ),
        Predictor::Parallelogram => stored.add(
            (values, predictions, &mut run),
            #[inline(always)]
            |values, it| parallelogram(simd, values, &it.from, damping, half),
        ),
    }
    bits.resume(run);
    Some(())
}

/// The bits of a residual below those of its size class.
struct LowBits {
    floors: [u32; 4],
    shift: u32,
    fields: usize,
}

impl LowBits {
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, symbol: u8, fineness: u32, run: &mut Run) -> i32x4<S> {
        let [x, y, z, _] = self.floors;
        let width = x + y + z + self.fields as u32 * fineness;
        let (raw, width) = select_unpredictable(symbol == EXACT, (0, 0), (run.peek(), width));
        run.skip(width as u16);
        let second = raw >> (x + fineness);
        let fields = [raw as i32, second as i32, (second >> (y + fineness)) as i32, 0];
        let masks = self.floors.map(|floor| mask(self.shift + floor) as i32);
        (i32x4::simd_from(simd, fields) << (self.shift - fineness)) & i32x4::simd_from(simd, masks)
    }
}

#[cold]
fn read_escape(fields: usize, bits: &mut BitReader) -> Lanes {
    from_fn(|field| if field < fields { unzigzag(bits.number().into()) as i32 } else { 0 })
}

/// The residuals of a channel, but for the raw bits of their size classes.
struct Stored<'a, S: Simd> {
    sizes: &'a [u8],
    layouts: &'a [Layout; 256],
    /// What a size class counts in.
    units: i32x4<S>,
    rests: &'a [Lanes],
    shift: u32,
}

impl<S: Simd> Stored<'_, S> {
    /// `predict` adds half a coarse step, so that it is rounded. While it waits for the vertex before,
    /// the next residual is read.
    #[inline(always)]
    fn add(
        &self,
        (values, predictions, run): (&mut Values, &[Prediction], &mut Run),
        predict: impl Fn(&Values, &Prediction) -> i32x4<S>,
    ) {
        let (simd, kept) = (self.units.simd, -1i32 << self.shift);
        for ((prediction, &symbol), &rest) in predictions.iter().zip(self.sizes).zip(self.rests) {
            let layout = &self.layouts[usize::from(symbol)];
            let residual =
                layout.read(simd, run.peek()) * self.units + i32x4::simd_from(simd, rest);
            run.skip(layout.width);
            let value = (predict(values, prediction) & kept) + residual;
            values[usize::from(prediction.vertex)] = value.into();
        }
    }
}
