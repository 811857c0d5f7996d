//! Finding where runs of PLY records start, so that they can be read on all cores.

use super::header::{Element, Header};
use super::values::{Ascii, Values};
use crate::Monitor;
use crate::import::error::Result;
use crate::import::source::{CHUNK_BYTES, Source};
use crate::import::text;

const RECORDS_A_RUN: usize = 1 << 14;

/// Consecutive records of one element.
#[derive(Clone, Copy)]
pub struct Run {
    pub offset: usize,
    pub first: usize,
    pub count: usize,
}

pub struct Layout {
    /// For each element.
    pub runs: Vec<Vec<Run>>,
    /// Where the last record ends.
    pub end: usize,
}

/// The layout of a text body that has exactly one line a record.
pub fn by_lines(source: &Source, header: &Header, monitor: &dyn Monitor) -> Result<Option<Layout>> {
    let body = &source[header.body..];
    let mut chunks = Vec::new();
    let count_lines = |index| {
        let chunk = text::chunk(body, index, |_| true);
        Ok((chunk, text::lines(chunk).count()))
    };
    source.scan(text::chunk_count(body), (monitor, 0.0..0.1), count_lines, |counted| {
        chunks.extend(counted);
        Ok(())
    })?;
    let records: usize = header.elements.iter().map(|element| element.count).sum();
    if chunks.iter().map(|(_, lines)| lines).sum::<usize>() != records {
        return Ok(None);
    }
    let mut runs = vec![Vec::new(); header.elements.len()];
    let (mut element, mut first) = (0, 0);
    for (chunk, mut lines) in chunks {
        let mut cursor = Ascii::<true>::at(chunk);
        while lines > 0 {
            let count = lines.min(header.elements[element].count - first);
            runs[element].push(Run {
                offset: text::offset_in(source, cursor.rest()),
                first,
                count,
            });
            lines -= count;
            first += count;
            if first == header.elements[element].count {
                (element, first) = (element + 1, 0);
                (0..count).for_each(|_| cursor.start_record());
            }
        }
    }
    Ok(Some(Layout { runs, end: source.len() }))
}

/// The layout of any body, from the lengths of its lists.
pub fn by_walking<'a, V: Values<'a>>(
    source: &'a Source,
    header: &Header,
    monitor: &dyn Monitor,
) -> Result<Layout> {
    let mut layout = Layout { runs: Vec::new(), end: header.body };
    for element in &header.elements {
        let run_at = |index: usize, offset| {
            let first = index * RECORDS_A_RUN;
            Run { offset, first, count: RECORDS_A_RUN.min(element.count - first) }
        };
        let run_count = element.count.div_ceil(RECORDS_A_RUN);
        let start = layout.end;
        let mut runs = Vec::with_capacity(run_count);

        // Binary records are nearly always of one size: check that guess on all cores.
        let record_size = walk::<V>(source, element, start, 1)? - start;
        if header.encoding != super::header::Encoding::Ascii {
            let check = |index: usize| {
                let run = run_at(
                    index,
                    start.saturating_add((index * RECORDS_A_RUN).saturating_mul(record_size)),
                );
                Ok((run, walk::<V>(source, element, run.offset, run.count).ok()))
            };
            source.scan(run_count, (monitor, 0.0..0.0), check, |checked| {
                for (run, end) in checked {
                    let follows =
                        run.offset == layout.end && run.first == runs.len() * RECORDS_A_RUN;
                    if let Some(end) = end.filter(|_| follows) {
                        runs.push(run);
                        layout.end = end;
                    }
                }
                Ok(())
            })?;
        }
        let mut released = layout.end;
        for index in runs.len()..run_count {
            let run = run_at(index, layout.end);
            layout.end = walk::<V>(source, element, run.offset, run.count)?;
            runs.push(run);
            if layout.end - released > 32 * CHUNK_BYTES {
                source.release();
                released = layout.end;
            }
        }
        layout.runs.push(runs);
    }
    Ok(layout)
}

/// Where `count` records that start at `offset` end.
fn walk<'a, V: Values<'a>>(
    file: &'a [u8],
    element: &Element,
    offset: usize,
    count: usize,
) -> Result<usize> {
    let mut values = V::at(&file[offset.min(file.len())..]);
    (0..count)
        .try_for_each(|_| {
            element.properties.iter().try_for_each(|property| values.skip_property(property))
        })
        .ok_or_else(|| values.fault(file, element))?;
    Ok(text::offset_in(file, values.rest()))
}
