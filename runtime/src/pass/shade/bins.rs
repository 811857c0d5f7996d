//! Sorts a view's pixels by host shader, so that each shader runs on its own pixels alone.

use super::state::{Call, Scratch};
use crate::gpu::wgsl::shade::bins::{BIN_TEXTURE_WIDTH, SHADERS};
use crate::gpu::wgsl::shade::sort::{COUNT_PIXELS, PLACE_BINS, SCATTER_PIXELS};
use crate::gpu::{Binding, Gpu, Kernel, Recorder};
use glam::UVec2;

/// `BinCounters` has two words for each shader, and then four for each shader's dispatch.
const DISPATCHES_OFFSET: u64 = 8 * SHADERS as u64;
const DISPATCH_BYTES: u64 = 16;

/// The sorted pixels, as `bins.wesl` lays them out.
pub(super) fn scratch(view_size: UVec2) -> Scratch {
    let words = 2 * SHADERS + view_size.element_product();
    let size = UVec2::new(BIN_TEXTURE_WIDTH, words.div_ceil(BIN_TEXTURE_WIDTH));
    Scratch::new(Binding::SortedPixels, wgpu::TextureFormat::R32Uint, size)
}

pub(super) struct Sorter {
    kernels: [Kernel; 3],
    counters: wgpu::Buffer,
}

impl Sorter {
    pub fn new(gpu: &Gpu) -> Self {
        let bytes = DISPATCHES_OFFSET + DISPATCH_BYTES * u64::from(SHADERS);
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT;
        Self {
            kernels: [&COUNT_PIXELS, &PLACE_BINS, &SCATTER_PIXELS].map(|shader| gpu.kernel(shader)),
            counters: gpu.buffer("shader bins", bytes, usage),
        }
    }

    pub fn sort(&self, recorder: &mut Recorder, call: &Call, size: UVec2) {
        let own = (call, [(Binding::BinCounters, (&self.counters).into())]);
        let tiles = size.map(|side| side.div_ceil(16));
        recorder.section("bin pixels");
        for (kernel, groups) in self.kernels.iter().zip([tiles, UVec2::ONE, tiles]) {
            recorder.dispatch_with(kernel, &own, groups);
        }
    }

    pub fn dispatch_bin(&self, pass: &mut wgpu::ComputePass, shader: u8) {
        let offset = DISPATCHES_OFFSET + DISPATCH_BYTES * u64::from(shader);
        pass.dispatch_workgroups_indirect(&self.counters, offset);
    }
}
