//! Real files, from the folder that `VGEO_CORPUS` names.

use std::path::Path;

use glam::DVec3;
use vgeo_cook::Settings;
use vgeo_cook::import::{self, Access, ImportError};

use crate::rig::{Warnings, world_triangles};

#[test]
fn every_row_of_the_corpus_gives_its_expected_result() {
    let Some(corpus) = std::env::var_os("VGEO_CORPUS") else {
        eprintln!("skipped: VGEO_CORPUS is not set");
        return;
    };
    let table = std::fs::read_to_string(Path::new(&corpus).join("expected.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert!(!rows.is_empty());
    let fault = |row: &Vec<&str>| {
        check(&Path::new(&corpus).join(row[0]), row)
            .err()
            .map(|fault| format!("{}: {fault}", row[0]))
    };
    let faults: Vec<_> = rows.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

fn check(path: &Path, row: &[&str]) -> Result<(), String> {
    let warnings = Warnings::default();
    let scene =
        match (row[1], import::load(path, &Settings::default(), &Access::default(), &warnings)) {
            ("cooks", Ok(imported)) => imported.scene,
            ("refused:no-triangles", Err(ImportError::NoTriangles(_)))
            | ("refused:missing-buffer", Err(ImportError::MissingBuffer(_)))
            | ("refused:unsupported-version", Err(ImportError::UnsupportedVersion(_))) => {
                return Ok(());
            }
            (expected, result) => {
                return Err(format!("expected {expected}, got {:?}", result.err()));
            }
        };
    let triangles = world_triangles(&scene);
    if triangles.len().to_string() != row[2] {
        return Err(format!("{} triangles, not {}", triangles.len(), row[2]));
    }
    let expected =
        |first: usize| DVec3::from([0, 1, 2].map(|axis| row[first + axis].parse().unwrap()));
    let corners = triangles.as_flattened().iter().copied();
    let (min, max) =
        (corners.clone().reduce(DVec3::min).unwrap(), corners.reduce(DVec3::max).unwrap());
    // The table has seven digits.
    let tolerance = 2e-6 * min.abs().max(max.abs()).max_element();
    let fits = min.abs_diff_eq(expected(3), tolerance) && max.abs_diff_eq(expected(6), tolerance);
    // The table's boxes ignore joints and morph weights.
    let is_posed = warnings.0.lock().unwrap().iter().any(|warning| warning.contains("frozen"));
    if !fits && !is_posed {
        return Err(format!("bounds {min} to {max}"));
    }
    let held: usize = scene.meshes.iter().map(|mesh| mesh.triangles.len()).sum();
    let estimated = import::estimate(path, &Settings::default(), &Access::default()).triangles;
    if !(0.5..=2.0).contains(&(estimated as f64 / held as f64)) {
        return Err(format!("{estimated} triangles estimated for {held}"));
    }
    Ok(())
}
