//! Hears back from the GPU without waiting for it.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

/// More than any host keeps in flight; past it a frame's figures are skipped.
const MOST_IN_FLIGHT: usize = 8;

/// Copies on their way back, each with a note of type `T` on what it holds.
pub(crate) struct Readbacks<T> {
    bytes: u64,
    idle: Vec<wgpu::Buffer>,
    in_flight: VecDeque<InFlight<T>>,
}

struct InFlight<T> {
    buffer: wgpu::Buffer,
    mapped: Arc<OnceLock<bool>>,
    note: T,
}

impl<T> Readbacks<T> {
    pub fn new(bytes: u64) -> Self {
        Self { bytes, idle: Vec::new(), in_flight: VecDeque::new() }
    }

    /// Asks for the start of `source`, as it is at this point of `encoder`.
    pub fn request(
        &mut self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        note: T,
    ) {
        if self.in_flight.len() == MOST_IN_FLIGHT {
            return;
        }
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let buffer = self.idle.pop();
        let buffer =
            buffer.unwrap_or_else(|| crate::pass::buffer(device, "readback", self.bytes, usage));
        encoder.copy_buffer_to_buffer(source, 0, &buffer, 0, self.bytes);
        let mapped = Arc::new(OnceLock::new());
        let signal = Arc::clone(&mapped);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            signal.get_or_init(|| result.is_ok());
        });
        self.in_flight.push_back(InFlight { buffer, mapped, note });
    }

    /// Hands over the copies that have arrived, oldest first.
    pub fn collect(&mut self, mut receive: impl FnMut(T, &[u8])) {
        // The callback lets go of its handle when it has run, or when its encoder is dropped.
        let is_over = |copy: &mut InFlight<T>| Arc::strong_count(&copy.mapped) == 1;
        while let Some(InFlight { buffer, mapped, note }) = self.in_flight.pop_front_if(is_over) {
            if mapped.get() == Some(&true) {
                if let Ok(bytes) = buffer.get_mapped_range(..) {
                    receive(note, &bytes);
                }
                buffer.unmap();
                self.idle.push(buffer);
            }
        }
    }
}

/// Tells whether the host dropped an encoder in place of submitting it, as hosts do when their
/// surface is lost.
pub(crate) struct Receipt(Arc<OnceLock<()>>);

impl Receipt {
    pub fn of(encoder: &wgpu::CommandEncoder) -> Self {
        let done = Arc::new(OnceLock::new());
        let signal = Arc::clone(&done);
        encoder.on_submitted_work_done(move || *signal.get_or_init(|| ()));
        Self(done)
    }

    pub fn was_dropped(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && self.0.get().is_none()
    }
}
