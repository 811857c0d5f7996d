//! Textures on a real device, read back through the shaders that sample them.

use super::*;
use crate::gpu::{Kernel, Readback, STORAGE, wgsl};
use glam::{UVec2, Vec2, Vec3, Vec4};
use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Poll;
use vgeo_format::{
    Blob, PageSource, TILE_SIDE, Texture, TextureKind, TextureShape, TextureSlot, TextureStorage,
    TileTexels,
};
use vgeo_testdata::Random;

/// `Probe` of the shader.
#[repr(C)]
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
struct Probe {
    found: Vec4,
    uv: Vec2,
    uv_dx: Vec2,
    uv_dy: Vec2,
    handle: u32,
    mode: u32,
}

/// Samples where a pixel is as large as a texel of a square of `side`.
fn probe(lease: &TextureLease, side: u32, texel: [u32; 2]) -> Probe {
    let (uv_dx, uv_dy) = (Vec2::X / side as f32, Vec2::Y / side as f32);
    let uv = (UVec2::from(texel).as_vec2() + 0.5) / side as f32;
    Probe { uv, uv_dx, uv_dy, handle: lease.handle(), ..Default::default() }
}

struct Bench {
    gpu: Gpu,
    kernel: Kernel,
    textures: Textures,
    io: Io,
    faults: Vec<TextureFault>,
}

impl Bench {
    /// A device with default limits and no feature: no texture may be wider than 8,192.
    fn new(budget_bytes: u64) -> Self {
        let adapter =
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
        let adapter = adapter.expect("the tests need a GPU or a software driver");
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        let (gpu, io) = (
            Gpu::new(&device, &queue, None),
            Io::new(&crate::stream::StreamingDescriptor::default().io_settings()),
        );
        let kernel = gpu.kernel(&wgsl::probe::textures::PROBE_TEXTURES);
        Self {
            textures: Textures::new(&gpu, &io, budget_bytes),
            gpu,
            kernel,
            io,
            faults: Vec::new(),
        }
    }

    fn open(&mut self, texture: &Texture) -> TextureLease {
        self.open_through(texture, |file| file)
    }

    fn open_through<S: PageSource>(
        &mut self,
        texture: &Texture,
        source: impl FnOnce(Vec<u8>) -> S,
    ) -> TextureLease {
        let Texture { shape, root, tiles } = texture;
        let blob = |offset: usize, bytes: &[u8]| Blob {
            offset: offset as u64,
            bytes: bytes.len() as u64,
            checksum: ContentHash::of(bytes),
        };
        let storage = TextureStorage::Tiles([blob(0, root), blob(root.len(), tiles)]);
        let source = Source::blocking(source([&root[..], tiles].concat()));
        self.textures.acquire(&source, 0, &StoredTexture { shape: *shape, storage }).unwrap()
    }

    fn prepare(&mut self) -> wgpu::CommandEncoder {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.gpu.begin_frame(&mut encoder, |_| ());
        self.faults.extend(self.textures.prepare(&mut encoder));
        self.io.end_frame();
        encoder
    }

    /// What the probes find, from 0 to 255.
    fn frame(&mut self, probes: &[Probe]) -> Vec<Vec3> {
        let mut encoder = self.prepare();
        let bytes = bytemuck::cast_slice(probes);
        let buffer = self.gpu.buffer("probes", bytes.len().max(size_of::<Probe>()) as u64, STORAGE);
        self.gpu.queue.write_buffer(&buffer, 0, bytes);
        let own = [(Binding::Probes, (&buffer).into())];
        self.gpu
            .record(&mut encoder, &[&self.textures, &own])
            .dispatch(&self.kernel, probes.len() as u32);
        let readback = Readback::new(&self.gpu, &mut encoder, &buffer, buffer.size());
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let Poll::Ready(Some(bytes)) = readback.poll() else { panic!("no answer") };
        let found =
            bytemuck::pod_collect_to_vec::<u8, Probe>(&bytes).into_iter().take(probes.len());
        found.map(|probe| probe.found.truncate() * 255.0).collect()
    }

    fn settle(&mut self, probes: &[Probe]) -> Vec<Vec3> {
        for frame in 0..20_000 {
            let found = self.frame(probes);
            if frame == 0 {
                self.textures.note_change();
            } else if self.textures.is_settled() {
                return found;
            }
            // A host whose surface is lost drops its encoder, and that must lose nothing.
            if frame % 3 == 0 {
                self.prepare();
                self.frame(probes);
            }
        }
        panic!("the textures never settle: {:?}", self.textures.stats());
    }
}

