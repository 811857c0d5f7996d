//! The stored error is true, and tight.

use crate::distance::Shape;
use crate::{Drawn, build, mesh_of, triangles_of};
use rayon::prelude::*;
use vgeo_cook::Mesh;
use vgeo_testdata::{Random, fence, machine_part, sculpt, terrain};

/// Samples on each side of a comparison, or six a triangle if that is more.
const SAMPLES: usize = 100_000;

/// Checks uniform and ragged cuts, and returns each uniform cut's claim over what was found.
fn claims_over_truth(mesh: &Mesh) -> Vec<f64> {
    let (dag, source) = (build(mesh), triangles_of(mesh));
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
        check(Drawn::new(&dag, |_| random.unit() < chance));
    }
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
    claims_over_truth(&mesh_of(machine_part(8_000, 3)));
    claims_over_truth(&mesh_of(fence(8_000).mesh));
}
