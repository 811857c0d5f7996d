// Shades each blended layer into the light that it adds, and the share of the light behind it that
// it lets through.

import package::blend::film::{Film, pack_film};
import package::blend::key::{key_alpha, key_depth};
import package::blend::layers::{layer_key, layer_visible};
import package::shade::light::{Point, ambient_from, lit_color, mirrored_direction, point, sunlight_at};
import package::shade::material::{SHADER, material};
import package::shade::output::{is_behind, to_host_depth};
import package::shade::pixels::host_shader_of;
import package::shade::resolve::{Fragment, resolve};
import package::shade::settings::{SHADE_ONE_SHADER, settings, settings_have};
import package::stream::material::load_material;
import package::view::camera::{is_in_view, unit_or, view};

var shaded_layers: texture_storage_2d_array<rg32uint, write>;
var host_depth: texture_storage_2d<r32float, read>;

fn is_hidden_by_host(pixel: vec2<u32>, depth: f32) -> bool {
    @if(HOST_DEPTH) return is_behind(to_host_depth(depth), textureLoad(host_depth, pixel + settings.origin).x);
    @else return false;
}

// KHR_materials_transmission, for a thin surface: what Fresnel's law does not reflect goes straight
// on, tinted by the base colour.
fn shade_layer(in: Fragment, alpha: f32) -> Film {
    let record = load_material(in.material_record);
    point = Point(sunlight_at(in), settings.sky, settings.ground, alpha, record.transmission);
    let surface = material(in);
    let covered = saturate(point.alpha);
    let clear = saturate(point.transmission) * (1.0 - surface.metallic) * f32(!surface.unlit);
    let facing = abs(dot(unit_or(surface.normal, in.normal), in.to_eye));
    let ratio = (record.ior - 1.0) / (record.ior + 1.0);
    let head_on = ratio * ratio;
    // A rough surface has no sharp rim (Lagarde 2011, "Adopting a physically based shading model").
    let at_rim = max(1.0 - surface.roughness, head_on) * f32(head_on > 0.0);
    let grazing = pow(max(1.0 - facing, 1e-4), 5.0);
    let fresnel = mix(head_on, at_rim, grazing);
    // Tinted glass is often exported as a dark metal, of which nothing else shows.
    let metal_rim = surface.metallic * f32(!surface.unlit) * saturate(1.0 - surface.roughness - surface.base_color) * grazing;
    // `lit_color` has the reflection of a surface that faces the eye.
    let reflected = (clear * (fresnel - 0.04) + metal_rim) * ambient_from(mirrored_direction(in, surface)) * surface.occlusion;
    let through = clear * (1.0 - fresnel) * surface.base_color;
    return Film(covered * (lit_color(in, surface) + reflected), 1.0 - covered + covered * through);
}

@compute @workgroup_size(8, 8)
fn shade_layers(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if !is_in_view(pixel) {
        return;
    }
    for (var layer = 0u; layer <= view.layers; layer++) {
        let key = layer_key(pixel, layer);
        if key == 0u {
            break;
        }
        let visible = layer_visible(pixel, layer);
        if settings_have(SHADE_ONE_SHADER) || host_shader_of(visible) == SHADER {
            var film = Film(vec3(0.0), vec3(1.0));
            if !is_hidden_by_host(pixel, key_depth(key)) {
                film = shade_layer(resolve(visible, pixel), key_alpha(key));
            }
            textureStore(shaded_layers, pixel, layer, vec4(pack_film(film), 0u, 0u));
        }
    }
}
