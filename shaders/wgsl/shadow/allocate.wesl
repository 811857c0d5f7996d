// Gives every page that was asked for a slot, and lists those that must be drawn. Which pages a frame
// gets depends on its requests alone, never on what the pool held. One workgroup does it all.

import package::shadow::describe::{is_same_view, page_view};
import package::shadow::page::shadow_slots;
import package::shadow::place::{LAST_LIGHT_LEVEL, SUN, key_of, page_with_key, parent_of};
import package::shadow::pool::{HAS_SLOT, shadow_pool};
import package::shadow::requests::{MARKING_ROUND, entry_of, list_place, request, shadow_requests};
import package::stream::tables::NONE;
import package::view::lists::{COUNTERS, SHADOW_FIGURES};
import package::view::work::work;

const ALLOCATE_LANES = 256u;
// Each round takes a level from the sun or the lights, or an eighth of the lights.
const MOST_ROUNDS = 160u;
// Unused slots are taken oldest first, by the octave of their age.
const AGES = 34u;

// Its figures, among the counters.
const PAGES_WANTED = 0u;
const PAGES_USED = 1u;
const PAGES_DRAWN = 2u;
const SUN_COARSENING = 3u;
const LIGHT_COARSENING = 4u;
const LIGHTS_DROPPED = 5u;

var<workgroup> request_count: u32;
var<workgroup> sun_pages: atomic<u32>;
// Those that have a parent.
var<workgroup> fine_light_pages: atomic<u32>;
var<workgroup> age_places: array<atomic<u32>, AGES>;
var<workgroup> slots_taken: atomic<u32>;
var<workgroup> due_count: atomic<u32>;

fn store_figure(figure: u32, value: u32) {
    atomicStore(&work.counters[SHADOW_FIGURES + figure], value);
}

// Every lane calls it, and learns how many pages the last round asked for.
fn end_round(lane: u32) -> u32 {
    storageBarrier();
    workgroupBarrier();
    if lane == 0u {
        request_count = atomicExchange(&shadow_requests.count, 0u);
        atomicStore(&sun_pages, 0u);
        atomicStore(&fine_light_pages, 0u);
    }
    storageBarrier();
    return workgroupUniformLoad(&request_count);
}

fn listed_key(round: u32, position: u32) -> u32 {
    return atomicLoad(&shadow_requests.table[shadow_requests.lists[list_place(round, position)]].key);
}

// Makes the sun or the lights coarser, whichever has more pages, until all fit. Lights that cannot
// be coarser go without, the last first. Returns the last round and its length.
fn fit(lane: u32) -> vec2<u32> {
    let wanted = end_round(lane);
    var count = wanted;
    var round = MARKING_ROUND;
    var coarsening = vec2(0u);
    var lights_kept = shadow_pool.frame.light_count;
    for (; count > shadow_pool.frame.slot_count && round < MOST_ROUNDS; round++) {
        for (var position = lane; position < count; position += ALLOCATE_LANES) {
            let id = page_with_key(listed_key(round, position));
            if id.source == SUN {
                atomicAdd(&sun_pages, 1u);
            } else if id.level < LAST_LIGHT_LEVEL {
                atomicAdd(&fine_light_pages, 1u);
            }
        }
        workgroupBarrier();
        let takes_sun = 2u * atomicLoad(&sun_pages) >= count;
        let takes_lights = !takes_sun && atomicLoad(&fine_light_pages) > 0u;
        coarsening += vec2<u32>(vec2(takes_sun, takes_lights));
        lights_kept = select(lights_kept * 7u / 8u, lights_kept, takes_sun || takes_lights);
        for (var position = lane; position < count; position += ALLOCATE_LANES) {
            var id = page_with_key(listed_key(round, position));
            if select(takes_lights, takes_sun, id.source == SUN) {
                id = parent_of(id);
            }
            if id.source == SUN || id.source < lights_kept {
                request(key_of(id), round + 1u);
            }
        }
        count = end_round(lane);
    }
    if lane == 0u {
        shadow_requests.coarsening = coarsening;
        store_figure(PAGES_WANTED, wanted);
        store_figure(PAGES_USED, count);
        store_figure(SUN_COARSENING, coarsening.x);
        store_figure(LIGHT_COARSENING, coarsening.y);
        store_figure(LIGHTS_DROPPED, shadow_pool.frame.light_count - lights_kept);
    }
    return vec2(round, min(count, shadow_pool.frame.slot_count));
}

