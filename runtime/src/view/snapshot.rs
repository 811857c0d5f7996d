//! Copies a view's visibility buffer and cut to the CPU, for tests and tools.

use super::{View, ViewKind};
use crate::Renderer;
use crate::pass::lists::{COUNTER_BYTES, ListLayout, RawCounters};
use crate::readback::Readbacks;
use glam::UVec2;

const VISIBLE_INSTANCE: u32 = 0x00ff_ffff;
const VISIBLE_HARDWARE: u32 = 0x0400_0000;

/// A cluster that a frame drew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DrawnCluster {
    /// Which placed mesh it belongs to. Rows count from 0 in the order in which meshes are placed,
    /// and a removed one's is used again.
    pub row: u32,
    /// Where its record lies in the pool, in units of 16 bytes.
    pub address: u32,
    /// Whether the hardware rasterizer drew it.
    pub hardware: bool,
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
    readbacks: [Readbacks<()>; 2],
    arrived: [Option<Vec<u32>>; 2],
    size: UVec2,
    kind: ViewKind,
    lists: ListLayout,
}

impl Renderer {
    /// Starts to copy out the frame that `view` has just drawn, if it drew one. This is for tests
    /// and tools: it copies many megabytes.
    pub fn snapshot(&self, encoder: &mut wgpu::CommandEncoder, view: &View) -> Option<Snapshot> {
        let drawn = view.drawn.as_ref()?;
        let readbacks = [&view.buffers.visibility, &view.buffers.work].map(|source| {
            let mut readback = Readbacks::new(source.size());
            readback.request(&self.gpu.device, encoder, source, ());
            readback
        });
        let (size, kind, lists) = (drawn.camera.size, view.kind, drawn.lists);
        Some(Snapshot { readbacks, arrived: [None, None], size, kind, lists })
    }
}

impl Snapshot {
    /// The copy, once its encoder has been submitted and has run, and the device has been polled.
    pub fn try_read(&mut self) -> Option<Visibility> {
        for (readback, words) in self.readbacks.iter_mut().zip(&mut self.arrived) {
            readback.collect(|(), bytes| *words = Some(bytemuck::pod_collect_to_vec(bytes)));
        }
        let [Some(pixels), Some(work)] = &self.arrived else { return None };
        let (counters, items) = work.split_at(COUNTER_BYTES as usize / 4);
        let counters: &RawCounters = bytemuck::from_bytes(bytemuck::cast_slice(counters));
        let cluster = |slot: u32| {
            let [head, address] = *items.as_chunks().0.get(slot as usize)?;
            let hardware = head & VISIBLE_HARDWARE != 0;
            Some(DrawnCluster { row: head & VISIBLE_INSTANCE, address, hardware })
        };
        let mut clusters: Vec<_> = self.lists.drawn_slots(counters).filter_map(cluster).collect();
        clusters.sort_unstable();

        let count = self.size.element_product() as usize;
        let (depth, triangles) = match self.kind {
            ViewKind::Shadow => (bytemuck::cast_slice(&pixels[..count]).to_vec(), Vec::new()),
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
