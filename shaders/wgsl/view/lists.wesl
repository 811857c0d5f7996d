// The work lists of a view. Each has a counter in each of three sets: the first phase, the second,
// and the fallback. What a test culls goes to a list that has a counter and no storage.

import package::view::camera::{page_defaults, view};

const LISTS = 34u;
const SECOND_PHASE = LISTS;
const FALLBACK = 2u * LISTS;
// The phase of the passes that draw everything that either phase found.
const ID_PHASE = FALLBACK;
// Set once the fallback has replaced both phases.
const OVERFLOWED = 3u * LISTS;
// Where each hardware bin's draw starts.
const HARDWARE_STARTS = OVERFLOWED + 1u;
const BLENDED_TILES = OVERFLOWED + LIST_TILES;
const TRACED_TILES = OVERFLOWED + LIST_CLUSTERS;
// For each blended layer, the box around its pixels: the greatest x and y, then those of their complements.
const LAYER_BOXES = 4u * LISTS;
// Shadow pages have no layers, and keep their figures there.
const SHADOW_FIGURES = LAYER_BOXES;
const COUNTERS = 5u * LISTS;

// Bins of visible clusters come in pairs that share a region: small clusters fill it from the
// bottom and full ones from the top. An item's index in the buffer is its slot.
const BIN_COMPUTE = 0u;
const BIN_COMPUTE_MASKED = 2u;
const BIN_BLENDED = 4u;
const BIN_HARDWARE = 6u;
const BIN_HARDWARE_TWO_SIDED = 8u;
const BIN_HARDWARE_MASKED = 10u;
const BINS = 12u;
// The most triangles, and vertices, of a small cluster.
const SMALL_CLUSTER = 32u;

const LIST_BATCHES = 12u;
// In the first phase, batches that wait for the second; in the second, such instances.
const LIST_DEFERRED = 13u;
// One for each round of the traversal.
const LIST_NODES = 14u;
const LIST_CLUSTERS = 20u;
const LIST_TILES = 21u;
const COUNT_TRIANGLES = 22u;
// Each of these three is followed by its SUBPIXEL and OCCLUDED count.
const INSTANCES_OUTSIDE = 23u;
const NODES_OUTSIDE = 26u;
const CLUSTERS_OUTSIDE = 29u;
const CULLED_BY_ERROR = 32u;
const CULLED_BY_CONE = 33u;

// A visible cluster is (instance | flags, its address in the pool).
const VISIBLE_INSTANCE = 0x00ffffffu;
const VISIBLE_TWO_SIDED = 0x01000000u;
// Each of its pixels is tested: it is masked or blended, or a clipping plane or a host's shader may cut it.
const VISIBLE_MASKED = 0x02000000u;
const VISIBLE_HARDWARE = 0x04000000u;
const VISIBLE_SECOND_PHASE = 0x08000000u;
const VISIBLE_FALLBACK = 0x10000000u;
// It stands in for finer clusters that are not resident.
const VISIBLE_WAITING = 0x20000000u;
// A host's shader moves its vertices or discards its pixels, so that shader's own kernels draw it.
const VISIBLE_HOSTED = 0x40000000u;
// A ray found it, for one pixel.
const VISIBLE_TRACED = 0x80000000u;

fn list_extent(kind: u32) -> vec4<u32> {
    @if(SHADOW_PAGES) return page_defaults.lists[kind];
    @else return view.lists[kind];
}

fn list_capacity(list: u32) -> u32 {
    return list_extent(list % LISTS).z;
}

fn item_index(list: u32, position: u32) -> u32 {
    let kind = list % LISTS;
    let extent = list_extent(kind);
    let start = select(extent.x, extent.y, list / LISTS == 1u);
    return start + select(position, extent.z - 1u - position, kind < BINS && kind % 2u == 1u);
}
