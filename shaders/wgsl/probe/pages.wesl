// For tests: asks for pages as culling would, and sums what the pool holds for each.

import package::stream::feedback::report_page;
import package::stream::pool::pool_word;
import package::stream::tables::{NONE, load_group, load_mesh, page_address};

struct Job {
    mesh: u32,
    page: u32,
    key: u32,
    words: u32,
    // 0 if the page is not wanted.
    error_over_tau: f32,
    address: u32,
    sum: u32,
}

var<storage, read_write> probes: array<Job>;

@compute @workgroup_size(64)
fn probe_pages(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= arrayLength(&probes) {
        return;
    }
    let job = probes[thread.x];
    let mesh = load_mesh(job.mesh);
    if job.error_over_tau > 0.0 {
        report_page(job.key, job.error_over_tau / 2.0);
        report_page(job.key, job.error_over_tau);
    }
    let address = page_address(job.key);
    var sum = bitcast<u32>(load_group(mesh, mesh.group_count - 1u).lod_error);
    for (var word = 0u; address != NONE && word < job.words; word += 101u) {
        sum = sum * 31u + pool_word(address * 4u + word);
    }
    probes[thread.x].address = address;
    probes[thread.x].sum = sum;
}
