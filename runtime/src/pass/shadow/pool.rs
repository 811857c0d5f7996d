//! A view's pages, and what the GPU keeps to find and reuse them. See `pool.wesl` and `page.wesl`.

use super::casters::Casters;
use super::lights::{LevelRecord, LightRecord, sun_axes, sun_levels};
use super::{ShadowSettings, Shadows};
use crate::gpu::wgsl::shadow::page::{MOST_PAGES, PAGE_TEXELS, POOL_HEAD_WORDS};
use crate::gpu::wgsl::shadow::pool::{MOST_LIGHTS, SUN_LEVELS, TABLE_ENTRIES};
use crate::gpu::{Bind, Binding, Gpu, OutOfMemory, Resource, STORAGE};
use crate::pass::Picture;
use bytemuck::{Pod, Zeroable};
use glam::{DMat3, UVec2};
use wgpu::{Buffer, CommandEncoder};

/// Room for the sun's coarsest four, and for two lights.
const LEAST_PAGES: u64 = 16;
const PAGE_BYTES: u64 = 4 * PAGE_TEXELS as u64;
const HEAD_BYTES: u64 = 4 * POOL_HEAD_WORDS as u64;
const LIGHTS_START: u64 = size_of::<Head>() as u64;
const TABLE_START: u64 = LIGHTS_START + (MOST_LIGHTS as usize * size_of::<LightRecord>()) as u64;
/// With the words that come before its entries.
const TABLE_BYTES: u64 = 16 + 8 * TABLE_ENTRIES as u64;
const SLOTS_START: u64 = 16 + 4 * MOST_PAGES as u64;
const SLOT_BYTES: u64 = 208;

/// What the pool starts with.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Head {
    sun_axes: [[f32; 4]; 3],
    pixel_size: [f32; 2],
    has_sun: u32,
    light_count: u32,
    sun_texel_px: f32,
    light_texel_px: f32,
    tau: f32,
    view_tau: f32,
    air_reach: f32,
    epoch: u32,
    number: u32,
    slot_count: u32,
    is_pressed: u32,
    cuts_apart: f32,
    row_changes: u32,
    caster_changes: u32,
    receivers_origin: UVec2,
    padding: [u32; 2],
    levels: [LevelRecord; SUN_LEVELS as usize],
}

/// What has changed since the pool's last frame, each thing counted where it was and where it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Changes {
    pub rows: u32,
    pub casters: u32,
    /// It has turned in this frame and in the one before.
    pub is_sun_moving: bool,
}

impl Changes {
    pub fn count(self) -> u32 {
        self.rows + self.casters
    }
}

pub(crate) struct Pool {
    pub buffer: Buffer,
    pub pages: u32,
    pub(super) casters: Casters,
    requests: Buffer,
    slots: Buffer,
    epoch: u32,
    frames: u32,
    /// The pages' threshold in the last frame, and how far their cut and the view's could lie apart.
    errors: [f32; 2],
}

impl Pool {
    pub fn pages_within(gpu: &Gpu, bytes: u64) -> u32 {
        let room = bytes.min(gpu.capabilities.binding_bytes).saturating_sub(HEAD_BYTES);
        (room / PAGE_BYTES).clamp(LEAST_PAGES, MOST_PAGES.into()) as u32
    }

    pub fn new(gpu: &Gpu, pages: u32) -> Result<Self, OutOfMemory> {
        let (count, entries) = (u64::from(pages), u64::from(TABLE_ENTRIES));
        gpu.try_allocate(|| Self {
            buffer: gpu.buffer("shadow pool", HEAD_BYTES + count * PAGE_BYTES, STORAGE),
            pages,
            casters: Casters::new(gpu),
            requests: gpu.buffer("shadow requests", TABLE_BYTES + 2 * 4 * entries, STORAGE),
            slots: gpu.buffer("shadow slots", SLOTS_START + count * SLOT_BYTES, STORAGE),
            epoch: 0,
            frames: 0,
            errors: [0.0; 2],
        })
    }

    /// Returns how many changes that makes.
    pub fn set_casters(&mut self, gpu: &Gpu, shadows: &Shadows) -> Result<u32, crate::Error> {
        self.casters.update(gpu, shadows.casters)
    }

