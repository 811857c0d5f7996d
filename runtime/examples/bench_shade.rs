//! Times shading on the GPU at 1080p, and the cooking of textures.
//!
//! `cargo run --release -p vgeo --example bench_shade -- dragon.vgeo`

use anyhow::{Context, Result, ensure};
use clap::Parser;
use glam::{DAffine3, DVec3, UVec2};
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use vgeo::asset::AssetId;
use vgeo::format::MaterialRecord;
use vgeo::shade::{DepthTarget, GBuffer, Lighting, ShadeError, ShaderDescriptor, Targets};
use vgeo::{
    Camera, FrameTimes, InstanceId, InstanceOptions, Renderer, RendererDescriptor, View,
    ViewDescriptor, ViewKind, ViewSettings,
};
use vgeo_cook::{Image, ImageData, Material, Mesh, Node, Scene};
use vgeo_rig::{ADAPTER, Gpu};
use wgpu::{CommandEncoder, TextureFormat, TextureUsages, TextureView};

/// Times shading on the benchmark grid of an asset, and on a wall of many materials.
#[derive(Parser)]
struct Args {
    /// The asset of the grid.
    file: std::path::PathBuf,
    /// Instances along a side of the grid.
    #[arg(long, default_value_t = 100)]
    grid: u32,
    /// Divides the sides of every picture and texture, for a software driver.
    #[arg(long, default_value_t = 1)]
    shrink: u32,
}

const FRAMES: usize = 30;
/// With fewer, the GPU idles between frames and lowers its clock.
const FRAMES_IN_FLIGHT: usize = 3;
/// How long it takes to raise it again.
const WARM_UP: Duration = Duration::from_millis(700);

struct Bench {
    gpu: Gpu,
    vgeo: Renderer,
    view: View,
    size: UVec2,
}

impl Bench {
    fn new(size: UVec2) -> Result<Self> {
        ensure!(
            ADAPTER.features().contains(wgpu::Features::TIMESTAMP_QUERY),
            "the GPU has no timestamps"
        );
        println!("{}, {size} pixels, median of {FRAMES} frames", ADAPTER.get_info().name);
        let gpu = Gpu::asking(vgeo::wanted_features, vgeo::wanted_limits);
        let mut vgeo = Renderer::new(
            &gpu.device,
            &gpu.queue,
            &RendererDescriptor { timing: true, ..Default::default() },
        );
        Ok(Self { view: vgeo.create_view(&Default::default()), vgeo, gpu, size })
    }

    /// A storage texture where the format allows, and otherwise an attachment.
    fn target(&self, size: UVec2, format: TextureFormat) -> TextureView {
        let allowed = format.guaranteed_format_features(self.gpu.device.features()).allowed_usages;
        let usage = allowed & (TextureUsages::STORAGE_BINDING | TextureUsages::RENDER_ATTACHMENT);
        self.gpu.texture(size, format, 1, usage)
    }

    /// Prints the time of what `shade` records once streaming has settled, and of the copy in it.
    fn report(
        &mut self,
        name: &str,
        camera: &Camera,
        mut shade: impl FnMut(&mut Renderer, &mut CommandEncoder, &mut View) -> Result<(), ShadeError>,
    ) -> Result<()> {
        let mut frames: Vec<FrameTimes> = Vec::new();
        let (mut in_flight, mut settled_at) = (VecDeque::new(), Instant::now());
        for frame in 0.. {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            self.vgeo.prepare(&mut encoder);
            self.vgeo.rasterize(&mut encoder, &mut self.view, camera)?;
            shade(&mut self.vgeo, &mut encoder, &mut self.view)?;
            in_flight.push_back(self.gpu.queue.submit([encoder.finish()]));
            if in_flight.len() == FRAMES_IN_FLIGHT {
                let submission_index = in_flight.pop_front().flatten();
                self.gpu.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
            }
            frames.extend(self.vgeo.take_timings());
            let is_calibrating = frame < 60 && self.vgeo.is_measuring_crossover();
            if frame < 4 || is_calibrating || !self.vgeo.assets().is_settled() {
                settled_at = Instant::now();
            }
            if settled_at.elapsed() < WARM_UP {
                frames.clear();
            } else if frames.len() >= FRAMES {
                break;
            }
        }
        let median = |time: &dyn Fn(&FrameTimes) -> f64| {
            let mut times = Vec::from_iter(frames.iter().map(time));
            *times.select_nth_unstable_by(FRAMES / 2, f64::total_cmp).1
        };
        let passes = |frame: &FrameTimes, names: &[&str]| {
            frame
                .passes
                .iter()
                .filter(|pass| names.contains(&pass.name))
                .fold(0.0, |sum, pass| sum + pass.ms())
        };
        let others = |frame: &FrameTimes| {
            (0..4).map(|at| frame.visibility_ms(&format!("cascade {at}"))).sum()
        };
        println!(
            "{name:<44} shade {:.3} ms, copy {:.3} ms, shadow visibility {:.3} ms",
            median(&|frame| passes(frame, &["bin pixels", "shade"])),
            median(&|frame| passes(frame, &["copy"])),
            median(&others),
        );
        Ok(())
    }

