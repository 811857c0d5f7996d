//! Simplification keeps the picture of the shapes that a distance is blind to.

use vgeo_testdata::Model;

use crate::Folder;

#[track_caller]
fn assert_is_kept(model: &Model) {
    let folder = Folder::new();
    vgeo_testdata::save_glb(model, folder.path("model.glb")).unwrap();
    // In software the usual 240 pixels take ten times as long as these two sizes.
    let (json, _) = folder.run("model.glb --fidelity 8 --across 80,28");
    assert_eq!(json["right"], true, "{:#}", json["sizes"]);
    // Never simplifying would keep it too.
    let triangles = json["heights"][0]["selected_triangles"].as_f64().unwrap();
    assert!(triangles < model.mesh.triangles.len() as f64 / 2.0, "{json:#}");
}

#[test]
fn a_wall_of_bricks_stays_a_wall() {
    assert_is_kept(&vgeo_testdata::brick_wall(12_000, 1));
}

#[test]
fn a_covered_layer_stays_covered() {
    assert_is_kept(&vgeo_testdata::layers(12_000));
}

#[test]
fn flat_faces_stay_flat_beside_their_bevels() {
    assert_is_kept(&vgeo_testdata::bevelled_part(12_000));
}

#[test]
fn a_plant_keeps_its_coverage() {
    assert_is_kept(&vgeo_testdata::broadleaf(12_000, 1));
}
