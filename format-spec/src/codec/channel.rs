//! Predicted values. A channel has one to three integers for each vertex, such as its position.
//!
//! As in JPEG, a residual is split into its size, which is entropy-coded, and raw bits. One symbol
//! holds the sizes of all a vertex's fields. Low bits that are zero, as on a coarser lattice, are
//! not stored.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS, bit_length, mask, zigzag};
use super::unfolding::{self, Weights};
use super::walk::{Prediction, SENARY_DIGITS};
use std::array::from_fn;

/// A vertex's fields, padded to the width of a vector register. The padding means nothing.
pub type Lanes = [i32; 4];
/// A value for each vertex, in the walk's order. Any byte is an index, which spares the checks.
pub type Values = [Lanes; 256];
/// The index of the value that predicts a cluster's first vertex.
pub const BEFORE: u8 = 255;

/// The symbol of a vertex that is predicted exactly, as across a seam.
const EXACT: u8 = 255;
/// The symbol of a vertex whose residual fits no class.
const ESCAPE: u8 = 254;
const EXACT_CLASS: u8 = 15;
/// How much of the parallelogram's reach each predictor takes, as a shift: all, which suits smooth
/// data, down to none, which leaves the gate's midpoint for noisy data.
const DAMPINGS: [u32; 4] = [0, 1, 2, 31];
const MAX_SHIFT: u32 = 15;

/// Size classes of a field: as many as let a vertex fit a byte.
pub(super) const fn class_count(fields: usize) -> u32 {
    if fields == 3 { 6 } else { 15 }
}

/// A class holds the codes `lead | raw`, with `raw` of `width` bits.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Class {
    pub mask: u32,
    pub lead: u32,
    pub width: u32,
}

/// By a field's floor, then by class. Class 0 holds every code that fits the floor's bits, and each
/// further class those that are one bit longer.
pub(super) static CLASSES: [[Class; 16]; 32] = {
    let mut table = [[Class { mask: 0, lead: 0, width: 0 }; 16]; 32];
    let mut entry: usize = 0;
    while entry < 32 * 16 {
        let (floor, class) = (entry / 16, entry % 16);
        let width = (floor + class.saturating_sub(1)) as u32;
        if class != EXACT_CLASS as usize && width < 32 {
            let lead = if class == 0 { 0 } else { 1 << width };
            table[floor][class] = Class { mask: (1 << width) - 1, lead, width };
        }
        entry += 1;
    }
    table
};

/// The classes of each symbol, for channels of three fields and for those of fewer.
pub(super) static SYMBOLS: [[[u8; 4]; 256]; 2] = {
    let mut table = [SENARY_DIGITS; 2];
    let mut symbol = 0;
    while symbol < 256 {
        table[1][symbol] = [(symbol % 15) as u8, (symbol / 15 % 15) as u8, 0, 0];
        symbol += 1;
    }
    table[0][EXACT as usize] = [EXACT_CLASS; 4];
    table[1][EXACT as usize] = [EXACT_CLASS; 4];
    table
};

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

#[inline(always)]
fn parallelogram(values: &Values, from: [u8; 3], damping: u32) -> Lanes {
    let [a, b, o] = from.map(|vertex| values[usize::from(vertex)]);
    from_fn(|lane| {
        let sum = a[lane].wrapping_add(b[lane]);
        let reach = sum.wrapping_sub(o[lane]).wrapping_sub(o[lane]) >> damping;
        sum.wrapping_add(reach).wrapping_add(1) >> 1
    })
}

/// The nearest multiple of 2^`shift`, in those units.
#[inline(always)]
fn coarsen(value: Lanes, shift: u32) -> Lanes {
    value.map(|lane| lane.wrapping_add(1 << shift >> 1) >> shift)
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
    codes: Vec<[u32; N]>,
    /// About its bits.
    pub cost: u32,
}

