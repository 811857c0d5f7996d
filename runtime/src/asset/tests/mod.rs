//! Assets and streaming on a device with default limits, with a probe in the renderer's place.

mod faults;
#[cfg(feature = "http")]
mod http;
mod lifecycle;
mod probe;
mod sources;

use super::*;
use probe::{LARGE, Probe, SMALL, Sample, TINY};
use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::{Mutex, mpsc};

const SLOT: u64 = 128 << 10;

fn with_pool(pool_bytes: u64) -> StreamingDescriptor {
    StreamingDescriptor { pool_bytes, ..Default::default() }
}

/// Serves a sample after asking `gate` about the range of each read.
struct Served<Gate> {
    sample: &'static Sample,
    gate: Gate,
}

fn serve<Gate>(sample: &'static Sample, gate: Gate) -> Served<Gate>
where
    Gate: Fn(Range<u64>) -> io::Result<()> + Send + Sync + 'static,
{
    Served { sample, gate }
}

impl<Gate: Fn(Range<u64>) -> io::Result<()> + Send + Sync + 'static> PageSource for Served<Gate> {
    fn size(&self) -> u64 {
        self.sample.bytes.size()
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        (self.gate)(offset..offset + length as u64)?;
        self.sample.bytes.read(offset, length)
    }
}

/// The pages that a read is for.
fn pages_in(sample: &Sample, read: Range<u64>) -> Vec<u32> {
    let pages = (0..).zip(&sample.reader.tables().pages);
    let within = pages.filter(|(_, page)| read.start > 0 && read.contains(&page.stored.offset));
    within.map(|(index, _)| index).collect()
}

fn all_pages(sample: &Sample) -> Vec<u32> {
    (0..sample.pages()).collect()
}
