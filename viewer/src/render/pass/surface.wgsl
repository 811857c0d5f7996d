// A point of a surface, and how it reflects light.

struct Surface {
    position: vec3<f32>,
    normal: vec3<f32>,
    to_eye: vec3<f32>,
    diffuse: vec3<f32>,
    specular: vec3<f32>,
    roughness: f32,
}

// GGX with height-correlated Smith visibility and Schlick's Fresnel, times the cosine.
fn reflected(surface: Surface, to_light: vec3<f32>) -> vec3<f32> {
    let halfway = normalize(to_light + surface.to_eye);
    let lit = saturate(dot(surface.normal, to_light));
    let seen = max(dot(surface.normal, surface.to_eye), 1e-3);
    let aligned = saturate(dot(surface.normal, halfway));
    let alpha2 = pow(surface.roughness, 4.0);
    let spread = aligned * aligned * (alpha2 - 1.0) + 1.0;
    let visibility = 0.5 / (lit * sqrt(mix(seen * seen, 1.0, alpha2)) + seen * sqrt(mix(lit * lit, 1.0, alpha2)));
    let fresnel = mix(surface.specular, vec3(1.0), pow(1.0001 - saturate(dot(halfway, to_light)), 5.0));
    return (surface.diffuse * (1.0 - fresnel) + fresnel * visibility * alpha2 / (spread * spread)) * lit / PI;
}

// The share of even surroundings that it mirrors: the fit to the split sum from Karis, "Physically
// based shading on mobile", 2014.
fn gloss(surface: Surface) -> vec3<f32> {
    let fit = surface.roughness * vec4(-1.0, -0.0275, -0.572, 0.022) + vec4(1.0, 0.0425, 1.04, -0.04);
    let edge = min(fit.x * fit.x, exp2(-9.28 * saturate(dot(surface.normal, surface.to_eye)))) * fit.x + fit.y;
    return surface.specular * (fit.z - 1.04 * edge) + (fit.w + 1.04 * edge);
}
