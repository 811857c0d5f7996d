//! Predicted values. A channel has up to three bit fields a vertex, joined in one integer. Prediction
//! is linear, so it works on that integer whole, and yields the bits that the GPU reads.

use crate::codec::bits::{BitReader, mask, unzigzag};
use crate::codec::classes::EXACT;
use crate::codec::walk::{Prediction, SENARY_DIGITS};

/// A value for each vertex, in the walk's order. Any byte is an index, which spares the checks.
pub type Values = [u64; 256];

/// That of every field of an [`EXACT`] vertex: it has no bits.
const EXACT_CLASS: u8 = 15;

/// A class holds the codes `lead | raw`, with `raw` of `width` bits.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Class {
    mask: u32,
    lead: u32,
    width: u32,
}

/// By a field's floor, then by class. Class 0 holds every code that fits the floor's bits, and each
/// further class those that are one bit longer.
static CLASSES: [[Class; 16]; 32] = {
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
static SYMBOLS: [[[u8; 4]; 256]; 2] = {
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

/// The widths of a channel's fields, lowest first; they add up to at most 56.
#[derive(Clone, Copy)]
pub struct Channel<const N: usize>(pub [u32; N]);

impl<const N: usize> Channel<N> {
    pub fn width(self) -> u32 {
        self.0.iter().sum()
    }

    pub fn join(self, fields: [u32; N]) -> u64 {
        (0..N).rev().fold(0, |joined, field| joined << self.0[field] | u64::from(fields[field]))
    }

    /// The lowest bit of each field.
    fn units(self) -> [u64; N] {
        std::array::from_fn(|field| 1 << self.0[..field].iter().sum::<u32>())
    }

    fn predictor<const MIDPOINT: bool>(self) -> impl Fn(&Values, [u8; 3]) -> u64 {
        let upper_bits = !self.units().iter().fold(0, |bits, unit| bits | unit);
        move |values, from| {
            let value = |i: usize| values[usize::from(from[i])];
            let (a, b) = (value(0), value(1));
            if MIDPOINT {
                (a & b) + (((a ^ b) & upper_bits) >> 1)
            } else {
                (a + b).wrapping_sub(value(2))
            }
        }
    }

    /// Fills the first value and those predicted. Whatever the bytes, each fits the channel's width.
    pub fn decode(
        self,
        predictions: &[Prediction],
        symbols: &mut &[u8],
        bits: &mut BitReader,
        values: &mut Values,
    ) -> Option<()> {
        let symbols = symbols.split_off(..predictions.len())?;
        match bits.take(1) {
            0 => self.decode_with::<false>(predictions, symbols, bits, values),
            _ => self.decode_with::<true>(predictions, symbols, bits, values),
        }
        Some(())
    }

    fn decode_with<const MIDPOINT: bool>(
        self,
        predictions: &[Prediction],
        symbols: &[u8],
        shared_bits: &mut BitReader,
        values: &mut Values,
    ) {
        // A copy stays in registers.
        let mut bits = *shared_bits;
        let classes = self.0.map(|_| &CLASSES[bits.take(5) as usize]);
        let (units, value_mask) = (self.units(), mask(self.width()));
        let predict = self.predictor::<MIDPOINT>();
        values[0] = bits.take(self.width());
        for (prediction, &symbol) in predictions.iter().zip(symbols) {
            let chosen = &SYMBOLS[usize::from(N < 3)][usize::from(symbol)];
            let mut raw = bits.peek();
            let mut residual = 0u64;
            for field in 0..N {
                let class = &classes[field][usize::from(chosen[field]) % 16];
                let digit = unzigzag((raw as u32 & class.mask | class.lead).into());
                residual = residual.wrapping_add(digit.wrapping_mul(units[field]));
                raw >>= class.width;
                bits.skip(class.width);
            }
            values[usize::from(prediction.vertex)] =
                predict(values, prediction.from).wrapping_add(residual) & value_mask;
        }
        *shared_bits = bits;
    }
}
