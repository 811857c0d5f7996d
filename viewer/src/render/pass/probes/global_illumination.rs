//! Lights the probes with radiance cascades, when the scene or the sun has changed.

use anyhow::Result;
use glam::UVec2;
use vgeo::wgpu::{self, BufferUsages};

use super::{CUBES, LATTICE, gather};
use crate::bake::{Cube, Lattice, Request};
use crate::render::kernel::Kernel;
use crate::render::pass::{lighting, sky};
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

pub struct GlobalIllumination {
    faces: Kernel,
    levels: Vec<Kernel>,
    cubes: Kernel,
    gather: Kernel,
    lit_for: Option<(Request, Sun)>,
}

impl GlobalIllumination {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.probes.is_some_and(|ready| ready.baked_for.is_none())
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let kernel = |sources: &[&str], names: &[&'static str]| {
            Kernel::new(device, "global_illumination", sources, names)
        };
        let (ray, interval) = (include_str!("lattice_ray.wgsl"), include_str!("interval.wgsl"));
        let count = format!("const LEVELS = {}u;", LEVELS.len());
        #[rustfmt::skip]
        let names = |level: usize| [
            "frame", "lattice", "probe walls", FACE_LIGHT, "sky table", "bilinear",
            LEVELS[level], INTERVALS[1 - level % 2], INTERVALS[level % 2],
        ];
        let level = kernel(
            &[&count, sky::WGSL, LATTICE, ray, interval, include_str!("cascade.wgsl")],
            &names(0),
        );
        #[rustfmt::skip]
        let faces = [
            "frame", "lattice", "probe walls", "probe faces", "probe cubes", "sky light", "lights",
            FACE_LIGHT,
        ];
        Self {
            faces: kernel(
                &[sky::WGSL, lighting::LAMP, CUBES, ray, include_str!("face_light.wgsl")],
                &faces,
            ),
            levels: (0..LEVELS.len()).map(|number| level.rebound(&names(number))).collect(),
            cubes: kernel(
                &[LATTICE, interval, include_str!("convolve.wgsl")],
                &["lattice", INTERVALS[0], "probe cubes"],
            ),
            gather: gather(device),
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
        for _ in 0..*bounces {
            self.faces.run(frame, encoder, UVec2::new(count.x, count.y * count.z));
            for (level, kernel) in self.levels.iter_mut().enumerate().rev() {
                kernel.run(frame, encoder, threads(lattice, level));
            }
            self.cubes.run(frame, encoder, UVec2::new(6, count.element_product()));
        }
    }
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
        let wanted = frame.stage.probes.map(|request| (request, frame.settings.sun));
        if let Some((request, _)) = wanted.filter(|_| wanted != self.lit_for) {
            self.light(frame, encoder, &request);
            self.lit_for = wanted;
        }
        self.gather.run(frame, encoder, frame.size());
        Ok(())
    }
}
