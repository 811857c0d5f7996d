//! Records one phase of the traversal: batches, instances, the meshes' trees, then clusters.

use super::lists::{LIST_BATCHES, LIST_CLUSTERS, LIST_DEFERRED, LIST_NODES};
use super::{Recorder, Stage};
use crate::view::Plan;
use vgeo_shaders::visibility::Kernel;

/// Jobs that a culling workgroup takes at a time.
const CULL_LANES: u32 = 64;

pub(crate) fn clear(recorder: &mut Recorder, plan: &Plan) {
    const QUADS_A_WORKGROUP: u64 = 4 * 256;
    let groups = (plan.visibility_bytes / 16).div_ceil(QUADS_A_WORKGROUP).clamp(1, 65_535);
    recorder.dispatch(Kernel::Clear, Stage::FIRST, groups as u32);
}

pub(crate) fn traverse(recorder: &mut Recorder, plan: &Plan, stage: Stage) {
    let capabilities = recorder.gpu.capabilities;
    let last = &plan.last_counters.0[stage.set];
    let groups_for = |list: usize| {
        let most = plan.lists.capacity(list).div_ceil(CULL_LANES);
        capabilities.workgroups(last[list].div_ceil(CULL_LANES), most)
    };

    let batches = plan.lists.capacity(LIST_BATCHES);
    recorder.dispatch(Kernel::CullBatches, stage, batches.div_ceil(CULL_LANES).max(1));
    let expected = last[LIST_BATCHES] + last[LIST_DEFERRED] / CULL_LANES;
    recorder.dispatch(Kernel::CullInstances, stage, capabilities.workgroups(expected, batches));
    for round in 0..plan.tree_depth {
        let groups = groups_for(LIST_NODES + round as usize);
        recorder.dispatch(Kernel::CullNodes, stage.round(round), groups);
    }
    recorder.dispatch(Kernel::CullClusters, stage, groups_for(LIST_CLUSTERS));
}

/// Does nothing unless a list has overflowed.
pub(crate) fn fall_back(recorder: &mut Recorder, plan: &Plan) {
    const BYTES_A_WORKGROUP_CLEARS: u64 = 1 << 16;
    let to_clear = plan.visibility_bytes.div_ceil(BYTES_A_WORKGROUP_CLEARS) as u32;
    let groups = plan.lists.capacity(LIST_BATCHES).max(to_clear);
    // One instance a lane keeps a software driver within its loop limit.
    let expected = if recorder.gpu.capabilities.is_cpu { groups } else { 0 };
    let groups = recorder.gpu.capabilities.workgroups(expected, groups);
    recorder.dispatch(Kernel::FallBack, Stage::SECOND, groups);
}
