//! What a kernel computes for each pixel, and the dispatches that write it to a route's textures.

use super::bins::Sorter;
use super::route::Route;
use super::state::Call;
use crate::gpu::wgsl::blend::shade::SHADE_LAYERS;
use crate::gpu::wgsl::shade::{counters, debug, depth, gbuffer, ids, lit};
use crate::gpu::{Compute, Deferred, Recorder, storage_format_name};
use glam::UVec2;
use smallvec::SmallVec;
use vgeo_shaders::Shader;
use vgeo_shaders::shading::Sink;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Program {
    Lit,
    /// Albedo, normal, occlusion-roughness-metalness, emissive and motion, as outputs 0 to 4.
    GBuffer,
    Depth,
    /// The numbers of the placement and the node.
    Ids,
    Debug,
    /// A debug view that shows the rasterizers' counters.
    Counters,
    /// What each blended layer adds and lets through. It writes no target.
    Layers,
}

impl Program {
    pub(super) fn shader(self) -> &'static Shader {
        match self {
            Self::Lit => &lit::SHADE_LIT,
            Self::GBuffer => &gbuffer::WRITE_GBUFFER,
            Self::Depth => &depth::WRITE_DEPTH,
            Self::Ids => &ids::WRITE_IDS,
            Self::Debug => &debug::SHADE_DEBUG,
            Self::Counters => &counters::SHADE_COUNTERS,
            Self::Layers => &SHADE_LAYERS,
        }
    }

    pub(super) fn has_materials(self) -> bool {
        matches!(self, Self::Lit | Self::GBuffer | Self::Layers)
    }
}

pub(super) type Sinks = SmallVec<[Sink; 8]>;

/// The storage textures that a route needs, in as few dispatches as a limit on them allows.
pub(super) fn sinks_by_dispatch(route: &Route, most: u32) -> SmallVec<[Sinks; 2]> {
    let mut sinks: Sinks =
        route.direct.iter().map(|&(output, _, format)| Sink::Direct { output, format }).collect();
    let outputs = route.staged.iter().map(|(output, _)| 1 << output).sum();
    let format = storage_format_name(route.staging_format()).filter(|_| outputs != 0);
    sinks.extend(format.map(|format| Sink::Staged { outputs, format }));
    sinks.extend(route.needs_copy().then_some(Sink::StagedDepth));

    // Each dispatch tests the host's depth. What one has written passes the next one's test.
    let tested = route.storage_depth.map(|_| Sink::HostDepth);
    let room = (most as usize).saturating_sub(tested.iter().len()).max(1);
    let depth_alone = (sinks.is_empty() && tested.is_some()).then_some(&[][..]);
    let chunks = sinks.chunks(room).chain(depth_alone);
    chunks.map(|chunk| chunk.iter().copied().chain(tested).collect()).collect()
}

/// One material's share of a program.
pub(super) struct Dispatch {
    pub pipeline: Deferred<Compute>,
    /// 0 for the built-in material.
    pub shader: u8,
    pub host_group: Option<wgpu::BindGroup>,
}

impl Dispatch {
    /// A host's material runs over its bin, if there are bins. All else runs over the view.
    pub fn record(&self, recorder: &mut Recorder, call: &Call, bins: Option<&Sorter>, size: UVec2) {
        let pass = recorder.bind(self.pipeline.get(), call);
        if let Some(group) = &self.host_group {
            pass.set_bind_group(1, group, &[]);
        }
        match bins.filter(|_| self.shader != 0) {
            Some(sorter) => sorter.dispatch_bin(pass, self.shader),
            None => pass.dispatch_workgroups(size.x.div_ceil(8), size.y.div_ceil(8), 1),
        }
    }
}