    fn report_lit(
        &mut self,
        name: &str,
        camera: &Camera,
        formats: [TextureFormat; 2],
    ) -> Result<()> {
        let [color, depth] = formats.map(|format| self.target(self.size, format));
        let targets = Targets { clear: Some(wgpu::Color::BLACK), ..Targets::new(&color, &depth) };
        self.report(name, camera, |vgeo, encoder, view| {
            vgeo.shade_lit(encoder, view, &targets, &Lighting::default())
        })
    }

    fn report_gbuffer(&mut self, camera: &Camera) -> Result<()> {
        use TextureFormat::*;
        let targets = [Rgba8Unorm, Rgba16Float, Rgba8Unorm, Rgba16Float, Rg32Float, R32Float]
            .map(|format| self.target(self.size, format));
        let [albedo, normal, orm, emissive, motion, depth] =
            targets.each_ref().map(|view| Some(view.into()));
        let gbuffer = GBuffer {
            albedo,
            normal,
            orm,
            emissive,
            motion,
            depth,
            clear: true,
            ..Default::default()
        };
        self.report("grid, G-buffer, direct", camera, |vgeo, encoder, view| {
            vgeo.write_gbuffer(encoder, view, &gbuffer)
        })
    }

    /// Four cascades around slices of the view that end at 2, 8, 32 and 128 units.
    fn report_shadows(
        &mut self,
        camera: &Camera,
        side: u32,
        (format, tau): (TextureFormat, f32),
    ) -> Result<()> {
        let mut cascades = [0, 1, 2, 3].map(|at| {
            let reach = 2.0 * 4.0_f32.powi(at);
            let centre =
                camera.world_from_view.transform_point3(DVec3::NEG_Z * f64::from(0.6 * reach));
            let sun = centre + Lighting::default().to_sun.normalize().as_dvec3() * 300.0;
            let pose = Camera::look_at(sun, centre, 1.0, 1.0, UVec2::ONE).world_from_view;
            let projection = glam::camera::rh::proj::directx::orthographic(
                -reach, reach, -reach, reach, 600.0, 0.0,
            );
            let descriptor = ViewDescriptor {
                label: format!("cascade {at}"),
                kind: ViewKind::Shadow,
                settings: ViewSettings { tau, ..Default::default() },
            };
            let size = UVec2::splat(side);
            (
                self.vgeo.create_view(&descriptor),
                Camera::new(pose, projection, size),
                self.target(size, format),
            )
        });
        let name = format!("grid, four cascades at {tau} px, {format:?}");
        self.report(&name, camera, |vgeo, encoder, view| {
            cascades.iter_mut().try_for_each(|(cascade, light, map)| {
                vgeo.rasterize(encoder, cascade, light)?;
                vgeo.write_shadow(encoder, cascade, &DepthTarget::cleared(&*map), view)
            })
        })
    }

    fn place_grid(&mut self, asset: AssetId, side: u32) -> Result<(Vec<InstanceId>, Camera)> {
        let [min, max] = self.vgeo.assets_mut().wait(asset)?.bounds;
        let fitted = DAffine3::from_scale(DVec3::ONE / (max - min).max_element())
            * DAffine3::from_translation((min + max) / -2.0);
        let place = |at: u32| {
            let (i, j) = (f64::from(at % side), f64::from(at / side));
            let turn = DAffine3::from_rotation_y((7.0 * i + 13.0 * j) / 10.0);
            self.vgeo.place(
                asset,
                DAffine3::from_translation(DVec3::new(i, 0.0, -j) * 1.25) * turn * fitted,
            )
        };
        let instances = (0..side * side).map(place).collect::<Result<_, _>>()?;
        let middle = 0.625 * f64::from(side - 1);
        let target = DVec3::new(middle, 0.0, -(0.625 * f64::from(side)).min(6.0));
        Ok((
            instances,
            Camera::look_at(
                DVec3::new(middle, 1.5, 2.0),
                target,
                60_f32.to_radians(),
                0.05,
                self.size,
            ),
        ))
    }
}

