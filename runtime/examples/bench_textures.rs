//! What textures cost at 1080p, on a device with default limits and no feature.
//!
//! `cargo run --release -p vgeo --example bench_textures -- atlases.vgeo`

use anyhow::{Result, ensure};
use clap::Parser;
use glam::{DAffine3, DVec3, UVec2, Vec2};
use std::io::Cursor;
use vgeo::format::{Reader, Region, TextureStorage, TileLink, TileReader, Writer};
use vgeo::shade::{Lighting, Targets};
use vgeo::{Camera, Renderer, View};
use vgeo_cook::{Image, ImageData, Material, Mesh, Scene};
use wgpu::{TextureFormat, TextureUsages};

/// Streams the textures of a scan, and of a wall of a hundred 16K atlases.
#[derive(Parser)]
struct Args {
    /// The scan.
    file: std::path::PathBuf,
    /// Divides the sides of the picture and of the wall's atlases, for a software driver.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64))]
    shrink: u32,
}

const WALL_ATLASES: u32 = 10;
const WALL_BUDGET_BYTES: u64 = 128 << 20;
const FIELD_OF_VIEW: f64 = std::f64::consts::FRAC_PI_3;
const FRAMES_AT_REST: usize = 60;

struct Bench {
    device: wgpu::Device,
    queue: wgpu::Queue,
    vgeo: Renderer,
    view: View,
    size: UVec2,
    targets: [wgpu::TextureView; 2],
}

impl Bench {
    fn new(size: UVec2) -> Result<Self> {
        let instance = wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        println!("{}, {size} pixels", adapter.get_info().name);
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let targets = [TextureFormat::Rgba16Float, TextureFormat::R32Float].map(|format| {
            let descriptor = wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: TextureUsages::STORAGE_BINDING,
                view_formats: &[],
                texture_binding_view_dimension: None,
            };
            device.create_texture(&descriptor).create_view(&Default::default())
        });
        let mut vgeo = Renderer::new(&device, &queue, &Default::default());
        Ok(Self { view: vgeo.create_view(&Default::default()), vgeo, device, queue, size, targets })
    }

    fn frame(&mut self, camera: &Camera) -> Result<()> {
        let [color, depth] = &self.targets;
        let targets = Targets { clear: Some(wgpu::Color::BLACK), ..Targets::new(color, depth) };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.vgeo.prepare(&mut encoder);
        self.vgeo.draw_lit(&mut encoder, &mut self.view, camera, &targets, &Lighting::default())?;
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn report(&mut self, name: &str, eye: DVec3, target: DVec3) -> Result<()> {
        let camera = Camera::look_at(eye, target, FIELD_OF_VIEW as f32, 1e-3, self.size);
        let (start, mut frames) = (std::time::Instant::now(), 0);
        while frames == 0 || !self.vgeo.assets().is_settled() {
            self.frame(&camera)?;
            frames += 1;
        }
        let (ms, stats) = (start.elapsed().as_millis(), self.vgeo.assets().stats().textures);
        (0..FRAMES_AT_REST).try_for_each(|_| self.frame(&camera))?;
        let [wanted, resident, table] =
            [stats.wanted_bytes, stats.resident_bytes, stats.table_bytes]
                .map(|bytes| bytes as f64 / f64::from(1 << 20));
        println!(
            "{name:<34} {frames:3} frames in {ms:4} ms; MiB: {wanted:5.1} wanted, {resident:5.1} resident, \
             {table:.2} of table; blur {}; {} evictions at rest",
            stats.blur,
            self.vgeo.assets().stats().textures.evictions - stats.evictions,
        );
        Ok(())
    }
}

