//! Textures on a real device, read back through the shaders that sample them.

use super::*;
use crate::gpu::{Gpu, Kernel, Readback, wgsl};
use std::sync::Mutex;
use std::task::Poll;
use wgpu::util::DeviceExt;

struct Bench {
    gpu: Gpu,
    probe: Kernel,
    textures: Textures,
}

impl Bench {
    /// A device with default limits: no texture may be wider than 8,192.
    fn new(features: wgpu::Features, budget_bytes: u64) -> Self {
        let adapter =
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
        let adapter = adapter.expect("the tests need a GPU or a software driver");
        let required_features = features & adapter.features();
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let gpu = Gpu::new(&device, &queue, None);
        let probe = gpu.kernel(&wgsl::probe::textures::PROBE_TEXTURES);
        Self { textures: Textures::new(&device, budget_bytes), gpu, probe }
    }

    fn settle(&mut self) -> Vec<TextureFault> {
        let mut faults = Vec::new();
        for _ in 0..60_000 {
            // A host whose surface is lost drops its encoder, and that must lose nothing.
            let mut dropped = self.gpu.device.create_command_encoder(&Default::default());
            faults.extend(self.textures.prepare(&mut dropped));
            drop(dropped);
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            faults.extend(self.textures.prepare(&mut encoder));
            self.gpu.queue.submit([encoder.finish()]);
            if self.textures.is_settled() {
                return faults;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        panic!("the textures never settle");
    }

    /// Samples at the centre of a block of a level's mip, with a footprint of one of its texels.
    fn sample(&self, lease: &TextureLease, level: u32, block: [u32; 2]) -> [u8; 4] {
        let texel = 1.0 / (1u32 << level) as f32;
        let [u, v] = block.map(|block| (4 * block + 2) as f32 * texel);
        let buffer = self.gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::bytes_of(&[
                u.to_bits(),
                v.to_bits(),
                texel.to_bits(),
                lease.handle(),
            ]),
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
        });
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let own = [(Binding::Probes, (&buffer).into())];
        self.gpu.record(&mut encoder, &[&self.textures, &own]).dispatch(&self.probe, 1);
        let readback = Readback::new(&self.gpu, &mut encoder, &buffer, 16);
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let Poll::Ready(Some(bytes)) = readback.poll() else { panic!("no answer") };
        bytes[12..].try_into().unwrap()
    }
}

/// Says which texture, level and block it is from, in even bytes.
fn signature(id: u8, level: u32, [x, y]: [u32; 2]) -> [u8; 4] {
    [id.into(), level, x + x / 32 + 5 * y + 3 * (y / 32), 127].map(|value| (2 * value) as u8)
}

/// A texture of solid blocks that carry their signature. It notes the levels that are read.
fn signed(
    id: u8,
    side: u32,
    encoding: TextureEncoding,
    reads: &Arc<Mutex<Vec<u32>>>,
) -> TextureSource {
    let reads = Arc::clone(reads);
    let read_mip = Arc::new(move |mip| {
        let level = side.ilog2() - mip;
        reads.lock().unwrap().push(level);
        let across = (1u32 << level).div_ceil(4);
        let mut blocks = Vec::new();
        for at in 0..across * across {
            let color = signature(id, level, [at % across, at / across]);
            if encoding == TextureEncoding::Bc4Mask {
                blocks.extend([color[2], 0, 0, 0, 0, 0, 0, 0]);
            } else {
                let first_ends =
                    (0..4).map(|channel| u128::from(color[channel] / 2) << (7 + 14 * channel));
                blocks.extend((first_ends.sum::<u128>() | 1 << 6).to_le_bytes());
            }
        }
        Ok(blocks)
    });
    TextureSource { key: [id; 16], encoding, side, read_mip }
}

fn data(id: u8, side: u32) -> TextureSource {
    signed(id, side, TextureEncoding::Bc7Linear, &Arc::default())
}

