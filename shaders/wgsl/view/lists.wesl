// The work lists of a view. Each has a counter in each of three sets: the first phase, the second,
// and the fallback. What a test culls goes to a list that has a counter and no storage.

import package::view::camera::view;

const LISTS = 32u;
const SECOND_PHASE = LISTS;
const FALLBACK = 2u * LISTS;
// Set once the fallback has replaced both phases.
const OVERFLOWED = 3u * LISTS;
// Where each hardware bin's draw starts.
const HARDWARE_STARTS = OVERFLOWED + 1u;
const COUNTERS = 4u * LISTS;

// Bins of visible clusters come in pairs that share a region: small clusters fill it from the
// bottom and full ones from the top. An item's index in the buffer is its slot.
const BIN_COMPUTE = 0u;
const BIN_COMPUTE_MASKED = 2u;
const BIN_HARDWARE = 4u;
const BIN_HARDWARE_TWO_SIDED = 6u;
const BIN_HARDWARE_MASKED = 8u;
const BINS = 10u;
// The most triangles, and vertices, of a small cluster.
const SMALL_CLUSTER = 32u;

const LIST_BATCHES = 10u;
// In the first phase, batches that wait for the second; in the second, such instances.
const LIST_DEFERRED = 11u;
// One for each round of the traversal.
const LIST_NODES = 12u;
const LIST_CLUSTERS = 18u;
const LIST_TILES = 19u;
const COUNT_TRIANGLES = 20u;
// Each of these three is followed by its SUBPIXEL and OCCLUDED count.
const INSTANCES_OUTSIDE = 21u;
const NODES_OUTSIDE = 24u;
const CLUSTERS_OUTSIDE = 27u;
const CULLED_BY_ERROR = 30u;
const CULLED_BY_CONE = 31u;

// A visible cluster is (instance | flags, its address in the pool).
const VISIBLE_INSTANCE = 0x00ffffffu;
const VISIBLE_TWO_SIDED = 0x01000000u;
const VISIBLE_MASKED = 0x02000000u;
const VISIBLE_HARDWARE = 0x04000000u;
const VISIBLE_SECOND_PHASE = 0x08000000u;
const VISIBLE_FALLBACK = 0x10000000u;
// It stands in for finer clusters that are not resident.
const VISIBLE_WAITING = 0x20000000u;

fn list_capacity(list: u32) -> u32 {
    return view.lists[list % LISTS].z;
}

fn item_index(list: u32, position: u32) -> u32 {
    let kind = list % LISTS;
    let extent = view.lists[kind];
    let start = select(extent.x, extent.y, list / LISTS == 1u);
    return start + select(position, extent.z - 1u - position, kind < BINS && kind % 2u == 1u);
}
