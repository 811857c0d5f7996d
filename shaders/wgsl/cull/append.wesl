// Appends to the work lists a workgroup at a time, since atomics on one address run in series.

import package::cull::route::Route;
import package::gpu::stage::stage;
import package::stream::cluster::Cluster;
import package::view::lists::{BINS, COUNT_TRIANGLES, LISTS, SECOND_PHASE, VISIBLE_SECOND_PHASE};
import package::view::work::{counter, put_item, work};

const CULL_LANES = 64u;
// The counters of the two phases. Each lane looks after one or two.
const TALLIES = 2u * LISTS;

var<workgroup> tallies: array<atomic<u32>, TALLIES>;
var<workgroup> tally_starts: array<u32, TALLIES>;
var<workgroup> shared_length: u32;

// Starts a kernel: every lane calls it, and gets the first lane's `length`.
fn begin_appending(lane: u32, length: u32) -> u32 {
    for (var list = lane; list < TALLIES; list += CULL_LANES) {
        atomicStore(&tallies[list], 0u);
    }
    if lane == 0u {
        shared_length = length;
    }
    return workgroupUniformLoad(&shared_length);
}

// What a lane does with its job: it adds `count` items to one list. They are `item`, then `item`
// with its second word counted up.
struct Outcome {
    list: u32,
    count: u32,
    item: vec2<u32>,
}

fn culled(list: u32) -> Outcome {
    return Outcome(stage.phase + list, 1u, vec2(0u));
}

fn drawn(index: u32, cluster: Cluster, destination: Route) -> Outcome {
    if !destination.is_drawn {
        return Outcome();
    }
    atomicAdd(&tallies[stage.phase + COUNT_TRIANGLES], cluster.triangle_count);
    let phase = select(0u, VISIBLE_SECOND_PHASE, stage.phase == SECOND_PHASE);
    return Outcome(stage.phase + destination.bin, 1u, vec2(index | destination.flags | phase, cluster.address));
}

// Every lane calls it, and gets the position of its first item.
fn reserve(lane: u32, outcome: Outcome) -> u32 {
    var offset = 0u;
    if outcome.count > 0u {
        offset = atomicAdd(&tallies[outcome.list], outcome.count);
    }
    workgroupBarrier();
    let total = atomicExchange(&tallies[lane], 0u);
    if total > 0u {
        var start = atomicAdd(&work.counters[lane], total);
        if lane >= SECOND_PHASE && lane < SECOND_PHASE + BINS {
            start += counter(lane - SECOND_PHASE);
        }
        tally_starts[lane] = start;
    }
    // The counters past the lanes are figures, and have no items to place.
    if CULL_LANES + lane < TALLIES {
        let figure = atomicExchange(&tallies[CULL_LANES + lane], 0u);
        if figure > 0u {
            atomicAdd(&work.counters[CULL_LANES + lane], figure);
        }
    }
    workgroupBarrier();
    return tally_starts[outcome.list] + offset;
}

fn put_run(list: u32, position: u32, count: u32, item: vec2<u32>) {
    for (var i = 0u; i < count; i++) {
        put_item(list, position + i, item + vec2(0u, i));
    }
}

fn append(lane: u32, outcome: Outcome) {
    put_run(outcome.list, reserve(lane, outcome), outcome.count, outcome.item);
}
