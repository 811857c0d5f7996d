//! Reads, cuts and stages mips on a thread of its own.

use super::tiling::{self, Strip, TileFormat};
use super::{ReadMip, store};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

/// A request for one stage of one texture.
pub struct Job {
    pub handle: u32,
    pub stage: usize,
    pub side: u32,
    pub read_mip: ReadMip,
    pub cancelled: AtomicBool,
}

/// The next tiles of a job, ready to be copied.
pub struct Upload {
    pub buffer: wgpu::Buffer,
    pub pitch: u32,
    pub tiles: u32,
}

type Delivery = (Arc<Job>, Result<Upload, String>);
/// The mutex is never locked; it lets a renderer be shared between threads.
type Channels = (mpsc::Sender<Arc<Job>>, Mutex<mpsc::Receiver<Delivery>>);

/// Works through jobs in order. Its thread starts with the first job and ends when this is dropped.
pub struct Loader {
    device: wgpu::Device,
    format: TileFormat,
    uploads_per_frame: usize,
    channels: Option<Channels>,
}

impl Loader {
    /// The thread runs no further ahead than one frame's uploads, which bounds staging memory.
    pub fn new(device: &wgpu::Device, format: TileFormat, uploads_per_frame: usize) -> Self {
        Self { device: device.clone(), format, uploads_per_frame, channels: None }
    }

    pub fn request(&mut self, job: Arc<Job>) -> Result<(), String> {
        if self.channels.is_none() {
            let (requests, jobs) = mpsc::channel::<Arc<Job>>();
            let (deliver, deliveries) = mpsc::sync_channel(self.uploads_per_frame);
            let (device, format) = (self.device.clone(), self.format);
            let work = move || {
                for job in jobs {
                    let send = |result| deliver.send((job.clone(), result)).is_ok();
                    if let Err(message) = load(&device, format, &job, |upload| send(Ok(upload)))
                        && !send(Err(message))
                    {
                        break;
                    }
                }
            };
            let thread = std::thread::Builder::new().name("vgeo textures".into());
            thread.spawn(work).map_err(|error| format!("no thread to load it: {error}"))?;
            self.channels = Some((requests, Mutex::new(deliveries)));
        }
        let sent = self.channels.as_ref().is_some_and(|(requests, _)| requests.send(job).is_ok());
        if sent { Ok(()) } else { Err("the loading thread has ended".into()) }
    }

    /// What is ready for this frame.
    pub fn deliveries(&mut self) -> Vec<Delivery> {
        let receiver = self.channels.as_mut().and_then(|(_, receiver)| receiver.get_mut().ok());
        receiver.into_iter().flat_map(|r| r.try_iter().take(self.uploads_per_frame)).collect()
    }
}

fn load(
    device: &wgpu::Device,
    format: TileFormat,
    job: &Job,
    deliver: impl Fn(Upload) -> bool,
) -> Result<(), String> {
    let mut mips = Vec::new();
    for level in tiling::stage_levels(job.stage, job.side) {
        if job.cancelled.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mip = job.side.ilog2() - level;
        let blocks = (job.read_mip)(mip)?;
        let expected = format.source_bytes(level);
        if blocks.len() != expected {
            return Err(format!("mip {mip} has {} bytes in place of {expected}", blocks.len()));
        }
        mips.push((level, blocks));
    }
    let total = tiling::stage_tiles(job.stage);
    let tiles = total.min(store::TILES_PER_ROW);
    let mut strip = Strip::new(format, tiles);
    for first in (0..total).step_by(tiles as usize) {
        for (level, blocks) in &mips {
            (0..tiles).for_each(|place| strip.fill(place, *level, blocks, first + place));
        }
        let buffer = stage(device, &strip.bytes).ok_or("the device has no memory for an upload")?;
        let upload = Upload { buffer, pitch: strip.pitch as u32, tiles };
        if job.cancelled.load(Ordering::Relaxed) || !deliver(upload) {
            break;
        }
    }
    Ok(())
}

/// A buffer to copy `bytes` from; `None` on a lost device.
pub fn stage(device: &wgpu::Device, bytes: &[u8]) -> Option<wgpu::Buffer> {
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("vgeo texture upload"),
        size: bytes.len() as u64,
        usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
        mapped_at_creation: true,
    });
    buffer.get_mapped_range_mut(..).ok()?.copy_from_slice(bytes);
    buffer.unmap();
    Some(buffer)
}
