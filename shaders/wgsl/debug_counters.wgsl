// The debug views that show the rasterizers' counters.

fn debug_color(in: Fragment) -> vec3<f32> {
    switch settings.debug_view {
        case 6u: { return legend_color(in, log2(max(f32(pixel_overdraw(in.pixel)), 1.0))); }
        case 7u: { return legend_color(in, log2(max(tile_overlap(in.pixel), 1.0))); }
        default: { return legend_color(in, f32(tile_is_dense(in.pixel))); }
    }
}
