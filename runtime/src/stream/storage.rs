//! GPU memory that any thread can write, and that keeps its content when it is resized.
//!
//! Writes go through the queue, so they hold whatever the host does with its encoders. Only a
//! resize needs a copy in an encoder, which runs after the queue's writes, or late, or never. So
//! the old resource goes on receiving every write, which makes the copy right whenever it runs, and
//! each frame repeats the copy until one is known to have run.
//!
//! wgpu zeroes a resource in the first submission that reads it, and that wipes what another thread
//! writes during the call of `Queue::submit`. So a texture's layers are written to at once, which has
//! them zeroed, and for a buffer, other threads only fill the staging memory.

use super::PoolKind;
use crate::gpu::{self, OutOfMemory};
use crate::io::Io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, TryLockError};

/// The shape that `pool.wesl` reads.
const ROW_TEXELS: u32 = 64;
pub(super) const ROW_BYTES: u64 = 16 * ROW_TEXELS as u64;
const LAYER_ROWS: u32 = 4096;
const LAYER_BYTES: u64 = LAYER_ROWS as u64 * ROW_BYTES;
/// Shaders address words with 32 bits.
const ADDRESSABLE_BYTES: u64 = 4 << u32::BITS;

/// After this many frames no submission uses a resource any more, so whoever destroys it frees it.
const FRAMES_IN_FLIGHT: u32 = 4;

#[derive(Clone)]
pub(super) enum Resource {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture, wgpu::TextureView),
}

pub(super) struct Storage {
    device: wgpu::Device,
    queue: wgpu::Queue,
    label: &'static str,
    current: Resource,
    /// Earlier resources, oldest first, and whether each has been copied into the next. An encoder
    /// that holds such a copy holds a clone of the flag.
    retired: Vec<(Resource, Arc<AtomicBool>)>,
    /// Resources that are no longer used, and for how many frames.
    discarded: Vec<(Resource, u32)>,
    writer: Writer,
}

/// Writes to a [`Storage`]. Once that is dropped it does nothing, and keeps no device alive.
#[derive(Clone, Default)]
pub(super) struct Writer(Arc<RwLock<Option<Targets>>>);

struct Targets {
    queue: wgpu::Queue,
    resources: Vec<Resource>,
    /// Each joins the queue when it is dropped.
    staged: Mutex<Vec<wgpu::QueueWriteBufferView>>,
}

/// The greatest size up to `bytes` that this kind of storage can have exactly.
pub(super) fn usable_bytes(kind: PoolKind, bytes: u64, limits: &wgpu::Limits) -> u64 {
    let bytes = bytes.min(ADDRESSABLE_BYTES);
    match kind {
        PoolKind::Buffer => {
            bytes.min(limits.max_storage_buffer_binding_size).min(limits.max_buffer_size)
        }
        PoolKind::Texture if bytes < LAYER_BYTES => bytes,
        PoolKind::Texture => {
            (bytes / LAYER_BYTES).min(limits.max_texture_array_layers.into()) * LAYER_BYTES
        }
    }
}

