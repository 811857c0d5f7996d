//! Lattices, generated normals, and meshes that are refused.

use crate::distance::Shape;
use crate::{Drawn, build, build_with, corners_of, mesh_of, triangles_of};
use glam::{DAffine3, DVec3, Vec3};
use vgeo_cook::dag::{self, BuildError};
use vgeo_cook::{Mesh, Node, Settings};
use vgeo_testdata::{cuboid, sculpt, sphere};

fn bare(generated: vgeo_testdata::Mesh) -> Mesh {
    Mesh { positions: generated.positions, triangles: generated.triangles, ..Mesh::default() }
}

/// The least cosine between a leaf's face and the normals of its corners.
fn least_agreement_with_faces(mesh: &Mesh) -> f32 {
    let (dag, mut least) = (build(mesh), 1.0f32);
    for cluster in Drawn::leaves(&dag).clusters {
        for (triangle, [a, b, c]) in cluster.triangles.iter().zip(corners_of(cluster)) {
            let face = (b - a).as_vec3().cross((c - a).as_vec3()).normalize();
            least = triangle
                .iter()
                .fold(least, |least, &v| least.min(cluster.normals[usize::from(v)].dot(face)));
        }
    }
    least
}

#[test]
fn generated_normals_keep_the_creases_of_a_box() {
    assert!(least_agreement_with_faces(&bare(cuboid(Vec3::new(1.0, 2.0, 3.0), 6))) > 0.9999);
}

#[test]
fn generated_normals_are_smooth_on_an_unwelded_sphere_and_given_ones_stay() {
    let mut mesh = bare(sphere(2_000).flat_shaded());
    mesh.normals =
        mesh.positions.iter().map(|p| if p.y > 0.5 { Vec3::X * 3.0 } else { Vec3::ZERO }).collect();
    let dag = build(&mesh);
    for cluster in Drawn::leaves(&dag).clusters {
        assert!(cluster.positions.len() < cluster.triangles.len());
        for (point, normal) in cluster.positions.iter().zip(&cluster.normals) {
            let position = dag.origin.as_vec3() + point.as_vec3() * dag.step;
            assert!(
                normal.distance(if position.y > 0.5 { Vec3::X } else { position.normalize() })
                    < 0.03
            );
        }
    }
}

#[test]
fn smoothing_groups_overrule_the_angles() {
    let in_group =
        |mesh: Mesh, group| Mesh { smoothing_groups: vec![group; mesh.triangles.len()], ..mesh };
    assert!(least_agreement_with_faces(&in_group(bare(sphere(500)), 0)) > 0.9999);
    assert!(least_agreement_with_faces(&in_group(bare(cuboid(Vec3::ONE, 1)), 1)) < 0.7);
}

#[test]
fn the_default_lattice_has_eighteen_bits_and_unused_vertices_do_not_count() {
    let mut mesh = bare(cuboid(Vec3::new(1.0, 2.0, 3.0), 2));
    mesh.positions.extend([Vec3::splat(1e20), Vec3::NAN]);
    let dag = build(&mesh);
    assert_eq!((dag.step, dag.quantization_error), (2f32.powi(-17), 0.0));
}

#[test]
fn precision_is_in_world_units() {
    let node = Node {
        mesh: Some(0),
        parent_from_node: DAffine3::from_scale(DVec3::splat(100.0)),
        ..Node::default()
    };
    let step_at = |precision| {
        let settings = Settings { precision: Some(precision), ..Settings::default() };
        let dags = dag::build_all(
            vec![bare(sphere(100))],
            std::slice::from_ref(&node),
            &[],
            &settings,
            &(),
        );
        dags.map(|dags| dags[0].step)
    };
    assert_eq!(step_at(0.1), Ok(2f32.powi(-10)));
    assert!(matches!(step_at(1e-9), Err(BuildError::PrecisionTooFine { .. })));
    assert_eq!(step_at(0.0), Err(BuildError::InvalidPrecision(0.0)));
}

#[test]
fn what_a_coarse_lattice_collapses_is_within_the_quantization_error() {
    let mut mesh = mesh_of(sculpt(3_000, 1));
    let first = mesh.positions.len() as u32;
    mesh.positions.extend([
        Vec3::splat(3.0),
        Vec3::new(3.001, 3.0, 3.0),
        Vec3::new(3.0, 3.001, 3.0),
    ]);
    mesh.triangles.push([first, first + 1, first + 2]);
    let dag = build_with(&mesh, &Settings { precision: Some(0.125), ..Settings::default() }, &[]);
    let leaves = Drawn::leaves(&dag);
    assert!(leaves.size() < mesh.triangles.len() && leaves.error < 0.3);
    assert!(
        Shape::new(leaves.triangles()).farthest_of_grids(&triangles_of(&mesh), 3) <= leaves.error
    );
}

#[test]
fn a_size_that_cannot_be_drawn_is_refused_with_the_way_out() {
    let build = |sizes: &[f32], scale: f64| {
        let meshes = sizes.iter().map(|&size| bare(cuboid(Vec3::splat(size), 1))).collect();
        let parent_from_node = DAffine3::from_scale(DVec3::splat(scale));
        let node = Node { mesh: Some(0), parent_from_node, ..Node::default() };
        let built = dag::build_all(meshes, &[node], &[], &Settings::default(), &());
        built.err().map(|cause| cause.to_string()).unwrap_or_default()
    };
    assert!(build(&[3e20], 1.0).ends_with("--scale 1e-20"));
    assert!(build(&[3e-20], 1.0).ends_with("--scale 1e20"));
    assert!(build(&[3e-30], 1e30).contains("other units"));
    assert_eq!([build(&[3e20], 1e-20), build(&[3e-20], 1e20), build(&[3e-20, 1.0], 1.0)], [""; 3]);
}

#[test]
fn arrays_that_disagree_are_refused_with_the_cause() {
    let cause = |change: fn(&mut Mesh)| {
        let mut mesh = Mesh { name: "rock".into(), ..bare(cuboid(Vec3::ONE, 1)) };
        change(&mut mesh);
        dag::build_all(vec![mesh], &[], &[], &Settings::default(), &()).unwrap_err().to_string()
    };
    assert!(
        cause(|mesh| mesh.triangles[3][1] = 99)
            .starts_with("mesh \"rock\": a triangle uses vertex 99")
    );
    assert!(
        cause(|mesh| mesh.positions[2].y = f32::NAN)
            .contains("vertex 2 has a coordinate that is not finite")
    );
    assert!(cause(|mesh| mesh.normals = vec![Vec3::X]).contains("1 normals"));
    assert!(cause(|mesh| mesh.materials = vec![4]).contains("material 4"));
}
