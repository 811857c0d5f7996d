//! From instances to a visibility buffer: the instance hierarchy, culling, raster and Hi-Z.

use crate::streaming::{FEEDBACK, PoolKind, TABLES};
use crate::texturing::{MASK, MATERIAL};

macro_rules! wgsl {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../wgsl/", $name, ".wgsl"))),+) };
}

const VIEW: &str = wgsl!("view", "lists");
const WORK: &str = wgsl!("stage", "work");
const SCENE: &str = wgsl!("instance_layout", "scene", "stage");

/// The view, the tables, instances, and the positions and attributes of clusters: bindings 0, 1, 3
/// and 4.
pub fn geometry(pool: PoolKind) -> String {
    let access = wgsl!("instance_layout", "instance", "cluster", "attributes");
    [TABLES, MATERIAL, pool.source(), VIEW, access].concat()
}

/// Reads the visibility buffer, at bindings 5 and 6. Needs [`geometry`].
pub const VISIBILITY: &str = wgsl!("work_read", "visibility");
/// `projected_error` and the cut rule. Needs [`geometry`].
pub const CUT: &str = wgsl!("cut");
/// Reads the last frame's transforms, at binding 12. Needs [`geometry`].
pub const MOTION: &str = wgsl!("motion");
/// Reads overdraw and tile overlap, at binding 11. Needs [`geometry`].
pub const OVERDRAW: &str = wgsl!("overdraw_read");

/// How a rasterizer writes its fragments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    /// One 64-bit atomic a fragment, in place of two passes with 32-bit ones.
    pub atomic64: bool,
    /// Fragments are counted for the debug views.
    pub count_overdraw: bool,
}

impl Output {
    fn all() -> impl Iterator<Item = Self> {
        (0..4).map(|bits| Self { atomic64: bits & 1 != 0, count_overdraw: bits & 2 != 0 })
    }

    fn source(self) -> String {
        let write = if self.atomic64 { wgsl!("write_atomic") } else { wgsl!("write_portable") };
        let count =
            if self.count_overdraw { wgsl!("overdraw_count") } else { wgsl!("overdraw_ignore") };
        [wgsl!("snap", "alpha_test"), MASK, write, count].concat()
    }
}

/// The kind of depth texture that the host adds to the Hi-Z buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OccluderKind {
    /// It adds none.
    None,
    /// One sample a pixel.
    Single,
    /// Several.
    Multisampled,
}

/// A compute entry point, with the choices that its source depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// Scatters changed instance rows.
    UpdateInstances,
    /// Gives each instance a Morton code.
    MakeKeys,
    /// The first step of a round of the sort.
    CountDigits,
    /// Its second.
    ScanCounts,
    /// Its third.
    MovePairs,
    /// Stores the sorted order and its inverse.
    StoreOrder,
    /// Fits boxes around batches of instances.
    Refit,
    /// Empties a view.
    Clear,
    /// Culls batches of instances.
    CullBatches,
    /// Culls instances.
    CullInstances,
    /// Runs a round of the traversal.
    CullNodes,
    /// Selects, culls and bins clusters.
    CullClusters,
    /// Selects a coarser cut after an overflow.
    FallBack,
    /// Draws the small triangles of opaque clusters.
    RasterClusters(Output),
    /// Draws those of alpha-masked clusters.
    RasterMaskedClusters(Output),
    /// Draws large and clipped triangles.
    RasterTiles(Output),
    /// Writes the hardware rasterizer's indirect draws.
    WriteDraws,
    /// Builds five levels of the Hi-Z buffer.
    ReduceDepth(OccluderKind),
    /// Sums overdraw by tile.
    ClassifyTiles,
}

impl Kernel {
    /// Every kernel, in every variant.
    pub fn all() -> Vec<Self> {
        use Kernel::*;
        let mut all = vec![UpdateInstances, MakeKeys, CountDigits, ScanCounts, MovePairs];
        all.extend([StoreOrder, Refit, Clear, CullBatches, CullInstances, CullNodes, CullClusters]);
        all.extend([FallBack, WriteDraws, ClassifyTiles]);
        let occluders = [OccluderKind::None, OccluderKind::Single, OccluderKind::Multisampled];
        all.extend(occluders.map(ReduceDepth));
        for output in Output::all() {
            all.extend(
                [RasterClusters, RasterMaskedClusters, RasterTiles].map(|kind| kind(output)),
            );
        }
        all
    }

