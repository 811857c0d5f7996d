// The hardware rasterizer: one instance a cluster, with vertices pulled from the pool.

struct Fragment {
    @builtin(position) @invariant position: vec4<f32>,
    @location(0) @interpolate(flat) id: u32,
}

@vertex
fn pull_vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) position: u32) -> Fragment {
    let bin = index / 384u;
    let triangle = index % 384u / 3u;
    let slot = item_index(bin, work.counters[HARDWARE_STARTS + bin] + position);
    let item = work.items[slot];
    let cluster = load_cluster(item.y);
    if triangle >= cluster.triangle_count {
        return Fragment(vec4(2.0, 2.0, 0.0, 1.0), 0u);
    }
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let corner = select(index % 3u, 2u - index % 3u, is_mirrored(instance));
    var clip = clip_position(instance, load_mesh(instance.mesh), cluster, triangle_vertices(cluster, triangle)[corner]);
    // Left to snap a vertex itself, the hardware could round it away from a compute neighbour's.
    if is_snappable(clip) {
        clip = vec4(steps_from_center(clip) / steps_per_ndc() * clip.w, clip.zw);
    }
    return Fragment(clip, (slot << 7u) | triangle);
}

fn pixel_index(fragment: Fragment) -> u32 {
    return u32(fragment.position.y) * view.size.x + u32(fragment.position.x);
}

@fragment
fn draw_opaque(fragment: Fragment) {
    if fragment.position.z > 0.0 {
        count_fragment(pixel_index(fragment));
        write_visibility(pixel_index(fragment), fragment.position.z, fragment.id);
    }
}

@fragment
fn draw_masked(fragment: Fragment, @builtin(front_facing) front: bool) {
    let item = work.items[fragment.id >> 7u];
    if fragment.position.z <= 0.0 || (!front && (item.x & VISIBLE_TWO_SIDED) == 0u) {
        return;
    }
    count_fragment(pixel_index(fragment));
    if !is_hidden(pixel_index(fragment), fragment.position.z)
        && passes_alpha_test(load_masked_triangle(item, fragment.id & 127u), vec2<u32>(fragment.position.xy)) {
        write_visibility(pixel_index(fragment), fragment.position.z, fragment.id);
    }
}
