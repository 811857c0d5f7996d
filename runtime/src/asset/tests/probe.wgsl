// Asks for pages as culling would, and sums what the pool holds for each.

struct Job {
    mesh: u32,
    page: u32,
    words: u32,
    // 0 if the page is not wanted.
    error_over_tau: f32,
    address: u32,
    sum: u32,
}

@group(0) @binding(3) var<storage, read_write> jobs: array<Job>;

@compute @workgroup_size(64)
fn probe(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= arrayLength(&jobs) {
        return;
    }
    let job = jobs[thread.x];
    let mesh = load_mesh(job.mesh);
    if job.error_over_tau > 0.0 {
        report_page(mesh, job.page, job.error_over_tau / 2.0);
        report_page(mesh, job.page, job.error_over_tau);
    }
    let address = page_address(mesh, job.page);
    var sum = load_group(mesh, mesh.group_count - 1u).page;
    for (var word = 0u; address != NONE && word < job.words; word += 101u) {
        sum = sum * 31u + pool_word(address * 4u + word);
    }
    jobs[thread.x].address = address;
    jobs[thread.x].sum = sum;
}
