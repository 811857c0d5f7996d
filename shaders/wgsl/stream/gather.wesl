// Turns the frame's feedback into a report for the CPU, and clears it for the next frame.

import package::stream::feedback::feedback;

const GATHER_GROUPS = 15u;
const GATHER_THREADS = 256u;

struct Report {
    // How many pages were listed; `requests` may be too short for all of them.
    count: u32,
    // Their sum depends on the requests but not on their order, so a repeat need not be read.
    digests: array<u32, GATHER_GROUPS>,
    requests: array<vec2<u32>>,
}

var<storage, read_write> page_report: Report;

var<workgroup> group_digest: atomic<u32>;

// Jarzynski and Olano 2020, "Hash Functions for GPU Rendering": the PCG hash.
fn scramble(value: u32) -> u32 {
    let state = value * 747796405u + 2891336453u;
    let word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

@compute @workgroup_size(GATHER_THREADS)
fn gather(
    @builtin(global_invocation_id) thread: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3<u32>,
) {
    let count = atomicLoad(&feedback.listed);
    var digest = 0u;
    for (var entry = thread.x; entry < count; entry += GATHER_GROUPS * GATHER_THREADS) {
        let key = atomicLoad(&feedback.rows[2u * entry + 1u]);
        let urgency = atomicExchange(&feedback.rows[2u * key], 0u);
        digest += scramble(scramble(key) + urgency);
        if entry < arrayLength(&page_report.requests) {
            page_report.requests[entry] = vec2(key, urgency);
        }
    }
    atomicAdd(&group_digest, digest);
    storageBarrier();
    workgroupBarrier();
    if lane == 0u {
        page_report.digests[group.x] = atomicLoad(&group_digest);
        if atomicAdd(&feedback.gatherers, 1u) == GATHER_GROUPS - 1u {
            page_report.count = count;
            atomicStore(&feedback.listed, 0u);
            atomicStore(&feedback.gatherers, 0u);
        }
    }
}
