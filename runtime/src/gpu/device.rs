//! What the runtime would like of a device, and what it makes of the one that it gets.

use wgpu::{Adapter, Device, Features, Limits};

const ATOMIC64: Features = Features::SHADER_INT64.union(Features::SHADER_INT64_ATOMIC_MIN_MAX);

/// The features of `adapter` that make vgeo faster. It works with none of them.
pub fn wanted_features(adapter: &Adapter) -> Features {
    let mut wanted = Features::TIMESTAMP_QUERY;
    if adapter.features().contains(ATOMIC64) {
        wanted |= ATOMIC64;
    }
    wanted & adapter.features()
}

/// `limits`, with those that bound vgeo's scenes, views and textures raised to what `adapter` has.
/// It works with wgpu's default limits.
pub fn wanted_limits(adapter: &Adapter, limits: Limits) -> Limits {
    let most = adapter.limits();
    Limits {
        max_buffer_size: most.max_buffer_size,
        max_storage_buffer_binding_size: most.max_storage_buffer_binding_size,
        max_storage_buffers_per_shader_stage: most.max_storage_buffers_per_shader_stage,
        max_texture_dimension_2d: most.max_texture_dimension_2d,
        max_texture_array_layers: most.max_texture_array_layers,
        max_storage_textures_per_shader_stage: most.max_storage_textures_per_shader_stage,
        ..limits
    }
}

/// What the passes need to know of the device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    pub atomic64: bool,
    /// A software driver: an idle workgroup costs more than on a GPU, and Mesa's ends a shader's
    /// loops after 65,535 iterations.
    pub is_cpu: bool,
    /// The longest storage buffer that can be bound whole.
    pub binding_bytes: u64,
    pub texture_side: u32,
}

impl Capabilities {
    pub fn of(device: &Device) -> Self {
        let limits = device.limits();
        Self {
            atomic64: device.features().contains(ATOMIC64),
            is_cpu: device.adapter_info().device_type == wgpu::DeviceType::Cpu,
            binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            texture_side: limits.max_texture_dimension_2d,
        }
    }

    /// How many workgroups to give a kernel whose groups take jobs in turn until none is left.
    /// `expected` comes from an earlier frame; there are never more than `most`.
    ///
    /// An indirect dispatch would be exact, but wgpu validates each with a dispatch of its own.
    pub fn workgroups(&self, expected: u32, most: u32) -> u32 {
        const GROUPS_THAT_FILL_A_GPU: u32 = 1024;
        const JOBS_WITHIN_THE_LOOP_LIMIT: u32 = 256;
        let least =
            if self.is_cpu { most / JOBS_WITHIN_THE_LOOP_LIMIT } else { GROUPS_THAT_FILL_A_GPU };
        expected.saturating_add(expected / 8).max(least).min(most).clamp(1, 65_535)
    }
}
