// The lens's settings.

struct Lens {
    // In pixels: the radius of the disc that a point at infinity becomes, and the most that is drawn.
    blur: f32,
    max_blur: f32,
    focus_distance: f32,
    bloom: f32,
}