    /// The name of its function.
    pub fn entry_point(self) -> &'static str {
        match self {
            Self::UpdateInstances => "update_instances",
            Self::MakeKeys => "make_keys",
            Self::CountDigits => "count_digits",
            Self::ScanCounts => "scan_counts",
            Self::MovePairs => "move_pairs",
            Self::StoreOrder => "store_order",
            Self::Refit => "refit",
            Self::Clear => "clear",
            Self::CullBatches => "cull_batches",
            Self::CullInstances => "cull_instances",
            Self::CullNodes => "cull_nodes",
            Self::CullClusters => "cull_clusters",
            Self::FallBack => "fall_back",
            Self::RasterClusters(_) | Self::RasterMaskedClusters(_) => "raster_clusters",
            Self::RasterTiles(_) => "raster_tiles",
            Self::WriteDraws => "write_draws",
            Self::ReduceDepth(_) => "reduce_depth",
            Self::ClassifyTiles => "classify_tiles",
        }
    }

    /// Its whole source.
    pub fn source(self, pool: PoolKind) -> String {
        let cull = |pass| {
            let tests = wgsl!("cut", "bounds", "route");
            [&geometry(pool), WORK, FEEDBACK, tests, pass].concat()
        };
        let raster = |output: Output, pass: &str| {
            [&geometry(pool), WORK, &output.source(), wgsl!("coverage"), pass].concat()
        };
        let raster_bin = |output, bin| {
            raster(output, &format!("const RASTER_BIN = {bin};\n{}", wgsl!("raster_clusters")))
        };
        match self {
            Self::UpdateInstances => [SCENE, wgsl!("update_instances")].concat(),
            Self::MakeKeys
            | Self::CountDigits
            | Self::ScanCounts
            | Self::MovePairs
            | Self::StoreOrder => [SCENE, wgsl!("instance", "sort")].concat(),
            Self::Refit => [TABLES, SCENE, wgsl!("instance", "refit")].concat(),
            Self::Clear => [VIEW, WORK, wgsl!("clear")].concat(),
            Self::CullBatches | Self::CullInstances => cull(wgsl!("append", "cull_instances")),
            Self::CullNodes => cull(wgsl!("append", "cull_nodes")),
            Self::CullClusters => cull(wgsl!("append", "cull_clusters")),
            Self::FallBack => cull(wgsl!("fallback")),
            Self::RasterClusters(output) => raster_bin(output, "BIN_COMPUTE"),
            Self::RasterMaskedClusters(output) => raster_bin(output, "BIN_COMPUTE_MASKED"),
            Self::RasterTiles(output) => raster(output, wgsl!("raster_tiles")),
            Self::WriteDraws => [VIEW, WORK, wgsl!("hardware_draws")].concat(),
            Self::ReduceDepth(occluder) => {
                let occluder = match occluder {
                    OccluderKind::None => wgsl!("occluder_none"),
                    OccluderKind::Single => wgsl!("occluder_single"),
                    OccluderKind::Multisampled => wgsl!("occluder_multisampled"),
                };
                [VIEW, VISIBILITY, occluder, wgsl!("stage", "hiz")].concat()
            }
            Self::ClassifyTiles => [VIEW, wgsl!("overlap")].concat(),
        }
    }
}

/// The hardware rasterizer: the vertex entry point `pull_vertex`, and the fragment entry points
/// `draw_opaque` and `draw_masked`.
pub fn hardware_raster(pool: PoolKind, output: Output) -> String {
    [&geometry(pool), &output.source(), wgsl!("stage", "work_read", "raster_hardware")].concat()
}

/// The name and whole source of every shader of this module.
pub fn variants() -> Vec<(String, String)> {
    let mut variants: Vec<(String, String)> = Vec::new();
    for pool in PoolKind::ALL {
        let kernels = Kernel::all().into_iter().map(|it| (format!("{it:?}"), it.source(pool)));
        let hardware =
            Output::all().map(|it| (format!("Hardware({it:?})"), hardware_raster(pool, it)));
        for (name, source) in kernels.chain(hardware) {
            if variants.iter().all(|(_, known)| *known != source) {
                variants.push((format!("{name}, {pool:?} pool"), source));
            }
        }
    }
    variants
}
