//! Loose pieces keep their coverage, and only canopies give up the bound.

use crate::distance::Shape;
use crate::silhouette::Views;
use crate::{Drawn, build, build_with, mesh_of, triangles_of};
use glam::{Affine3A, Vec2, Vec3};
use vgeo_cook::dag::Dag;
use vgeo_cook::{Mesh, Settings};
use vgeo_testdata::{Random, broadleaf, cuboid, fence, pine, plane, sculpt};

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

fn is_thinned(mesh: vgeo_testdata::Mesh) -> bool {
    build(&mesh_of(mesh)).groups.iter().any(|group| group.aggregate)
}

#[test]
fn a_pine_keeps_its_coverage_and_its_trunk_keeps_the_bound() {
    let mesh = mesh_of(pine(120_000, 1).mesh);
    let dag = build(&mesh);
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
    assert_coverage_is_kept(&crown, &build(&crown), &[4, 16, 64, 256]);
    let fence = mesh_of(fence(30_000).mesh);
    assert_coverage_is_kept(&fence, &build(&fence), &[2, 4, 8, 16]);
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
fn crumbs_furniture_bolts_bricks_and_shingles_are_no_canopy() {
    let random = &mut Random::new(3);
    let scattered = |piece: vgeo_testdata::Mesh, places: Vec<Vec3>| -> vgeo_testdata::Mesh {
        places
            .into_iter()
            .map(|place| piece.clone().transformed(Affine3A::from_translation(place)))
            .collect()
    };
    let grid = |pitch: f32| {
        (0..400)
            .map(|i| Vec3::new((i % 20) as f32, (i / 20) as f32, 0.0) * pitch)
            .collect::<Vec<_>>()
    };
    let bare =
        |mesh: vgeo_testdata::Mesh| vgeo_testdata::Mesh { normals: vec![], uvs: vec![], ..mesh };
    let card =
        |size: f32| bare(plane(1)).transformed(Affine3A::from_scale(Vec3::splat(size / 2.0)));

    let crumbs = scattered(card(0.01), (0..200).map(|_| random.direction() * 1.5).collect());
    assert!(!is_thinned([sculpt(2_000, 1), crumbs.clone()].into_iter().collect()));
    let leg = bare(cuboid(Vec3::new(0.02, 0.6, 0.02), 1));
    let legs = scattered(leg, (0..8).map(|_| random.direction()).collect());
    assert!(!is_thinned([legs, crumbs].into_iter().collect()));
    let plate = bare(cuboid(Vec3::new(42.0, 42.0, 0.2), 1));
    let pins = scattered(bare(cuboid(Vec3::new(0.05, 0.05, 1.0), 1)), grid(1.0));
    assert!(!is_thinned([plate, pins].into_iter().collect()));
    assert!(!is_thinned(scattered(bare(cuboid(Vec3::new(0.95, 0.9, 0.5), 1)), grid(1.0))));
    assert!(!is_thinned(scattered(card(0.99), grid(1.0))));
}
