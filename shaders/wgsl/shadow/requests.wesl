// The pages that a frame needs: a hash table, and a list of the entries that each round has asked for.
// Marking is the first round. Each later one asks for coarser pages in place of the last one's.

import package::shadow::pool::{MOST_PROBES, TABLE_ENTRIES, first_entry};
import package::stream::tables::NONE;

struct Entry {
    key: atomic<u32>,
    // The last round that asked for it, until it has a slot.
    value: atomic<u32>,
}

// It starts as the pool's own table does, which is a copy of it.
struct Requests {
    coarsening: vec2<u32>,
    count: atomic<u32>,
    @align(16) table: array<Entry, TABLE_ENTRIES>,
    // Rounds take turns on its halves.
    lists: array<u32>,
}

var<storage, read_write> shadow_requests: Requests;

const MARKING_ROUND = 1u;

// The entry that has a key or, with `adds`, that then gets it. Else NONE.
fn entry_of(key: u32, adds: bool) -> u32 {
    var at = first_entry(key);
    for (var probe = 0u; probe < MOST_PROBES; probe++) {
        var held = atomicLoad(&shadow_requests.table[at].key);
        if held == 0u {
            if !adds {
                break;
            }
            let swap = atomicCompareExchangeWeak(&shadow_requests.table[at].key, 0u, key);
            held = select(swap.old_value, key, swap.exchanged);
        }
        if held == key {
            return at;
        }
        at = (at + u32(held != 0u)) % TABLE_ENTRIES;
    }
    return NONE;
}

fn list_place(round: u32, position: u32) -> u32 {
    return round % 2u * TABLE_ENTRIES + position;
}

fn request(key: u32, round: u32) {
    let at = entry_of(key, true);
    if at != NONE && atomicLoad(&shadow_requests.table[at].value) < round
        && atomicMax(&shadow_requests.table[at].value, round) < round {
        shadow_requests.lists[list_place(round, atomicAdd(&shadow_requests.count, 1u))] = at;
    }
}
