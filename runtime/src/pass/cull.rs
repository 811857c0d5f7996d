//! Records one phase of the traversal: batches, instances, the meshes' trees, then clusters.

use super::Plan;
use super::lists::{LIST_BATCHES, LIST_CLUSTERS, LIST_DEFERRED, LIST_NODES};
use crate::gpu::wgsl::cull::{append::CULL_LANES, clear, clusters, fallback, instances, nodes};
use crate::gpu::{Features, Gpu, Kernel, Recorder, Stage};

pub(super) struct Cull {
    clear: Kernel,
    batches: Kernel,
    instances: Kernel,
    nodes: Kernel,
    clusters: Kernel,
    fallback: Kernel,
}

impl Cull {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            clear: gpu.lean_kernel(&clear::CLEAR),
            batches: gpu.lean_kernel(&instances::CULL_BATCHES),
            instances: gpu.lean_kernel(&instances::CULL_INSTANCES),
            nodes: gpu.lean_kernel(&nodes::CULL_NODES),
            clusters: gpu.lean_kernel(&clusters::CULL_CLUSTERS),
            fallback: gpu.lean_kernel(&fallback::FALL_BACK),
        }
    }

    pub fn expect_pages(&self, gpu: &Gpu, features: Features) {
        for kernel in [&self.instances, &self.nodes, &self.clusters, &self.fallback] {
            gpu.expect(kernel, features);
        }
    }

    pub fn clear(&self, recorder: &mut Recorder, plan: &Plan) {
        const QUADS_A_WORKGROUP: u64 = 4 * 256;
        let groups = (plan.visibility_bytes / 16).div_ceil(QUADS_A_WORKGROUP).clamp(1, 65_535);
        recorder.dispatch(&self.clear, groups as u32);
    }

    pub fn traverse(&self, recorder: &mut Recorder, plan: &Plan, stage: Stage) {
        let capabilities = recorder.gpu.capabilities;
        let last = &plan.last_counters.0[stage.set];
        let groups_for = |list: usize| {
            let most = plan.lists.capacity(list).div_ceil(CULL_LANES);
            capabilities.workgroups(last[list].div_ceil(CULL_LANES), most)
        };

        recorder.stage = stage;
        let batches = plan.lists.capacity(LIST_BATCHES);
        if !plan.skips_batches {
            recorder.dispatch(&self.batches, batches.div_ceil(CULL_LANES));
        }
        let expected = last[LIST_BATCHES] + last[LIST_DEFERRED] / CULL_LANES;
        recorder.dispatch(&self.instances, capabilities.workgroups(expected, batches));
        for round in 0..plan.tree_depth {
            recorder.stage = stage.round(round);
            recorder.dispatch(&self.nodes, groups_for(LIST_NODES + round as usize));
        }
        recorder.stage = stage;
        recorder.dispatch(&self.clusters, groups_for(LIST_CLUSTERS));
    }

    /// Does nothing unless a list has overflowed.
    pub fn fall_back(&self, recorder: &mut Recorder, plan: &Plan) {
        const BYTES_A_WORKGROUP_CLEARS: u64 = 1 << 16;
        let capabilities = recorder.gpu.capabilities;
        let to_clear = plan.visibility_bytes.div_ceil(BYTES_A_WORKGROUP_CLEARS) as u32;
        let groups = plan.lists.capacity(LIST_BATCHES).max(to_clear);
        // One instance a lane keeps a software driver within its loop limit. Pages list far fewer
        // batches than they could, and none at rest.
        let is_paged = recorder.features & Features::SHADOW_PAGES != Features::NONE;
        let batches = if is_paged { plan.last_counters.0[0][LIST_BATCHES] } else { groups };
        let expected = if capabilities.is_cpu { batches } else { 0 };
        recorder.stage = Stage::SECOND;
        recorder.dispatch(&self.fallback, capabilities.workgroups(expected, groups));
    }
}
