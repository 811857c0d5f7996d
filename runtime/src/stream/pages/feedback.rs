//! Brings each frame's page requests to the CPU, without waiting for them.

use super::scheduler::Request;
use crate::gpu::wgsl::stream::gather::{GATHER, GATHER_GROUPS};
use crate::gpu::{Bind, Binding, Gpu, Kernel, Readbacks, Resource, STORAGE};

const FEEDBACK_HEADER_BYTES: u64 = 8;
const FEEDBACK_ROW_BYTES: u64 = 8;
const MIN_ROWS: u32 = 1024;
/// The count and the digests.
const REPORT_HEADER_WORDS: usize = 1 + GATHER_GROUPS as usize;

/// The requests of all views of one frame.
pub(super) struct Report<'a> {
    /// The frame that gathered them, which is the one after they were made.
    pub gathered: u64,
    pub requests: &'a [Request],
    /// They equal those of the report before.
    pub repeated: bool,
    /// Some were left out.
    pub overflowed: bool,
}

pub(super) struct Feedback {
    gpu: Gpu,
    gather: Kernel,
    rows: wgpu::Buffer,
    report: wgpu::Buffer,
    /// The requests that a report holds.
    capacity: u32,
    /// Each with the frame that gathered it.
    readbacks: Readbacks<u64>,
    /// The count and digest of the last report.
    last: Option<(u32, u32)>,
}

fn rows_buffer(gpu: &Gpu, rows: u32) -> wgpu::Buffer {
    gpu.buffer("feedback", FEEDBACK_HEADER_BYTES + u64::from(rows) * FEEDBACK_ROW_BYTES, STORAGE)
}

fn report_bytes(requests: u32) -> u64 {
    (REPORT_HEADER_WORDS * 4 + requests as usize * size_of::<Request>()) as u64
}

impl Bind for Feedback {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        match binding {
            Binding::Feedback => Some((&self.rows).into()),
            Binding::PageReport => Some((&self.report).into()),
            _ => None,
        }
    }
}

impl Feedback {
    pub fn new(gpu: &Gpu, capacity: u32) -> Self {
        let capacity = capacity.clamp(1, 1 << 20);
        Self {
            gpu: gpu.clone(),
            gather: gpu.kernel(&GATHER),
            rows: rows_buffer(gpu, MIN_ROWS),
            report: gpu.buffer("page requests", report_bytes(capacity), STORAGE),
            capacity,
            readbacks: Readbacks::default(),
            last: None,
        }
    }

    /// Makes room for this many keys, which loses the requests not yet gathered. The arena's
    /// limit keeps the keys few enough: a page takes far more there than here.
    pub fn reserve(&mut self, keys: u32) {
        if FEEDBACK_HEADER_BYTES + u64::from(keys) * FEEDBACK_ROW_BYTES > self.rows.size() {
            self.rows = rows_buffer(&self.gpu, keys.next_power_of_two());
        }
    }

    /// Has the next report read even if it equals the last.
    pub fn forget_last(&mut self) {
        self.last = None;
    }

    /// Records the pass that reads back and clears the requests made since the last one. With too
    /// many frames in flight, requests add up on the GPU until one comes back.
    pub fn gather(&mut self, encoder: &mut wgpu::CommandEncoder, frame: u64) {
        if !self.readbacks.is_full() {
            self.gpu.record(encoder, &[self]).dispatch(&self.gather, GATHER_GROUPS);
            let bytes = report_bytes(self.capacity);
            self.readbacks.request(&self.gpu, encoder, &self.report, bytes, frame);
        }
    }

    /// Hands over the reports that have come back, oldest first.
    pub fn receive(&mut self, mut take: impl FnMut(Report<'_>)) {
        self.readbacks.collect(|gathered, bytes| {
            let (header, requests) = bytes.split_at(REPORT_HEADER_WORDS * 4);
            let [count, digests @ ..]: [u32; REPORT_HEADER_WORDS] =
                bytemuck::pod_read_unaligned(header);
            let digest = digests.into_iter().fold(0, u32::wrapping_add);
            let requests: &[Request] = bytemuck::cast_slice(requests);
            let overflowed = count as usize > requests.len();
            let last = std::mem::replace(&mut self.last, (!overflowed).then_some((count, digest)));
            take(Report {
                gathered,
                requests: &requests[..requests.len().min(count as usize)],
                repeated: !overflowed && last == self.last,
                overflowed,
            });
            if count > self.capacity {
                self.capacity = count.next_power_of_two();
                self.report =
                    self.gpu.buffer("page requests", report_bytes(self.capacity), STORAGE);
            }
        });
    }
}
