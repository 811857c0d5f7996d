// Reads the sky, from `sky_table`, `bilinear` and `sky_light`.

fn sky(direction: vec3<f32>) -> vec3<f32> {
    return textureSampleLevel(sky_table, bilinear, sky_uv(direction), 0.0).rgb;
}

fn ambient(direction: vec3<f32>) -> vec3<f32> {
    let side = select(vec3(3u, 4u, 5u), vec3(0u, 1u, 2u), direction > vec3(0.0));
    let sides = mat3x3(sky_light.ambient[side.x], sky_light.ambient[side.y], sky_light.ambient[side.z]);
    return sides * (direction * direction);
}

fn blurred_sky(direction: vec3<f32>, roughness: f32) -> vec3<f32> {
    return mix(sky(direction), ambient(direction), saturate(roughness * 1.5));
}

fn clouded_sky(direction: vec3<f32>) -> vec3<f32> {
    let cloud = sky_light.sun * 0.2 + sky_light.ambient[1];
    return mix(sky(direction), cloud, cirrus(direction));
}

fn background(direction: vec3<f32>) -> vec3<f32> {
    return clouded_sky(direction) + sky_light.sun * 20.0 * smoothstep(0.9999, 0.99995, dot(direction, frame.to_sun));
}
