//! A layer that lies just over another stays over it, in one mesh or in two.

use crate::distance::Triangle;
use crate::{Drawn, mesh_of};
use glam::DVec3;
use vgeo_cook::{Material, Mesh, Settings, dag};
use vgeo_testdata::{Random, layers};

/// The triangles of one material in a cut.
fn of_material(drawn: &Drawn, material: u32) -> Vec<Triangle> {
    let materials = drawn.clusters.iter().flat_map(|c| c.triangles.iter().map(|_| c.material));
    let triangles = drawn.triangles().into_iter().zip(materials);
    triangles.filter(|triangle| triangle.1 == material).map(|triangle| triangle.0).collect()
}

/// How far from the origin a ray meets the triangles.
fn radius(triangles: &[Triangle], direction: DVec3) -> Option<f64> {
    triangles.iter().find_map(|&[a, b, c]| {
        let normal = (b - a).cross(c - a);
        let sides = [a.cross(b), b.cross(c), c.cross(a)];
        sides
            .iter()
            .all(|side| side.dot(direction) >= 0.0)
            .then(|| a.dot(normal) / direction.dot(normal))
    })
}

/// The share of the belt in which the ball shows.
fn share_shown_through(ball: &[Triangle], belt: &[Triangle]) -> f64 {
    let random = &mut Random::new(1);
    let directions = std::iter::repeat_with(|| random.direction().as_dvec3());
    let within_belt = directions.filter(|direction| direction.y.abs() < 0.45).take(500);
    within_belt.filter(|&direction| radius(ball, direction) >= radius(belt, direction)).count()
        as f64
        / 500.0
}

fn build(meshes: Vec<Mesh>) -> Vec<dag::Dag> {
    let materials = vec![Material::default(); 2];
    dag::build_all(meshes, &[], &materials, &Settings::default(), &()).unwrap()
}

#[test]
fn a_ball_stays_under_its_belt_at_errors_far_above_the_gap() {
    let dags = build(vec![mesh_of(layers(12_000).mesh)]);
    for budget in [4_000, 1_000, 400] {
        let drawn = Drawn::within(&dags[0], budget);
        let share = share_shown_through(&of_material(&drawn, 0), &of_material(&drawn, 1));
        assert!(share <= 0.01, "{share} with {} triangles", drawn.size());
    }
    assert!(Drawn::within(&dags[0], 400).error > 0.01);
}

#[test]
fn two_meshes_keep_their_order_whichever_is_the_coarser() {
    let both = mesh_of(layers(12_000).mesh);
    let part = |material: u32| {
        let own = (0..both.triangles.len()).filter(|&t| both.material_of(t) == material);
        let triangles = own.map(|triangle| both.triangles[triangle]).collect();
        Mesh { triangles, materials: vec![material], ..both.clone() }
    };
    let dags = build(vec![part(0), part(1)]);
    for budgets in [[300, 12_000], [12_000, 300], [500, 500]] {
        let [ball, belt] = [0, 1].map(|k| Drawn::within(&dags[k], budgets[k]).triangles());
        let share = share_shown_through(&ball, &belt);
        assert!(share <= 0.01, "{share} within {budgets:?}");
    }
}
