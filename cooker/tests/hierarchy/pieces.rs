//! Loose pieces keep their coverage, and the bound is given up only where that pays.

use crate::distance::Shape;
use crate::silhouette::Views;
use crate::{Drawn, build, build_with, mesh_of, triangles_of};
use glam::{Affine3A, Vec2, Vec3};
use vgeo_cook::dag::{self, Dag, Group};
use vgeo_cook::format::MaterialRecord;
use vgeo_cook::{Material, Mesh, Settings};
use vgeo_testdata::{Random, brick_wall, broadleaf, fence, pine, plane, sculpt};

fn assert_coverage_is_kept(mesh: &Mesh, dag: &Dag, fractions: &[usize]) {
    let source = triangles_of(mesh);
    let views = Views::around(&source);
    let whole = views.covered_area(&source);
    for fraction in fractions {
        let cut = Drawn::within(dag, source.len() / fraction);
        let coverage = views.covered_area(&cut.triangles()) / whole;
        assert!(
            cut.size() <= source.len() / fraction && (0.9..1.1).contains(&coverage),
            "{coverage} at 1/{fraction}"
        );
    }
}

/// As the silhouettes count them.
fn build_two_sided(mesh: &Mesh) -> Dag {
    let record = MaterialRecord { flags: MaterialRecord::TWO_SIDED, ..Default::default() };
    let materials = vec![Material { record, ..Default::default() }; 2];
    dag::build_all(vec![mesh.clone()], &[], &materials, &Settings::default(), &())
        .unwrap()
        .remove(0)
}

#[test]
fn a_pine_keeps_its_coverage_and_its_trunk_keeps_the_bound() {
    let mesh = mesh_of(pine(120_000, 1).mesh);
    let dag = build_two_sided(&mesh);
    assert_coverage_is_kept(&mesh, &dag, &[4, 16, 64, 256]);
    assert!(Drawn::roots(&dag).size() <= 48);
    let lowest = Drawn::leaves(&dag).points().flatten().min_by_key(|point| point.y).unwrap();
    let mut at_the_foot = dag
        .groups
        .iter()
        .filter(|group| group.clusters.iter().any(|c| c.positions.contains(&lowest)));
    assert!(at_the_foot.clone().count() > 0 && at_the_foot.all(|group| !group.aggregate));

    let (source, cut) = (Shape::new(triangles_of(&mesh)), Drawn::within(&dag, 2000));
    let shape = Shape::new(cut.triangles());
    let rms = source.distances_to(&shape).rms.max(shape.distances_to(&source).rms);
    assert!(rms <= cut.error, "{rms} against {}", cut.error);
}

#[test]
fn a_crown_of_leaves_and_a_fence_keep_their_coverage() {
    let crown = mesh_of(broadleaf(40_000, 1).mesh);
    assert_coverage_is_kept(&crown, &build_two_sided(&crown), &[4, 16, 64, 256]);
    let fence = mesh_of(fence(30_000).mesh);
    assert_coverage_is_kept(&fence, &build(&fence), &[2, 4, 8, 16]);
}

#[test]
fn the_last_few_leaves_of_a_crown_are_as_near_as_they_claim() {
    let crown = mesh_of(broadleaf(6_000, 3).mesh);
    let (dag, source) =
        (build_with(&crown, &Settings::default(), &[1]), Shape::new(triangles_of(&crown)));
    for cut in [60, 30, 0].map(|budget| Drawn::within(&dag, budget)) {
        let rms = Shape::new(cut.triangles()).distances_to(&source).rms;
        assert!(rms <= 1.25 * cut.error, "{rms} against {} with {}", cut.error, cut.size());
    }
}

#[test]
fn a_masked_card_keeps_all_of_its_picture() {
    let dag = build_with(&mesh_of(broadleaf(10_000, 2).mesh), &Settings::default(), &[1]);
    let cut = Drawn::within(&dag, 600);
    let (mut area, mut triangles) = (0.0, 0);
    for cluster in cut.clusters.iter().filter(|cluster| cluster.material == 1) {
        for [a, b, c] in cluster.triangles.iter().map(|t| t.map(|v| cluster.uvs[0][usize::from(v)]))
        {
            (area, triangles) = (area + Vec2::perp_dot(b - a, c - a).abs() / 2.0, triangles + 1);
        }
    }
    assert!(triangles > 50 && area > 0.45 * triangles as f32, "{area} over {triangles} triangles");
}

#[test]
fn a_wall_of_bricks_becomes_one_skin_that_covers_as_much() {
    let mesh = mesh_of(brick_wall(8_000, 1).mesh);
    let dag = build(&mesh);
    assert_coverage_is_kept(&mesh, &dag, &[4, 16, 64]);
    // At this error the wall is some 16 pixels across, and a brick is one.
    let drawn = Drawn::new(&dag, |group| group.lod_error <= 0.22);
    assert!(drawn.size() < mesh.triangles.len() / 8, "{}", drawn.size());
}

#[test]
fn keep_bound_forbids_giving_the_bound_up() {
    let settings = Settings { keep_bound: true, ..Settings::default() };
    for mesh in [brick_wall(3_000, 1).mesh, broadleaf(3_000, 1).mesh].map(mesh_of) {
        assert!(build(&mesh).groups.iter().any(|group| group.aggregate));
        let dag = build_with(&mesh, &settings, &[]);
        assert!(dag.groups.iter().all(|group| !group.aggregate));
        let (source, cut) = (Shape::new(triangles_of(&mesh)), Drawn::within(&dag, 700));
        let shape = Shape::new(cut.triangles());
        let farthest = source.distances(&shape).hausdorff;
        assert!(cut.size() <= 700 && farthest <= cut.error, "{farthest} against {}", cut.error);
    }
}

#[test]
fn a_scan_keeps_the_bound_despite_its_crumbs() {
    let random = &mut Random::new(3);
    let crumb = vgeo_testdata::Mesh { normals: vec![], uvs: vec![], ..plane(1) };
    let scattered = (0..50).map(|_| {
        let place = Affine3A::from_translation(random.direction() * 1.02);
        crumb.clone().transformed(place * Affine3A::from_scale(Vec3::splat(0.005)))
    });
    let dag = build(&mesh_of([sculpt(8_000, 1)].into_iter().chain(scattered).collect()));
    let is_large = |group: &&Group| group.clusters.len() > 2;
    assert!(dag.groups.iter().filter(is_large).all(|group| !group.aggregate));
}
