//! Reading the values of PLY records, in any encoding.

use super::header::{Element, Property, Scalar};
use crate::import::error::ImportError;
use crate::import::text::{self, Words};

/// A cursor in the body of a file. A read that fails leaves it where the fault is.
pub trait Values<'a>: Copy {
    fn at(bytes: &'a [u8]) -> Self;
    fn rest(&self) -> &'a [u8];
    fn next(&mut self, scalar: Scalar) -> Option<f64>;
    fn skip(&mut self, scalar: Scalar, count: usize) -> Option<()>;
    /// Why the last read failed.
    fn fault(&self, file: &[u8], element: &Element) -> ImportError;

    fn start_record(&mut self) {}

    /// Reads the length of a list; a plain property has one value.
    #[inline]
    fn length(&mut self, property: &Property) -> Option<usize> {
        property.length.map_or(Some(1), |scalar| Some(self.next(scalar)? as usize))
    }

    #[inline]
    fn skip_property(&mut self, property: &Property) -> Option<()> {
        let length = self.length(property)?;
        self.skip(property.scalar, length)
    }
}

#[derive(Clone, Copy)]
pub struct Binary<'a, const BIG_ENDIAN: bool>(&'a [u8]);

impl<const BIG_ENDIAN: bool> Binary<'_, BIG_ENDIAN> {
    #[inline]
    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (&(mut bytes), rest) = self.0.split_first_chunk::<N>()?;
        self.0 = rest;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Some(bytes)
    }
}

impl<'a, const BIG_ENDIAN: bool> Values<'a> for Binary<'a, BIG_ENDIAN> {
    fn at(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    fn next(&mut self, scalar: Scalar) -> Option<f64> {
        Some(match scalar {
            Scalar::I8 => i8::from_le_bytes(self.little_endian()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.little_endian()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.little_endian()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.little_endian()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.little_endian()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.little_endian()?).into(),
            Scalar::I64 => i64::from_le_bytes(self.little_endian()?) as f64,
            Scalar::U64 => u64::from_le_bytes(self.little_endian()?) as f64,
            Scalar::F32 => f32::from_le_bytes(self.little_endian()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.little_endian()?),
        })
    }

    #[inline]
    fn skip(&mut self, scalar: Scalar, count: usize) -> Option<()> {
        self.0 = self.0.get(count.checked_mul(scalar.size())?..)?;
        Some(())
    }

    fn fault(&self, _: &[u8], element: &Element) -> ImportError {
        element.truncated()
    }
}

/// Text, with one record a line or else with no regard for lines.
#[derive(Clone, Copy)]
pub struct Ascii<'a, const BY_LINE: bool> {
    words: Words<'a>,
    later_lines: &'a [u8],
}

impl<'a, const BY_LINE: bool> Values<'a> for Ascii<'a, BY_LINE> {
    fn at(bytes: &'a [u8]) -> Self {
        Self { words: Words(bytes), later_lines: bytes }
    }

    fn rest(&self) -> &'a [u8] {
        if BY_LINE { self.later_lines } else { self.words.0 }
    }

    #[inline]
    fn start_record(&mut self) {
        if BY_LINE {
            let mut later = Words(self.later_lines);
            later.skip_spaces();
            self.words = Words(text::take_line(&mut later.0));
            self.later_lines = later.0;
        }
    }

    #[inline(always)]
    fn next(&mut self, scalar: Scalar) -> Option<f64> {
        if !scalar.is_float() {
            let mut after = self.words;
            after.skip_spaces();
            if let Some(value) = after.integer_prefix().filter(|_| after.is_at_word_end()) {
                self.words = after;
                return Some(value as f64);
            }
        }
        let value = self.words.number()?;
        Some(if scalar == Scalar::F32 { text::declared_single(value) } else { value })
    }

    #[inline]
    fn skip(&mut self, _: Scalar, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| self.words.next().map(drop))
    }

    fn fault(&self, file: &[u8], element: &Element) -> ImportError {
        match text::unexpected(
            file,
            self.words.0,
            &format!("a number of a {:?} record", element.name),
        ) {
            ImportError::Truncated(_) => element.truncated(),
            fault => fault,
        }
    }
}
