// The work lists, for the passes that fill them.

import package::gpu::stage::stage;
import package::shadow::page::{current_slot, enter_page};
import package::view::lists::{COUNTERS, FALLBACK, OVERFLOWED, SECOND_PHASE, item_index, list_capacity};

struct PagedItem {
    x: u32,
    y: u32,
    slot: u32,
}

@if(SHADOW_PAGES) alias Item = PagedItem;
@else alias Item = vec2<u32>;

struct Work {
    counters: array<atomic<u32>, COUNTERS>,
    items: array<Item>,
}

var<storage, read_write> work: Work;

fn counter(list: u32) -> u32 {
    return atomicLoad(&work.counters[list]);
}

fn list_length(list: u32) -> u32 {
    return min(counter(list), list_capacity(list));
}

// It also enters the item's shadow page, so it comes before any use of `view`.
fn load_item(index: u32) -> vec2<u32> {
    let item = work.items[index];
    @if(SHADOW_PAGES) enter_page(item.slot);
    return vec2(item.x, item.y);
}

fn store_item(index: u32, item: vec2<u32>) {
    @if(SHADOW_PAGES) work.items[index] = PagedItem(item.x, item.y, current_slot);
    @else work.items[index] = item;
}

// An item past the capacity is dropped; the counter still shows the overflow.
fn put_item(list: u32, position: u32, item: vec2<u32>) {
    if position < list_capacity(list) {
        store_item(item_index(list, position), item);
    }
}

// The start and length of the part of a bin that the current raster step draws.
fn bin_range(bin: u32) -> vec2<u32> {
    let first = list_length(bin);
    if stage.phase == 0u {
        return vec2(0u, first);
    }
    if counter(OVERFLOWED) != 0u {
        return vec2(0u, list_length(FALLBACK + bin));
    }
    let second = counter(SECOND_PHASE + bin);
    return select(vec2(0u, first + second), vec2(first, second), stage.phase == SECOND_PHASE);
}
