// The material of blended surfaces: their own, in the light of the viewer's sky and sun.

@group(1) @binding(0) var<uniform> frame: Frame;
@group(1) @binding(1) var<storage> sky_light: SkyLight;

fn material(in: Fragment) -> Surface {
    // The runtime has shadowed a sun of 1.
    vgeo_point.sun *= sky_light.sun;
    vgeo_point.sky = sky_light.ambient[1];
    vgeo_point.ground = sky_light.ambient[4];
    return asset_surface(in);
}
