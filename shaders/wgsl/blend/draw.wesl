// Lays the shaded layers over an attachment, with two draws: one multiplies, and one adds. They run
// for all layers at once or, where the hardware must test the host's depth, for layer `stage.round`.

import package::blend::film::{Film, film_of, mean_passed};
import package::blend::key::key_depth;
import package::blend::layers::{layer_count, layer_key};
import package::gpu::stage::stage;
import package::shade::output::{encode_color, to_host_depth};
import package::shade::settings::settings;
import package::view::camera::view;
import package::view::lists::LAYER_BOXES;
import package::view::visibility::work;

struct Blended {
    @location(0) color: vec4<f32>,
    @if(DEPTH_ATTACHED) @builtin(frag_depth) depth: f32,
}

// A strip over the box around the layer's pixels.
@vertex
fn cover_layer(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    let at = LAYER_BOXES + 4u * stage.round;
    let end = min(vec2(work.counters[at], work.counters[at + 1u]) + 1u, view.size);
    let start = min(~vec2(work.counters[at + 2u], work.counters[at + 3u]), end);
    let pixel = select(start, end, (vec2(corner) & vec2(1u, 2u)) != vec2(0u));
    return vec4((vec2<f32>(pixel) / vec2<f32>(view.size) - 0.5) * vec2(2.0, -2.0), 0.0, 1.0);
}

fn drawn_film(pixel: vec2<u32>) -> Film {
    @if(DEPTH_ATTACHED) return film_of(pixel, stage.round, stage.round + 1u);
    @else return film_of(pixel, 0u, layer_count(pixel));
}

fn blended(key: u32, color: vec4<f32>) -> Blended {
    @if(DEPTH_ATTACHED) return Blended(color, to_host_depth(key_depth(key)));
    @else return Blended(color);
}

@fragment
fn multiply_by_layers(@builtin(position) position: vec4<f32>) -> Blended {
    let pixel = vec2<u32>(position.xy) - settings.origin;
    let key = layer_key(pixel, stage.round);
    if key == 0u {
        discard;
    }
    let film = drawn_film(pixel);
    return blended(key, vec4(film.passed, mean_passed(film)));
}

@fragment
fn add_layers(@builtin(position) position: vec4<f32>) -> Blended {
    let pixel = vec2<u32>(position.xy) - settings.origin;
    let key = layer_key(pixel, stage.round);
    if key == 0u {
        discard;
    }
    let film = drawn_film(pixel);
    // The hardware mixes a target that we encode as it is stored, so the layer's own colour is encoded.
    let covered = max(1.0 - mean_passed(film), 1e-3);
    return blended(key, encode_color(vec4(film.added / covered, 1.0)) * covered);
}
