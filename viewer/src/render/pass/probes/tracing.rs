//! Has the probes that the stage asks for traced, and uploads them.

use std::time::{Duration, Instant};

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{UVec2, UVec3, Vec3, Vec4};
use vgeo::wgpu::util::DeviceExt;
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use crate::bake::{self, Cube, Daylight, Face, Job, Lattice, Request, Traced};
use crate::render::kernel::Kernel;
use crate::render::pass::sky;
use crate::render::{Frame, Pass};

/// A window starts no trace while a slider is still moving.
const PAUSE: Duration = Duration::from_millis(300);

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
struct LatticeUniform {
    origin: Vec3,
    cell: f32,
    count: UVec3,
    padding: u32,
}

/// A capture waits for a trace. A window draws without probes until it is done.
#[derive(Default)]
pub struct Tracing {
    asked: Option<Request>,
    /// What has been asked for and not yet answered, and since when.
    waiting: Option<(Request, Instant)>,
    job: Option<Job>,
    failure: Option<anyhow::Error>,
}

impl Tracing {
    fn advance(&mut self, frame: &mut Frame, request: Request, since: Instant) -> Result<()> {
        let waits = !frame.stage.is_live();
        if self.job.is_none() && (waits || since.elapsed() > PAUSE) {
            let daylight = request.baked_for.map(|_| daylight(frame)).transpose()?;
            self.job = Some(Job::start(frame.stage.static_scene()?, request, daylight)?);
        }
        if let Some(job) = self.job.take_if(|job| waits || job.is_done()) {
            upload(frame, &request.lattice, &job.wait()?);
            (frame.stage.probes, self.waiting) = (Some(request), None);
        }
        Ok(())
    }
}

impl Pass for Tracing {
    fn name(&self) -> &'static str {
        "tracing"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let wanted = frame.stage.wanted_probes(frame.settings.sun);
        if wanted != self.asked {
            let waiting = wanted.map(|request| (request, Instant::now()));
            *self = Self { asked: wanted, waiting, ..Default::default() };
            (frame.stage.probes, frame.stage.tracing) = (None, None);
            frame.resources.release("probe ");
        }
        if let Some((request, since)) = self.waiting {
            let outcome = self.advance(frame, request, since);
            frame.stage.tracing = self.job.as_ref().map(Job::progress);
            if let Err(error) = outcome {
                frame.stage.tracing = Some((format!("{error:#}"), 0.0));
                (self.waiting, self.failure) =
                    (None, Some(error).filter(|_| !frame.stage.is_live()));
            }
            // A window at rest would not look again.
            frame.stage.revision += u64::from(frame.stage.is_live());
        }

        let lattice = frame.stage.probes.map(|Request { lattice, .. }| LatticeUniform {
            origin: (lattice.origin - frame.settings.pose.eye).as_vec3(),
            cell: lattice.cell as f32,
            count: lattice.count,
            padding: 0,
        });
        let none = LatticeUniform { cell: 1.0, ..Default::default() };
        frame.resources.upload("lattice", &[lattice.unwrap_or(none)], BufferUsages::UNIFORM);
        for name in ["probe walls", "probe faces", "probe cubes"] {
            frame.resources.declare_buffer(name, size_of::<Face>(), BufferUsages::STORAGE);
        }
        let size = lattice.map_or(UVec2::ONE, |_| frame.size());
        for name in ["probed diffuse", "probed mirrored"] {
            frame.resources.declare_texture(name, size, TextureFormat::Rgba16Float);
        }
        self.failure.is_some()
    }

    fn execute(&mut self, _: &mut Frame, _: &mut wgpu::CommandEncoder) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// A capture then traces while it settles, before it times anything.
    fn streams(&self) -> bool {
        true
    }
}

/// Draws this frame's sky ahead of the frame, and reads it back.
fn daylight(frame: &mut Frame) -> Result<Daylight> {
    let (gpu, count) = (frame.gpu, 1 + Daylight::SIDE * Daylight::SIDE);
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    frame.resources.declare_buffer("sky samples", count * size_of::<Vec4>(), usage);
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let mut sky = sky::Sky::new(&gpu.device);
    sky.prepare(frame);
    sky.execute(frame, &mut encoder)?;
    let sources = [sky::LOOKUP, include_str!("sky_samples.wgsl")];
    let names = ["frame", "sky table", "bilinear", "sky light", "sky samples"];
    let threads = UVec2::splat(Daylight::SIDE as u32);
    Kernel::new(&gpu.device, "sky samples", &sources, &names).run(frame, &mut encoder, threads);

    let samples = frame.resources.buffer("sky samples");
    let readback = gpu.buffer(samples.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    encoder.copy_buffer_to_buffer(samples, 0, &readback, 0, None);
    encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., drop);
    gpu.queue.submit([encoder.finish()]);
    gpu.wait(None)?;
    let samples = bytemuck::pod_collect_to_vec(&readback.get_mapped_range(..)?);
    Ok(Daylight { to_sun: frame.settings.sun.direction().as_vec3(), samples })
}

fn upload(frame: &mut Frame, lattice: &Lattice, Traced { walls, faces, baked }: &Traced) {
    let Frame { gpu, resources, .. } = frame;
    resources.upload("probe walls", walls, BufferUsages::STORAGE);
    resources.upload("probe faces", faces, BufferUsages::STORAGE);
    resources.declare_buffer("probe cubes", faces.len() * size_of::<Cube>(), BufferUsages::STORAGE);
    let Some(baked) = baked else { return };
    resources.upload("probe cubes", &baked.cubes, BufferUsages::STORAGE);
    let UVec3 { x: width, y: height, z: depth_or_array_layers } = bake::occlusion_size(lattice);
    let descriptor = wgpu::TextureDescriptor {
        label: Some("probe occlusion"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D3,
        format: TextureFormat::Rg8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let texels = baked.occlusion.as_flattened();
    let texture =
        gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), texels);
    resources.insert("probe occlusion", texture.create_view(&Default::default()));
}
