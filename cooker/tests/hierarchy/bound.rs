//! The stored error is true, and tight.

use crate::distance::Shape;
use crate::{Drawn, build, build_with, mesh_of, placed, triangles_of};
use rayon::prelude::*;
use vgeo_cook::dag::Dag;
use vgeo_cook::{Mesh, Settings};
use vgeo_testdata::{Random, fan, fence, machine_part, sculpt, terrain};

/// Samples on each side of a comparison, or six a triangle if that is more.
const SAMPLES: usize = 100_000;

/// Holds each drawn cluster to its own error, and each leaf to that of the replaced groups above it.
fn check_each_place(drawn: &Drawn, source: &Shape) {
    let (dag, cut) = (drawn.dag, Shape::new(drawn.triangles()));
    let cells = |triangles: usize| (SAMPLES / triangles).isqrt().max(1);
    drawn.clusters.par_iter().for_each(|cluster| {
        let Some(finer) = cluster.finer_group else { return };
        let found = source.farthest_of_grids(&placed(dag, cluster), 1 + cells(drawn.size()));
        let claimed = f64::from(dag.groups[finer.0 as usize].deviation);
        assert!(found <= claimed, "the replacement of {finer:?}: {found} against {claimed}");
    });

    let mut claims = vec![0.0f32; dag.groups.len()];
    for (id, group) in dag.groups.iter().enumerate().rev().filter(|(id, _)| drawn.replaced[*id]) {
        claims[id] = claims[id].max(group.deviation);
        for finer in group.clusters.iter().filter_map(|cluster| cluster.finer_group) {
            claims[finer.0 as usize] = claims[finer.0 as usize].max(claims[id]);
        }
    }
    let leaf_cells = cells(Drawn::leaves(dag).size());
    dag.groups.par_iter().zip(claims).filter(|(_, claim)| *claim > 0.0).for_each(
        |(group, claim)| {
            for leaf in group.clusters.iter().filter(|cluster| cluster.finer_group.is_none()) {
                let found = cut.farthest_of_grids(&placed(dag, leaf), leaf_cells);
                assert!(found <= f64::from(claim), "a leaf: {found} against {claim}");
            }
        },
    );
}

/// Cuts in which some groups of one level stay, and all else is as coarse as that allows.
fn check_ragged_cuts(dag: &Dag, source: &Shape, levels: impl IntoIterator<Item = u16>) {
    for level in levels {
        let mut seen = 0;
        let stays = |seen: &mut u32| std::mem::replace(seen, *seen + 1).is_multiple_of(7);
        let drawn = Drawn::new(dag, |group| group.level != level || !stays(&mut seen));
        check_each_place(&drawn, source);
    }
}

/// Checks uniform and ragged cuts, and returns each uniform cut's claim over what was found.
fn claims_over_truth(mesh: &Mesh) -> Vec<f64> {
    claims_under(mesh, &Settings::default())
}

fn claims_under(mesh: &Mesh, settings: &Settings) -> Vec<f64> {
    let (dag, source) = (build_with(mesh, settings, &[]), triangles_of(mesh));
    assert!(dag.groups.iter().all(|group| !group.aggregate));
    let source_shape = Shape::new(source.clone());
    let check = |drawn: Drawn| {
        let cut = drawn.triangles();
        let farthest = |from: &[_], to: &Shape| {
            let cells = (2 * SAMPLES / from.len()).isqrt().max(2);
            from.par_chunks(256)
                .map(|part| to.farthest_of_grids(part, cells))
                .reduce(|| 0.0, f64::max)
        };
        let found = farthest(&cut, &source_shape).max(farthest(&source, &Shape::new(cut.clone())));
        assert!(
            found <= drawn.error,
            "{found} against {} with {} triangles",
            drawn.error,
            cut.len()
        );
        drawn.error / found
    };
    let random = &mut Random::new(7);
    for chance in [0.7, 0.93] {
        check_each_place(&Drawn::new(&dag, |_| random.unit() < chance), &source_shape);
    }
    check_ragged_cuts(&dag, &source_shape, [1, 3]);
    [1, 2, 8, 32, 128, 512, 4096]
        .map(|fraction| check(Drawn::within(&dag, source.len() / fraction)))
        .into()
}

#[test]
fn dense_sampling_stays_just_under_the_error_of_a_scan() {
    // Large enough that its top levels are measured against a lower level, not the leaves.
    let mut ratios = claims_over_truth(&mesh_of(sculpt(40_000, 1)));
    ratios.sort_by(f64::total_cmp);
    assert!(ratios[ratios.len() / 2] < 1.25, "{ratios:?}");
}

#[test]
fn each_place_keeps_its_error_where_a_large_noisy_scan_changes_its_reference() {
    // Past 131,072 triangles the reference changes even if its slack is still large, as noise keeps it.
    let (mut mesh, random) = (mesh_of(sculpt(140_000, 2)), &mut Random::new(3));
    let [a, b, _] = mesh.triangles[0].map(|vertex| mesh.positions[vertex as usize]);
    mesh.positions.iter_mut().for_each(|at| *at += random.direction() * a.distance(b) * 0.3);
    let (dag, source) = (build(&mesh), Shape::new(triangles_of(&mesh)));
    assert!(mesh.triangles.len() > 131_072 && dag.groups.iter().all(|group| !group.aggregate));
    check_ragged_cuts(&dag, &source, [3, 4, 5]);
    for triangles in [1_000, 300, 40] {
        check_each_place(&Drawn::within(&dag, triangles), &source);
    }
}

#[test]
fn dense_sampling_never_beats_the_error_of_a_torn_noisy_surface_with_crumbs() {
    let (mut mesh, random) = (mesh_of(terrain(8_000, 2)), &mut Random::new(2));
    let edge = mesh.positions[0].distance(mesh.positions[1]);
    mesh.positions.iter_mut().for_each(|position| *position += random.direction() * edge * 0.3);
    mesh.triangles.retain(|_| random.unit() > 0.08);
    for crumb in 0..20 {
        let (first, place) = (
            mesh.positions.len() as u32,
            mesh.positions[crumb * 150] + random.direction() * edge * 5.0,
        );
        mesh.positions.extend([(); 3].map(|()| place + random.direction() * edge));
        mesh.triangles.push([first, first + 1, first + 2]);
    }
    claims_over_truth(&Mesh {
        positions: mesh.positions,
        triangles: mesh.triangles,
        ..Mesh::default()
    });
}

#[test]
fn dense_sampling_never_beats_the_error_of_slivers_or_wires() {
    let settings = Settings { keep_bound: true, ..Settings::default() };
    claims_under(&mesh_of(machine_part(8_000, 3)), &settings);
    claims_over_truth(&mesh_of(fan(600)));
    claims_under(&mesh_of(fence(8_000).mesh), &settings);
}
