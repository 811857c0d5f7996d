//! Coordinates that recur throughout a page.
//!
//! A surface that was extracted from a volume, as most scans are, has two of each vertex's
//! coordinates on the planes of its grid; a height field has them on its rows and columns. A page may
//! list such planes as the *marks* of a ruler for each axis. A coordinate is then a *cell*, which is
//! small and easily predicted, and an offset from that cell's mark, which is mostly zero.

use super::bits::{BitReader, BitWriter, MAX_FIELD_BITS, bit_length, mask};
use super::channel::{Lanes, Values};
use super::head::{read_change, write_change};
use super::walk::Prediction;
use fearless_simd::{Level, dispatch};
use std::array::from_fn;

/// A mark costs about as much as it saves on one vertex, and cuts a cell in two.
const MIN_USES: usize = 4;
const MAX_MARKS: usize = 4096;
/// So that one load holds a vertex's three offsets.
const MAX_WIDTH: u32 = MAX_FIELD_BITS / 3;

/// By symbol, all bits for each axis on which the point lies off its mark.
static IS_OFF: [[u8; 4]; 256] = {
    let (mut table, mut entry) = ([[0; 4]; 256], 0);
    while entry < 4 * 256 {
        table[entry / 4][entry % 4] = 255 * ((entry / 4) >> (entry % 4) & 1) as u8;
        entry += 1;
    }
    table
};

#[derive(Default)]
pub struct Rulers([Vec<Mark>; 3]);

#[derive(Clone, Copy)]
struct Mark {
    at: i32,
    /// Of an offset that stays below the next mark.
    width: u8,
}

impl Rulers {
    /// `None` unless enough of these distinct points' coordinates recur.
    pub fn find(points: &[Lanes]) -> Option<Self> {
        let (mut rulers, mut marked) = (Self::default(), 0);
        for (axis, ruler) in rulers.0.iter_mut().enumerate() {
            let mut coordinates = Vec::from_iter(points.iter().map(|point| point[axis]));
            coordinates.sort_unstable();
            let (mut marks, end) = (Vec::<i32>::new(), *coordinates.last()?);
            for uses in coordinates.chunk_by(i32::eq) {
                let is_common = uses.len() >= MIN_USES;
                marked += if is_common { uses.len() } else { 0 };
                let is_far =
                    marks.last().is_none_or(|&last| uses[0].abs_diff(last) >> MAX_WIDTH > 0);
                marks.extend((is_common || is_far || uses[0] == end).then_some(uses[0]));
            }
            set_marks(ruler, marks.into_iter());
        }
        let fits = |ruler: &Vec<Mark>| ruler.len() <= MAX_MARKS;
        (marked > points.len() && rulers.0.iter().all(fits)).then_some(rulers)
    }

    pub fn cell(&self, point: Lanes) -> Lanes {
        let cell = |axis: usize| self.0[axis].partition_point(|mark| mark.at <= point[axis]) - 1;
        [cell(0) as i32, cell(1) as i32, cell(2) as i32, 0]
    }

    pub fn write(&self, bits: &mut BitWriter) {
        for ruler in &self.0 {
            bits.number(ruler.len() as u32);
            let (mut before, mut gap) = (0, 0);
            for mark in ruler {
                write_change(mark.at.wrapping_sub(before), gap, bits);
                (before, gap) = (mark.at, mark.at.wrapping_sub(before));
            }
        }
    }

    pub fn read(&mut self, bits: &mut BitReader) -> Option<()> {
        for ruler in &mut self.0 {
            let count = Some(bits.number() as usize).filter(|&count| count <= MAX_MARKS)?;
            let (mut at, mut gap) = (0i32, 0);
            let next = |_| {
                gap = read_change(gap, bits);
                at = at.wrapping_add(gap);
                at
            };
            set_marks(ruler, (0..count).map(next));
        }
        Some(())
    }

    /// A symbol has a bit for each axis on which the point lies off its mark.
    pub fn write_offsets(
        &self,
        point: Lanes,
        cell: Lanes,
        symbols: &mut Vec<u8>,
        bits: &mut BitWriter,
    ) {
        let marks: [Mark; 3] = from_fn(|axis| self.0[axis][cell[axis] as usize]);
        let is_off = |axis: &usize| point[*axis] != marks[*axis].at;
        symbols.push((0..3).filter(is_off).map(|axis| 1 << axis).sum());
        for axis in (0..3).filter(is_off) {
            bits.put(point[axis].abs_diff(marks[axis].at).into(), marks[axis].width.into());
        }
    }

    /// Turns the cells of the predicted vertices into points.
    pub fn read_offsets(
        &self,
        predictions: &[Prediction],
        (cells, points): (&Values, &mut Values),
        symbols: &mut &[u8],
        bits: &mut BitReader,
    ) -> Option<()> {
        let (mut run, symbols) = (bits.run()?, symbols.split_off(..predictions.len())?);
        let [xs, ys, zs] = self.0.each_ref().map(Vec::as_slice);
        dispatch!(Level::new(), _simd => {
            for (prediction, &symbol) in predictions.iter().zip(symbols) {
                let vertex = usize::from(prediction.vertex);
                let [x, y, z, _] = cells[vertex].map(|cell| cell as u32 as usize);
                let (marks, mut raw) = ([xs.get(x)?, ys.get(y)?, zs.get(z)?], run.peek());
                for axis in 0..3 {
                    let width = marks[axis].width & IS_OFF[usize::from(symbol)][axis];
                    let offset = raw & mask(width.into());
                    points[vertex][axis] = marks[axis].at.wrapping_add(offset as i32);
                    run.skip(width.into());
                    raw >>= width;
                }
            }
            bits.resume(run);
            Some(())
        })
    }
}

fn set_marks(ruler: &mut Vec<Mark>, marks: impl Iterator<Item = i32>) {
    ruler.clear();
    for at in marks {
        if let Some(before) = ruler.last_mut() {
            before.width =
                bit_length(at.wrapping_sub(before.at).wrapping_sub(1) as u32).min(MAX_WIDTH) as u8;
        }
        ruler.push(Mark { at, width: 0 });
    }
}
