//! `ShadeSettings` of the shaders, and the buffers that hold those of a view's calls.

use crate::gpu::Gpu;
pub(super) use crate::gpu::wgsl::shade::settings as flag;
use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2, Vec3};

#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
pub struct Settings {
    pub clear_color: [f32; 4],
    pub to_sun: Vec3,
    pub flags: u32,
    pub sun: Vec3,
    pub host_shaders: u32,
    pub sky: Vec3,
    pub debug_view: u32,
    pub ground: Vec3,
    pub legend_length: u32,
    pub origin: UVec2,
    pub motion_scale: Vec2,
    pub normal_axes: [[f32; 4]; 3],
    pub receiver_eye: Vec3,
    pub receiver_error_slope: f32,
    pub receiver_error: f32,
    pub shadow_error_px: f32,
    pub jitter_change: Vec2,
    pub legend: [[f32; 4]; 8],
}

impl Settings {
    pub fn set(&mut self, flag: u32, on: bool) {
        self.flags |= flag * u32::from(on);
    }
}

/// Writes to a queue all land before its commands run, so each call of a frame has a buffer of its own.
#[derive(Default)]
pub struct SettingsBuffers {
    /// With what each holds.
    buffers: Vec<(wgpu::Buffer, Option<Settings>)>,
    calls: usize,
}

impl SettingsBuffers {
    pub fn begin_frame(&mut self) {
        self.buffers.truncate(2 * self.calls + 8);
        self.calls = 0;
    }

    /// The next call's buffer. It is written only if the last frame left something else in it.
    pub fn next(&mut self, gpu: &Gpu, settings: &Settings) -> &wgpu::Buffer {
        if self.calls == self.buffers.len() {
            self.buffers.push((gpu.uniform::<Settings>("shade settings"), None));
        }
        let (buffer, held) = &mut self.buffers[self.calls];
        self.calls += 1;
        if held.replace(*settings) != Some(*settings) {
            gpu.queue.write_buffer(buffer, 0, bytemuck::bytes_of(settings));
        }
        buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_and_wgsl_agree_on_the_layout_of_the_settings() {
        let module =
            naga::front::wgsl::parse_str(&vgeo_shaders::shading::copy(0..1, true, false).wgsl)
                .unwrap();
        let mut types = module.types.iter().map(|(_, ty)| ty);
        let settings = types.find(|ty| ty.name.as_deref() == Some("vgeo_ShadeSettings")).unwrap();
        let naga::TypeInner::Struct { members, span } = &settings.inner else {
            panic!("not a struct")
        };
        let wgsl: Vec<_> =
            members.iter().map(|it| (it.name.as_deref().unwrap(), it.offset as usize)).collect();

        macro_rules! offsets {
            ($($field:ident)+) => { [$((stringify!($field), std::mem::offset_of!(Settings, $field))),+] };
        }
        let rust = offsets!(
            clear_color to_sun flags sun host_shaders sky debug_view ground legend_length origin
            motion_scale normal_axes receiver_eye receiver_error_slope receiver_error
            shadow_error_px jitter_change legend
        );
        assert_eq!((wgsl, *span as usize), (rust.to_vec(), size_of::<Settings>()));
    }
}
