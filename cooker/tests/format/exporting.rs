//! Exports, read back by the importers.

use crate::scenes::{SCULPT, cooked, kit};
use vgeo_cook::export::{ExportError, ExportFormat, Exported, export};
use vgeo_cook::format::cut::{Detail, SceneCut};
use vgeo_cook::format::{Reader, Tables};
use vgeo_cook::glam::DVec3;
use vgeo_cook::{Scene, Settings, import};

fn round_trip(reader: &Reader, detail: Detail, format: ExportFormat) -> (Exported, Scene) {
    let mut bytes = Vec::new();
    let exported = export(reader, detail, format, &mut bytes).unwrap();
    let format =
        if format == ExportFormat::Ply { import::Format::Ply } else { import::Format::Gltf };
    (exported, import::load_bytes(&bytes, format, &Settings::default(), &()).unwrap())
}

/// The corners of each triangle in world space, and the sum of their normals.
fn faces(scene: &Scene) -> Vec<([DVec3; 3], DVec3)> {
    let transforms = Tables { nodes: scene.nodes.clone(), ..Default::default() }.world_from_nodes();
    let shown = scene.nodes.iter().zip(transforms).filter_map(|(node, to)| Some((node.mesh?, to)));
    let faces = shown.flat_map(|(mesh, to_world)| {
        let mesh = &scene.meshes[mesh as usize];
        let place = move |v: u32| {
            to_world.transform_point3(mesh.positions[v as usize].as_dvec3() + mesh.origin)
        };
        let normal = |v: &u32| mesh.normals[*v as usize].as_dvec3();
        mesh.triangles
            .iter()
            .map(move |triangle| (triangle.map(place), triangle.iter().map(normal).sum()))
    });
    faces.collect()
}

#[test]
fn both_formats_hold_the_scene_in_world_space_with_its_attributes() {
    let reader = cooked(kit(10.0));
    let plain = SceneCut::new(reader.tables(), Detail::Full).to_mesh(&reader).unwrap();
    for format in [ExportFormat::Ply, ExportFormat::Glb] {
        let (exported, scene) = round_trip(&reader, Detail::Full, format);
        assert_eq!(exported.triangles, reader.tables().scene_triangles);
        assert_eq!(exported.vertices, plain.positions.len() as u64);
        let faces = faces(&scene);
        assert_eq!(faces.len(), plain.triangles.len());
        let mut facing = 0;
        for ((corners, normal), triangle) in faces.iter().zip(&plain.triangles) {
            let [a, b, c] = triangle.map(|v| plain.positions[v as usize]);
            assert!(
                corners
                    .iter()
                    .zip([a, b, c])
                    .all(|(p, q)| p.distance(q) <= exported.rounding_error + 1e-6)
            );
            facing += usize::from((b - a).cross(c - a).dot(*normal) > 0.0);
        }
        assert!(facing > faces.len() * 99 / 100);
        let colors: Vec<_> = scene.meshes.iter().flat_map(|mesh| &mesh.colors).collect();
        assert!(kit(10.0).meshes[0].colors.iter().step_by(50).all(|color| colors.contains(&color)));
        assert!(scene.meshes.iter().any(|mesh| mesh.uvs[0].contains(&[1.0, 1.0].into())));
    }
}

#[test]
fn a_budget_of_triangles_or_of_error_is_kept() {
    let exported = |detail| export(&SCULPT, detail, ExportFormat::Ply, &mut std::io::sink());
    let by_count = exported(Detail::Triangles(2000)).unwrap();
    assert!((1400..=2000).contains(&by_count.triangles), "{by_count:?}");
    let by_error = exported(Detail::Error(by_count.error * 1.001)).unwrap();
    assert!(by_error.error <= by_count.error * 1.001 && by_error.triangles <= by_count.triangles);
    assert!(exported(Detail::Error(by_count.error * 0.99)).unwrap().triangles > by_count.triangles);
    assert!(matches!(exported(Detail::Triangles(1)), Err(ExportError::OverBudget { .. })));
}

#[test]
fn survey_coordinates_keep_their_detail_in_glb_and_count_as_error_in_ply() {
    let reader = cooked(kit(5447439.535584584));
    let (glb, scene) = round_trip(&reader, Detail::Full, ExportFormat::Glb);
    let least = faces(&scene).iter().flat_map(|face| face.0).fold(DVec3::MAX, DVec3::min);
    assert!(glb.error < 1e-3 && least.abs_diff_eq(reader.tables().bounds[0], 1e-5));
    assert!(round_trip(&reader, Detail::Full, ExportFormat::Ply).0.error > 0.2);
}