/// A texture of flat tiles that say their mip, column and row. The root says `id` for the column.
fn signed(id: u8, side: u32) -> Texture {
    let shape = TextureShape { kind: TextureKind::Data, width: side, height: side };
    let flat = |TileId { mip, x, y }| {
        let x = if mip == shape.root().mip { id } else { x as u8 };
        TileTexels { size: [1, 1], channels: 3, bytes: vec![mip as u8, x, y as u8] }.encode_exact()
    };
    let mips = (0..=shape.root().mip).map(|mip| shape.tiles(mip).map(flat).collect());
    Texture::from_tiles(shape, mips.collect())
}

fn signature(found: Vec3) -> [u32; 3] {
    found.round().as_uvec3().to_array()
}

/// Every texel of every mip is its own.
fn noise_at(mip: u32, [x, y]: [u32; 2]) -> [u8; 3] {
    let [red, green, blue, ..] =
        Random::for_item(mip.into(), (y << 16 | x).into()).bits().to_le_bytes();
    [red, green, blue]
}

fn noise(shape: TextureShape) -> Texture {
    let channels = shape.kind.channels();
    let paint = |tile: TileId| {
        let mut texels = TileTexels::new(shape.tile_size(tile), channels);
        for (at, texel) in (0..).zip(texels.bytes.chunks_mut(channels)) {
            let (mut mip, mut x, y) = (tile.mip, at % texels.size[0], at / texels.size[0]);
            if tile == shape.root() {
                mip =
                    (mip..shape.mip_count()).rfind(|&mip| shape.column_in_root(mip) <= x).unwrap();
                x -= shape.column_in_root(mip);
            }
            texel.copy_from_slice(
                &noise_at(mip, [tile.x * TILE_SIDE + x, tile.y * TILE_SIDE + y])[..channels],
            );
        }
        texels.encode_exact()
    };
    let mips = (0..=shape.root().mip).map(|mip| shape.tiles(mip).map(paint).collect());
    Texture::from_tiles(shape, mips.collect())
}

/// A bilinear sample of [`noise`], as a sampler takes it from a whole mip.
fn bilinear(shape: TextureShape, mip: u32, uv: Vec2, wrap: u8) -> Vec3 {
    let size = UVec2::from(shape.mip_size(mip)).as_ivec2();
    let at = uv * size.as_vec2() - 0.5;
    let texel = |x, y| {
        let whole = at.floor().as_ivec2() + glam::ivec2(x, y);
        let twice = whole.rem_euclid(2 * size);
        let inside = match wrap {
            TextureSlot::REPEAT => whole.rem_euclid(size),
            TextureSlot::MIRROR => twice.min(2 * size - 1 - twice),
            _ => whole.clamp(glam::IVec2::ZERO, size - 1),
        };
        Vec3::from(noise_at(mip, inside.as_uvec2().into()).map(f32::from))
    };
    let weight = at - at.floor();
    texel(0, 0).lerp(texel(1, 0), weight.x).lerp(texel(0, 1).lerp(texel(1, 1), weight.x), weight.y)
}

/// The twin of `sample_texture`, which knows no tiles.
fn filtered(shape: TextureShape, probe: &Probe) -> Vec3 {
    let size = UVec2::from(shape.mip_size(0)).as_vec2();
    let (major, minor) = ((probe.uv_dx * size).length(), (probe.uv_dy * size).length());
    let lod = minor.max(major / 8.0).log2().clamp(0.0, shape.mip_count() as f32 - 1.0);
    let count = (major / lod.exp2() - 0.25).ceil().clamp(1.0, 8.0);
    let stride = probe.uv_dx * (1.0 - lod.exp2() / major) / (count - 1.0).max(1.0);
    let trilinear = |index: u32| {
        let uv = probe.uv + stride * (index as f32 - 0.5 * (count - 1.0));
        let at = |mip| bilinear(shape, mip, uv, probe.mode as u8);
        at(lod as u32).lerp(at(lod as u32 + 1), lod.fract())
    };
    (0..count as u32).map(trilinear).sum::<Vec3>() / count
}

/// Near a corner of a tile or of the texture, in any copy of it.
fn near_a_seam(shape: TextureShape, mip: u32, random: &mut Random) -> Vec2 {
    Vec2::from(shape.mip_size(mip).map(|side| {
        let edge = (random.bits() as u32 % (side / TILE_SIDE + 2) * TILE_SIDE).min(side) as f32;
        (edge + 4.0 * random.unit() - 2.0) / side as f32 + (random.bits() % 4) as f32 - 2.0
    }))
}

