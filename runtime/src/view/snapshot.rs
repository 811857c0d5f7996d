//! Copies a view's visibility buffer and cut to the CPU, for tests and tools.

use super::{View, ViewKind};
use crate::asset::{AssetId, Assets};
use crate::gpu::wgsl::stream::cluster::CLUSTER_QUADS;
use crate::gpu::wgsl::view::lists::{VISIBLE_HARDWARE, VISIBLE_INSTANCE, VISIBLE_TRACED};
use crate::gpu::{Gpu, Readback};
use crate::pass::lists::{COUNTER_BYTES, ListLayout, RawCounters};
use glam::UVec2;
use std::collections::BTreeMap;
use std::task::Poll;
use vgeo_format::PageId;

/// A cluster that a frame drew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DrawnCluster {
    /// Which placed mesh it belongs to. Rows count from 0 in the order in which meshes are placed,
    /// and a removed one's is used again.
    pub row: u32,
    /// The asset that it comes from.
    pub asset: AssetId,
    /// Its page in that asset's file.
    pub page: PageId,
    /// Its place among that page's clusters.
    pub index: u32,
    /// Whether the hardware rasterizer drew it.
    pub hardware: bool,
    /// Whether a ray found it, in place of a rasterizer.
    pub traced: bool,
}

/// What a frame of a view holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Visibility {
    /// Pixels across and down.
    pub size: UVec2,
    /// Row by row: 1 at the near plane, falling with distance, and 0 where nothing was drawn.
    pub depth: Vec<f32>,
    /// Row by row, the cluster that shows and its triangle. Empty for a shadow view.
    pub triangles: Vec<Option<(DrawnCluster, u8)>>,
    /// Every cluster that was rasterized, sorted.
    pub clusters: Vec<DrawnCluster>,
}

/// A [`Visibility`] on its way back from the GPU.
pub struct Snapshot {
    /// The pixels and the work lists.
    readbacks: [Readback; 2],
    size: UVec2,
    kind: ViewKind,
    pixel_words: usize,
    lists: ListLayout,
    /// The resident pages, by where they start in the pool.
    pages: BTreeMap<u32, (AssetId, PageId)>,
}

impl Snapshot {
    pub(crate) fn new(
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        assets: &Assets,
        view: &View,
    ) -> Option<Self> {
        view.check_renderer(gpu).ok()?;
        let drawn = view.drawn.as_ref()?;
        let readbacks = [&view.buffers.visibility, &view.buffers.work]
            .map(|source| Readback::new(gpu, encoder, source, source.size()));
        let (size, kind, lists) = (drawn.picture.camera.size, view.kind, drawn.lists);
        let of = |asset| {
            assets.page_addresses(asset).into_iter().map(move |(page, at)| (at, (asset, page)))
        };
        let (pixel_words, pages) =
            (view.pixel_words() as usize, assets.ids().flat_map(of).collect());
        Some(Self { readbacks, size, kind, pixel_words, lists, pages })
    }

    /// The copy, once its encoder has been submitted and has run, and the device has been polled.
    pub fn try_read(&mut self) -> Option<Visibility> {
        let [Poll::Ready(Some(pixels)), Poll::Ready(Some(work))] =
            self.readbacks.each_ref().map(Readback::poll)
        else {
            return None;
        };
        let [pixels, work]: [Vec<u32>; 2] =
            [pixels, work].map(|it| bytemuck::pod_collect_to_vec(&it));
        let (counters, items) = work.split_at(COUNTER_BYTES as usize / 4);
        let counters: &RawCounters = bytemuck::from_bytes(bytemuck::cast_slice(counters));
        let cluster = |slot: u32| {
            let [head, address] = *items.as_chunks().0.get(slot as usize)?;
            let [hardware, traced] = [VISIBLE_HARDWARE, VISIBLE_TRACED].map(|it| head & it != 0);
            let (start, &(asset, page)) = self.pages.range(..=address).next_back()?;
            let index = (address - start) / CLUSTER_QUADS;
            Some(DrawnCluster {
                row: head & VISIBLE_INSTANCE,
                asset,
                page,
                index,
                hardware,
                traced,
            })
        };
        let mut clusters: Vec<_> = self.lists.drawn_slots(counters).filter_map(cluster).collect();
        clusters.sort_unstable();

        let count = self.size.element_product() as usize;
        let (depth, triangles) = match self.kind {
            ViewKind::Shadow => {
                let depths = pixels.iter().skip(self.pixel_words - 1).step_by(self.pixel_words);
                (depths.take(count).map(|&depth| f32::from_bits(depth)).collect(), Vec::new())
            }
            ViewKind::Color => (pixels.as_chunks().0[..count].iter())
                .map(|&[id, depth]| {
                    let shown = cluster(id >> 7).filter(|_| depth != 0);
                    (f32::from_bits(depth), shown.zip(Some(id as u8 & 127)))
                })
                .unzip(),
        };
        Some(Visibility { size: self.size, depth, triangles, clusters })
    }
}
