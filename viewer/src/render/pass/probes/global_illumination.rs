//! Lights the probes with radiance cascades, when the scene or the sun has changed.

use anyhow::Result;
use glam::UVec2;
use vgeo::wgpu::{self, BufferUsages};

use super::{CUBES, LATTICE, gather};
use crate::bake::{Cube, Lattice, Request};
use crate::render::kernel::Kernel;
use crate::render::pass::{lighting, rays, sky};
use crate::render::{Frame, Pass};
use crate::scene::Sun;

/// The uniform that tells each level its number.
const LEVELS: [&str; 4] = [
    "global_illumination level 0",
    "global_illumination level 1",
    "global_illumination level 2",
    "global_illumination level 3",
];
/// Levels write these in turn.
const INTERVALS: [&str; 2] = ["global_illumination even", "global_illumination odd"];
const INTERVAL_BYTES: usize = 8;
const FACE_LIGHT: &str = "global_illumination faces";

const RAY: &str = include_str!("lattice_ray.wgsl");
const INTERVAL: &str = include_str!("interval.wgsl");

pub struct GlobalIllumination {
    faces: Kernel,
    /// Through the lattice, and with ray queries. Each set is compiled when it is first used.
    levels: [Option<Vec<Kernel>>; 2],
    cubes: Kernel,
    gather: Kernel,
    /// The rays have had all of the scene, at some time since they were turned on.
    has_rays: bool,
    lit_for: Option<(Request, Sun, bool)>,
}

impl GlobalIllumination {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.probes.is_some_and(|ready| ready.baked_for.is_none())
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let kernel = |sources: &[&str], names: &[&'static str]| {
            Kernel::new(device, "global_illumination", sources, names)
        };
        #[rustfmt::skip]
        let faces = [
            "frame", "lattice", "probe walls", "probe faces", "probe cubes", "sky light", "lights",
            FACE_LIGHT,
        ];
        Self {
            faces: kernel(
                &[sky::WGSL, lighting::LAMP, CUBES, RAY, include_str!("face_light.wgsl")],
                &faces,
            ),
            levels: [None, None],
            cubes: kernel(
                &[LATTICE, INTERVAL, include_str!("convolve.wgsl")],
                &["lattice", INTERVALS[0], "probe cubes"],
            ),
            gather: gather(device),
            has_rays: false,
            lit_for: None,
        }
    }

    /// Every bounce at once, so that the picture does not depend on the frames before.
    fn light(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder, request: &Request) {
        let Request { lattice, bounces, .. } = request;
        let (resources, count) = (&mut *frame.resources, lattice.count);
        resources.declare_buffer(
            FACE_LIGHT,
            lattice.probes() * size_of::<Cube>(),
            BufferUsages::STORAGE,
        );
        for (level, name) in LEVELS.into_iter().enumerate() {
            resources.upload(name, &[level as u32], BufferUsages::UNIFORM);
            let bytes = threads(lattice, level).element_product() as usize * INTERVAL_BYTES;
            resources.declare_buffer(INTERVALS[level % 2], bytes, BufferUsages::STORAGE);
        }
        encoder.clear_buffer(resources.buffer("probe cubes"), 0, None);
        let levels = self.levels[usize::from(self.has_rays)]
            .get_or_insert_with(|| level_kernels(&frame.gpu.device, self.has_rays));
        for _ in 0..*bounces {
            self.faces.run(frame, encoder, UVec2::new(count.x, count.y * count.z));
            for (level, kernel) in levels.iter_mut().enumerate().rev() {
                kernel.run(frame, encoder, threads(lattice, level));
            }
            self.cubes.run(frame, encoder, UVec2::new(6, count.element_product()));
        }
    }
}

fn level_kernels(device: &wgpu::Device, has_rays: bool) -> Vec<Kernel> {
    let names = |level: usize| {
        #[rustfmt::skip]
        let always = [
            "frame", "lattice", "probe walls", FACE_LIGHT, "sky table", "bilinear",
            LEVELS[level], INTERVALS[1 - level % 2], INTERVALS[level % 2],
        ];
        Vec::from_iter(always.into_iter().chain(has_rays.then_some("probe faces")))
    };
    let count = format!("const LEVELS = {}u;", LEVELS.len());
    let sources = |lattice, last| {
        [&*count, sky::WGSL, lattice, RAY, INTERVAL, include_str!("cascade.wgsl"), last]
    };
    let label = "global_illumination";
    let first = match has_rays {
        true => {
            rays::kernel(device, label, &sources(CUBES, include_str!("cast_ray.wgsl")), &names(0))
        }
        false => {
            Kernel::new(device, label, &sources(LATTICE, include_str!("no_rays.wgsl")), &names(0))
        }
    };
    (0..LEVELS.len()).map(|level| first.rebound(&names(level))).collect()
}

/// A level's directions and probes, as in `cascade.wgsl`.
fn threads(lattice: &Lattice, level: usize) -> UVec2 {
    UVec2::new(24 << (2 * level), (((lattice.count - 2) >> level as u32) + 2).element_product())
}

impl Pass for GlobalIllumination {
    fn name(&self) -> &'static str {
        "global_illumination"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.has_rays =
            frame.stage.vgeo.rays().is_some_and(|rays| self.has_rays || rays.is_settled());
        let wanted = frame.stage.probes.map(|request| (request, frame.settings.sun, self.has_rays));
        if let Some((request, ..)) = wanted.filter(|_| wanted != self.lit_for) {
            self.light(frame, encoder, &request);
            self.lit_for = wanted;
        }
        self.gather.run(frame, encoder, frame.size());
        Ok(())
    }
}
