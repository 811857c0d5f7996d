//! Where a view's work lists lie in its buffer, and what their counters say. See `lists.wesl`.

use crate::gpu::wgsl::view::lists;
use crate::scene::BATCH_INSTANCES;
use serde::Serialize;

/// The shaders' numbers, as indices.
macro_rules! indices {
    ($($name:ident)+) => { $(pub(crate) const $name: usize = lists::$name as usize;)+ };
}

indices! {
    LISTS BINS BIN_COMPUTE BIN_COMPUTE_MASKED BIN_BLENDED BIN_HARDWARE BIN_HARDWARE_MASKED
    LIST_BATCHES LIST_DEFERRED LIST_NODES LIST_CLUSTERS LIST_TILES COUNT_TRIANGLES
    INSTANCES_OUTSIDE NODES_OUTSIDE CLUSTERS_OUTSIDE CULLED_BY_ERROR CULLED_BY_CONE
}
const _: () = assert!(LIST_CLUSTERS - LIST_NODES == vgeo_format::MAX_TREE_DEPTH as usize);

pub(crate) const COUNTER_BYTES: u64 = size_of::<RawCounters>() as u64;
/// A visibility id has 25 bits for the slot.
const MOST_SLOTS: u64 = 1 << 25;
/// About this many clusters are tested for each that is drawn.
const CANDIDATES: u32 = 3;
/// The tiles of large triangles that there is room for, for each cluster.
pub(crate) const TILES: u32 = 4;
/// Their lengths over the capacity: three for nodes, two for clusters and one for tiles.
const QUEUES: u64 = 3 + 2 * CANDIDATES as u64 + TILES as u64;

/// What a view's lists must hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Demand {
    pub instances: u32,
    /// Every bin holds this many clusters besides the capacity.
    pub root_clusters: u64,
    pub masked: bool,
    pub blended: bool,
    pub hardware: bool,
    /// For the lists of shadow pages, how many there can be; else 0. Such lists have no second phase.
    pub pages: u32,
}

impl Demand {
    fn item_bytes(&self) -> u64 {
        if self.pages > 0 { 12 } else { 8 }
    }

    fn has_bin(&self, bin: usize) -> bool {
        let is_masked = matches!(bin & !1, BIN_COMPUTE_MASKED | BIN_HARDWARE_MASKED);
        (self.masked || !is_masked)
            && (self.blended || bin & !1 != BIN_BLENDED)
            && (self.hardware || bin < BIN_HARDWARE)
    }

    fn regions(&self) -> u64 {
        (0..BINS).step_by(2).filter(|&bin| self.has_bin(bin)).count() as u64
    }

    fn batches(&self) -> u32 {
        self.instances.div_ceil(BATCH_INSTANCES)
    }

    /// Opening them all takes less time than a dispatch that would cull some.
    pub fn has_few_batches(&self) -> bool {
        self.batches() <= 32 && self.pages == 0
    }

    fn items_left(&self, binding_bytes: u64) -> u64 {
        let fixed = u64::from(self.instances) + 2 * u64::from(self.batches());
        ((binding_bytes - COUNTER_BYTES) / self.item_bytes())
            .min(u32::MAX.into())
            .saturating_sub(fixed)
    }

    /// The most root clusters that leave any capacity.
    pub fn most_roots(&self, binding_bytes: u64) -> u64 {
        let slots = self.items_left(binding_bytes).saturating_sub(QUEUES).min(MOST_SLOTS);
        (slots / self.regions()).saturating_sub(1)
    }

    /// The greatest capacity that fits one binding and the ids.
    pub fn most_capacity(&self, binding_bytes: u64) -> u32 {
        let roots = self.regions() * self.root_clusters;
        let by_size =
            self.items_left(binding_bytes).saturating_sub(roots) / (self.regions() + QUEUES);
        by_size.min(MOST_SLOTS.saturating_sub(roots) / self.regions()) as u32
    }
}

/// For each list, its start in the first phase and in the second, and its capacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ListLayout {
    pub extents: [[u32; 4]; LISTS],
    /// The candidates that there is room for besides those that the capacity gives.
    root_candidates: u32,
    item_bytes: u64,
}

