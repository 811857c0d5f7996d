//! Sorts a view's pixels by host shader, so that each shader runs on its own pixels alone.

use super::kernel::{Kernel, RESOLVE_BINDINGS};
use super::resources::{Call, Layout, Resource};
use crate::Renderer;
use crate::pass::bindings::buffer_type;
use glam::UVec2;
use vgeo_shaders::shading::{BIN_ENTRY_POINTS, bin_pixels};

pub const READ_BINDING: u32 = 51;
const COUNTERS_BINDING: u32 = 52;
const WRITE_BINDING: u32 = 53;

const SHADERS: u32 = 256;
const TEXTURE_WIDTH: u32 = 8192;
/// `BinCounters` has two words for each shader, and then four for each shader's dispatch.
const DISPATCHES_OFFSET: u64 = 8 * SHADERS as u64;
const DISPATCH_BYTES: u64 = 16;

pub struct Sorter {
    kernels: [Kernel; 3],
    counters: wgpu::Buffer,
}

impl Sorter {
    fn new(renderer: &Renderer) -> Self {
        let device = &renderer.gpu.device;
        let pixels = wgpu::BindingType::StorageTexture {
            access: wgpu::StorageTextureAccess::WriteOnly,
            format: wgpu::TextureFormat::R32Uint,
            view_dimension: wgpu::TextureViewDimension::D2,
        };
        let counters = buffer_type(wgpu::BufferBindingType::Storage { read_only: false });
        let own = [(COUNTERS_BINDING, counters), (WRITE_BINDING, pixels)];
        let layout = Layout::new(renderer, wgpu::ShaderStages::COMPUTE, &RESOLVE_BINDINGS, &own);
        let source = bin_pixels(renderer.assets.pool_kind());
        let bytes = DISPATCHES_OFFSET + DISPATCH_BYTES * u64::from(SHADERS);
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT;
        Self {
            kernels: BIN_ENTRY_POINTS
                .map(|entry| Kernel::new(device, entry, &source, entry, layout.clone(), None)),
            counters: crate::pass::buffer(device, "shader bins", bytes, usage),
        }
    }

    pub fn dispatch_bin(&self, pass: &mut wgpu::ComputePass, shader: u8) {
        let offset = DISPATCHES_OFFSET + DISPATCH_BYTES * u64::from(shader);
        pass.dispatch_workgroups_indirect(&self.counters, offset);
    }
}

/// The sorted pixels, as `bin_layout.wgsl` lays them out.
pub fn texture(call: &mut Call) -> Resource {
    let words = 2 * SHADERS + call.drawn.camera.size.element_product();
    let size = UVec2::new(TEXTURE_WIDTH, words.div_ceil(TEXTURE_WIDTH));
    call.scratch(wgpu::TextureFormat::R32Uint, size, None)
}

pub fn sort(call: &mut Call) {
    let sorter = call.renderer.shading.sorter.take().unwrap_or_else(|| Sorter::new(call.renderer));
    let own = vec![
        (COUNTERS_BINDING, Resource::Buffer(sorter.counters.clone())),
        (WRITE_BINDING, texture(call)),
    ];
    let tiles = call.drawn.camera.size.map(|side| side.div_ceil(16));
    let mut pass = call.compute_pass("bin pixels");
    for (kernel, groups) in sorter.kernels.iter().zip([tiles, UVec2::ONE, tiles]) {
        kernel.bind(call, &mut pass, own.clone());
        pass.dispatch_workgroups(groups.x, groups.y, 1);
    }
    call.renderer.shading.sorter = Some(sorter);
}
