// Sorts the instances by Morton code: a radix sort, four bits a round. Each lane takes a run of
// keys in order, which keeps the sort stable without subgroups or waiting between workgroups.

import package::gpu::stage::stage;
import package::scene::hierarchy::{instance_order, scene};
import package::scene::instance::load_instance_from;

// Two arrays of (key, instance) that take turns, then a count for each digit and run.
var<storage, read_write> sort_pairs: array<vec2<u32>>;
var<storage, read_write> digit_counts: array<u32>;

const SORT_RUN = 128u;
const DIGITS = 16u;
const SCAN_LANES = 256u;

var<workgroup> partial_sums: array<u32, SCAN_LANES>;

// Each bit halves the longest remaining side, so a flat scene spends none on its height (Vinkler,
// Bittner and Havran 2017, "Extended Morton Codes for High Performance BVH Construction").
@compute @workgroup_size(256)
fn make_keys(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= scene.instance_count {
        return;
    }
    var position = load_instance_from(thread.x, scene.cell, vec3(0.0)).translation;
    var extent = scene.extent;
    var key = 0u;
    for (var bit = 0u; bit < 32u; bit++) {
        let along_x = extent.x >= max(extent.y, extent.z);
        let along_y = !along_x && extent.y >= extent.z;
        let axis = vec3<f32>(vec3(along_x, along_y, !along_x && !along_y));
        extent -= 0.5 * extent * axis;
        let upper = dot(position - extent, axis) >= 0.0;
        position -= f32(upper) * extent * axis;
        key = (key << 1u) | u32(upper);
    }
    sort_pairs[thread.x] = vec2(key, thread.x);
}

fn run_count() -> u32 {
    return (scene.instance_count + SORT_RUN - 1u) / SORT_RUN;
}

fn source_pair(index: u32) -> vec2<u32> {
    return sort_pairs[stage.round % 2u * scene.instance_count + index];
}

fn digit_slot(pair: vec2<u32>, run: u32) -> u32 {
    return (pair.x >> (4u * stage.round)) % DIGITS * run_count() + run;
}

@compute @workgroup_size(64)
fn count_digits(@builtin(global_invocation_id) thread: vec3<u32>) {
    let run = thread.x;
    if run >= run_count() {
        return;
    }
    for (var digit = 0u; digit < DIGITS; digit++) {
        digit_counts[digit * run_count() + run] = 0u;
    }
    for (var i = run * SORT_RUN; i < min((run + 1u) * SORT_RUN, scene.instance_count); i++) {
        digit_counts[digit_slot(source_pair(i), run)]++;
    }
}

@compute @workgroup_size(SCAN_LANES)
fn scan_counts(@builtin(local_invocation_index) lane: u32) {
    let total = DIGITS * run_count();
    let share = (total + SCAN_LANES - 1u) / SCAN_LANES;
    let end = min((lane + 1u) * share, total);
    var sum = 0u;
    for (var i = lane * share; i < end; i++) {
        sum += digit_counts[i];
    }
    partial_sums[lane] = sum;
    workgroupBarrier();
    var start = 0u;
    for (var earlier = 0u; earlier < lane; earlier++) {
        start += partial_sums[earlier];
    }
    for (var i = lane * share; i < end; i++) {
        let count = digit_counts[i];
        digit_counts[i] = start;
        start += count;
    }
}

@compute @workgroup_size(64)
fn move_pairs(@builtin(global_invocation_id) thread: vec3<u32>) {
    let run = thread.x;
    for (var i = run * SORT_RUN; i < min((run + 1u) * SORT_RUN, scene.instance_count); i++) {
        let pair = source_pair(i);
        let position = digit_counts[digit_slot(pair, run)];
        digit_counts[digit_slot(pair, run)] = position + 1u;
        sort_pairs[(stage.round + 1u) % 2u * scene.instance_count + position] = pair;
    }
}

@compute @workgroup_size(256)
fn store_order(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x < scene.instance_count {
        let index = sort_pairs[thread.x].y;
        instance_order[thread.x] = index;
        instance_order[scene.instance_count + index] = thread.x;
    }
}
