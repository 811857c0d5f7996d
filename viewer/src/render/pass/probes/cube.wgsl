// Reads single probes, from `lattice`, `walls`, `faces`, `cubes` and `sky_light`.

// The mean radiance over a cosine lobe, and in alpha the share of the lobe that is sky.
fn cube_light(probe: u32, direction: vec3<f32>) -> vec4<f32> {
    let side = probe * 6u + select(vec3(3u, 4u, 5u), vec3(0u, 1u, 2u), direction > vec3(0.0));
    return mat3x4(cubes[side.x], cubes[side.y], cubes[side.z]) * (direction * direction);
}

// How far a wall's plane is from hiding a point from the wall's probe; negative if it does.
// `normal` is that of the surface at the point, or zero.
fn clearance(plane: u32, link: vec3<f32>, offset: vec3<f32>, normal: vec3<f32>) -> f32 {
    let from_wall = offset - plane_offset(plane, link);
    let facing = plane_normal(plane);
    // A round body lies behind its own tangent planes, and is still in view.
    let is_same_body = dot(facing, normal) > 0.2 && dot(from_wall, normal) > -0.1 && dot(offset, normal) < 0.0;
    return select(dot(from_wall, facing), 1.0, is_same_body);
}

// The link of the probe whose wall most hides the point at this offset, and in w its `clearance`.
fn worst_wall(probe: u32, offset: vec3<f32>, normal: vec3<f32>) -> vec4<f32> {
    let word = walls[probe];
    var worst = vec4(0.0, 0.0, 0.0, 1.0);
    for (var bits = word % SHADOW_WALL; bits != 0u; bits &= bits - 1u) {
        let side = firstTrailingBit(bits);
        let clear = clearance(faces[probe * 6u + side].plane, side_axis(side), offset, normal);
        worst = select(worst, vec4(side_axis(side), clear), clear < worst.w);
    }
    let octant = dot(vec3<u32>(offset > vec3(0.0)), vec3(1u, 2u, 4u));
    if worst.w > 0.0 && (word & (DIAGONAL_WALL << octant)) != 0u {
        let link = select(vec3(-1.0), vec3(1.0), offset > vec3(0.0));
        let planes = u32(lattice.count.x * lattice.count.y * lattice.count.z);
        let clear = clearance(walls[planes + probe * 8u + octant], link, offset, normal);
        worst = select(worst, vec4(link, clear), clear < worst.w);
    }
    return worst;
}

// The probe nearest to a point in cells, or its neighbour if a wall lies between.
fn probe_near(point: vec3<f32>) -> u32 {
    var at = round(point);
    for (var wall = 0; wall < 2; wall++) {
        let worst = worst_wall(index_in(lattice.count, vec3<i32>(at)), point - at, vec3(0.0));
        if worst.w >= 0.0 {
            break;
        }
        at = clamp(at + worst.xyz, vec3(0.0), vec3<f32>(lattice.count - 1));
    }
    return index_in(lattice.count, vec3<i32>(at));
}

// The mean radiance from all around a point in the air.
fn light_in_air(position: vec3<f32>) -> vec3<f32> {
    let point = nearest_in(lattice, position);
    var sum = vec3(0.0);
    if point.w > 0.0 {
        let probe = probe_near(point.xyz);
        for (var side = 0u; side < 6u; side++) {
            sum += cubes[probe * 6u + side].rgb * point.w;
        }
    }
    for (var side = 0u; side < 6u && point.w < 1.0; side++) {
        sum += sky_light.ambient[side] * (1.0 - point.w);
    }
    return sum / 6.0;
}
