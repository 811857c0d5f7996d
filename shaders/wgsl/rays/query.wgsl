// The ray query of a view's pixel. Like `trace.wgsl` it is plain WGSL, with the linked names of `primary.wesl`.

@group(1) @binding(0) var vgeo_ray_scene: acceleration_structure;

fn vgeo_crossing_of(found: RayIntersection) -> vgeo_Crossing {
    return vgeo_Crossing(
        found.instance_index, found.instance_custom_data, found.geometry_index, found.primitive_index,
        found.front_face, select(0.0, found.t, found.kind == RAY_QUERY_INTERSECTION_TRIANGLE),
    );
}

// No triangle counts as opaque, since the view may not draw its instance or its back.
fn vgeo_first_stop(pixel: vec2<u32>) -> vgeo_Crossing {
    var query: ray_query;
    let start = vgeo_on_near_plane(pixel);
    let ray = RayDesc(RAY_FLAG_FORCE_NO_OPAQUE, 0xffu, length(start), 1e30, vgeo_view_eye(), normalize(start));
    rayQueryInitialize(&query, vgeo_ray_scene, ray);
    while rayQueryProceed(&query) {
        if vgeo_stops_primary_ray(vgeo_crossing_of(rayQueryGetCandidateIntersection(&query)), pixel) {
            rayQueryConfirmIntersection(&query);
        }
    }
    return vgeo_crossing_of(rayQueryGetCommittedIntersection(&query));
}
