// The Earth's atmosphere, with the coefficients of Hillaire, "A scalable and production ready sky
// and atmosphere rendering technique", 2020. Lengths are in kilometres.

const GROUND = 6360.0;
const TOP = 6460.0;
const OBSERVER = vec3(0.0, GROUND + 0.2, 0.0);
const RAYLEIGH = vec3(5.802e-3, 13.558e-3, 33.1e-3);
const MIE = 3.996e-3;
const OZONE = vec3(0.650e-3, 1.881e-3, 0.085e-3);
// Above the atmosphere, in units that need no further exposure at noon.
const SUN = 5.0;

// Air, aerosols and ozone.
fn densities(point: vec3<f32>) -> vec3<f32> {
    let height = max(length(point) - GROUND, 0.0);
    return vec3(exp(-height / 8.0), exp(-height / 1.2), max(1.0 - abs(height - 25.0) / 15.0, 0.0));
}

fn extinction(density: vec3<f32>) -> vec3<f32> {
    return RAYLEIGH * density.x + MIE * 1.11 * density.y + OZONE * density.z;
}

fn distance_to_space(point: vec3<f32>, direction: vec3<f32>) -> f32 {
    let along = dot(point, direction);
    return sqrt(max(along * along - dot(point, point) + TOP * TOP, 0.0)) - along;
}

// A path through the planet meets the densest air all the way, and so ends dark.
fn sunlight(point: vec3<f32>) -> vec3<f32> {
    let path = distance_to_space(point, frame.to_sun);
    var thickness = vec3(0.0);
    for (var step = 0.5; step < 12.0; step += 1.0) {
        let t = step / 12.0;
        thickness += extinction(densities(point + frame.to_sun * path * t * t)) * path * t / 6.0;
    }
    return SUN * exp(-thickness);
}
