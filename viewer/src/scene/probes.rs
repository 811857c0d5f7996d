//! Where a stage wants its probes.

use glam::DVec3;

use super::{MeshEntry, Stage, Sun};
use crate::bake::{Lattice, Request};
use crate::camera::Bounds;

impl Stage {
    /// A bake takes the place of `global_illumination`.
    pub fn wanted_probes(&self, sun: Sun) -> Option<Request> {
        let baked = self.passes.baked.on();
        let settings = baked.or(self.passes.global_illumination.on())?;
        let scene = self.lit_bounds();
        let first = settings.min.map_or(scene.min, |corner| corner.0);
        let second = settings.max.map_or(scene.max, |corner| corner.0);
        let bounds = Bounds { min: first.min(second), max: first.max(second) }.or_unit();
        Some(Request {
            layout: self.layout,
            lattice: Lattice::around(bounds, settings.probes.0),
            bounces: settings.bounces.0.round() as u32,
            paths: settings.paths.0 as usize,
            baked_for: baked.map(|_| sun),
        })
    }

    /// Of all that stands up from the ground, and of as much of a flat ground around that as it is
    /// high. Ground may reach to the horizon, and would leave few probes for the rest.
    fn lit_bounds(&self) -> Bounds {
        let is_ground = |bounds: &Bounds| {
            let extent = bounds.max - bounds.min;
            extent.y < 0.02 * extent.x.min(extent.z)
        };
        let (ground, rest): (Vec<_>, Vec<_>) =
            self.static_meshes().iter().map(MeshEntry::bounds).partition(is_ground);
        let assets = Some(self.bounds()).filter(|_| self.has_assets());
        let core = assets.into_iter().chain(rest).reduce(Bounds::union).unwrap_or(self.bounds());
        let margin = DVec3::splat(core.max.y - core.min.y);
        let near = ground.into_iter().map(|ground| Bounds {
            min: ground.min.max(core.min - margin),
            max: ground.max.min(core.max + margin),
        });
        near.filter(|near| near.min.cmple(near.max).all()).fold(core, Bounds::union)
    }
}