impl ListLayout {
    /// `capacity` is at most [`Demand::most_capacity`].
    pub fn new(demand: &Demand, capacity: u32, binding_bytes: u64) -> Self {
        // An instance of one root cluster skips the list of candidates. Any other may be in it with
        // all its roots, until there is a last frame's depth to cull by.
        let used = demand.regions() * (demand.root_clusters + u64::from(capacity))
            + QUEUES * u64::from(capacity);
        let room = demand.items_left(binding_bytes).saturating_sub(used) / 2;
        let has_many_roots = demand.root_clusters > u64::from(demand.instances);
        let root_candidates =
            if has_many_roots { demand.root_clusters.min(room) as u32 } else { 0 };
        let mut extents = [[0; 4]; LISTS];
        let mut items = 0;
        let mut take = |length: u32| {
            items += length;
            items - length
        };
        let bin_capacity = demand.root_clusters as u32 + capacity;
        for bin in (0..BINS).step_by(2).filter(|&bin| demand.has_bin(bin)) {
            let start = take(bin_capacity);
            extents[bin..bin + 2].fill([start, start, bin_capacity, 0]);
        }
        // Each page lists its own batches, in the room that a second phase would have for nodes.
        let batches = demand.batches();
        let listed = batches.saturating_mul(demand.pages.max(1)).min(batches + capacity);
        let start = take(listed);
        extents[LIST_BATCHES] = [start, start, listed, 0];
        let if_retested = |length: u32| if demand.pages == 0 { length } else { 0 };
        let deferred = if_retested(demand.instances);
        extents[LIST_DEFERRED] = [take(batches), take(deferred), deferred, 0];
        // Rounds take turns on two queues; a third keeps the nodes that wait for the second phase.
        let turns = [take(capacity), take(capacity)];
        for (round, extent) in extents[LIST_NODES..LIST_CLUSTERS].iter_mut().enumerate() {
            *extent = [turns[round % 2], turns[round % 2], capacity, 0];
        }
        extents[LIST_NODES][1] = take(if_retested(capacity));
        let candidates = CANDIDATES * capacity + root_candidates;
        extents[LIST_CLUSTERS] = [take(candidates), take(if_retested(candidates)), candidates, 0];
        let tiles = take(TILES * capacity);
        extents[LIST_TILES] = [tiles, tiles, TILES * capacity, 0];
        Self { extents, root_candidates, item_bytes: u64::from(items) * demand.item_bytes() }
    }

    pub fn bytes(&self) -> u64 {
        COUNTER_BYTES + self.item_bytes
    }

    /// What the lists hold besides the capacity.
    pub fn reserved(&self, demand: &Demand) -> Reserved {
        Reserved {
            bins: demand.root_clusters,
            candidates: self.root_candidates,
            batches: demand.batches(),
        }
    }

    /// Whether the queues' room, which is free after raster, has a slot for each of so many pixels.
    pub fn has_spare_slots(&self, pixels: u64) -> bool {
        u64::from(self.extents[LIST_BATCHES][0]) + pixels <= MOST_SLOTS.min(self.item_bytes / 8)
    }

    pub fn capacity(&self, list: usize) -> u32 {
        self.extents[list][2]
    }

