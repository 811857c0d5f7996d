//! What all formats share: polygons, survey coordinates, axes and merging.

use std::collections::HashMap;

use glam::DVec3;
use proptest::prelude::*;
use vgeo_cook::import::{self, Format::Obj};
use vgeo_cook::{Scene, Settings, UpAxis};

use crate::rig::{OBJ_VERTICES, load, world_triangles};

fn polygon(name: &str, corners: &[DVec3]) -> String {
    let vertices: String =
        corners.iter().map(|at| format!("v {} {} {}\n", at.x, at.y, at.z)).collect();
    let indices: String = (1..=corners.len()).rev().map(|back| format!(" -{back}")).collect();
    format!("o {name}\n{vertices}f{indices}\n")
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// A skyline: concave, and with corners on straight edges.
    #[test]
    fn a_polygon_is_covered_once_and_keeps_every_edge(
        heights in prop::collection::vec(1..4u8, 2..12),
        start in 0..30usize,
        is_reversed: bool,
    ) {
        let at = |x: usize, y: u8| DVec3::new(x as f64, 0.5 * x as f64, y.into());
        let floor = (0..heights.len()).map(|x| at(x, 0));
        let mut corners: Vec<_> = floor.chain(heights.iter().enumerate().rev().map(|(x, &y)| at(x, y))).collect();
        let count = corners.len();
        corners.rotate_left(start % count);
        if is_reversed {
            corners.reverse();
        }
        let scene = load(Obj, polygon("", &corners)).scene;
        let area = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).y;
        let whole: f64 = (2..count).map(|corner| area([corners[0], corners[corner - 1], corners[corner]])).sum();
        let triangles = world_triangles(&scene);
        prop_assert_eq!(triangles.len(), count - 2);
        prop_assert_eq!(triangles.iter().map(|&triangle| area(triangle).abs()).sum::<f64>(), whole.abs());

        let mut edges = HashMap::new();
        let solid = scene.meshes[0].triangles.iter().zip(triangles).filter(|(_, triangle)| area(*triangle) != 0.0);
        let inside = solid.flat_map(|(&[a, b, c], _)| [(a, b), (b, c), (c, a)]);
        for (from, to) in inside.chain((0..count as u32).map(|corner| ((corner + 1) % count as u32, corner))) {
            *edges.entry((from.min(to), from.max(to))).or_insert(0) += if from < to { 1 } else { -1 };
        }
        prop_assert!(edges.values().all(|&balance| balance == 0), "{edges:?}");
    }

    #[test]
    fn survey_tiles_keep_their_detail_and_their_border(
        along in prop::array::uniform2(0.0..9.0f64),
        widths in prop::array::uniform2(1.0..200.0f64),
    ) {
        let survey = DVec3::new(5447439.535584584, 612345.678901, 312.3456789);
        let border = [survey + along[0] / 7.0, survey + DVec3::new(0.1, 3.0 + along[1], 0.3)];
        let tiles = [-widths[0], widths[1]].map(|x| [border[0], border[1], survey + DVec3::X * x]);
        let files = [0, 1].map(|tile| polygon(&format!("tile{tile}"), &tiles[tile]));
        let apart = files.clone().map(|file| load(Obj, file).scene);

        let on_lattice = |scene: &Scene| world_triangles(scene)[0].map(|at| (at * 4096.0 + 0.5).floor());
        for (scene, tile) in apart.iter().zip(tiles) {
            prop_assert_eq!(on_lattice(scene), tile.map(|at| (at * 4096.0 + 0.5).floor()));
        }
        let far_away = polygon("origin", &[DVec3::ZERO, DVec3::X, DVec3::Y]);
        for scene in [load(Obj, files.concat() + &far_away).scene, import::merge(apart)] {
            let triangles = world_triangles(&scene);
            prop_assert_eq!(&triangles[0][..2], &triangles[1][..2]);
            prop_assert!(triangles[0][0].abs_diff_eq(border[0], 1e-4));
        }
    }
}

#[test]
fn the_up_axis_turns_to_y_without_mirroring() {
    let file = polygon("", &[DVec3::X, DVec3::Y, DVec3::Z]);
    let corners = |up| {
        let settings = Settings { up, scale: 2.0, ..Settings::default() };
        world_triangles(&import::load_bytes(file.as_bytes(), Obj, &settings, &()).unwrap())[0]
            .map(|at| at / 2.0)
    };
    assert_eq!(corners(UpAxis::Z), [DVec3::X, DVec3::NEG_Z, DVec3::Y]);
    assert_eq!(corners(UpAxis::X), [DVec3::Y, DVec3::NEG_X, DVec3::Z]);
}

#[test]
fn merged_scenes_keep_their_own_materials() {
    let scene =
        |name: &str| load(Obj, format!("{OBJ_VERTICES}o {name}\nusemtl {name}\nf 1 2 3")).scene;
    let merged = import::merge([scene("a"), scene("b")]);
    let mesh = &merged.meshes[merged.nodes[1].mesh.unwrap() as usize];
    let material = &merged.materials[mesh.material_of(0) as usize];
    assert_eq!([&mesh.name, &material.name], ["b", "b"]);
    assert_eq!(material.record, merged.materials[0].record);
}
