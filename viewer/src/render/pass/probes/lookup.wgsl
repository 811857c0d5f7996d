// Blends the probes around a surface that no wall hides from it.

struct Probed {
    // Mean radiances, as in `Surroundings`.
    diffuse: vec3<f32>,
    mirrored: vec3<f32>,
    // 1 within the lattice, and 0 far outside it.
    share: f32,
}

// Nearly 0 if one of a probe's walls parts it from the surface at this offset.
fn reachable(probe: u32, offset: vec3<f32>, normal: vec3<f32>) -> f32 {
    let open = clamp(worst_wall(probe, offset, normal).w * 8.0, 1e-6, 1.0);
    return open * select(1.0, 1e-7, (walls[probe] & BURIED) != 0u);
}

fn probed(position: vec3<f32>, normal: vec3<f32>, roughness: f32) -> Probed {
    let looking = normalize(position);
    let point = nearest_in(lattice, position + normal * 0.3 * lattice.cell);
    if point.w == 0.0 {
        return Probed();
    }
    let mirrored = reflect(looking, normal);
    let first = min(vec3<i32>(point.xyz), lattice.count - 2);
    var diffuse = vec3(0.0);
    var glossy = vec4(0.0);
    var total = 0.0;
    for (var corner = 0; corner < 8; corner++) {
        let at = first + (vec3(corner, corner >> 1u, corner >> 2u) & vec3(1));
        let probe = index_in(lattice.count, at);
        let offset = point.xyz - vec3<f32>(at);
        let near = max(1.0 - abs(offset), vec3(0.01));
        // Towards the eye there is surely no wall.
        let to_surface = offset - normal * 0.28 - looking * 0.1;
        let in_front = clamp(1.0 - 2.0 * dot(to_surface, normal), 0.01, 1.0);
        let weight = near.x * near.y * near.z * in_front * reachable(probe, to_surface, normal);
        diffuse += cube_light(probe, normal).rgb * weight;
        glossy += cube_light(probe, mirrored) * weight;
        total += weight;
    }
    glossy /= total;
    // The sky, as far as it shows, is sharper than a probe can hold it.
    let sharpened = glossy.rgb + glossy.a * (blurred_sky(mirrored, roughness) - ambient(mirrored));
    return Probed(diffuse / total, max(sharpened, glossy.rgb * 0.25), point.w);
}