impl Storage {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        label: &'static str,
        kind: PoolKind,
        bytes: u64,
    ) -> Self {
        let current = Resource::new(device, queue, label, kind, bytes);
        let (resources, staged) = (vec![current.clone()], Mutex::default());
        let targets = Targets { queue: queue.clone(), resources, staged };
        let writer = Writer(Arc::new(RwLock::new(Some(targets))));
        let (device, queue) = (device.clone(), queue.clone());
        Self { device, queue, label, current, retired: Vec::new(), discarded: Vec::new(), writer }
    }

    pub fn kind(&self) -> PoolKind {
        match self.current {
            Resource::Buffer(_) => PoolKind::Buffer,
            Resource::Texture(..) => PoolKind::Texture,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.current.bytes()
    }

    pub fn resource(&self) -> gpu::Resource<'_> {
        match &self.current {
            Resource::Buffer(buffer) => buffer.into(),
            Resource::Texture(_, view) => view.into(),
        }
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// Writes on the thread that records the frames.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        self.writer.write(offset, bytes);
        self.writer.flush();
    }

    /// Makes a resource to [adopt](Self::adopt), on any thread.
    pub fn allocator(&self, bytes: u64) -> impl FnOnce() -> Result<Resource, OutOfMemory> + use<> {
        let (device, queue) = (self.device.clone(), self.queue.clone());
        let (label, kind) = (self.label, self.kind());
        move || match gpu::catch(&device, || Resource::new(&device, &queue, label, kind, bytes)) {
            (resource, None) => Ok(resource),
            _ => Err(OutOfMemory),
        }
    }

    /// Moves into another resource, and keeps the content that fits, provided that
    /// [`Self::carry_over`] follows in this frame. Hands it back while another thread is writing.
    #[allow(clippy::result_large_err, reason = "a browser's handles are large")]
    pub fn adopt(&mut self, resource: Resource) -> Result<(), Resource> {
        if !self.writer.retarget(|resources| resources.push(resource.clone())) {
            return Err(resource);
        }
        self.retired.push((std::mem::replace(&mut self.current, resource), Arc::default()));
        Ok(())
    }

    /// Both at once, for a storage that no other thread writes.
    pub fn resize(&mut self, bytes: u64) -> Result<(), OutOfMemory> {
        self.adopt(self.allocator(bytes)()?).map_err(|_| OutOfMemory)
    }

    pub fn discard(&mut self, resource: Resource) {
        self.discarded.push((resource, 0));
    }

    /// Queues what other threads have written, records the copies of unfinished resizes, and has the
    /// executor free what finished ones left.
    pub fn carry_over(&mut self, encoder: &mut wgpu::CommandEncoder, io: &Io) {
        self.writer.flush();
        let finished = |(_, copied): &&(Resource, Arc<AtomicBool>)| {
            Arc::strong_count(copied) == 1 && copied.load(Ordering::Relaxed)
        };
        let finished = self.retired.iter().take_while(finished).count();
        if finished > 0 && self.writer.retarget(|resources| drop(resources.drain(..finished))) {
            self.discarded.extend(self.retired.drain(..finished).map(|(old, _)| (old, 0)));
        }
        self.discarded.iter_mut().for_each(|(_, frames)| *frames += 1);
        for (unused, _) in self.discarded.extract_if(.., |(_, frames)| *frames > FRAMES_IN_FLIGHT) {
            io.spawn(move || unused.destroy());
        }
        let successors = self.retired.iter().skip(1).map(|(next, _)| next).chain([&self.current]);
        for ((old, copied), next) in self.retired.iter().zip(successors) {
            if !copied.load(Ordering::Relaxed) {
                old.copy_into(next, encoder);
                let copied = copied.clone();
                encoder.on_submitted_work_done(move || copied.store(true, Ordering::Relaxed));
            }
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.writer.0.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Writer {
    /// It holds from the next [`Storage::carry_over`]. A write to a texture must cover whole rows of
    /// one layer.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        let targets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let Some(Targets { queue, resources, staged }) = &*targets else { return };
        for resource in resources {
            let fitting = resource.bytes().saturating_sub(offset).min(bytes.len() as u64);
            let Some(size) = wgpu::BufferSize::new(fitting) else { continue };
            let bytes = &bytes[..fitting as usize];
            match resource {
                Resource::Texture(texture, _) => write_rows(queue, texture, offset, bytes),
                Resource::Buffer(buffer) => {
                    if let Some(mut view) = queue.write_buffer_with(buffer, offset, size) {
                        view.copy_from_slice(bytes);
                        staged.lock().unwrap_or_else(PoisonError::into_inner).push(view);
                    }
                }
            }
        }
    }

    fn flush(&self) {
        if let Some(targets) = &*self.0.read().unwrap_or_else(PoisonError::into_inner) {
            targets.staged.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }

    /// Does nothing, and says so, while another thread writes: that may be waiting for staging memory.
    fn retarget(&self, change: impl FnOnce(&mut Vec<Resource>)) -> bool {
        let mut targets = match self.0.try_write() {
            Ok(targets) => targets,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return false,
        };
        targets.as_mut().map(|targets| change(&mut targets.resources)).is_some()
    }
}

impl Resource {
    fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        label: &str,
        kind: PoolKind,
        bytes: u64,
    ) -> Self {
        if kind == PoolKind::Buffer {
            use wgpu::BufferUsages as Usages;
            return Self::Buffer(device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size: bytes,
                usage: Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST,
                mapped_at_creation: false,
            }));
        }
        use wgpu::TextureUsages as Usages;
        let rows = (bytes / ROW_BYTES) as u32;
        let size = wgpu::Extent3d {
            width: ROW_TEXELS,
            height: rows.min(LAYER_ROWS),
            depth_or_array_layers: rows.div_ceil(LAYER_ROWS),
        };
        let texture = device.create_texture(&gpu::texture_2d(
            label,
            size,
            wgpu::TextureFormat::Rgba32Uint,
            Usages::TEXTURE_BINDING | Usages::COPY_SRC | Usages::COPY_DST,
            Some(wgpu::TextureViewDimension::D2Array),
        ));
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2Array),
            ..Default::default()
        });
        for layer in (0..bytes).step_by(LAYER_BYTES as usize) {
            write_rows(queue, &texture, layer, &[0; ROW_BYTES as usize]);
        }
        Self::Texture(texture, view)
    }

    fn bytes(&self) -> u64 {
        match self {
            Self::Buffer(buffer) => buffer.size(),
            Self::Texture(texture, _) => {
                u64::from(texture.height() * texture.depth_or_array_layers()) * ROW_BYTES
            }
        }
    }

    fn destroy(&self) {
        match self {
            Self::Buffer(buffer) => buffer.destroy(),
            Self::Texture(texture, _) => texture.destroy(),
        }
    }

    fn copy_into(&self, other: &Self, encoder: &mut wgpu::CommandEncoder) {
        let smaller = if self.bytes() < other.bytes() { self } else { other };
        match (self, other, smaller) {
            (Self::Buffer(from), Self::Buffer(to), _) => {
                encoder.copy_buffer_to_buffer(from, 0, to, 0, smaller.bytes());
            }
            (Self::Texture(from, _), Self::Texture(to, _), Self::Texture(smaller, _)) => {
                let (from, to) = (from.as_image_copy(), to.as_image_copy());
                encoder.copy_texture_to_texture(from, to, smaller.size());
            }
            _ => unreachable!("a resize keeps the kind"),
        }
    }
}