#[test]
fn no_seam_shows_at_any_size_wrap_mode_or_anisotropy() {
    let (mut bench, mut random) = (Bench::new(u64::MAX), Random::new(1));
    for [width, height] in [[512, 256], [301, 257], [1000, 3], [5, 7]] {
        let shape = TextureShape { kind: TextureKind::Data, width, height };
        let lease = bench.open(&noise(shape));
        // So few that a tile's neighbours are resident only if the probe itself asks for them.
        for round in 0..12 {
            let make = |index: u32| {
                let lod = (round % 6 * 2) as f32 * random.unit() - 1.0;
                let uv = near_a_seam(shape, lod.max(0.0) as u32, &mut random);
                let across = Vec2::from_angle(7.0 * random.unit()) * lod.exp2();
                let texel = 1.0 / Vec2::new(width as f32, height as f32);
                let uv_dx = across.perp() * (1.01 + 9.0 * random.unit().powi(2)) * texel;
                Probe {
                    uv,
                    uv_dx,
                    uv_dy: across * texel,
                    mode: index % 3,
                    ..probe(&lease, 1, [0, 0])
                }
            };
            let probes = Vec::from_iter((round..round + if round < 6 { 1 } else { 200 }).map(make));
            for (probe, found) in probes.iter().zip(bench.settle(&probes)) {
                let expected = filtered(shape, probe);
                assert!(
                    found.abs_diff_eq(expected, 2.0),
                    "{found} for {expected} at {} of {shape:?}",
                    probe.uv
                );
            }
        }
    }
}

#[test]
fn a_mask_is_interpolated_across_tiles_and_its_reduced_mips_are_not() {
    let (mut bench, mut random) = (Bench::new(u64::MAX), Random::new(2));
    let shape = TextureShape { kind: TextureKind::Mask, width: 300, height: 300 };
    let lease = bench.open(&noise(shape));
    for mip in 0..6 {
        let pixel = probe(&lease, 300 >> mip, [0, 0]);
        let make = |index: u32| Probe {
            uv: near_a_seam(shape, mip, &mut random),
            mode: 4 + index % 3,
            ..pixel
        };
        let probes = Vec::from_iter((0..300).map(make));
        let mip = mip.min(shape.root().mip);
        for (probe, found) in probes.iter().zip(bench.settle(&probes)) {
            let side = shape.mip_size(mip)[0] as f32;
            let uv = if mip == 0 { probe.uv } else { ((probe.uv * side).floor() + 0.5) / side };
            let expected = bilinear(shape, mip, uv, probe.mode as u8 % 4).x;
            assert!((found.x - expected).abs() < 0.1, "{found} for {expected} in mip {mip}");
        }
    }
    assert_eq!(bench.textures.stats().resident_bytes, (9 + 4 + 1 + 1 + 1) * STRIP_BYTES);
}

#[test]
fn a_hundred_16k_atlases_show_any_texel_for_the_memory_of_what_is_seen() {
    let mut bench = Bench::new(128 << 20);
    let mut atlas = signed(0, 16384);
    let open = |id| {
        *atlas.root.iter_mut().nth_back(1).unwrap() = id;
        bench.open(&atlas)
    };
    let leases = Vec::from_iter((0..100).map(open));
    assert!(!bench.textures.is_drawable(&leases[0]));
    let from_afar = Vec::from_iter(leases.iter().map(|lease| probe(lease, 8, [3, 3])));
    let ids = bench.settle(&from_afar).into_iter().map(|found| signature(found)[1]);
    assert!(ids.eq(0..100));
    let stats = bench.textures.stats();
    assert_eq!((stats.resident_bytes, stats.allocated_bytes), (100 * STRIP_BYTES, 2 << 20));

    let tiles = (0..100).map(|id| [id * 37 % 128, 127 - id]);
    let close = leases
        .iter()
        .zip(tiles.clone())
        .map(|(it, tile)| probe(it, 16384, tile.map(|at| at * 128 + 64)));
    let found = bench.settle(&Vec::from_iter(close)).into_iter().map(signature);
    assert!(found.eq(tiles.map(|[x, y]| [0, x, y])));
    let stats = bench.textures.stats();
    assert_eq!(stats.resident_bytes, 100 * (1 + 9 * 4) * STRIP_BYTES);
    assert!(stats.table_bytes <= 64 << 10 && stats.blur == 1.0, "{stats:?}");
}

