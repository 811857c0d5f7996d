//! Scenes that several tests cook.

use std::sync::LazyLock;
use vgeo_cook::format::Reader;
use vgeo_cook::glam::{DAffine3, DQuat, DVec3};
use vgeo_cook::{Mesh, Node, Scene, Settings, cook_to_vec};

pub fn mesh(generated: vgeo_testdata::Mesh) -> Mesh {
    let vgeo_testdata::Mesh { positions, normals, uvs, colors, triangles, .. } = generated;
    Mesh { positions, normals, uvs: [uvs, Vec::new()], colors, triangles, ..Default::default() }
}

pub fn cooked(scene: impl Into<Scene>) -> Reader {
    Reader::new(cook_to_vec(scene.into(), &Settings::default(), &()).unwrap()).unwrap()
}

/// A closed mesh with several levels and pages.
pub static SCULPT: LazyLock<Reader> =
    LazyLock::new(|| cooked(mesh(vgeo_testdata::sculpt(100_000, 1))));

pub fn small_sculpt() -> Scene {
    mesh(vgeo_testdata::sculpt(5_000, 2)).into()
}

/// A closed and an open mesh under turned, mirrored and stretched nodes, `away` from the origin.
pub fn kit(away: f64) -> Scene {
    let node = |parent, mesh, scale: [f64; 3], turn, x| Node {
        name: format!("node {turn}"),
        parent,
        mesh,
        parent_from_node: DAffine3::from_scale_rotation_translation(
            scale.into(),
            DQuat::from_axis_angle(DVec3::new(1.0, 2.0, 3.0).normalize(), turn),
            DVec3::X * x,
        ),
    };
    Scene {
        meshes: vec![mesh(vgeo_testdata::colored_sculpt(3_000, 3)), mesh(vgeo_testdata::plane(6))],
        nodes: vec![
            node(None, None, [1.0, 2.0, 1.0], 0.3, away),
            node(Some(0), Some(0), [1.0; 3], 1.0, 0.0),
            node(Some(0), Some(0), [-3.0, 3.0, 3.0], 2.0, 9.0),
            node(Some(2), Some(1), [1.0; 3], 4.0, 2.0),
        ],
        ..Default::default()
    }
}
