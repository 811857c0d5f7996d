// Where a rasterizer's fragments go.
//
// With 64-bit atomics, one joins depth and id. Without, a 32-bit atomic keeps the depth, and a last
// pass of the same pipeline draws everything again and writes the ids of the fragments that won. A
// depth-only view leaves that pass out.

import package::gpu::stage::stage;
import package::shadow::page::{PAGE_TEXELS, POOL_HEAD_WORDS, current_slot};
import package::view::camera::view;
import package::view::lists::ID_PHASE;

@if(ATOMIC64) var<storage, read_write> visibility: array<atomic<u64>>;
@else var<storage, read_write> visibility: array<atomic<u32>>;
var<storage, read_write> overdraw: array<atomic<u32>>;

fn depth_word(pixel: u32) -> u32 {
    @if(SHADOW_PAGES) return POOL_HEAD_WORDS + current_slot * PAGE_TEXELS + pixel;
    @else return (pixel + 1u) * view.pixel_words - 1u;
}

@if(ATOMIC64)
fn write_visibility(pixel: u32, depth: f32, id: u32) {
    atomicMax(&visibility[pixel], (u64(bitcast<u32>(depth)) << 32u) | u64(id));
}

@elif(SHADOW_PAGES)
fn write_visibility(pixel: u32, depth: f32, id: u32) {
    atomicMax(&visibility[depth_word(pixel)], bitcast<u32>(depth));
}

@else
fn write_visibility(pixel: u32, depth: f32, id: u32) {
    if stage.phase != ID_PHASE {
        atomicMax(&visibility[depth_word(pixel)], bitcast<u32>(depth));
    } else if !is_hidden(pixel, depth) {
        atomicMax(&visibility[2u * pixel], id);
    }
}

// 64-bit words cannot be read back on every device that has their maximum, and where they can it saves nothing.
@if(ATOMIC64)
fn is_hidden(pixel: u32, depth: f32) -> bool {
    return false;
}

@else
fn is_hidden(pixel: u32, depth: f32) -> bool {
    return bitcast<u32>(depth) < atomicLoad(&visibility[depth_word(pixel)]);
}

// For the debug views.
fn count_fragment(pixel: u32) {
    @if(OVERDRAW)
    if stage.phase != ID_PHASE {
        atomicAdd(&overdraw[pixel], 1u);
    }
}
