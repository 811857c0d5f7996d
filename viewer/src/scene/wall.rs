//! The occluder of `--wall`.

use anyhow::Result;
use glam::{DAffine3, DVec3, UVec2, Vec3};
use vgeo_cook::{Mesh, Node, Scene};

use super::Stage;
use crate::camera::Pose;

impl Stage {
    /// Covers the left `fraction` of the picture with a square of virtual geometry near the eye.
    pub fn add_wall(&mut self, fraction: f64, pose: &Pose, size: UVec2) -> Result<()> {
        let square = Mesh {
            positions: vec![Vec3::ZERO, Vec3::X, Vec3::X + Vec3::Y, Vec3::Y],
            triangles: vec![[0, 1, 2], [0, 2, 3]],
            ..Default::default()
        };
        let nodes = vec![Node { mesh: Some(0), ..Default::default() }];
        let scene = Scene { meshes: vec![square], nodes, ..Default::default() };
        let file = vgeo_cook::cook_to_vec(scene, &Default::default(), &())?;
        let asset = self.vgeo.assets_mut().open_source("wall", file);
        let model = self.add_model(asset, "wall", None)?;

        // It reaches a tenth past the other three edges.
        let (depth, half) = (pose.distance() / 10.0, pose.slopes(size));
        let world_from_wall = DAffine3::from_mat3_translation(pose.axes() * depth, pose.eye)
            * DAffine3::from_translation((-1.1 * half).extend(-1.0))
            * DAffine3::from_scale(DVec3::new((0.1 + 2.0 * fraction) * half.x, 2.2 * half.y, 1.0));
        self.place(model, world_from_wall * self.upright().inverse())
    }
}
