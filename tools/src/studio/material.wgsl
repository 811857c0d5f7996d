// The looks.

const CLAY_COLOR = vec3(0.62, 0.6, 0.57);
const CUT_COLOR = vec3(0.55, 0.16, 0.08);

fn material(in: Fragment) -> Surface {
    var surface = Surface(CLAY_COLOR, in.normal, 1.0, 0.75, 0.0, vec3(0.0), false);
    if stage.is_cut != 0u && !in.front_facing {
        // Nearly flat, so that the inside of a closed model reads as the face of the cut.
        surface.base_color = CUT_COLOR * (0.8 + 0.2 * abs(dot(in.normal, in.to_eye)));
        surface.unlit = true;
        return surface;
    }
    if stage.look != CLAY {
        surface = asset_surface(in);
    }
    if stage.look == UNLIT {
        surface.base_color += surface.emissive;
        surface.unlit = true;
    }
    vgeo_point.sun *= light_at(in.relative_position);
    return surface;
}
