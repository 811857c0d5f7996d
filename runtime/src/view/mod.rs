//! A camera's share of the renderer: its visibility buffer, work lists and history.

mod buffers;
mod capacity;
mod frame;
mod settings;
mod snapshot;
mod uniform;

pub(crate) use frame::{Plan, Purpose};
pub use settings::{Raster, ViewDescriptor, ViewKind, ViewSettings};
pub use snapshot::{DrawnCluster, Snapshot, Visibility};

use crate::pass::bindings::BindGroups;
use crate::pass::lists::{COUNTER_BYTES, ListLayout, RawCounters};
use crate::readback::Readbacks;
use crate::{Camera, Counters, shade};
use buffers::ViewBuffers;
use capacity::Capacity;
use serde::Serialize;
use std::sync::Arc;

/// One picture a frame. All views of a [`Renderer`](crate::Renderer) share its pool.
///
/// A view is at most 16,384 pixels a side, and takes its size from each frame's camera.
pub struct View {
    /// How it selects and draws.
    pub settings: ViewSettings,
    pub(crate) label: Arc<str>,
    pub(crate) kind: ViewKind,
    pub(crate) shading: shade::ViewShading,
    /// The last frame that was drawn, unless that had no pixels.
    pub(crate) drawn: Option<Drawn>,
    /// Whether the next frame counts overdraw.
    pub(crate) diagnostics: bool,
    /// The last frame in which it was used.
    frame: u64,
    buffers: ViewBuffers,
    bind_groups: BindGroups,
    capacity: Option<Capacity>,
    readbacks: Readbacks<Sent>,
    last_counters: RawCounters,
    stats: ViewStats,
    is_settled: bool,
}

/// What a view's visibility buffer was drawn with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Drawn {
    pub frame: u64,
    pub camera: Camera,
    pub settings: ViewSettings,
    /// The threshold, raised by any pressure on the pool or the lists.
    pub tau: f32,
    pub diagnostics: bool,
    /// The Hi-Z buffer was built.
    has_history: bool,
    lists: ListLayout,
}

/// What counters on their way back belong to.
struct Sent {
    frame: u64,
    capacity: Capacity,
    most_capacity: u32,
    root_clusters: u64,
}

/// A view's figures. They come from the GPU without a stall, so they are a few frames old.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewStats {
    /// The frame that `counters` belong to; 0 until the first come back.
    pub frame: u64,
    /// What culling did in it.
    pub counters: Counters,
    /// The frames so far in which a list overflowed.
    pub overflows: u64,
    /// The clusters above the roots that its lists held.
    pub capacity: u32,
    /// How far it raised the threshold because the lists could not grow.
    pub tau_scale: f32,
}

impl View {
    pub(crate) fn new(device: &wgpu::Device, label: Arc<str>, descriptor: &ViewDescriptor) -> Self {
        Self {
            settings: descriptor.settings,
            label,
            kind: descriptor.kind,
            shading: Default::default(),
            drawn: None,
            diagnostics: false,
            frame: 0,
            buffers: ViewBuffers::new(device),
            bind_groups: BindGroups::default(),
            capacity: None,
            readbacks: Readbacks::new(COUNTER_BYTES),
            last_counters: RawCounters::default(),
            stats: ViewStats::default(),
            is_settled: false,
        }
    }

    /// Its name in errors and timings.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its latest figures.
    pub fn stats(&self) -> &ViewStats {
        &self.stats
    }

    /// Whether the latest frame to come back had room for its whole cut, and asks for no change.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub(crate) fn binding(&self, number: u32) -> Option<wgpu::BindingResource<'_>> {
        self.buffers.binding(number)
    }

    pub(crate) fn generation(&self) -> u64 {
        self.buffers.generation
    }

    fn collect_counters(&mut self) {
        self.readbacks.collect(|sent, bytes| {
            let raw: RawCounters = bytemuck::pod_read_unaligned(bytes);
            let overflowed = raw.fell_back() || raw.tiles() > sent.capacity.clusters;
            // Tiles ask for growth, but a coarser cut would not make them fewer.
            let tiles = raw.tiles().min(sent.most_capacity / 3);
            let needed = raw.needed_capacity(sent.root_clusters).max(tiles.into());
            let next = sent.capacity.after(needed, sent.most_capacity);
            let is_current = self.capacity == Some(sent.capacity);
            if is_current {
                self.capacity = Some(next);
            }
            self.is_settled = is_current && next == sent.capacity;
            self.last_counters = raw;
            self.stats = ViewStats {
                frame: sent.frame,
                counters: raw.summary(),
                overflows: self.stats.overflows + u64::from(overflowed),
                capacity: sent.capacity.clusters,
                tau_scale: sent.capacity.tau_scale,
            };
        });
    }
}