fn write_rows(queue: &wgpu::Queue, texture: &wgpu::Texture, offset: u64, bytes: &[u8]) {
    let row = (offset / ROW_BYTES) as u32;
    let origin = wgpu::Origin3d { x: 0, y: row % LAYER_ROWS, z: row / LAYER_ROWS };
    let height = (bytes.len() as u64 / ROW_BYTES) as u32;
    queue.write_texture(
        wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() },
        bytes,
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(ROW_BYTES as u32), ..Default::default() },
        wgpu::Extent3d { width: ROW_TEXELS, height, depth_or_array_layers: 1 },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    /// The first row, after a submission that reads all of the storage has raced with its write.
    fn race(device: &wgpu::Device, queue: &wgpu::Queue, kind: PoolKind, delay: Duration) -> u8 {
        let storage = Storage::new(device, queue, "raced", kind, 4 * ROW_BYTES);
        let other = Resource::new(device, queue, "other", kind, 4 * ROW_BYTES);
        let reads = Vec::from_iter((0..50).map(|_| {
            let mut encoder = device.create_command_encoder(&Default::default());
            storage.current.copy_into(&other, &mut encoder);
            encoder.finish()
        }));
        let (writer, start) = (storage.writer().clone(), std::sync::Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                start.wait();
                std::thread::sleep(delay);
                writer.write(0, &[7; ROW_BYTES as usize]);
            });
            start.wait();
            queue.submit(reads);
        });

        let read = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: ROW_BYTES,
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        storage.writer().flush();
        match &storage.current {
            Resource::Buffer(buffer) => encoder.copy_buffer_to_buffer(buffer, 0, &read, 0, 16),
            Resource::Texture(texture, _) => encoder.copy_texture_to_buffer(
                texture.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer: &read, layout: Default::default() },
                Default::default(),
            ),
        }
        encoder.map_buffer_on_submit(&read, wgpu::MapMode::Read, .., drop);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        read.get_mapped_range(..).unwrap()[0]
    }

    #[test]
    fn a_write_during_the_first_submission_is_not_zeroed() {
        let adapter =
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
        let (device, queue) =
            pollster::block_on(adapter.unwrap().request_device(&Default::default())).unwrap();
        for kind in [PoolKind::Buffer, PoolKind::Texture] {
            for delay in (0..100).map(|step| Duration::from_micros(5 * step)) {
                assert_eq!(race(&device, &queue, kind, delay), 7, "{kind:?} after {delay:?}");
            }
        }
    }
}
