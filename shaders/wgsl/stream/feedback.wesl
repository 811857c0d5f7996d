// The pages that a frame uses or wants, each listed once with its greatest urgency.

import package::shadow::page::mark_stale;
import package::stream::tables::{NONE, page_address};

struct Feedback {
    listed: atomic<u32>,
    // Workgroups of the gather pass that have read `listed`.
    gatherers: atomic<u32>,
    // Two columns with a row for every open page, so that the list cannot overflow:
    // word 2i is the urgency of page i, or 0, and word 2i + 1 is entry i of the list.
    rows: array<atomic<u32>>,
}

var<storage, read_write> feedback: Feedback;

// Sixteen steps an octave: few reports of a page then need more than the load.
const URGENCY_SHIFT = 19u;

// `error_over_tau` is the group's projected error over the view's own threshold, before pool
// pressure scales it. Reporting the ideal cut lets the scheduler compute that scale in one step.
fn report_page(key: u32, error_over_tau: f32) {
    @if(SHADOW_PAGES)
    if page_address(key) == NONE {
        mark_stale();
    }
    let urgency = bitcast<u32>(clamp(error_over_tau, 1.0, 1e30)) >> URGENCY_SHIFT;
    if atomicLoad(&feedback.rows[2u * key]) >= urgency {
        return;
    }
    if atomicMax(&feedback.rows[2u * key], urgency) == 0u {
        atomicStore(&feedback.rows[2u * atomicAdd(&feedback.listed, 1u) + 1u], key);
    }
}
