//! A camera's share of the renderer: its visibility buffer, work lists and history.

mod buffers;
mod capacity;
mod clip;
mod frame;
mod settings;
mod shadows;
mod snapshot;
mod uniform;

pub use clip::ClipPlane;
pub(crate) use frame::{Frame, Purpose};
use settings::Switches;
pub use settings::{Raster, ViewDescriptor, ViewKind, ViewSettings};
pub(crate) use shadows::ShadowMaps;
pub use snapshot::{DrawnCluster, Snapshot, Visibility};

use crate::Error;
use crate::gpu::{Gpu, Readbacks, RendererId};
use crate::pass::Picture;
use crate::pass::lists::{Counters, ListLayout, RawCounters, Reserved, TILES};
use crate::pass::shade::{DebugView, Program, ShadeError, ShadeState};
use crate::pass::shadow::{ShadowSettings, ShadowStats};
use crate::pass::unshaded::Requester;
use crate::scene::{Camera, Instances, Presence, Sight};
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
    /// Gives it [shadow maps](crate::shadow), which [`draw_lit`](crate::Renderer::draw_lit) then uses.
    pub shadows: Option<ShadowSettings>,
    pub(crate) shadow_maps: Option<ShadowMaps>,
    pub(crate) label: Arc<str>,
    switches: Switches,
    pub(crate) buffers: ViewBuffers,
    pub(crate) shading: ShadeState,
    pub(crate) requester: Requester,
    renderer: RendererId,
    presence: Presence,
    kind: ViewKind,
    /// Whether its pixels hold the triangle as well as depth. A shadow view's do where `write_shadow`
    /// must tell the coarser instances from the others.
    keeps_ids: bool,
    /// The last frame that was drawn, unless that had no pixels.
    drawn: Option<Drawn>,
    /// Whether the next frame counts overdraw.
    counts_overdraw: bool,
    /// The last frame in which it was used.
    frame: u64,
    /// The host's depth, once wgpu has accepted it.
    checked_occluder: Option<wgpu::TextureView>,
    capacity: Option<Capacity>,
    readbacks: Readbacks<Sent>,
    last_counters: RawCounters,
    stats: ViewStats,
    is_settled: bool,
}

/// What the next frame needs to know of the last.
#[derive(Clone, Copy, Debug)]
struct Drawn {
    picture: Picture,
    settings: (ViewSettings, Switches),
    /// The Hi-Z buffer was built.
    has_history: bool,
    lists: ListLayout,
}

/// What counters on their way back belong to.
struct Sent {
    frame: u64,
    capacity: Capacity,
    most_capacity: u32,
    reserved: Reserved,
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
    pub(crate) fn new(gpu: &Gpu, label: Arc<str>, descriptor: &ViewDescriptor) -> Self {
        Self {
            settings: descriptor.settings,
            shadows: None,
            shadow_maps: None,
            label,
            switches: Switches::default(),
            kind: descriptor.kind,
            keeps_ids: false,
            requester: Requester::default(),
            shading: Default::default(),
            drawn: None,
            renderer: gpu.id,
            presence: Presence::default(),
            counts_overdraw: false,
            frame: 0,
            buffers: ViewBuffers::new(gpu),
            checked_occluder: None,
            capacity: None,
            readbacks: Readbacks::default(),
            last_counters: bytemuck::Zeroable::zeroed(),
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
            && self.shadow_maps.as_ref().is_none_or(|maps| maps.is_settled_in(self.frame))
    }

    /// What [`shadow::wgsl`](crate::shadow::wgsl) reads, from the first frame that draws shadows. It
    /// stays the same buffer while the pool keeps its size.
    pub fn shadow_buffer(&self) -> Option<&wgpu::Buffer> {
        self.shadow_maps.as_ref().map(ShadowMaps::buffer)
    }

    /// The latest figures of its shadow maps.
    pub fn shadow_stats(&self) -> Option<ShadowStats> {
        self.shadow_maps.as_ref().map(ShadowMaps::stats)
    }

    /// Says which debug view its next frames will be shaded with. The overdraw and tile views need
    /// this, since the rasterizers count only for them.
    pub fn set_debug(&mut self, debug: Option<DebugView>) {
        self.counts_overdraw = debug.is_some_and(|debug| debug.program() == Program::Counters);
    }

    /// For the runtime's own tests.
    #[cfg(feature = "test-switches")]
    #[doc(hidden)]
    pub fn switches(&mut self) -> &mut Switches {
        &mut self.switches
    }

    pub(crate) fn check_renderer(&self, gpu: &Gpu) -> Result<(), Error> {
        (self.renderer == gpu.id)
            .then_some(())
            .ok_or_else(|| Error::UnknownView(self.label().into()))
    }

    /// Has the scene's placements opened for what it has just been drawn with.
    pub(crate) fn report_sight(
        &self,
        instances: &mut Instances,
        camera: &Camera,
        purpose: Purpose,
    ) {
        /// A host may draw a view only now and then, but prefetches in every frame until its cut.
        const LASTING_FRAMES: [u32; 2] = [120, 4];
        let ViewSettings { tau, lod_camera, cull_camera, clip_planes, .. } = self.settings;
        let cuts = clip_planes.iter().flatten().map(|it| [it.point, it.normal.normalize_or_zero()]);
        let sight = Sight {
            camera: lod_camera.or(cull_camera).unwrap_or(*camera),
            tau,
            cuts: cuts.collect(),
            lasts: LASTING_FRAMES[usize::from(matches!(purpose, Purpose::Prefetch))],
        };
        if camera.size.min_element() > 0 {
            instances.sights().note(&self.presence, sight);
        }
    }

    /// What it last drew, in any frame.
    pub(crate) fn last_picture(&self) -> Option<Picture> {
        self.drawn.as_ref().map(|drawn| drawn.picture)
    }

    /// What it has drawn in this frame, if `program` can run on that; `None` if it has no pixels.
    pub(crate) fn picture_for(
        &self,
        gpu: &Gpu,
        program: Program,
    ) -> Result<Option<Picture>, ShadeError> {
        self.check_renderer(gpu)?;
        let label = || self.label().to_owned();
        match self.last_picture() {
            _ if self.kind == ViewKind::Shadow && program != Program::Depth => {
                Err(ShadeError::DepthOnlyView(label()))
            }
            Some(picture) if picture.frame != gpu.frame() => {
                Err(ShadeError::NotRasterized(label()))
            }
            Some(picture) if program == Program::Counters && !picture.counts_overdraw => {
                Err(ShadeError::NoCounters(label()))
            }
            picture => Ok(picture),
        }
    }

    fn collect_counters(&mut self) {
        self.readbacks.collect(|sent, bytes| {
            let raw: RawCounters = bytemuck::pod_read_unaligned(bytes);
            let tiles = raw.tiles().div_ceil(TILES);
            let overflowed = raw.fell_back() || tiles > sent.capacity.clusters;
            // Tiles ask for growth, but a coarser cut would not make them fewer.
            let tiles = tiles.min(sent.most_capacity / 3);
            let needed = raw.needed_capacity(sent.reserved).max(tiles.into());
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
