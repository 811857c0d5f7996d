// What one or more shaded layers do to the light behind them.

struct Film {
    added: vec3<f32>,
    passed: vec3<f32>,
}

var shaded_layers: texture_2d_array<u32>;

// Light has 9 bits a channel and a shared exponent, as in RGB9E5; a share has 10 bits of its square root.
fn pack_film(film: Film) -> vec2<u32> {
    let light = clamp(film.added, vec3(0.0), vec3(65408.0));
    let exponent = max(bitcast<u32>(max(max(light.r, light.g), light.b) * 1.001) >> 23u, 111u) - 111u;
    let added = min(vec3<u32>(ldexp(light, vec3(24 - i32(exponent))) + 0.5), vec3(511u)) << vec3(0u, 9u, 18u);
    let passed = vec3<u32>(sqrt(saturate(film.passed)) * 1023.0 + 0.5) << vec3(0u, 10u, 20u);
    return vec2(added.r | added.g | added.b | (exponent << 27u), passed.r | passed.g | passed.b);
}

fn unpack_film(words: vec2<u32>) -> Film {
    let added = vec3<f32>((words.xxx >> vec3(0u, 9u, 18u)) & vec3(511u));
    let root = vec3<f32>((words.yyy >> vec3(0u, 10u, 20u)) & vec3(1023u)) / 1023.0;
    return Film(ldexp(added, vec3(i32(words.x >> 27u) - 24)), root * root);
}

// A pixel's layers from `first` up to `end`, as one.
fn film_of(pixel: vec2<u32>, first: u32, end: u32) -> Film {
    var joined = Film(vec3(0.0), vec3(1.0));
    for (var layer = first; layer < end; layer++) {
        let film = unpack_film(textureLoad(shaded_layers, pixel, layer, 0).xy);
        joined = Film(joined.added + joined.passed * film.added, joined.passed * film.passed);
    }
    return joined;
}

fn mean_passed(film: Film) -> f32 {
    return dot(film.passed, vec3(1.0 / 3.0));
}
