// One sun, and ambient light from a sky and a ground.

import package::shade::material::material;
import package::shade::output::{begin_pixel, color_output, store};
import package::shade::pixels::claim_pixel;
import package::shade::resolve::{Fragment, resolve, unit_or};
import package::shade::settings::settings;
import package::shade::surface::Surface;
import package::view::camera::is_in_view;
import package::view::visibility::{visible_at, visible_depth};

const PI = 3.14159265;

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
    let diffuse = surface.base_color * (1.0 - surface.metallic) * 0.96 * (1.0 - grazing) / PI;
    return (diffuse + fresnel * distribution * 0.5 / masking) * n_l;
}

fn ambient_from(direction: vec3<f32>) -> vec3<f32> {
    return mix(settings.ground, settings.sky, direction.y * 0.5 + 0.5);
}

fn lit_color(in: Fragment, surface: Surface) -> vec3<f32> {
    if surface.unlit {
        return surface.base_color;
    }
    let normal = unit_or(surface.normal, in.normal);
    let mirrored = mix(reflect(-in.to_eye, normal), normal, saturate(surface.roughness));
    let ambient = mix(
        surface.base_color * 0.96 * ambient_from(normal) + 0.04 * ambient_from(mirrored),
        surface.base_color * ambient_from(mirrored),
        surface.metallic,
    );
    let sunlight = reflectance(surface, normal, in.to_eye, settings.to_sun) * settings.sun;
    return sunlight + ambient * surface.occlusion + surface.emissive;
}

@compute @workgroup_size(8, 8)
fn shade_lit(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = claim_pixel(thread.xy);
    if is_in_view(pixel) && begin_pixel(pixel, visible_depth(pixel)) {
        let in = resolve(visible_at(pixel), pixel);
        store(pixel, color_output(lit_color(in, material(in))), visible_depth(pixel));
    }
}
