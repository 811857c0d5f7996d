//! Blurs `lit` where it is out of focus, and lets some of its light bloom.

use anyhow::Result;
use glam::UVec2;
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

/// The radius of the largest circle of confusion, as a share of the picture's height.
const MAX_BLUR: f64 = 0.04;
/// A tile looks for circles in seven tiles to each side.
const MAX_BLUR_PX: f64 = 7.0 * Kernel::TILE as f64;
/// The bloom's pyramid on the way down and up, from half the picture's size.
const PYRAMID: [[&str; 2]; 7] = [
    ["lens down 1", "lens up 1"],
    ["lens down 2", "lens up 2"],
    ["lens down 3", "lens up 3"],
    ["lens down 4", "lens up 4"],
    ["lens down 5", "lens up 5"],
    ["lens down 6", "lens up 6"],
    ["lens down 7", "lens up 7"],
];

pub struct Lens {
    confusion: Kernel,
    /// For each level, the kernel that writes it on the way down.
    down: Vec<Kernel>,
    /// And on the way up: from the next level if that is the last, and if it is not.
    up: Vec<[Kernel; 2]>,
    gather: Kernel,
    has_bloom: bool,
}

impl Lens {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.passes.lens.on().is_some()
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let kernel = |source, names: &[&'static str]| {
            Kernel::new(device, "lens", &[include_str!("lens.wgsl"), source], names)
        };
        let bloom = kernel(include_str!("bloom.wgsl"), &[]);
        let step = |source, earlier, result| bloom.rebound(&[source, earlier, "bilinear", result]);
        let larger = ["lit"].into_iter().chain(PYRAMID.map(|[down, _]| down));
        let up =
            |pair: &[[&'static str; 2]]| pair[1].map(|below| step(below, pair[0][0], pair[0][1]));
        Self {
            confusion: kernel(
                include_str!("confusion.wgsl"),
                &["frame", "lens", "depth", "lit", "lens sharp", "lens tiles"],
            ),
            down: larger
                .zip(PYRAMID)
                .map(|(source, [down, _])| step(source, source, down))
                .collect(),
            up: PYRAMID.windows(2).map(up).collect(),
            gather: kernel(
                include_str!("gather.wgsl"),
                &["frame", "lens", "lens sharp", "lens tiles", PYRAMID[0][1], "bilinear", "lit"],
            ),
            has_bloom: false,
        }
    }
}

/// The size of each level. The last is 8 to 15 pixels high, so the glow keeps its share of the picture.
fn levels(picture: UVec2) -> Vec<UVec2> {
    let count = (picture.y.ilog2().saturating_sub(3)).clamp(2, PYRAMID.len() as u32);
    (1..=count).map(|level| picture.map(|side| side.div_ceil(1 << level))).collect()
}

impl Pass for Lens {
    fn name(&self) -> &'static str {
        "lens"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let (pose, size) = (&frame.settings.pose, frame.size());
        let optics = frame.stage.passes.lens.settings.at(pose);
        let height = f64::from(size.y);
        let blur = optics.blur_at_infinity() * height / (4.0 * pose.slopes(size).y);
        let uniform =
            [blur, MAX_BLUR_PX.min(MAX_BLUR * height), optics.focus_distance, optics.bloom];
        let resources = &mut *frame.resources;
        resources.upload("lens", &[uniform.map(|value| value as f32)], BufferUsages::UNIFORM);
        resources.declare_texture("lens sharp", size, TextureFormat::Rgba16Float);
        let tiles = size.map(|side| side.div_ceil(Kernel::TILE));
        resources.declare_texture("lens tiles", tiles, TextureFormat::R32Float);
        for (names, size) in PYRAMID.into_iter().zip(levels(size)) {
            for name in names {
                resources.declare_texture(name, size, TextureFormat::Rgba16Float);
            }
        }
        self.has_bloom = optics.bloom > 0.0;
        self.has_bloom || blur > 0.0
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.confusion.run(frame, encoder, frame.size());
        if self.has_bloom {
            let sizes = levels(frame.size());
            for (kernel, size) in self.down.iter_mut().zip(&sizes) {
                kernel.run(frame, encoder, *size);
            }
            for level in (0..sizes.len() - 1).rev() {
                self.up[level][usize::from(level + 2 < sizes.len())].run(
                    frame,
                    encoder,
                    sizes[level],
                );
            }
        }
        self.gather.run(frame, encoder, frame.size());
        Ok(())
    }
}
