// A pixel's surface, and the light that reaches it from all around. Reads `depth`, `albedo`,
// `normals`, `orm`, `occlusion`, `probed_diffuse` and `probed_mirrored`.

// Mean radiances.
struct Surroundings {
    diffuse: vec3<f32>,
    mirrored: vec3<f32>,
}

fn surface_at(pixel: vec2<i32>, own_depth: f32) -> Surface {
    let position = pixel_position(pixel, own_depth);
    let color = textureLoad(albedo, pixel, 0).rgb;
    let finish = textureLoad(orm, pixel, 0).rgb;
    return Surface(
        position,
        normalize(textureLoad(normals, pixel, 0).xyz + 1e-6),
        -normalize(position),
        color * (1.0 - finish.b),
        mix(vec3(0.04), color, finish.b),
        max(finish.g, 0.08),
    );
}

// The mean over the neighbours at about the same depth.
fn smooth_occlusion(pixel: vec2<i32>, own_depth: f32) -> vec4<f32> {
    var sum = vec4(0.0);
    var total = 0.0;
    for (var index = 0; index < 9; index++) {
        let other = clamp_pixel(pixel + vec2(index % 3, index / 3) - 1);
        let weight = saturate(1.0 - abs(textureLoad(depth, other, 0).r / own_depth - 1.0) * 50.0);
        sum += textureLoad(occlusion, other, 0) * weight;
        total += weight;
    }
    return sum / total;
}

fn surroundings(pixel: vec2<i32>, own_depth: f32, surface: Surface) -> Surroundings {
    var diffuse = ambient(surface.normal);
    var mirrored = blurred_sky(reflect(-surface.to_eye, surface.normal), surface.roughness);
    if all(textureDimensions(probed_diffuse) == frame.size) {
        let probed = textureLoad(probed_diffuse, pixel, 0);
        diffuse = mix(diffuse, probed.rgb, probed.a);
        mirrored = mix(mirrored, textureLoad(probed_mirrored, pixel, 0).rgb, probed.a);
    }
    let near = smooth_occlusion(pixel, own_depth);
    let open = near.a * textureLoad(orm, pixel, 0).r;
    return Surroundings(diffuse * open + near.rgb, mirrored * open + near.rgb);
}