#[test]
fn a_small_budget_blurs_every_texture_alike_and_then_stays_still() {
    let mut bench = Bench::new(512 << 20);
    let leases = [bench.open(&signed(0, 8192)), bench.open(&signed(1, 1024))];
    // More requests than the first set has room for.
    let centres =
        |side: u32| (0..side * side).map(move |at| [at % side, at / side].map(|it| it * 128 + 64));
    let large = centres(64).map(|texel| probe(&leases[0], 8192, texel));
    let probes =
        Vec::from_iter(large.chain(centres(8).map(|texel| probe(&leases[1], 1024, texel))));
    for (megabytes, mip) in [(32, 2u32), (3, 4), (12, 3)] {
        bench.textures.set_budget(megabytes << 20);
        for (probe, found) in probes.iter().zip(bench.settle(&probes)) {
            let side = if probe.handle == leases[0].handle() { 64.0 } else { 8.0 };
            let tile = (probe.uv * side).as_uvec2() >> mip;
            assert_eq!(signature(found), [mip, tile.x, tile.y]);
        }
        let stats = bench.textures.stats();
        assert!(
            stats.allocated_bytes <= megabytes << 20 && stats.blur == (1 << mip) as f32,
            "{stats:?}"
        );
        (0..12).for_each(|_| drop(bench.frame(&probes)));
        assert_eq!(bench.textures.stats(), stats);
    }
}

#[test]
fn a_shared_texture_is_uploaded_once_and_freed_with_its_last_user() {
    let mut bench = Bench::new(u64::MAX);
    let first = bench.open(&signed(1, 256));
    let probes = [probe(&first, 256, [200, 30])];
    bench.settle(&probes);
    let alone = bench.textures.stats();
    let second = bench.open(&signed(1, 256));
    bench.textures.release(first);
    assert_eq!(signature(bench.settle(&probes)[0]), [0, 1, 0]);
    assert_eq!(bench.textures.stats(), alone);

    bench.textures.release(second);
    bench.settle(&[]);
    let stats = bench.textures.stats();
    assert_eq!((stats.textures, stats.resident_bytes, stats.allocated_bytes), (0, 0, 0));
}

#[test]
fn a_damaged_tile_is_reported_once_and_its_parent_stands_in() {
    let mut bench = Bench::new(u64::MAX);
    let (mut damaged, mut lost) = (signed(3, 512), signed(4, 64));
    (damaged.tiles[1], lost.root[0]) = (99, 99);
    let leases = [bench.open(&damaged), bench.open(&lost)];
    let probes = [
        probe(&leases[0], 512, [9, 9]),
        probe(&leases[0], 512, [200, 9]),
        probe(&leases[1], 64, [9, 9]),
    ];
    for _ in 0..2 {
        let found = Vec::from_iter(bench.settle(&probes).into_iter().map(signature));
        assert_eq!(found, [[1, 0, 0], [0, 1, 0], [0, 0, 0]]);
        let blamed =
            bench.faults.iter().map(|fault| leases.iter().position(|it| it.suffers(fault)));
        assert_eq!(Vec::from_iter(blamed), [Some(1), Some(0)]);
    }
    assert!(bench.textures.is_drawable(&leases[1]));
}

#[test]
fn a_shared_texture_is_read_from_whichever_file_is_sound() {
    let mut bench = Bench::new(u64::MAX);
    let sound = bench.open(&signed(6, 256));
    let zeroed = bench.open_through(&signed(6, 256), |file| vec![0u8; file.len()]);
    assert_eq!(signature(bench.settle(&[probe(&sound, 256, [200, 200])])[0]), [0, 1, 1]);
    assert!(matches!(&bench.faults[..], [fault] if zeroed.suffers(fault)));
}

/// Every other read times out.
struct Flaky(Vec<u8>, AtomicU32);

impl PageSource for Flaky {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read(&self, offset: u64, length: usize) -> std::io::Result<Cow<'_, [u8]>> {
        match self.1.fetch_add(1, Ordering::Relaxed) % 2 {
            0 => Err(std::io::ErrorKind::TimedOut.into()),
            _ => self.0.read(offset, length),
        }
    }
}

#[test]
fn a_read_that_times_out_is_tried_again() {
    let mut bench = Bench::new(u64::MAX);
    let lease = bench.open_through(&signed(5, 256), |file| Flaky(file, 0.into()));
    assert_eq!(signature(bench.settle(&[probe(&lease, 256, [30, 200])])[0]), [0, 0, 1]);
    assert!(bench.faults.is_empty());
}