/// Unit squares that face +Z, each with a material of its own, and one grainy image for all.
fn wall(side: u32) -> Scene {
    let mut scene = Scene::from(Mesh::default());
    let mesh = &mut scene.meshes[0];
    for index in 0..WALL_ATLASES * WALL_ATLASES {
        let corner = UVec2::new(index % WALL_ATLASES, index / WALL_ATLASES).as_vec2();
        mesh.uvs[0].extend([Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y]);
        mesh.positions.extend(mesh.uvs[0][..4].iter().map(|uv| (corner + uv).extend(0.0)));
        mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|it| it.map(|at| 4 * index + at)));
        mesh.materials.extend([index; 2]);
        let mut material = Material { name: index.to_string(), ..Default::default() };
        material.record.roughness = 0.5 + index as f32 / 1000.0;
        material.record.textures[0].texture = 0;
        scene.materials.push(material);
    }
    let mut random = vgeo_testdata::Random::new(1);
    let grain = |_| (random.bits() as u32 & 0x0f0f0f | 0xff60_80a0).to_le_bytes();
    // An odd period, so that neighbouring tiles differ.
    let (period, bytes) = (100_003, 4 * (side as usize).pow(2));
    let mut texels =
        Vec::from_iter((0..period).map(grain)).as_flattened().repeat(bytes.div_ceil(4 * period));
    texels.truncate(bytes);
    let data = ImageData::Rgba8 { width: side, height: side, texels };
    Scene { images: vec![Image { name: "grain".into(), data }], ..scene }
}

/// Gives each material a texture of its own. They differ only in their roots, and share the bytes of
/// their other tiles, which saves an hour of cooking and nothing at run time.
fn with_own_textures(cooked: Vec<u8>) -> Result<Vec<u8>> {
    let reader = Reader::new(cooked)?;
    let (mut tables, mut file) = (reader.tables().clone(), Cursor::new(Vec::new()));
    let mut writer = Writer::new(&mut file)?;
    for page in &mut tables.pages {
        page.stored = writer.append(Region::Front, &reader.read_range(page.stored.range())?)?;
    }
    let mut texture = tables.textures.remove(0);
    let [root, tiles] = [0, 1].map(|blob| reader.read_range(texture.blobs()[blob].range()));
    let (root, tiles) = (root?, writer.append(Region::Body, &tiles?)?);
    let mut texels = TileReader::new(0, &texture)
        .decode(texture.shape.root(), TileLink::default(), &root)?
        .texels;
    let links = &root[..root.len() - texels.encode_exact().len()];
    for (index, material) in (0..).zip(&mut tables.materials) {
        (texels.bytes[0], material.textures[0].texture) = (index as u8, index);
        let root = writer.append(Region::Front, &[links, &texels.encode_exact()].concat())?;
        texture.storage = TextureStorage::Tiles([root, tiles]);
        tables.textures.push(texture.clone());
    }
    writer.finish(&tables)?;
    Ok(file.into_inner())
}

fn main() -> Result<()> {
    let Args { file, shrink } = Args::parse();
    let mut bench = Bench::new(UVec2::new(1920, 1080) / shrink)?;

    for (name, gaze) in [("scan, looking away", 2.0), ("scan, whole", 0.0)] {
        let scan = bench.vgeo.assets_mut().open(&file)?;
        let [min, max] = bench.vgeo.assets_mut().wait(scan)?.bounds;
        bench.vgeo.place(scan, DAffine3::from_translation((min + max) / -2.0))?;
        let eye = DVec3::Z * (max - min).max_element() / 2.0 / (FIELD_OF_VIEW / 2.0).sin();
        bench.report(name, eye, gaze * eye)?;
        bench.vgeo.assets_mut().unload(scan);
    }

    let side = 16384 / shrink;
    let cooked = vgeo_cook::cook_to_vec(wall(side), &Default::default(), &())?;
    bench.vgeo.assets_mut().set_texture_budget(WALL_BUDGET_BYTES);
    let wall = bench.vgeo.assets_mut().open_source("wall", with_own_textures(cooked)?);
    bench.vgeo.place(wall, DAffine3::IDENTITY)?;
    let centre = DVec3::new(5.0, 5.0, 0.0);
    bench.report("wall, whole", centre + DVec3::Z * 9.0, centre)?;
    ensure!(bench.vgeo.assets().stats().textures.textures == 100, "the wall's atlases are shared");
    // The picture needs most just before mip 0 is no longer sampled.
    for (texels_a_pixel, corner) in [(1.0, 2.0), (1.95, 5.0)] {
        let height = texels_a_pixel * f64::from(bench.size.y) / f64::from(side);
        let target = DVec3::new(corner, corner, 0.0);
        let eye = target + DVec3::Z * height / 2.0 / (FIELD_OF_VIEW / 2.0).tan();
        bench.report(&format!("wall, {texels_a_pixel} texels a pixel"), eye, target)?;
    }
    bench.report(
        "wall, along it from up close",
        DVec3::new(5.0, 0.1, 0.03),
        DVec3::new(5.0, 0.2, 0.0),
    )
}
