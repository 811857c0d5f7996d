//! Steps a height field up to the stage's time, and lays it over `lit`.

mod grid;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{DVec2, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4};
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use self::grid::{Clock, Grid};
use super::{lighting, probes, reflections, shadows, sky};
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};
use crate::scene::{Sun, WaterBox, WaterDrop};

/// The depth of the scene, or of the water where that is nearer.
pub const AIR_DEPTH: &str = "water air depth";
const USUAL_COLOR: Vec3 = Vec3::new(0.55, 0.85, 0.88);
const STATES: [&str; 2] = ["water before", "water after"];
/// As in `water.wgsl`.
const CAUSTIC_TEXELS: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct WaterUniform {
    corner: Vec3,
    depth: f32,
    color: Vec3,
    rain: f32,
    size: Vec2,
    wind: Vec2,
    cells: UVec2,
    start: f32,
    step: f32,
    counts: [u32; 4],
}

pub struct Water {
    step: Kernel,
    slopes: Kernel,
    caustics: Kernel,
    shade: Kernel,
    clock: Option<Clock>,
    /// What stirred the state that the clock counts, unless the user is changing it as it runs.
    stirred_by: Option<crate::scene::Water>,
    /// The steps of this frame.
    steps: u32,
    cells: UVec2,
    focused_for: Option<Sun>,
}

impl Water {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.passes.water.on().is_some()
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let kernel = |sources: &[&str], names: &[&'static str]| {
            Kernel::new(device, "water", &[&[include_str!("water.wgsl")], sources].concat(), names)
        };
        #[rustfmt::skip]
        let shade = kernel(
            &[
                sky::LOOKUP, lighting::LAMP, lighting::SURFACE, probes::CUBES, probes::LOOKUP,
                reflections::SCREEN_RAY, &shadows::wgsl(18), include_str!("shade.wgsl"),
            ],
            &[
                "frame", "water", "water surface", "water caustics", "depth", "albedo", "normal",
                "lit before", "sky table", "bilinear", "sky light",
                "lattice", "probe walls", "probe faces", "probe cubes", "lights", "lit", AIR_DEPTH,
                "shadows",
            ],
        );
        Self {
            step: kernel(
                &[sky::WGSL, include_str!("step.wgsl")],
                &["water", "water drops", "water boxes", STATES[0], STATES[1]],
            ),
            slopes: kernel(&[include_str!("slopes.wgsl")], &["water", STATES[1], "water surface"]),
            caustics: kernel(
                &[include_str!("caustics.wgsl")],
                &["frame", "water", "water surface", "bilinear", "water caustics"],
            ),
            shade,
            clock: None,
            stirred_by: None,
            steps: 0,
            cells: UVec2::ZERO,
            focused_for: None,
        }
    }
}

impl Pass for Water {
    fn name(&self) -> &'static str {
        "water"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let (size, stage, resources) = (frame.size(), &*frame.stage, &mut *frame.resources);
        let water = &stage.passes.water.settings;
        let bounds = water.bounds(stage.bounds());
        let grid = Grid::new(bounds.max - bounds.min);

        let stirred_by = (!stage.is_live()).then(|| water.clone());
        let is_same = std::mem::replace(&mut self.stirred_by, stirred_by) == self.stirred_by;
        let running = self.clock.filter(|clock| is_same && clock.leads_to(&grid, stage.time));
        if running.is_none() {
            resources.release("water ");
            self.focused_for = None;
        }
        let clock = self.clock.insert(running.unwrap_or_else(|| Clock::before(grid, stage.time)));
        (self.steps, self.cells) = (clock.advance_to(stage.time), grid.cells);

        let corner = bounds.min.with_y(bounds.max.y);
        let color = water.color.map_or(USUAL_COLOR, Vec3::from);
        let uniform = WaterUniform {
            corner: (corner - frame.settings.pose.eye).as_vec3(),
            depth: grid.extent.y as f32,
            color: color.clamp(Vec3::splat(1e-6), Vec3::ONE),
            rain: water.rain.0 as f32,
            size: grid.extent.xz().as_vec2(),
            wind: water.wind.map(|speed| speed.0 as f32).into(),
            cells: grid.cells,
            start: clock.start as f32,
            step: grid.step as f32,
            counts: [water.drops.len() as u32, water.boxes.len() as u32, 0, 0],
        };
        resources.upload("water", &[uniform], BufferUsages::UNIFORM);
        let drop = |drop: &WaterDrop| {
            let place = DVec2::from(drop.position.map(|it| it.0)) - corner.xz();
            let radius = drop.radius.map_or(0.1, |radius| radius.0);
            let depth = drop.depth.map_or(radius / 2.0, |depth| depth.0);
            [place.x, place.y, drop.time.map_or(0.0, |time| time.0), radius, depth, 0.0]
                .map(|it| it as f32)
        };
        let body = |body: &WaterBox| -> [Vec4; 3] {
            let (centre, half) = (body.position.0 - corner, body.scale.0.abs() / 2.0);
            [centre, half, body.swing.0].map(|row| row.extend(body.pace()).as_vec4())
        };
        let usage = BufferUsages::STORAGE;
        resources.upload("water drops", &Vec::from_iter(water.drops.iter().map(drop)), usage);
        resources.upload("water boxes", &Vec::from_iter(water.boxes.iter().map(body)), usage);
        let texels = (grid.cells * CAUSTIC_TEXELS).element_product() as usize;
        resources.declare_buffer("water caustics", texels * size_of::<u32>(), usage);
        for name in STATES {
            resources.declare_texture(name, grid.cells, TextureFormat::Rgba32Float);
        }
        resources.declare_texture("water surface", grid.cells, TextureFormat::Rgba16Float);
        resources.declare_texture(AIR_DEPTH, size, TextureFormat::R32Float);
        resources.declare_texture("lit before", size, TextureFormat::Rgba16Float);
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        for _ in 0..self.steps {
            frame.resources.swap(STATES[0], STATES[1]);
            self.step.run(frame, encoder, self.cells);
        }
        let sun = Some(frame.settings.sun);
        if std::mem::replace(&mut self.focused_for, sun) != sun || self.steps > 0 {
            self.slopes.run(frame, encoder, self.cells);
            encoder.clear_buffer(frame.resources.buffer("water caustics"), 0, None);
            self.caustics.run(frame, encoder, self.cells * CAUSTIC_TEXELS * 2);
        }
        frame.resources.swap("lit", "lit before");
        self.shade.run(frame, encoder, frame.size());
        Ok(())
    }
}
