//! `ShadeSettings` of the shaders, and the buffer that holds those of a view's calls.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2, Vec3};

pub const BINDING: u32 = 50;

pub const CLEAR: u32 = 1;
pub const ENCODE_SRGB: u32 = 2;
pub const UNSIGNED_NORMALS: u32 = 4;
pub const OCTAHEDRAL_NORMALS: u32 = 8;
pub const SHADOW: u32 = 16;

/// The different calls that one view can take in a frame.
const SLOTS: usize = 32;
const SLOT_BYTES: usize = size_of::<Settings>().next_multiple_of(256);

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

/// Writes to a queue all land before its commands run, so calls that differ need slots of their own.
pub struct SettingsBuffer {
    buffer: wgpu::Buffer,
    /// Offsets and what they hold, least recently used first.
    slots: Vec<(u32, Settings)>,
}

impl SettingsBuffer {
    pub const TYPE: wgpu::BindingType = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: true,
        min_binding_size: None,
    };

    pub fn new(device: &wgpu::Device) -> Self {
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let buffer =
            crate::pass::buffer(device, "shade settings", (SLOTS * SLOT_BYTES) as u64, usage);
        Self { buffer, slots: Vec::new() }
    }

    /// The offset of a slot that holds `settings`. It is written only if none does yet.
    pub fn offset_of(&mut self, queue: &wgpu::Queue, settings: &Settings) -> u32 {
        let known = self.slots.iter().rposition(|(_, held)| held == settings);
        let offset = match known.or((self.slots.len() == SLOTS).then_some(0)) {
            Some(slot) => self.slots.remove(slot).0,
            None => (self.slots.len() * SLOT_BYTES) as u32,
        };
        if known.is_none() {
            queue.write_buffer(&self.buffer, offset.into(), bytemuck::bytes_of(settings));
        }
        self.slots.push((offset, *settings));
        offset
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        let size = wgpu::BufferSize::new(size_of::<Settings>() as u64);
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.buffer, offset: 0, size })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_and_wgsl_agree_on_the_layout_of_the_settings() {
        let module =
            naga::front::wgsl::parse_str(&vgeo_shaders::shading::copy(0..1, true)).unwrap();
        let mut types = module.types.iter().map(|(_, ty)| ty);
        let settings = types.find(|ty| ty.name.as_deref() == Some("ShadeSettings")).unwrap();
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
