//! `Stage` of the shaders.

use super::wgsl::view::lists::LISTS;
use wgpu::util::DeviceExt;

/// Which of a frame's repeated dispatches this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stage {
    /// Which set of counters it uses.
    pub set: usize,
    round: u32,
}

impl Stage {
    pub const FIRST: Self = Self { set: 0, round: 0 };
    pub const SECOND: Self = Self { set: 1, round: 0 };
    /// Draws what either phase found: for its ids, or into blended layers.
    pub const IDS: Self = Self { set: 2, round: 0 };
    const SETS: u32 = 3;
    const ROUNDS: u32 = 8;

    pub fn round(self, round: u32) -> Self {
        Self { round, ..self }
    }
}

/// A uniform buffer for each [`Stage`].
pub(super) struct Stages(Vec<wgpu::Buffer>);

impl Stages {
    pub fn new(device: &wgpu::Device) -> Self {
        Self(Vec::from_iter((0..Stage::SETS * Stage::ROUNDS).map(|index| {
            let (set, round) = (index / Stage::ROUNDS, index % Stage::ROUNDS);
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: Some("vgeo stage"),
                contents: bytemuck::bytes_of(&[set * LISTS, round, 0, 0]),
                usage: wgpu::BufferUsages::UNIFORM,
            })
        })))
    }

    pub fn buffer(&self, stage: Stage) -> &wgpu::Buffer {
        &self.0[stage.set * Stage::ROUNDS as usize + stage.round as usize]
    }
}
