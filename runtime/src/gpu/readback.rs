//! Hears back from the GPU without waiting for it.

use super::Gpu;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use wgpu::{Buffer, BufferUsages, CommandEncoder};

/// More than any host keeps in flight.
const MOST_IN_FLIGHT: usize = 8;

/// One copy on its way back.
#[derive(Debug)]
pub(crate) struct Readback {
    buffer: Buffer,
    /// The callback lets go of its clone when it has run, or when its encoder is dropped.
    mapped: Arc<OnceLock<bool>>,
}

impl Readback {
    /// Asks for the first `bytes` of `source`, as they are at this point of `encoder`.
    pub fn new(gpu: &Gpu, encoder: &mut CommandEncoder, source: &Buffer, bytes: u64) -> Self {
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("vgeo readback"),
            size: bytes,
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self::into_buffer(buffer, encoder, source)
    }

    fn into_buffer(buffer: Buffer, encoder: &mut CommandEncoder, source: &Buffer) -> Self {
        encoder.copy_buffer_to_buffer(source, 0, &buffer, 0, buffer.size());
        let mapped = Arc::new(OnceLock::new());
        let signal = Arc::clone(&mapped);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            signal.get_or_init(|| result.is_ok());
        });
        Self { buffer, mapped }
    }

    /// Ready with `None` if its encoder was dropped, or the device lost.
    pub fn poll(&self) -> Poll<Option<wgpu::BufferView>> {
        let is_over = Arc::strong_count(&self.mapped) == 1;
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        match self.mapped.get() {
            Some(true) => Poll::Ready(self.buffer.get_mapped_range(..).ok()),
            None if !is_over => Poll::Pending,
            _ => Poll::Ready(None),
        }
    }
}

/// A ring of copies on their way back, each with a note of type `T` on what it holds.
pub(crate) struct Readbacks<T> {
    idle: Vec<Buffer>,
    in_flight: VecDeque<(Readback, T)>,
}

impl<T> Default for Readbacks<T> {
    fn default() -> Self {
        Self { idle: Vec::new(), in_flight: VecDeque::new() }
    }
}

impl<T> Readbacks<T> {
    /// A request would be skipped.
    pub fn is_full(&self) -> bool {
        self.in_flight.len() == MOST_IN_FLIGHT
    }

    /// As [`Readback::new`].
    pub fn request(
        &mut self,
        gpu: &Gpu,
        encoder: &mut CommandEncoder,
        source: &Buffer,
        bytes: u64,
        note: T,
    ) {
        if self.is_full() {
            return;
        }
        self.idle.retain(|buffer| buffer.size() == bytes);
        let readback = match self.idle.pop() {
            Some(buffer) => Readback::into_buffer(buffer, encoder, source),
            None => Readback::new(gpu, encoder, source, bytes),
        };
        self.in_flight.push_back((readback, note));
    }

    /// Hands over the copies that have arrived, oldest first. One whose encoder the host still holds
    /// keeps no later one waiting.
    pub fn collect(&mut self, mut receive: impl FnMut(T, &[u8])) {
        for _ in 0..self.in_flight.len() {
            let Some((readback, note)) = self.in_flight.pop_front() else { break };
            match readback.poll() {
                Poll::Pending => self.in_flight.push_back((readback, note)),
                Poll::Ready(None) => {}
                Poll::Ready(Some(bytes)) => {
                    receive(note, &bytes);
                    drop(bytes);
                    readback.buffer.unmap();
                    self.idle.push(readback.buffer);
                }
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

    /// Whether the encoder has been neither run nor dropped.
    pub fn is_pending(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub fn was_dropped(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && self.0.get().is_none()
    }
}