// 0 for a slot that holds nothing of use, and AGES - 1 for one that this frame uses.
fn age_rank(slot: u32) -> u32 {
    let age = shadow_pool.frame.number - shadow_slots.slots[slot].last_used;
    let is_spent = shadow_slots.slots[slot].key == 0u || atomicLoad(&shadow_slots.slots[slot].is_stale) != 0u;
    return select(1u + countLeadingZeros(age), 0u, is_spent && age != 0u);
}

// Pages that the pool holds keep their slots. All slots are then listed by rank, in place of the round before's requests.
fn keep_held_pages(lane: u32, round: u32) {
    for (var slot = lane; slot < shadow_pool.frame.slot_count; slot += ALLOCATE_LANES) {
        let key = shadow_slots.slots[slot].key;
        var at = NONE;
        if key != 0u {
            at = entry_of(key, false);
        }
        if at != NONE && atomicLoad(&shadow_requests.table[at].value) == round {
            atomicStore(&shadow_requests.table[at].value, HAS_SLOT | slot);
            shadow_slots.slots[slot].last_used = shadow_pool.frame.number;
        }
        atomicAdd(&age_places[age_rank(slot)], 1u);
    }
    workgroupBarrier();
    if lane == 0u {
        var start = 0u;
        for (var rank = 0u; rank < AGES; rank++) {
            start += atomicExchange(&age_places[rank], start);
        }
    }
    workgroupBarrier();
    for (var slot = lane; slot < shadow_pool.frame.slot_count; slot += ALLOCATE_LANES) {
        shadow_requests.lists[list_place(round + 1u, atomicAdd(&age_places[age_rank(slot)], 1u))] = slot;
    }
}

fn place_page(round: u32, position: u32) {
    let at = shadow_requests.lists[list_place(round, position)];
    let key = atomicLoad(&shadow_requests.table[at].key);
    let value = atomicLoad(&shadow_requests.table[at].value);
    let page = page_view(page_with_key(key));
    var slot = value & ~HAS_SLOT;
    if value < HAS_SLOT {
        slot = shadow_requests.lists[list_place(round + 1u, atomicAdd(&slots_taken, 1u))];
        atomicStore(&shadow_requests.table[at].value, HAS_SLOT | slot);
        shadow_slots.slots[slot].key = key;
        shadow_slots.slots[slot].last_used = shadow_pool.frame.number;
    } else if atomicLoad(&shadow_slots.slots[slot].is_stale) == 0u && is_same_view(page, shadow_slots.slots[slot].view) {
        return;
    }
    shadow_slots.slots[slot].view = page;
    atomicStore(&shadow_slots.slots[slot].is_stale, shadow_pool.frame.is_pressed);
    shadow_slots.due[atomicAdd(&due_count, 1u)] = slot;
}

@compute @workgroup_size(ALLOCATE_LANES)
fn allocate(@builtin(local_invocation_index) lane: u32) {
    if lane < COUNTERS {
        atomicStore(&work.counters[lane], 0u);
    }
    if lane < AGES {
        atomicStore(&age_places[lane], 0u);
        atomicStore(&slots_taken, 0u);
        atomicStore(&due_count, 0u);
    }
    let last = fit(lane);
    keep_held_pages(lane, last.x);
    storageBarrier();
    for (var position = lane; position < last.y; position += ALLOCATE_LANES) {
        place_page(last.x, position);
    }
    workgroupBarrier();
    if lane == 0u {
        shadow_slots.due_count = atomicLoad(&due_count);
        store_figure(PAGES_DRAWN, atomicLoad(&due_count));
    }
}