    /// The slots of the clusters in the picture.
    pub fn drawn_slots(&self, counters: &RawCounters) -> impl Iterator<Item = u32> {
        (0..BINS).flat_map(move |bin| {
            let [start, _, capacity, _] = self.extents[bin];
            let count = counters.drawn(bin).min(capacity.into()) as u32;
            let first = if bin % 2 == 0 { start } else { start + capacity - count };
            first..first + count
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reserved {
    bins: u64,
    candidates: u32,
    batches: u32,
}

/// The counters of the first phase, the second and the fallback; then flags, and boxes.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub(crate) struct RawCounters(pub [[u32; LISTS]; 5]);

impl RawCounters {
    pub fn fell_back(&self) -> bool {
        self.0[3][0] != 0
    }

    fn both_phases(&self, list: usize) -> u64 {
        u64::from(self.0[0][list]) + u64::from(self.0[1][list])
    }

    /// What ended up in the picture.
    pub fn drawn(&self, list: usize) -> u64 {
        if self.fell_back() { self.0[2][list].into() } else { self.both_phases(list) }
    }

    /// The capacity that the frame would have needed, as far as it got.
    pub fn needed_capacity(&self, reserved: Reserved) -> u64 {
        let pairs =
            (0..BINS).step_by(2).map(|bin| self.both_phases(bin) + self.both_phases(bin + 1));
        let queues = self.0[..2].iter().flat_map(|set| {
            let candidates =
                set[LIST_CLUSTERS].saturating_sub(reserved.candidates).div_ceil(CANDIDATES);
            let batches = set[LIST_BATCHES].saturating_sub(reserved.batches);
            set[LIST_NODES..LIST_CLUSTERS].iter().copied().chain([candidates, batches])
        });
        let bins = pairs.map(|clusters| clusters.saturating_sub(reserved.bins));
        bins.chain(queues.map(u64::from)).fold(0, u64::max)
    }

    pub fn tiles(&self) -> u32 {
        self.0[..4].iter().map(|set| set[LIST_TILES]).fold(0, u32::max)
    }

    pub fn blended_tiles(&self) -> u32 {
        self.0[3][LIST_TILES]
    }

    pub fn summary(&self) -> Counters {
        let culled = |outside: usize| Culled {
            outside: self.both_phases(outside),
            between_pixels: self.both_phases(outside + 1),
            occluded: self.both_phases(outside + 2),
        };
        let bins = |range: std::ops::Range<usize>| BinCounts {
            small: range.clone().step_by(2).map(|bin| self.drawn(bin)).sum(),
            full: range.step_by(2).map(|bin| self.drawn(bin + 1)).sum(),
        };
        let in_batches = self.both_phases(LIST_BATCHES) * u64::from(BATCH_INSTANCES);
        let retested = if self.fell_back() { &[] } else { &self.0[1][..BINS] };
        Counters {
            instances_tested: in_batches + u64::from(self.0[1][LIST_DEFERRED]),
            nodes_tested: (LIST_NODES..LIST_CLUSTERS).map(|list| self.both_phases(list)).sum(),
            clusters_tested: self.both_phases(LIST_CLUSTERS),
            instances_culled: culled(INSTANCES_OUTSIDE),
            nodes_culled: culled(NODES_OUTSIDE),
            clusters_culled: culled(CLUSTERS_OUTSIDE),
            culled_by_error: self.both_phases(CULLED_BY_ERROR),
            culled_by_cone: self.both_phases(CULLED_BY_CONE),
            compute: bins(BIN_COMPUTE..BIN_COMPUTE_MASKED),
            compute_masked: bins(BIN_COMPUTE_MASKED..BIN_BLENDED),
            blended: bins(BIN_BLENDED..BIN_HARDWARE),
            hardware: bins(BIN_HARDWARE..BIN_HARDWARE_MASKED),
            hardware_masked: bins(BIN_HARDWARE_MASKED..BINS),
            clusters: (0..BINS).map(|bin| self.drawn(bin)).sum(),
            clusters_after_retest: retested.iter().map(|&count| u64::from(count)).sum(),
            triangles: self.drawn(COUNT_TRIANGLES),
            large_triangle_tiles: self.both_phases(LIST_TILES),
            traced_tiles: self.0[3][LIST_CLUSTERS].into(),
            fell_back: self.fell_back(),
        }
    }
}

/// What culling did in one frame of a view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Places in the batches of 64 instances that were opened, and instances tested again.
    pub instances_tested: u64,
    /// Nodes of the meshes' trees.
    pub nodes_tested: u64,
    /// Clusters of the groups that the traversal reached.
    pub clusters_tested: u64,
    /// Instances that their boxes ruled out.
    pub instances_culled: Culled,
    /// Nodes that their boxes ruled out.
    pub nodes_culled: Culled,
    /// Clusters that their boxes ruled out.
    pub clusters_culled: Culled,
    /// Nodes and clusters that are too fine or too coarse.
    pub culled_by_error: u64,
    /// Clusters that face away.
    pub culled_by_cone: u64,
    /// Opaque clusters drawn by the compute rasterizer.
    pub compute: BinCounts,
    /// Alpha-masked clusters drawn by it.
    pub compute_masked: BinCounts,
    /// Blended clusters, which it always draws.
    pub blended: BinCounts,
    /// Opaque clusters drawn by the hardware.
    pub hardware: BinCounts,
    /// Alpha-masked clusters drawn by it.
    pub hardware_masked: BinCounts,
    /// All clusters drawn.
    pub clusters: u64,
    /// Those of them that the last frame's depth hid, and this frame's did not.
    pub clusters_after_retest: u64,
    /// The triangles of all clusters drawn.
    pub triangles: u64,
    /// The tiles in which the compute rasterizer drew large triangles.
    pub large_triangle_tiles: u64,
    /// The tiles of 16×16 pixels that [rays resolved](crate::rays::TileTracing).
    pub traced_tiles: u64,
    /// A list overflowed, so the frame shows a coarser cut.
    pub fell_back: bool,
}

/// Boxes culled by each test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Culled {
    /// Outside the frustum.
    pub outside: u64,
    /// Covering no pixel centre.
    pub between_pixels: u64,
    /// Behind this frame's depth.
    pub occluded: u64,
}

/// Clusters in a rasterizer's bins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct BinCounts {
    /// Of at most 32 triangles and vertices.
    pub small: u64,
    /// The rest.
    pub full: u64,
}
