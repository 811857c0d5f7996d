// Ray queries are an extension of naga's, which the WESL linker does not know. So this is plain WGSL, and
// uses the linked names of `hit.wesl`.

@group(0) @binding(999) var vgeo_ray_scene: acceleration_structure;

fn vgeo_hit_of(found: RayIntersection, origin: vec3<f32>, direction: vec3<f32>) -> vgeo_RayHit {
    return vgeo_RayHit(
        found.kind == RAY_QUERY_INTERSECTION_TRIANGLE, found.t, origin + direction * found.t, direction,
        found.instance_index, found.instance_custom_data, found.geometry_index, found.primitive_index,
        found.barycentrics,
    );
}

fn vgeo_query(flags: u32, origin: vec3<f32>, direction: vec3<f32>, max_distance: f32) -> vgeo_RayHit {
    var query: ray_query;
    let ray = RayDesc(flags, 0xffu, 0.0, max_distance, origin + vgeo_ray_frame.eye, direction);
    rayQueryInitialize(&query, vgeo_ray_scene, ray);
    while rayQueryProceed(&query) {
        if vgeo_stops_ray(vgeo_hit_of(rayQueryGetCandidateIntersection(&query), origin, direction)) {
            rayQueryConfirmIntersection(&query);
        }
    }
    return vgeo_hit_of(rayQueryGetCommittedIntersection(&query), origin, direction);
}

// The nearest surface along a unit direction.
fn vgeo_trace(origin: vec3<f32>, direction: vec3<f32>, max_distance: f32) -> vgeo_RayHit {
    return vgeo_query(RAY_FLAG_NONE, origin, direction, max_distance);
}

// Whether there is any.
fn vgeo_is_blocked(origin: vec3<f32>, direction: vec3<f32>, max_distance: f32) -> bool {
    return vgeo_query(RAY_FLAG_TERMINATE_ON_FIRST_HIT, origin, direction, max_distance).is_hit;
}
