// The material of blended surfaces: their own, in the light of the viewer's sky and shadowed sun.

@group(1) @binding(0) var<uniform> frame: Frame;
@group(1) @binding(1) var<uniform> cascades: Cascades;
@group(1) @binding(2) var shadows: texture_2d<f32>;
@group(1) @binding(3) var mesh_shadows: texture_depth_2d;
@group(1) @binding(4) var<storage> sky_light: SkyLight;

fn material(in: Fragment) -> Surface {
    let lit = sun_visibility(in.relative_position, in.normal, dither(vec2<i32>(in.pixel)));
    vgeo_point.sun = sky_light.sun * lit;
    vgeo_point.sky = sky_light.ambient[1];
    vgeo_point.ground = sky_light.ambient[4];
    return asset_surface(in);
}