impl<const N: usize> Plan<N> {
    /// The cheapest way.
    pub fn new(values: &Values, context: Context) -> Self {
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
            let cost = |&damping: &usize| {
                let codes = later
                    .predictions
                    .iter()
                    .map(|it| Self::codes_of(it, values, later, damping, common));
                codes.map(|codes| codes.into_iter().map(bit_length).sum::<u32>()).sum::<u32>()
            };
            damping = (0..DAMPINGS.len()).min_by_key(cost).unwrap_or(0);
        }
        let plain = Self::with(values, context, damping, common, false);
        let bold = bold.map(|shift| Self::with(values, context, plain.damping, shift, true));
        bold.filter(|bold| bold.cost < plain.cost).unwrap_or(plain)
    }

    #[inline(always)]
    fn codes_of(
        prediction @ &Prediction { from, vertex }: &Prediction,
        values: &Values,
        context: Context,
        damping: usize,
        shift: u32,
    ) -> [u32; N] {
        let predicted = match context.predictor {
            Predictor::Parallelogram => parallelogram(values, from, DAMPINGS[damping]),
            Predictor::Unfolding(weights) => unfolding::predict(values, *prediction, weights),
            Predictor::Guesses(guesses) => guesses[usize::from(vertex)],
        };
        let (value, predicted) = (values[usize::from(vertex)], coarsen(predicted, shift));
        from_fn(|lane| zigzag((value[lane] >> shift).wrapping_sub(predicted[lane])))
    }

    fn with(values: &Values, context: Context, damping: usize, shift: u32, has_fine: bool) -> Self {
        let mut cost = 0;
        let code = |prediction: &Prediction| {
            let codes = Self::codes_of(prediction, values, context, damping, shift);
            cost += codes.iter().map(|&code| bit_length(code)).sum::<u32>();
            if has_fine {
                let value = values[usize::from(prediction.vertex)];
                cost += 2 + N as u32 * shift.saturating_sub(roundness(value));
            }
            codes
        };
        let codes = context.predictions.iter().map(code).collect();
        Self { damping, shift, has_fine, codes, cost }
    }

    /// The floor that costs least. Class 0 wastes bits on short codes, and an escape on long ones.
    fn floor(&self, field: usize) -> u32 {
        const ESCAPE_BITS: u32 = 24;
        let mut counts = [0; 33];
        self.codes.iter().for_each(|codes| counts[bit_length(codes[field]) as usize] += 1);
        let longest = counts.iter().rposition(|&count| count > 0).unwrap_or(0) as u32;
        // Each higher floor wastes a bit on all codes that were no longer than the last.
        let (mut best, mut wasted, mut short, mut escapes) =
            ((u32::MAX, 0), 0, 0, self.codes.len() as u32);
        escapes -= counts[..class_count(N) as usize - 1].iter().sum::<u32>();
        for floor in 0..=longest.saturating_sub(class_count(N) - 1) {
            escapes -= counts[(floor + class_count(N) - 1) as usize];
            if wasted + escapes * ESCAPE_BITS <= best.0 {
                best = (wasted + escapes * ESCAPE_BITS, floor);
            }
            short += counts[floor as usize];
            wasted += short;
        }
        best.1
    }

    pub fn write(
        &self,
        values: &Values,
        predictions: &[Prediction],
        streams: Streams<&mut Vec<u8>>,
        bits: &mut BitWriter,
    ) {
        let floors: [u32; N] = from_fn(|field| self.floor(field));
        bits.put(self.damping as u64, 2);
        bits.put(self.shift.into(), 4);
        bits.put(self.has_fine.into(), 1);
        bits.put((floors != [0; N]).into(), 1);
        floors.iter().filter(|_| floors != [0; N]).for_each(|&floor| bits.put(floor.into(), 5));
        streams.sizes.extend(self.codes.iter().map(|&codes| write_codes(codes, floors, bits)));
        for prediction in predictions.iter().filter(|_| self.has_fine) {
            let value = values[usize::from(prediction.vertex)];
            let fineness = self.shift.saturating_sub(roundness(value));
            streams.finenesses.push(fineness as u8);
            for lane in &value[..N] {
                bits.put((lane >> (self.shift - fineness)) as u64 & mask(fineness), fineness);
            }
        }
    }
}

/// Returns their symbol.
fn write_codes<const N: usize>(codes: [u32; N], floors: [u32; N], bits: &mut BitWriter) -> u8 {
    if codes == [0; N] {
        return EXACT;
    }
    let classes: [u32; N] = from_fn(|field| bit_length(codes[field]).saturating_sub(floors[field]));
    if classes.iter().any(|&class| class >= class_count(N)) {
        codes.iter().for_each(|&code| bits.number(code));
        return ESCAPE;
    }
    for field in 0..N {
        let Class { mask, width, .. } = CLASSES[floors[field] as usize][classes[field] as usize];
        bits.put((codes[field] & mask).into(), width);
    }
    classes.iter().rev().fold(0, |symbol, class| symbol * class_count(N) + class) as u8
}

