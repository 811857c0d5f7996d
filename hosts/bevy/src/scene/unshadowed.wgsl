// Marks a surface that receives no shadows by the sign of its emission, which `surface.wesl` reads.

// The least normal half float: too dim to see, and unlike zero it keeps its sign.
const LEAST = 6.2e-5;

fn material(in: Fragment) -> Surface {
    var surface = asset_surface(in);
    surface.emissive.r = -max(surface.emissive.r, LEAST);
    return surface;
}