/// 40,000 squares dealt among materials that each have a colour and a normal texture of their own.
fn wall(materials: u32, side: u32) -> Scene {
    let vgeo_testdata::Mesh { positions, normals, uvs, triangles, .. } = vgeo_testdata::plane(200);
    let uvs = [uvs.into_iter().map(|uv| uv * 16.0).collect(), Vec::new()];
    let dealt = (0..triangles.len() as u32).map(|triangle| triangle / 40 * 7 % materials).collect();
    let material = |index: u32| {
        let mut record = MaterialRecord::default();
        (record.textures[0].texture, record.textures[2].texture) = (2 * index, 2 * index + 1);
        Material { name: String::new(), record }
    };
    Scene {
        meshes: vec![Mesh {
            positions,
            normals,
            uvs,
            triangles,
            materials: dealt,
            ..Default::default()
        }],
        nodes: vec![Node { mesh: Some(0), ..Default::default() }],
        materials: (0..materials).map(material).collect(),
        images: (0..2 * materials).map(|seed| grainy_image(side, seed)).collect(),
    }
}

/// Noise in every channel, which sends each block through the encoder's whole search.
fn grainy_image(side: u32, seed: u32) -> Image {
    let mut random = vgeo_testdata::Random::new(seed.into());
    let texels = (0..side * side)
        .flat_map(|_| (random.bits() as u32 & 0x1f1f1f | 0xffe0_6060).to_le_bytes());
    Image {
        name: String::new(),
        data: ImageData::Rgba8 { width: side, height: side, texels: texels.collect() },
    }
}

fn report_cooking(side: u32) -> Result<()> {
    let (materials, images) = (vec![Material::default()], vec![grainy_image(side, 0)]);
    let positions = vec![glam::Vec3::ZERO, glam::Vec3::X, glam::Vec3::Y];
    let mesh = Mesh { positions, triangles: vec![[0, 1, 2]], ..Default::default() };
    let mut scene = Scene { materials, images, ..mesh.into() };
    scene.materials[0].record.textures[0].texture = 0;
    let start = Instant::now();
    vgeo_cook::cook_to_vec(scene, &Default::default(), &())?;
    let (seconds, threads) = (start.elapsed().as_secs_f64(), std::thread::available_parallelism()?);
    println!("cooking a {side}×{side} texture with its mips: {seconds:.2} s on {threads} threads");
    Ok(())
}

fn main() -> Result<()> {
    use TextureFormat::*;
    let Args { file, grid, shrink } = Args::parse();
    ensure!(
        grid > 0 && (1..=64).contains(&shrink),
        "--grid starts at 1, and --shrink runs from 1 to 64"
    );
    report_cooking(8192 / shrink)?;
    let mut bench = Bench::new(UVec2::new(1920, 1080) / shrink)?;
    let direct = [Rgba16Float, R32Float];

    for materials in [10, 1000] {
        let bytes = vgeo_cook::cook_to_vec(
            wall(materials, (256 / shrink).max(64)),
            &Default::default(),
            &(),
        )?;
        let asset = bench.vgeo.assets_mut().open_source("wall", bytes);
        let instance = bench.vgeo.place(asset, DAffine3::IDENTITY)?;
        let camera =
            Camera::look_at(DVec3::Z * 0.9, DVec3::ZERO, 60_f32.to_radians(), 0.05, bench.size);
        bench.report_lit(
            &format!("wall of {materials} textured materials, lit, direct"),
            &camera,
            direct,
        )?;
        bench.vgeo.remove(instance)?;
        bench.vgeo.assets_mut().unload(asset);
    }

    let asset = bench.vgeo.assets_mut().open(&file).context("opening the grid's asset")?;
    let (instances, camera) = bench.place_grid(asset, grid)?;
    bench.report_lit("grid, lit, direct", &camera, direct)?;
    bench.report_lit(
        "grid, lit, sRGB and Depth32Float",
        &camera,
        [Rgba8UnormSrgb, Depth32Float],
    )?;
    bench.report_gbuffer(&camera)?;
    for maps in [(R32Float, 1.0), (R32Float, 2.5), (Depth32Float, 2.5)] {
        bench.report_shadows(&camera, 2048 / shrink, maps)?;
    }

    let wgsl = "fn material(in: Fragment) -> Surface { return asset_surface(in); }";
    let create = |_| bench.vgeo.create_shader(&ShaderDescriptor { wgsl, ..Default::default() });
    let shaders = (0..8).map(create).collect::<Result<Vec<_>, _>>()?;
    for (&instance, &shader) in instances.iter().zip(shaders.iter().cycle()) {
        bench.vgeo.set_options(instance, InstanceOptions { shader, ..Default::default() })?;
    }
    bench.report_lit("grid, eight host shaders, lit, direct", &camera, direct)
}
