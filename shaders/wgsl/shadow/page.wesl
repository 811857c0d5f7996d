// A shadow map is made of pages, and each page is a small view of its own. With SHADOW_PAGES the cull
// and raster kernels serve many of them at once, and `view` is that of the item at hand.

import package::view::camera::{page_defaults, view};

const PAGE_SIDE = 128u;
const PAGE_TEXELS = 16384u;
const MOST_PAGES = 8192u;
// The words of the pool that come before its pages.
const POOL_HEAD_WORDS = 83008u;

// What a page's picture depends on, besides the scene.
struct PageView {
    clip_from_world: mat4x4<f32>,
    world_from_clip: mat4x4<f32>,
    cull_eye: vec4<f32>,
    eye_cell: vec3<i32>,
    flags: u32,
    eye_offset: vec3<f32>,
    lod_scale: f32,
    lod_near: f32,
    reach_per_error: f32,
    // How far the page's cut and the receivers' may lie apart, in texels.
    cuts_apart: f32,
    // Changes whenever every page must be drawn again.
    epoch: u32,
}

// A place in the pool.
struct Slot {
    view: PageView,
    // Of the page that it holds, or 0.
    key: u32,
    last_used: u32,
    // It must be drawn before it is used again.
    is_stale: atomic<u32>,
}

struct Slots {
    // The slots that this frame draws.
    due_count: u32,
    due: array<u32, MOST_PAGES>,
    slots: array<Slot>,
}

var<storage, read_write> shadow_slots: Slots;
var<private> current_slot: u32;

fn enter_page(slot: u32) {
    @if(SHADOW_PAGES) {
        let page = shadow_slots.slots[slot].view;
        current_slot = slot;
        view = page_defaults;
        view.clip_from_world = page.clip_from_world;
        view.cull_clip_from_world = page.clip_from_world;
        view.world_from_clip = page.world_from_clip;
        view.cull_eye = page.cull_eye;
        view.eye_cell = page.eye_cell;
        view.eye_offset = page.eye_offset;
        view.flags |= page.flags;
        view.lod_scale = page.lod_scale;
        view.pixel_scale = page.lod_scale;
        view.lod_near = page.lod_near;
        view.reach_per_error = page.reach_per_error;
    }
}

// The current page, if there is one, will not hold: what it shows has changed, or will.
fn mark_stale() {
    @if(SHADOW_PAGES)
    if atomicLoad(&shadow_slots.slots[current_slot].is_stale) == 0u {
        atomicStore(&shadow_slots.slots[current_slot].is_stale, 1u);
    }
}
