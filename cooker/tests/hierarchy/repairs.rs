//! What only seems torn or inside out is mended, and what is meant to be apart stays so.

use crate::distance::Shape;
use crate::{Drawn, build, corners_of, is_closed, mesh_of, triangles_of};
use glam::{Affine3A, DVec3, Vec3};
use vgeo_cook::dag::{self, Dag};
use vgeo_cook::format::MaterialRecord;
use vgeo_cook::{Material, Mesh, Settings};
use vgeo_testdata::{Random, patchwork, plane, sculpt, soup, sphere};

/// Checks that every level is closed, and that the leaves are as near the source as they claim.
fn mended(mesh: &Mesh) -> Dag {
    let (dag, source) = (build(mesh), triangles_of(mesh));
    let leaves = Drawn::leaves(&dag);
    assert!(is_closed(&leaves) && is_closed(&Drawn::roots(&dag)));
    let outward = Shape::new(source.clone()).farthest_of_grids(&leaves.triangles(), 3);
    let inward = Shape::new(leaves.triangles()).farthest_of_grids(&source, 3);
    assert!(outward.max(inward) <= leaves.error, "{outward} {inward} {}", leaves.error);
    dag
}

fn build_two_sided(mesh: &Mesh) -> Dag {
    let record = MaterialRecord { flags: MaterialRecord::TWO_SIDED, ..Default::default() };
    let materials = [Material { record, ..Default::default() }];
    dag::build_all(vec![mesh.clone()], &[], &materials, &Settings::default(), &())
        .unwrap()
        .remove(0)
}

fn moved(mesh: vgeo_testdata::Mesh, scale: f32, to: Vec3) -> vgeo_testdata::Mesh {
    mesh.transformed(Affine3A::from_translation(to) * Affine3A::from_scale(Vec3::splat(scale)))
}

#[test]
fn corners_that_differ_in_their_last_digits_are_welded() {
    let scan = sculpt(3_000, 1);
    for jitter in [1e-7, 1e-6, 1e-5] {
        let dag = mended(&mesh_of(soup(&scan, jitter, 1)));
        assert_eq!(Drawn::leaves(&dag).size(), scan.triangles.len());
        assert!(dag.quantization_error < 2e-5 + 6.0 * jitter, "{}", dag.quantization_error);
    }
}

#[test]
fn t_junctions_are_closed_on_straight_and_on_curved_seams() {
    for seed in 0..4 {
        let straight = mended(&mesh_of(patchwork(4, false, seed)));
        assert!(straight.quantization_error < 4.0 * straight.step);
        mended(&mesh_of(patchwork(4, true, seed)));
        mended(&mesh_of(soup(&patchwork(3, seed % 2 == 0, seed), 1e-6, seed)));
    }
}

#[test]
fn a_narrow_slot_and_a_close_layer_stay_open() {
    for offset in [Vec3::new(2.001, 0.0, 0.0), Vec3::new(2.001, 0.3, 0.0), Vec3::Z * 2e-5] {
        let mesh = mesh_of([plane(20), moved(plane(13), 1.0, offset)].into_iter().collect());
        let dag = build(&mesh);
        assert_eq!(Drawn::leaves(&dag).size(), mesh.triangles.len());
        assert!(dag.quantization_error <= dag.step);
    }
}

#[test]
fn a_two_sided_surface_is_wound_outwards_with_its_normals_however_it_came() {
    type Edit = fn(&mut Mesh, &mut Random);
    fn turn(mesh: &mut Mesh, random: &mut Random, chance: f32) {
        mesh.triangles.iter_mut().filter(|_| random.unit() < chance).for_each(|t| t.swap(0, 1));
    }
    let edits: [Edit; 4] = [
        |mesh, random| turn(mesh, random, 1.0),
        |mesh, random| turn(mesh, random, 0.5),
        |mesh, random| {
            mesh.normals.clear();
            turn(mesh, random, 0.6);
        },
        |mesh, random| {
            let mut ball = sphere(2_000);
            ball.triangles.iter_mut().filter(|_| random.unit() < 0.3).for_each(|t| t.swap(0, 1));
            *mesh = mesh_of(ball.flat_shaded());
        },
    ];
    for (seed, edit) in (0..).zip(edits) {
        let mut mesh = mesh_of(sphere(2_000).with_normals());
        edit(&mut mesh, &mut Random::new(seed));
        let dag = build_two_sided(&mesh);
        let leaves = Drawn::leaves(&dag);
        assert!(is_closed(&leaves), "{seed}");
        for cluster in leaves.clusters {
            for (vertices, corners) in cluster.triangles.iter().zip(corners_of(cluster)) {
                let [a, b, c] = corners.map(|corner| corner.as_vec3());
                let normal = cluster.normals[usize::from(vertices[0])];
                assert!((b - a).cross(c - a).dot(a) > 0.0 && normal.dot(a) > 0.0, "{seed}");
            }
        }
    }
}

#[test]
fn one_sided_faces_and_leaves_with_bent_normals_keep_their_winding() {
    let area = |dag: &Dag| -> DVec3 {
        Drawn::leaves(dag).triangles().iter().map(|&[a, b, c]| (b - a).cross(c - a) / 2.0).sum()
    };
    let mut sheet = mesh_of(plane(4));
    sheet.triangles.iter_mut().step_by(2).for_each(|triangle| triangle.swap(0, 1));
    assert_eq!(area(&build(&sheet)), DVec3::ZERO);

    let random = &mut Random::new(1);
    let leaf = |index: u32| {
        let mut leaf = moved(plane(1), 1.0, Vec3::Z * index as f32);
        leaf.normals.fill(random.direction());
        leaf
    };
    assert_eq!(area(&build_two_sided(&mesh_of((0..50).map(leaf).collect()))), DVec3::Z * 200.0);
}

#[test]
fn a_marking_stays_above_a_large_ground() {
    let tilt = Affine3A::from_rotation_x(0.3);
    for (transform, height) in [(Affine3A::IDENTITY, 2e-4), (tilt, 1e-3)] {
        let marking = moved(plane(1), 1.0, Vec3::new(3.0, 7.0, height)).with_material(1);
        let both: vgeo_testdata::Mesh =
            [moved(plane(20), 1000.0, Vec3::ZERO), marking].into_iter().collect();
        let dag = build(&mesh_of(both.transformed(transform)));
        assert!(dag.quantization_error < height / 4.0, "{}", dag.quantization_error);
    }
}

#[test]
fn a_large_ground_costs_a_scan_at_most_two_bits() {
    let alone = build(&mesh_of(sculpt(2_000, 1)));
    let ground = vgeo_testdata::cuboid(Vec3::new(2e3, 1.0, 2e3), 1);
    let ground = moved(ground, 1.0, Vec3::new(900.0, -2.0, 0.0));
    let both = build(&mesh_of([sculpt(2_000, 1), ground].into_iter().collect()));
    assert!(both.step <= 4.0 * alone.step && both.origin.length() < 1.0, "{}", both.step);
}
