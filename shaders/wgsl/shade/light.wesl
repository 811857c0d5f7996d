// glTF's metallic-roughness model under one sun, and ambient light from a sky and a ground.

import package::shade::resolve::Fragment;
import package::shade::settings::settings;
import package::shade::surface::Surface;
import package::shadow::lookup::sun_visibility;
import package::view::camera::unit_or;

const PI = 3.14159265;

// What lighting takes besides a `Surface`. A host's material may change it, as `vgeo_point`.
struct Point {
    // The light that arrives.
    sun: vec3<f32>,
    sky: vec3<f32>,
    ground: vec3<f32>,
    // Of a blended layer: the share of the pixel that it covers, and of its diffuse light that goes through.
    alpha: f32,
    transmission: f32,
}

var<private> point: Point;

fn sunlight_at(in: Fragment) -> vec3<f32> {
    @if(SHADOWED) return settings.sun * sun_visibility(in.relative_position, in.face_normal);
    @else return settings.sun;
}

fn diffuse_color(surface: Surface) -> vec3<f32> {
    return surface.base_color * (1.0 - point.transmission);
}

// GGX with height-correlated Smith visibility and Schlick's Fresnel, as in glTF 2.0's appendix B.
fn reflectance(surface: Surface, normal: vec3<f32>, to_eye: vec3<f32>, to_light: vec3<f32>) -> vec3<f32> {
    let halfway = unit_or(to_eye + to_light, normal);
    let n_l = saturate(dot(normal, to_light));
    let n_v = max(abs(dot(normal, to_eye)), 1e-4);
    let n_h = saturate(dot(normal, halfway));
    let alpha_squared = pow(clamp(surface.roughness, 0.05, 1.0), 4.0);
    let slope = (1.0 - n_h * n_h) + n_h * n_h * alpha_squared;
    let distribution = alpha_squared / (PI * slope * slope);
    let masking = n_l * sqrt(mix(n_v * n_v, 1.0, alpha_squared)) + n_v * sqrt(mix(n_l * n_l, 1.0, alpha_squared));
    let grazing = pow(max(1.0 - abs(dot(halfway, to_eye)), 1e-4), 5.0);
    let fresnel = mix(mix(vec3(0.04), surface.base_color, surface.metallic), vec3(1.0), grazing);
    let diffuse = diffuse_color(surface) * (1.0 - surface.metallic) * 0.96 * (1.0 - grazing) / PI;
    return (diffuse + fresnel * distribution * 0.5 / masking) * n_l;
}

// The light that goes to the eye, for each unit of irradiance from a direction. For a host's own lights.
fn reflected(in: Fragment, surface: Surface, to_light: vec3<f32>) -> vec3<f32> {
    let normal = unit_or(surface.normal, in.normal);
    return reflectance(surface, normal, in.to_eye, unit_or(to_light, normal));
}

fn ambient_from(direction: vec3<f32>) -> vec3<f32> {
    return mix(point.ground, point.sky, direction.y * 0.5 + 0.5);
}

fn mirrored_direction(in: Fragment, surface: Surface) -> vec3<f32> {
    let normal = unit_or(surface.normal, in.normal);
    return mix(reflect(-in.to_eye, normal), normal, saturate(surface.roughness));
}

fn lit_color(in: Fragment, surface: Surface) -> vec3<f32> {
    if surface.unlit {
        return surface.base_color;
    }
    let normal = unit_or(surface.normal, in.normal);
    let mirrored = mirrored_direction(in, surface);
    let ambient = mix(
        diffuse_color(surface) * 0.96 * ambient_from(normal) + 0.04 * ambient_from(mirrored),
        surface.base_color * ambient_from(mirrored),
        surface.metallic,
    );
    let sunlight = reflectance(surface, normal, in.to_eye, settings.to_sun) * point.sun;
    return sunlight + ambient * surface.occlusion + surface.emissive;
}