#[test]
fn every_mip_is_found_in_its_tiles_with_or_without_block_compression() {
    for features in [wgpu::Features::empty(), wgpu::Features::TEXTURE_COMPRESSION_BC] {
        let mut bench = Bench::new(features, DEFAULT_BUDGET_BYTES);
        let color = bench.textures.acquire(data(7, 512)).unwrap();
        let mask = bench
            .textures
            .acquire(signed(8, 512, TextureEncoding::Bc4Mask, &Arc::default()))
            .unwrap();
        assert!(!bench.textures.is_drawable(&color));
        assert!(bench.settle().is_empty());
        for level in 0..=9 {
            let last = (1u32 << level).div_ceil(4) - 1;
            for block in [[0, 0], [last, last / 2], [last / 3, last]] {
                let expected = signature(7, level, block);
                assert_eq!(bench.sample(&color, level, block), expected, "level {level}");
                assert!(level < 5 || bench.sample(&mask, level, block)[0] == expected[2]);
            }
        }
    }
}

#[test]
fn twenty_16k_atlases_load_coarsest_first_within_a_budget_that_can_shrink() {
    let mut bench = Bench::new(wgpu::Features::TEXTURE_COMPRESSION_BC, 64 << 20);
    let reads = Arc::default();
    let acquire =
        |id| bench.textures.acquire(signed(id, 16384, TextureEncoding::Bc7Linear, &reads)).unwrap();
    let leases: Vec<_> = (0..20).map(acquire).collect();
    let mut finest_before = 14;
    for budget in [64 << 20, 8 << 20] {
        bench.textures.set_budget(budget);
        bench.settle();
        let stats = bench.textures.stats();
        assert!(stats.allocated_bytes <= budget && stats.resident_bytes > budget / 2, "{stats:?}");
        let finest = |lease| u32::from(bench.sample(lease, 14, [0, 0])[1] / 2);
        let levels: Vec<_> = leases.iter().map(finest).collect();
        assert!(
            levels[19] < finest_before && levels.iter().all(|level| level - levels[19] <= 1),
            "{levels:?}"
        );
        for (id, (lease, &level)) in (0..).zip(leases.iter().zip(&levels)) {
            let block = [(1 << level) / 4 - 1, 9];
            assert_eq!(bench.sample(lease, level, block), signature(id, level, block));
        }
        finest_before = levels[19];
    }
    let reads = reads.lock().unwrap();
    let first_read_of = |level| reads.iter().position(|&read| read == level);
    assert!((0..9).all(|level| first_read_of(level) < first_read_of(level + 1)));
    assert!(first_read_of(12).is_none());
}

#[test]
fn a_shared_texture_is_uploaded_once_and_freed_with_its_last_user() {
    let mut bench = Bench::new(wgpu::Features::empty(), DEFAULT_BUDGET_BYTES);
    let first = bench.textures.acquire(data(1, 256)).unwrap();
    bench.settle();
    let alone = bench.textures.stats();
    let second = bench.textures.acquire(data(1, 256)).unwrap();
    bench.textures.release(first);
    bench.settle();
    assert_eq!(bench.textures.stats(), alone);

    // The store grows, and keeps what it held.
    let large = bench.textures.acquire(data(2, 1024)).unwrap();
    bench.settle();
    assert_eq!(bench.sample(&second, 8, [40, 3]), signature(1, 8, [40, 3]));
    [second, large].into_iter().for_each(|lease| bench.textures.release(lease));
    bench.settle();
    let stats = bench.textures.stats();
    assert_eq!((stats.textures, stats.resident_bytes, stats.allocated_bytes), (0, 0, 0));
}

#[test]
fn a_mip_that_cannot_be_read_is_reported_once_and_the_coarser_stay() {
    let mut bench = Bench::new(wgpu::Features::empty(), DEFAULT_BUDGET_BYTES);
    let sound = data(3, 1024);
    let read = Arc::clone(&sound.read_mip);
    let read_mip: ReadMip = Arc::new(move |mip| if mip == 1 { Ok(vec![0; 5]) } else { read(mip) });
    let damaged = bench.textures.acquire(TextureSource { read_mip, ..sound }).unwrap();
    let read_mip: ReadMip = Arc::new(|_| Err("gone".into()));
    let lost = bench.textures.acquire(TextureSource { read_mip, ..data(4, 64) }).unwrap();
    let handles = Vec::from_iter(bench.settle().into_iter().map(|fault| fault.handle));
    assert_eq!(handles, [lost.handle(), damaged.handle()]);
    assert!(bench.textures.is_drawable(&lost) && bench.settle().is_empty());
    assert_eq!(bench.sample(&damaged, 10, [0, 0])[..2], signature(3, 8, [0, 0])[..2]);
    assert_eq!(bench.textures.acquire(data(5, 100)).unwrap_err(), TextureError::Side(100));
}
