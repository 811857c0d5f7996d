//! A vertex that an exporter got wrong costs only the triangles around it.

use glam::DVec3;
use vgeo_cook::import::Format::{Fbx, Obj};

use crate::rig::{Loaded, load, world_triangles};

const SURVEY: DVec3 = DVec3::new(5e5, 100.0, 5e6);

/// A small scan in survey coordinates, whose first vertex is given, and further statements.
fn scan_with(first: &str, more: &str) -> (Loaded, vgeo_testdata::Mesh) {
    let mesh = vgeo_testdata::sculpt(3_000, 1);
    let places = mesh.positions[1..].iter().map(|at| SURVEY + at.as_dvec3());
    let vertices: String = places.map(|at| format!("v {} {} {}\n", at.x, at.y, at.z)).collect();
    let face = |[a, b, c]: &[u32; 3]| format!("f {} {} {}\n", a + 1, b + 1, c + 1);
    let faces: String = mesh.triangles.iter().map(face).collect();
    (load(Obj, format!("v {first}\n{vertices}{faces}{more}")), mesh)
}

#[test]
fn only_the_triangles_at_a_bad_vertex_go_and_the_rest_keep_their_detail() {
    for (first, words) in [("0 0 0", "stray"), ("3e38 0 0", "stray"), ("nan 0 0", "NaN")] {
        let (loaded, mesh) = scan_with(first, "");
        let sound: Vec<_> = mesh.triangles.iter().filter(|t| !t.contains(&0)).collect();
        let found = world_triangles(&loaded.scene);
        assert_eq!(found.len(), sound.len());
        for (found, vertices) in found.iter().zip(&sound) {
            let wanted = SURVEY + mesh.positions[vertices[0] as usize].as_dvec3();
            assert!(found[0].abs_diff_eq(wanted, 1e-6), "{first}");
        }
        let lost = format!("{} triangles", mesh.triangles.len() - sound.len());
        loaded.assert_warnings(&[&[words, &lost]]);
    }
}

#[test]
fn a_vast_ground_stays_and_costs_no_detail() {
    let ground = "v 0 98 0\nv 6e5 98 6e6\nv 4e5 98 6e6\nf -3 -2 -1\n";
    let (loaded, mesh) = scan_with("5e5 100 5e6", ground);
    let found = world_triangles(&loaded.scene);
    assert_eq!(found.len(), mesh.triangles.len() + 1);
    let wanted = SURVEY + mesh.positions[mesh.triangles[99][0] as usize].as_dvec3();
    assert!(found[99][0].abs_diff_eq(wanted, 1e-6));
    loaded.assert_warnings(&[]);
}

#[test]
fn a_polygon_with_a_bad_corner_costs_only_itself() {
    let corners = "v 0 0 0\nv 1 0 0\nv 2 1 0\nv 1 2 0\nv inf 1 0\nf 1 2 3 4 5\nf 1 2 3\n";
    assert_eq!(load(Obj, corners).triangles().len(), 3);
    let damaged = load(Fbx, crate::fbx::KIT.replace("200,0,0", "1e300,0,0"));
    assert!(damaged.warnings.iter().any(|warning| warning.contains("NaN or infinite")));
}

#[test]
fn detail_that_single_precision_loses_is_reported() {
    let pair =
        "v 0 0 0\nv .01 0 0\nv 0 .01 0\nv 1e6 0 0\nv 1e6 .01 0\nv 1e6 0 .01\nf 1 2 3\nf 4 5 6";
    load(Obj, pair).assert_warnings(&[&["lose detail"]]);
}