    /// Has every page drawn again before it is used.
    pub fn forget_pages(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// Writes the lights as `seen` sees them. The pages are drawn at `tau`.
    pub fn upload(
        &mut self,
        gpu: &Gpu,
        (shadows, settings): (&Shadows, &ShadowSettings),
        seen: &Picture,
        tau: f32,
        changes: Changes,
    ) {
        // A texel is at least half as wide as it may be.
        let texels_a_pixel = 2.0 / settings.texel_widths().into_iter().fold(f32::MAX, f32::min);
        let cuts_apart = tau + seen.tau * texels_a_pixel;
        if std::mem::replace(&mut self.errors, [tau, cuts_apart]) != self.errors {
            self.forget_pages();
        }
        self.frames = self.frames.wrapping_add(1);

        let (eye, pixel) = (seen.camera.eye(), seen.camera.pixel_scale().recip());
        let axes = shadows.to_sun.map_or(DMat3::IDENTITY, sun_axes);
        let head = Head {
            sun_axes: [0, 1, 2].map(|axis| axes.col(axis).as_vec3().extend(0.0).into()),
            pixel_size: if seen.camera.is_orthographic() { [pixel, 0.0] } else { [0.0, pixel] },
            has_sun: shadows.to_sun.is_some().into(),
            light_count: shadows.lights.len() as u32,
            sun_texel_px: match changes.is_sun_moving {
                true => settings.moving_sun_texel_px,
                false => settings.sun_texel_px,
            },
            light_texel_px: settings.light_texel_px,
            tau,
            view_tau: seen.tau,
            air_reach: settings.air_reach,
            epoch: self.epoch,
            number: self.frames,
            slot_count: self.pages,
            is_pressed: (tau != settings.tau).into(),
            cuts_apart,
            row_changes: changes.rows,
            caster_changes: changes.casters,
            receivers_origin: shadows.receivers.map_or(UVec2::ZERO, |it| it.origin),
            padding: [0; 2],
            levels: sun_levels(axes, eye),
        };
        let lights = Vec::from_iter(shadows.lights.iter().map(|light| light.record(eye)));
        let bytes = [bytemuck::bytes_of(&head), bytemuck::cast_slice(&lights)].concat();
        gpu.queue.write_buffer(&self.buffer, 0, &bytes);
    }

    pub(super) fn clear_requests(&self, encoder: &mut CommandEncoder) {
        encoder.clear_buffer(&self.requests, 0, Some(TABLE_BYTES));
    }

    /// Lets lookups find the pages that this frame has asked for, and no others.
    pub(super) fn publish(&self, encoder: &mut CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.requests, 0, &self.buffer, TABLE_START, TABLE_BYTES);
    }
}

impl Bind for Pool {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        Some(Resource::Buffer(match binding {
            Binding::ShadowPool => &self.buffer,
            Binding::ShadowRequests => &self.requests,
            Binding::ShadowSlots => &self.slots,
            Binding::HostCasters => &self.casters.records,
            _ => return None,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Features, wgsl};

    #[test]
    fn rust_and_wgsl_agree_on_the_layout_of_a_pool() {
        let source = wgsl::shadow::allocate::ALLOCATE.source(Features::NONE).wgsl;
        let module = naga::front::wgsl::parse_str(&source).unwrap();
        let layout = |name: &str| {
            let mut types = module.types.iter().map(|(_, ty)| ty);
            let found = types.find(|ty| ty.name == Some(format!("vgeo_{name}"))).unwrap();
            let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{name}") };
            (Vec::from_iter(members.iter().map(|it| u64::from(it.offset))), u64::from(*span))
        };
        macro_rules! offsets {
            ($($field:ident)+) => { [$(std::mem::offset_of!(Head, $field) as u64),+] };
        }
        let frame = offsets!(
            sun_axes pixel_size has_sun light_count sun_texel_px light_texel_px tau view_tau
            air_reach epoch number slot_count is_pressed cuts_apart row_changes caster_changes
            receivers_origin
        );
        assert_eq!(layout("ShadowFrame").0, frame);
        let [levels] = offsets!(levels);
        let pool = [0, levels, LIGHTS_START, TABLE_START, TABLE_START + 16, HEAD_BYTES];
        assert_eq!(layout("Pool").0, pool);
        assert_eq!(layout("Requests").0, [0, 8, 16, TABLE_BYTES]);
        assert_eq!((layout("Slots").0[2], layout("Slot").1), (SLOTS_START, SLOT_BYTES));
    }
}
