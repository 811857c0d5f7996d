// What the debug views share. Their colours are sRGB, so that a stored byte is the value shown.

import package::shade::resolve::Fragment;
import package::shade::settings::settings;

// The colour at a fractional position in the legend, darkened a little to show the shape.
fn legend_color(in: Fragment, position: f32) -> vec3<f32> {
    let last = settings.legend_length - 1u;
    let at = clamp(position, 0.0, f32(last));
    let color = mix(settings.legend[u32(at)], settings.legend[min(u32(at) + 1u, last)], fract(at));
    return color.rgb * (0.7 + 0.3 * abs(dot(in.normal, in.to_eye)));
}
