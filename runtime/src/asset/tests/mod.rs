//! Assets and streaming on a device with default limits, with a probe in the renderer's place.

mod faults;
mod lifecycle;
mod probe;

use super::*;
use probe::{LARGE, Probe, SMALL, Sample, TINY};
use std::borrow::Cow;
use std::io;
use std::sync::Mutex;

const SLOT: u64 = 128 << 10;

fn with_pool(pool_bytes: u64) -> StreamingDescriptor {
    StreamingDescriptor { pool_bytes, ..Default::default() }
}

/// Serves a sample after asking `gate` about the offset of each read.
struct Served<Gate> {
    sample: &'static Sample,
    gate: Gate,
}

fn serve<Gate>(sample: &'static Sample, gate: Gate) -> Served<Gate>
where
    Gate: Fn(u64) -> io::Result<()> + Send + Sync + 'static,
{
    Served { sample, gate }
}

impl<Gate: Fn(u64) -> io::Result<()> + Send + Sync + 'static> PageSource for Served<Gate> {
    fn size(&self) -> u64 {
        self.sample.bytes.size()
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        (self.gate)(offset)?;
        self.sample.bytes.read(offset, length)
    }
}

fn page_at(sample: &Sample, offset: u64) -> Option<usize> {
    sample.reader.tables().pages.iter().position(|page| page.stored.offset == offset)
}

fn all_pages(sample: &Sample) -> Vec<u32> {
    (0..sample.pages()).collect()
}
