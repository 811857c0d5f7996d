//! The passes, and the graphs that they make.

mod billboards;
mod blended;
mod direct;
mod fog;
mod geometry;
mod lens;
mod lighting;
mod lines;
mod meshes;
mod occlusion;
mod probes;
mod rays;
mod reflections;
mod shadows;
mod shapes;
mod sky;
mod studio;
mod temporal;
mod tone_map;
mod water;

use std::rc::Rc;

use vgeo::wgpu::Device;

pub use self::geometry::VISIBILITY;
pub use self::lighting::{Light, MAX_LIGHTS};
pub use self::meshes::MAX_MESHES;
pub use self::shapes::triangles as shape_triangles;
use super::graph::Graph;
use super::optional::when;

/// The complete renderer.
pub fn deferred(device: &Device) -> Graph {
    let shapes = Rc::new(meshes::Geometry::new(device));
    let [mesh_depth, mesh_gbuffer] = meshes::passes(device, &shapes);
    Graph(vec![
        Box::new(geometry::Streaming),
        Box::new(rays::Cuts),
        mesh_depth,
        Box::new(geometry::Visibility { behind_meshes: true }),
        Box::new(geometry::GBuffer),
        mesh_gbuffer,
        Box::new(shadows::Shadows(shapes)),
        Box::new(sky::Sky::new(device)),
        Box::new(probes::Tracing::default()),
        Box::new(rays::Rays::default()),
        Box::new(occlusion::Occlusion::new(device)),
        when(probes::GlobalIllumination::is_on, probes::GlobalIllumination::new),
        when(probes::Baked::is_on, probes::Baked::new),
        Box::new(lighting::Lighting::new(device)),
        when(reflections::Reflections::is_on, reflections::Reflections::new),
        when(water::Water::is_on, water::Water::new),
        Box::new(blended::Blended::new(device)),
        when(fog::Fog::is_on, fog::Fog::new),
        when(lens::Lens::is_on, lens::Lens::new),
        Box::new(temporal::Temporal::new(device)),
        Box::new(tone_map::ToneMap::new(device)),
        when(billboards::Billboards::is_on, billboards::Billboards::new),
        Box::new(lines::Lines::new(device)),
    ])
}

/// One model on a neutral ground, with the tools.
pub fn studio() -> Graph {
    Graph(vec![Box::new(geometry::Streaming), Box::new(studio::Studio::default())])
}

/// Only the runtime's own shading or one of its debug views.
pub fn direct(device: &Device) -> Graph {
    Graph(vec![
        Box::new(geometry::Streaming),
        Box::new(rays::Cuts),
        Box::new(geometry::Visibility { behind_meshes: false }),
        Box::new(direct::Direct),
        Box::new(lines::Lines::new(device)),
    ])
}
