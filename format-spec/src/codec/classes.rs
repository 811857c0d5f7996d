//! Size classes. As in JPEG, a small integer is split into its class, which is entropy-coded, and
//! raw bits. One symbol holds the classes of all a vertex's fields.
//!
//! Class 0 is 0 and class 1 is −1. Class `c` holds the integers that need `c` bits with their sign,
//! and stores the low `c − 1`: the sign is the opposite of the highest of those.

use super::bits::{BitWriter, bit_length, mask, zigzag};
use super::channel::Lanes;
use fearless_simd::{Simd, i32x4, prelude::*};

/// The symbol of a vertex that is predicted exactly, as across a seam. It has no raw bits at all.
pub const EXACT: u8 = 255;
/// No field's bits start later among a symbol's.
const LAST_START: u32 = class_count(2) - 2;

/// As many as let a vertex fit a byte.
pub const fn class_count(fields: usize) -> u32 {
    if fields == 3 { 6 } else { 15 }
}

/// Whether each field has a class.
pub fn fits<const N: usize>(fields: [i32; N]) -> bool {
    fields.into_iter().fold(0, |all, field| all | zigzag(field)) >> (class_count(N) - 1) == 0
}

/// Writes the raw bits of fields that [`fits`] accepts, and returns their symbol.
pub fn write<const N: usize>(fields: [i32; N], bits: &mut BitWriter) -> u8 {
    let classes = fields.map(|field| bit_length(zigzag(field)));
    let (mut symbol, mut raw, mut width) = (0, 0, 0);
    for (field, class) in fields.into_iter().zip(classes).rev() {
        let own = class.saturating_sub(1);
        (symbol, width) = (symbol * class_count(N) + class, width + own);
        raw = raw << own | field as u64 & mask(own);
    }
    bits.put(raw, width);
    symbol as u8
}

/// How to read all of a symbol's fields at once.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Layout {
    /// Each moves its field's bits to [`LAST_START`]: not every processor can shift lanes apart.
    factors: Lanes,
    masks: Lanes,
    /// A field whose bits are less than this is negative.
    least_positives: Lanes,
    /// Of all the raw bits.
    pub width: u16,
}

impl Layout {
    /// By symbol.
    pub fn all(fields: usize) -> &'static [Self; 256] {
        static ALL: [[Layout; 256]; 2] = [Layout::list(2), Layout::list(3)];
        &ALL[usize::from(fields == 3)]
    }

    const fn list(fields: usize) -> [Self; 256] {
        let empty = Self { factors: [0; 4], masks: [0; 4], least_positives: [0; 4], width: 0 };
        let (mut list, count) = ([empty; 256], class_count(fields));
        let mut symbol = 0;
        while symbol < count.pow(fields as u32) {
            let (layout, mut field) = (&mut list[symbol as usize], 0);
            while field < fields {
                let class = symbol / count.pow(field as u32) % count;
                let width = class.saturating_sub(1);
                layout.factors[field] = 1 << (LAST_START - layout.width as u32);
                layout.masks[field] = (1 << width) - 1;
                layout.least_positives[field] = if class == 1 { 1 } else { 1 << width >> 1 };
                layout.width += width as u16;
                field += 1;
            }
            symbol += 1;
        }
        list
    }

    /// `raw` starts with the symbol's raw bits.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, raw: u64) -> i32x4<S> {
        let masks = i32x4::simd_from(simd, self.masks);
        let low = ((i32x4::simd_from(simd, self.factors) * raw as i32) >> LAST_START) & masks;
        low | (low.simd_lt(self.least_positives).to_vector() & !masks)
    }
}
