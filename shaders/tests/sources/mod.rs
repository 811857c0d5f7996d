//! The shaders that naga checks here, and Tint in the browser's tests.

use vgeo_shaders::host::HostMaterial;
use vgeo_shaders::shading::{Sink, copy, mix_layers, program};
use vgeo_shaders::wgsl::raster::{clusters::RASTER_CLUSTERS, tiles::RASTER_TILES};
use vgeo_shaders::wgsl::shade::{gbuffer::WRITE_GBUFFER, lit::SHADE_LIT};
use vgeo_shaders::{Features, Source};

/// Every linked variant, and what is written at run time for each kind of target and for a host.
pub fn sources() -> Vec<Source> {
    let linked = vgeo_shaders::ALL.iter().flat_map(|it| it.variants().map(|set| it.source(set)));
    let sinks = [
        Sink::Direct { output: 0, format: "rgba8unorm" },
        Sink::Staged { outputs: 0b11110, format: "rgba16float" },
        Sink::StagedDepth,
        Sink::HostDepth,
    ];
    let source = "fn material(in: Fragment) -> Surface { return asset_surface(in); }";
    let hooked = "fn material(in: Fragment) -> Surface { return Surface(); }
        fn vgeo_offset(vertex: vgeo_Vertex) -> vec3f { return vertex.data.xyz; }
        fn vgeo_discards(in: Fragment) -> bool { return asset_surface(in).metallic > 0.5; }";
    let hooked = HostMaterial { number: 2, source: hooked };
    let rasterizers = [
        (&RASTER_CLUSTERS, Features::BLEND),
        (&RASTER_TILES, Features::ALPHA_TEST),
        (&RASTER_TILES, Features::ALPHA_TEST | Features::SHADOW_PAGES),
    ];
    let shadowed = vgeo_shaders::shadows::wgsl(1, 0) + source;
    let shadowed = HostMaterial { number: 3, source: &shadowed };
    let programs = [&SHADE_LIT, &WRITE_GBUFFER].into_iter().flat_map(|shader| {
        [None, Some(HostMaterial { number: 1, source }), Some(hooked)]
            .map(|host| program(shader, Features::HOST_MATERIAL.when(host.is_some()), &sinks, host))
    });
    linked
        .chain(programs)
        .chain(rasterizers.map(|(shader, features)| hooked.joined_to(shader, features)))
        .chain([
            program(&SHADE_LIT, Features::SHADOWED, &sinks, Some(shadowed)),
            copy(0..4, false, false),
            copy(0..0, true, false),
            copy(4..5, true, true),
            mix_layers("rgba8unorm", "rgba16float"),
        ])
        .collect()
}
