//! The passes, and the two graphs that they make.

mod blended;
mod cascades;
mod direct;
mod geometry;
mod lighting;
mod lines;
mod meshes;
mod occlusion;
mod shadows;
mod shapes;
mod sky;
mod temporal;
mod tone_map;

use vgeo::wgpu::Device;

pub use self::geometry::VISIBILITY;
pub use self::lighting::MAX_LIGHTS;
pub use self::meshes::MAX_MESHES;
use super::graph::Graph;

/// The complete renderer.
pub fn deferred(device: &Device) -> Graph {
    let [mesh_depth, mesh_gbuffer, mesh_shadows] = meshes::passes(device);
    Graph(vec![
        Box::new(geometry::Streaming),
        mesh_depth,
        Box::new(geometry::Visibility { behind_meshes: true }),
        Box::new(geometry::GBuffer),
        mesh_gbuffer,
        Box::new(shadows::Shadows),
        mesh_shadows,
        Box::new(sky::Sky::new(device)),
        Box::new(occlusion::Occlusion::new(device)),
        Box::new(lighting::Lighting::new(device)),
        Box::new(blended::Blended::new(device)),
        Box::new(temporal::Temporal::new(device)),
        Box::new(tone_map::ToneMap::new(device)),
        Box::new(lines::Lines::new(device)),
    ])
}

/// Only the runtime's own shading or one of its debug views.
pub fn direct(device: &Device) -> Graph {
    Graph(vec![
        Box::new(geometry::Streaming),
        Box::new(geometry::Visibility { behind_meshes: false }),
        Box::new(direct::Direct),
        Box::new(lines::Lines::new(device)),
    ])
}