/// Fills in the values of the predicted vertices. Whatever the bytes, nothing else is touched.
#[inline(always)]
pub fn decode<const N: usize>(
    values: &mut Values,
    context: Context,
    streams: Streams<&mut &[u8]>,
    bits: &mut BitReader,
    residuals: &mut Values,
) -> Option<()> {
    let count = context.predictions.len();
    let (damping, shift) = (DAMPINGS[bits.take(2) as usize], bits.take(4) as u32);
    let finenesses = match bits.take(1) {
        0 => &[],
        _ => streams.finenesses.split_off(..count)?,
    };
    let floor_bits = 5 * bits.take(1) as u32;
    let floors: [u32; N] = from_fn(|_| bits.take(floor_bits) as u32);
    let sizes = streams.sizes.split_off(..count)?;

    // Reading the residuals first keeps each loop within the registers.
    let residuals = residuals.get_mut(..count)?;
    let is_wide =
        floors.iter().map(|floor| floor + class_count(N) - 2).sum::<u32>() > MAX_FIELD_BITS;
    match is_wide {
        false => read_codes::<N, false>(residuals, sizes, floors, bits),
        true => read_codes::<N, true>(residuals, sizes, floors, bits),
    }
    for lane in residuals.as_flattened_mut() {
        *lane = ((*lane as u32 >> 1) as i32 ^ -(*lane & 1)) << shift;
    }
    let mut own_bits = *bits;
    for (residual, &fineness) in residuals.iter_mut().zip(finenesses) {
        let fineness = u32::from(fineness).min(shift);
        let mut raw = own_bits.take(N as u32 * fineness) << (shift - fineness);
        let low = mask(fineness) << (shift - fineness);
        for lane in &mut residual[..N] {
            *lane |= (raw & low) as i32;
            raw >>= fineness;
        }
    }
    *bits = own_bits;

    let (half, kept) = (1 << shift >> 1, -1 << shift);
    let join = |predicted: Lanes, residual: &Lanes| -> Lanes {
        from_fn(|lane| (predicted[lane].wrapping_add(half) & kept).wrapping_add(residual[lane]))
    };
    let stored = context.predictions.iter().zip(&*residuals);
    match context.predictor {
        Predictor::Unfolding(weights) => {
            for (&prediction, residual) in stored {
                values[usize::from(prediction.vertex)] =
                    join(unfolding::predict(values, prediction, weights), residual);
            }
        }
        Predictor::Guesses(guesses) => {
            for (&Prediction { vertex, .. }, residual) in stored {
                values[usize::from(vertex)] = join(guesses[usize::from(vertex)], residual);
            }
        }
        Predictor::Parallelogram => {
            for (&Prediction { from, vertex }, residual) in stored {
                values[usize::from(vertex)] = join(parallelogram(values, from, damping), residual);
            }
        }
    }
    Some(())
}

/// `WIDE` if one vertex's raw bits may not fit one load.
#[inline(always)]
fn read_codes<const N: usize, const WIDE: bool>(
    residuals: &mut [Lanes],
    sizes: &[u8],
    floors: [u32; N],
    shared_bits: &mut BitReader,
) {
    // A copy stays in registers.
    let mut bits = *shared_bits;
    let classes = floors.map(|floor| &CLASSES[floor as usize % 32]);
    for (residual, &symbol) in residuals.iter_mut().zip(sizes) {
        if symbol == ESCAPE {
            let mut apart = bits;
            *residual = read_escape(N, &mut apart);
            bits = apart;
            continue;
        }
        let chosen = &SYMBOLS[usize::from(N < 3)][usize::from(symbol)];
        let mut raw = bits.peek();
        for field in 0..N {
            let class = &classes[field][usize::from(chosen[field]) % 16];
            residual[field] = (raw as u32 & class.mask | class.lead) as i32;
            bits.skip(class.width);
            raw = if WIDE { bits.peek() } else { raw >> class.width };
        }
    }
    *shared_bits = bits;
}

#[cold]
fn read_escape(fields: usize, bits: &mut BitReader) -> Lanes {
    from_fn(|field| if field < fields { bits.number() as i32 } else { 0 })
}
