//! Chunks and tiles meet at every cut.

use crate::{Drawn, build_with, mesh_of, open_edges};
use glam::{DAffine3, DVec3};
use vgeo_cook::dag::{self, Dag};
use vgeo_cook::{Mesh, Node, Settings};
use vgeo_testdata::{plane, sculpt};

/// A closed mesh in three chunks of unlike size.
fn chunks() -> Vec<Mesh> {
    let whole = mesh_of(sculpt(12_000, 1));
    let chunk_of = |triangle: &[u32; 3]| match whole.positions[triangle[0] as usize] {
        position if position.x > 0.75 => 0,
        position => 1 + usize::from(position.y > 0.1),
    };
    let chunk = |index| {
        let triangles =
            whole.triangles.iter().copied().filter(|triangle| chunk_of(triangle) == index);
        Mesh { triangles: triangles.collect(), ..whole.clone() }
    };
    (0..3).map(chunk).collect()
}

/// The open edges of cuts of unlike detail, with each mesh moved by its offset.
fn gaps(placed: &[(&Dag, DVec3)], budgets: &[usize]) -> usize {
    let triangles = placed.iter().zip(budgets).flat_map(|(&(dag, offset), &budget)| {
        let exactly = move |corner: DVec3| (corner + offset + 0.0).to_array().map(f64::to_bits);
        Drawn::within(dag, budget).triangles().into_iter().map(move |corners| corners.map(exactly))
    });
    open_edges(triangles).len()
}

fn assert_sealed(dags: &[Dag], offsets: [DVec3; 3]) {
    for budgets in [[0, 0, 0], [9999, 0, 900], [300, 9999, 0]] {
        assert_eq!(gaps(&dags.iter().zip(offsets).collect::<Vec<_>>(), &budgets), 0, "{budgets:?}");
    }
    assert!(dags.iter().map(|dag| Drawn::roots(dag).size()).sum::<usize>() < 2000);
}

fn node(mesh: usize, offset: DVec3) -> Node {
    Node {
        mesh: Some(mesh as u32),
        parent_from_node: DAffine3::from_translation(offset),
        ..Node::default()
    }
}

#[test]
fn chunks_of_one_source_stay_sealed_even_where_each_has_its_own_pivot() {
    for offsets in
        [[DVec3::ZERO; 3], [DVec3::ZERO, DVec3::new(0.3, 1.7, -2.1), DVec3::new(-4.0, 0.5, 0.0)]]
    {
        let mut meshes = chunks();
        for (mesh, offset) in meshes.iter_mut().zip(offsets) {
            mesh.positions
                .iter_mut()
                .for_each(|position| *position = (position.as_dvec3() - offset).as_vec3());
        }
        let nodes: Vec<Node> = (0..3).map(|mesh| node(mesh, offsets[mesh])).collect();
        let dags = dag::build_all(meshes, &nodes, &[], &Settings::default(), &()).unwrap();
        if offsets[1] == DVec3::ZERO {
            assert_sealed(&dags, offsets);
            continue;
        }
        // Lattices under unlike transforms cannot coincide, so the borders meet within a step.
        let corners = |index: usize| {
            let drawn = Drawn::roots(&dags[index]);
            let edges =
                open_edges(drawn.points().map(|corners| corners.map(|point| point.to_array())));
            let place = |point: &[i32; 3]| {
                dags[index].origin
                    + glam::IVec3::from(*point).as_dvec3() * f64::from(dags[index].step)
            };
            edges
                .as_flattened()
                .iter()
                .map(|point| place(point) + offsets[index])
                .collect::<Vec<_>>()
        };
        let others = [corners(0), corners(2)].concat();
        let reach = 2.0 * f64::from(dags[1].step);
        assert!(
            corners(1)
                .iter()
                .all(|corner| others.iter().any(|other| other.distance(*corner) < reach))
        );
    }
}

#[test]
fn instances_of_a_tile_stay_sealed_but_copies_in_one_place_pin_nothing() {
    let mut tile = mesh_of(plane(24));
    tile.positions.iter_mut().for_each(|p| p.z = 0.1 * (7.0 * p.y).sin());
    let build = |offset| {
        dag::build_all(
            vec![tile.clone()],
            &[node(0, DVec3::ZERO), node(0, offset)],
            &[],
            &Settings::default(),
            &(),
        )
    };
    let side_by_side = build(DVec3::X * 2.0).unwrap().remove(0);
    let alone = gaps(&[(&side_by_side, DVec3::ZERO)], &[0])
        + gaps(&[(&side_by_side, DVec3::ZERO)], &[9999]);
    assert_eq!(
        gaps(&[(&side_by_side, DVec3::ZERO), (&side_by_side, DVec3::X * 2.0)], &[0, 9999]),
        alone - 2 * 24
    );
    assert!(Drawn::roots(&build(DVec3::ZERO).unwrap()[0]).size() <= 12);
}

#[test]
fn tiles_cooked_apart_meet_when_their_borders_are_locked() {
    let cook_apart = |lock_borders| {
        let settings = Settings { lock_borders, ..Settings::default() };
        chunks().iter().map(|chunk| build_with(chunk, &settings, &[])).collect::<Vec<_>>()
    };
    assert_sealed(&cook_apart(true), [DVec3::ZERO; 3]);
    assert!(
        gaps(&cook_apart(false).iter().map(|dag| (dag, DVec3::ZERO)).collect::<Vec<_>>(), &[0; 3])
            > 0
    );
}
