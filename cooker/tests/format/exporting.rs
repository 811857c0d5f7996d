//! Exports, read back by the importers.

use crate::scenes::{SCULPT, cooked, kit, mesh};
use vgeo_cook::export::{ExportError, ExportFormat, ExportOptions, Exported, export};
use vgeo_cook::format::cut::{Detail, SceneCut};
use vgeo_cook::format::{MaterialRecord, Reader, Tables, TextureRole, TextureSlot};
use vgeo_cook::glam::{Affine2, DVec3, Vec2};
use vgeo_cook::{Image, ImageData, Material, Scene, Settings, import};

fn round_trip(reader: &Reader, detail: Detail, format: ExportFormat) -> (Exported, Scene) {
    let mut bytes = Vec::new();
    let exported =
        export(reader, &ExportOptions { detail, ..ExportOptions::new(format) }, &mut bytes)
            .unwrap();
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
    let exported = |detail| {
        export(
            &SCULPT,
            &ExportOptions { detail, ..ExportOptions::new(ExportFormat::Ply) },
            &mut std::io::sink(),
        )
    };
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

fn glb(reader: &Reader, options: ExportOptions) -> (Vec<u8>, Scene) {
    let mut bytes = Vec::new();
    assert_eq!(export(reader, &options, &mut bytes).unwrap().warnings, [""; 0]);
    let scene = import::load_bytes(&bytes, import::Format::Gltf, &Settings::default(), &());
    (bytes, scene.unwrap())
}

fn picture(width: u32, height: u32, texel: impl Fn(u32, u32) -> [u8; 4]) -> Image {
    let texels = (0..width * height).flat_map(|at| texel(at % width, at / width)).collect();
    Image { name: "picture".into(), data: ImageData::Rgba8 { width, height, texels } }
}

fn texels(scene: &Scene, role: TextureRole) -> image::RgbaImage {
    let index = scene.materials[0].record.textures[role as usize].texture;
    let ImageData::Encoded(file) = &scene.images[index as usize].data else { panic!("not a file") };
    image::load_from_memory(file).unwrap().into_rgba8()
}

/// A plane whose material has every slot. Its mask, which hides the left half, is tiled twice.
fn painted_plane() -> (Scene, MaterialRecord) {
    let turned =
        Affine2::from_scale_angle_translation(Vec2::new(2.0, -0.5), 0.7, Vec2::new(0.25, 0.5));
    let slot = |texture| TextureSlot { texture, ..TextureSlot::default() };
    let record = MaterialRecord {
        base_color: [0.5, 0.25, 1.0, 1.0],
        emissive: [4.0, 2.0, 0.0],
        alpha_cutoff: 0.25,
        metallic: 0.75,
        normal_scale: 2.0,
        occlusion_strength: 0.5,
        flags: MaterialRecord::MASKED | MaterialRecord::TWO_SIDED,
        textures: [
            slot(0),
            slot(1),
            TextureSlot { transform: turned.to_cols_array_2d(), ..slot(1) },
            TextureSlot { uv_set: 1, ..slot(1) },
            TextureSlot { wrap: [TextureSlot::CLAMP, TextureSlot::MIRROR], nearest: 1, ..slot(2) },
            TextureSlot { transform: [[2.0, 0.0], [0.0, 1.0], [0.0, 0.0]], ..slot(3) },
        ],
        ..MaterialRecord::default()
    };
    let images = vec![
        picture(64, 32, |_, y| [200, 8 * y as u8, 50, 255]),
        picture(512, 256, |x, y| [(x / 2) as u8, y as u8, 240, 255]),
        picture(2, 1, |x, _| [10 + 200 * x as u8, 20, 30, 255]),
        picture(16, 16, |x, _| [if x < 8 { 0 } else { 255 }; 4]),
    ];
    let materials = vec![Material { name: "paint".into(), record }];
    (Scene { materials, images, ..mesh(vgeo_testdata::plane(6)).into() }, record)
}

#[test]
fn a_glb_keeps_the_whole_material() {
    let (scene, mut expected) = painted_plane();
    let (bytes, scene) = glb(&cooked(scene), ExportOptions::new(ExportFormat::Glb));
    let mut record = scene.materials[0].record;
    // The mask has become the colour's alpha.
    expected.textures[TextureRole::Mask as usize] = TextureSlot::default();
    for (slot, expected) in record.textures.iter_mut().zip(expected.textures) {
        let [found, wanted] =
            [slot.transform, expected.transform].map(|it| Affine2::from_cols_array_2d(&it));
        assert!(found.abs_diff_eq(wanted, 1e-6), "{found} is not {wanted}");
        assert_eq!(
            slot.texture == TextureSlot::NO_TEXTURE,
            expected.texture == TextureSlot::NO_TEXTURE
        );
        (slot.texture, slot.transform) = (expected.texture, expected.transform);
    }
    assert_eq!(record, expected);
    assert!(!scene.meshes[0].uvs[1].is_empty() && !scene.meshes[0].tangents.is_empty());

    let is_near = |found: &image::Rgba<u8>, wanted: [u8; 4]| {
        found.0.iter().zip(wanted).all(|(a, b)| a.abs_diff(b) <= 6)
    };
    let color = texels(&scene, TextureRole::BaseColor);
    assert_eq!([8, 24, 40, 56].map(|x| color.get_pixel(x, 20)[3]), [0, 255, 0, 255]);
    assert!(is_near(color.get_pixel(24, 20), [200, 160, 50, 255]));
    assert!(is_near(texels(&scene, TextureRole::Normal).get_pixel(300, 77), [150, 77, 240, 255]));
    assert_eq!(
        texels(&scene, TextureRole::Emissive).into_raw(),
        [10, 20, 30, 255, 210, 20, 30, 255]
    );
    let text = String::from_utf8_lossy(&bytes);
    // The large picture is cooked once as normals, and once as other data.
    assert_eq!((text.matches("image/jpeg").count(), text.matches("image/png").count()), (2, 2));
    assert!(!text.contains("\"componentType\":5125"), "small primitives have 16-bit indices");
}

#[test]
fn a_glb_keeps_blending_and_glass() {
    let plain = MaterialRecord::default();
    let veil = MaterialRecord {
        base_color: [1.0, 0.0, 0.0, 0.25],
        flags: MaterialRecord::BLENDED,
        ..plain
    };
    let flags = MaterialRecord::BLENDED | MaterialRecord::MASKED;
    let glass = MaterialRecord { transmission: 0.75, ior: 1.25, alpha_cutoff: 0.0, flags, ..plain };
    for record in [veil, glass] {
        let materials = vec![Material { name: "pane".into(), record }];
        let reader = cooked(Scene { materials, ..mesh(vgeo_testdata::plane(1)).into() });
        assert_eq!(
            glb(&reader, ExportOptions::new(ExportFormat::Glb)).1.materials[0].record,
            record
        );
    }
}

#[test]
fn textures_are_halved_to_fit_or_left_out() {
    let (reader, options) = (cooked(painted_plane().0), ExportOptions::new(ExportFormat::Glb));
    let (_, scene) = glb(&reader, ExportOptions { max_texture_size: Some(100), ..options });
    let sizes =
        [TextureRole::BaseColor, TextureRole::Normal].map(|role| texels(&scene, role).dimensions());
    assert_eq!(sizes, [(64, 32), (64, 32)]);
    let (_, scene) = glb(&reader, ExportOptions { textures: false, ..options });
    assert_eq!((scene.images.len(), scene.materials[0].record.emissive), (0, [0.0; 3]));
}

#[test]
fn meshopt_keeps_every_triangle_in_under_half_the_bytes() {
    let options = ExportOptions::new(ExportFormat::Glb);
    for reader in [&SCULPT, &cooked(kit(10.0))] {
        let [(plain_bytes, plain), (small_bytes, small)] =
            [false, true].map(|meshopt| glb(reader, ExportOptions { meshopt, ..options }));
        assert!(
            small_bytes.len() < plain_bytes.len() / 2,
            "{} of {}",
            small_bytes.len(),
            plain_bytes.len()
        );
        // The codec reorders the triangles, and turns each.
        let [plain, small] = [plain, small].map(|scene| {
            let turned = faces(&scene).into_iter().map(|(corners, normal)| {
                let mut bits = corners.map(|corner| corner.to_array().map(f64::to_bits));
                let least = (0..3).min_by_key(|&corner| bits[corner]).unwrap();
                bits.rotate_left(least);
                (bits, normal)
            });
            turned.collect::<std::collections::BTreeMap<_, _>>()
        });
        assert!(plain.keys().eq(small.keys()));
        assert!(plain.values().zip(small.values()).all(|(a, b)| a.distance(*b) < 0.01));
    }
}

#[test]
fn inspect_says_what_each_material_and_texture_costs() {
    let (mut scene, _) = painted_plane();
    scene.materials.push(Material { name: "plain".into(), ..Material::default() });
    let triangles = scene.meshes[0].triangles.len() as u64;
    scene.meshes[0].materials = (0..triangles).map(|triangle| u32::from(triangle < 10)).collect();
    let reader = cooked(scene);
    let mut found = vgeo_cook::audit::inspect(&reader);
    found.measure_materials(&reader).unwrap();
    let costs =
        found.material_costs.iter().map(|it| (it.geometry.unwrap().triangles, it.texture_bytes));
    assert_eq!(Vec::from_iter(costs), [(triangles - 10, found.texture_bytes), (10, 0)]);
    let shared = &found.texture_costs[found.material_costs[0].textures["normal"] as usize];
    assert_eq!((shared.width, shared.height), (512, 256));
    assert!(
        shared.slots.contains("normal") && shared.bytes > 0 && shared.bytes < found.texture_bytes
    );
}
