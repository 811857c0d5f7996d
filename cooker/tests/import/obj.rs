use glam::{Vec2, Vec3};
use vgeo_cook::format::{MaterialRecord, TextureRole, TextureSlot};
use vgeo_cook::import::Access;
use vgeo_cook::import::Format::Obj;
use vgeo_cook::{ImageData, MaterialMaps, Settings};

use crate::rig::{Folder, Loaded, OBJ_VERTICES, TRIANGLE, assert_refused, load, png};

const TEXTURED: &str = "mtllib m.mtl\nusemtl m\nf 1/1 2/2 3/3\n";

fn with_material(statements: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("a.obj", format!("{OBJ_VERTICES}{TEXTURED}"))
        .write("m.mtl", format!("newmtl m\n{statements}\n"));
    folder.write("color.png", png(&[[9, 9, 9, 255], [9, 9, 9, 0]]));
    folder
}

#[test]
fn every_face_form_gives_the_same_triangle() {
    let faces = [
        "1 2 3",
        "1/1 2/2 3/3",
        "1//1 2//1 3//1",
        "1/1/1 2/2/1 3/3/1",
        "-4/-3/-1 -3/-2/-1 -2/-1/-1",
        "1/ 2// 3/0/1",
        "1 \\\r\n2\\\n3 # a comment",
    ];
    for face in faces {
        let loaded =
            load(Obj, format!("# C:\\models\\\n{OBJ_VERTICES}vn 0 0 2\nf {face}\nv 9 9 9"));
        assert_eq!(loaded.triangles(), [TRIANGLE], "{face}");
        assert_eq!(loaded.scene.meshes[0].positions.len(), 3, "unused vertices are dropped");
        loaded.assert_warnings(&[]);
    }
}

#[test]
fn relative_indices_and_state_carry_across_chunks_for_any_thread_count() {
    const COUNT: usize = 20_000;
    let mut file = String::new();
    for index in 0..COUNT {
        let (first, uvs) =
            if index < COUNT / 2 { ("-3/-3", [0, 1, 2]) } else { ("-3/-1", [2, 1, 2]) };
        file += &format!(
            "v {index} 0 0\nv {index} 1 0\nv {index} 0 1\nvt 0 {}\nvt 1 0\nvt 2 0\n",
            uvs[0]
        );
        file += &format!(
            "f {first} \\\n-2/-2 -1/-1\n{}",
            if index % 5000 == 4999 { "usemtl m\n" } else { "" }
        );
    }
    let on_threads = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| load(Obj, &file))
    };
    let loaded = on_threads(1);
    assert!(format!("{:?}", loaded.scene) == format!("{:?}", on_threads(5).scene));
    let uvs = loaded.at_corners(|mesh| &mesh.uvs[0]);
    for (index, triangle) in loaded.triangles().into_iter().enumerate() {
        let x = index as f64;
        assert_eq!(triangle, [[x, 0.0, 0.0], [x, 1.0, 0.0], [x, 0.0, 1.0]]);
        assert_eq!(uvs[3 * index].x, if index < COUNT / 2 { 0.0 } else { 2.0 });
        assert_eq!(loaded.scene.meshes[0].material_of(index), u32::from(index >= 5000));
    }
}

#[test]
fn corners_share_a_vertex_only_where_all_attributes_agree() {
    let loaded = load(
        Obj,
        format!(
            "{OBJ_VERTICES}vn 0 0 1\nvn 0 0 1\nvn 1 0 0\nf 1/1/1 2/2/1 3/3/1\nf 3/3/2 2/2/3 4\n"
        ),
    );
    assert_eq!(loaded.scene.meshes[0].positions.len(), 5);
    assert_eq!(loaded.at_corners(|mesh| &mesh.normals)[3..], [Vec3::Z, Vec3::X, Vec3::ZERO]);
}

#[test]
fn smoothing_groups_are_handed_on() {
    let groups = |faces: &str| {
        load(Obj, format!("{OBJ_VERTICES}{faces}")).scene.meshes.remove(0).smoothing_groups
    };
    assert_eq!(groups("f 1 2 3\ns 4\nf 3 2 4\ns off\nf 1 2 4\n"), [0, 4, 0]);
    assert_eq!(groups("f 1 2 3\n"), [0; 0]);
}

#[test]
fn objects_are_meshes_and_so_are_groups_that_share_no_vertex() {
    let vertices = OBJ_VERTICES.repeat(2);
    let names = |faces: &str| load(Obj, format!("{vertices}{faces}")).node_names().join(",");
    assert_eq!(names("o a\nf 1 2 3\no b\nf 3 2 4\no a\nf 5 6 7\n"), "a,b");
    assert_eq!(names("g wall\nf 1 2 3\ng door\nf 5 6 7\n"), "wall,door");
    let joined = load(Obj, format!("{vertices}g nose\nf 1 2 3\ng ear\nf 3 2 4\ng nose\nf 1 2 4\n"));
    assert_eq!(joined.scene.meshes[0].name, "nose, ear");
    assert_eq!(names("o head\ng nose\nf 1 2 3\ng ear\nf 3 2 4\n"), "head");
}

#[test]
fn collision_shapes_lower_levels_and_lines_are_skipped_by_name() {
    let objects = [
        "Rock_LOD0",
        "Rock_LOD1.001",
        "UCX_Rock_01",
        "Tree_LOD2",
        "Bush",
        "Bush_lod1",
        "Old_Lodge",
    ];
    let faces = objects.map(|name| format!("o {name}\nf 1 2 3\n")).concat();
    let loaded = load(Obj, format!("{OBJ_VERTICES}{faces}l 1 2\n"));
    assert_eq!(loaded.node_names(), ["Rock_LOD0", "Tree_LOD2", "Bush", "Old_Lodge"]);
    assert_eq!(loaded.scene.meshes.len(), 4);
    loaded.assert_warnings(&[
        &["collision", "UCX_Rock_01"],
        &["Rock_LOD1.001", "Bush_lod1"],
        &["points and lines"],
    ]);
}

#[test]
fn vertex_colours_come_from_numbers_or_polypaint() {
    let files = [
        "v 0 0 0 1 0.2 0\nv 1 0 0 1 0.2 0\nv 0 1 0 1 0.2 0\n",
        "v 0 0 0 255 51 0\nv 1 0 0 255 51 0\nv 0 1 0 255 51 0 255\n",
        "v 0 0 0\nv 1 0 0\nv 0 1 0 1\n#MRGB ffff3300ffff3300\n#MRGB 00ff3300\n",
    ];
    for vertices in files {
        assert_eq!(
            load(Obj, format!("{vertices}f 1 2 3")).scene.meshes[0].colors,
            [[255, 51, 0, 255]; 3]
        );
    }
}

#[test]
fn a_texture_wins_over_vertex_colours_and_grey_and_tr_hides_nothing() {
    let folder =
        with_material("Kd 0.4 0.4 0.4\nTr 1\nmap_Kd color.png\nnewmtl plain\nKd 0.5 0.5 0.5");
    let vertices = OBJ_VERTICES.replacen(" 0\nv", " 0 1 0 0\nv", 4);
    folder.write("a.obj", format!("{vertices}{TEXTURED}usemtl plain\nf 3 2 4\n"));
    let loaded = folder.load("a.obj");
    assert_eq!(
        loaded.at_corners(|mesh| &mesh.colors),
        [[[255; 4]; 3], [[255, 0, 0, 255]; 3]].concat()
    );
    assert_eq!(
        (loaded.material(0).base_color, loaded.material(0).flags),
        ([1.0; 4], MaterialRecord::TWO_SIDED)
    );
    loaded.assert_warnings(&[]);
}

#[test]
fn kd_is_srgb_and_d_blends() {
    let loaded = with_material("Kd 0.5 1 0\nd 0.3").load("a.obj");
    let [red, rest @ ..] = loaded.material(0).base_color;
    assert!((red - 0.214).abs() < 1e-3 && rest == [1.0, 0.0, 0.3]);
    assert_ne!(loaded.material(0).flags & MaterialRecord::BLENDED, 0);
    loaded.assert_warnings(&[]);
}

#[test]
fn blender_writes_linear_colours_and_its_own_metals() {
    let folder = with_material("");
    let body = "newmtl m\nKd 0.5 1 0\nKe 0.5 3 0\nKa 0.75 0.75 0.75\nillum 3";
    for header in
        ["# Blender 4.1.0 MTL File: 'None'", "# Blender MTL File: 'a.blend'", "#Blender3D"]
    {
        let loaded = folder.write("m.mtl", format!("{header}\n{body}")).load("a.obj");
        let MaterialRecord { base_color, emissive, metallic, .. } = *loaded.material(0);
        assert_eq!((base_color, emissive, metallic), ([0.5, 1.0, 0.0, 1.0], [0.5, 3.0, 0.0], 0.75));
    }
    let maps = "map_Kd color.png\nmap_Ns color.png";
    let loaded = folder.write("m.mtl", format!("# Blender\n{body}\n{maps}")).load("a.obj");
    assert_eq!(loaded.material(0).base_color, [1.0; 4]);
    assert!(loaded.image(0, TextureRole::MetallicRoughness).is_some());

    let loaded = folder.write("m.mtl", format!("# Not from Blender\n{body}")).load("a.obj");
    assert!(loaded.material(0).base_color[0] < 0.22 && loaded.material(0).metallic == 0.0);
}

#[test]
fn alpha_in_the_base_colour_masks_only_where_the_faces_show_holes() {
    // The face covers the texels on and below the diagonal.
    let is_masked = |alpha: &dyn Fn(u32, u32) -> u8| {
        let folder = with_material("map_Kd leaf.png");
        let image = image::RgbaImage::from_fn(64, 64, |x, y| [40, 160, 30, alpha(x, y)].into());
        image.save(folder.path("leaf.png")).unwrap();
        let loaded = folder.load("a.obj");
        loaded.assert_warnings(&[]);
        loaded.material(0).flags & MaterialRecord::MASKED != 0
    };
    let solid_if = |is_solid| if is_solid { 255 } else { 0 };
    assert!(is_masked(&|x, y| solid_if(x.abs_diff(15) > 3 || y.abs_diff(45) > 3)), "one hole");
    assert!(is_masked(&|x, y| solid_if(x % 2 == 0 || y % 2 == 0)), "a fine net");
    assert!(!is_masked(&|x, y| solid_if(x < y)), "the space beside a chart");
    assert!(!is_masked(&|_, _| 0), "an unused channel");
    assert!(!is_masked(&|x, _| 40 + 3 * x as u8), "gloss");
}

#[test]
fn a_library_that_defines_nothing_is_named_with_the_materials_that_it_lacks() {
    let folder = with_material("");
    folder
        .write("m.mtl", "# Material Count: 0")
        .load("a.obj")
        .assert_warnings(&[&["defines", "\"m\""]]);
    let loaded = folder.write("m.mtl", "").load("a.obj");
    loaded.assert_warnings(&[&["m.mtl", "empty"], &["defines", "\"m\""]]);
}

#[test]
fn texture_names_are_found_however_they_are_written() {
    let names = [
        "maps/Old Oak.png",
        "\"maps/Old Oak.png\"",
        "-bm 1 -s 1 1 -o 0 0 0 -clamp off maps/Old Oak.png # bark",
        ".\\MAPS\\old oak.PNG",
        "C:\\Users\\artist\\Desktop\\Old Oak.png",
        "/Users/artist/project/maps/Old Oak.png",
    ];
    for name in names {
        let folder = with_material(&format!("map_Kd {name}"));
        let loaded = folder.write("maps/Old Oak.png", png(&[[1; 4]])).load("a.obj");
        assert_eq!(
            loaded.material(0).textures[0],
            TextureSlot { texture: 0, ..TextureSlot::default() },
            "{name}"
        );
        assert_eq!(loaded.references[1].path.as_deref(), Some("maps/Old Oak.png"));
        loaded.assert_warnings(&[]);
    }
}

/// The place in the image, with v down, of the first mesh's corner.
fn texel_place(loaded: &Loaded, corner: usize) -> Vec2 {
    let material = loaded.scene.meshes[0].material_of(corner / 3) as usize;
    let [u, v, offset] = loaded.material(material).textures[0].transform.map(Vec2::from);
    let uv = loaded.at_corners(|mesh| &mesh.uvs[0])[corner];
    u * uv.x + v * uv.y + offset
}

#[test]
fn texture_options_apply_before_v_is_flipped() {
    let loaded = with_material("map_Kd -o 0.25 0.5 -s 2 3 1 -clamp on color.png").load("a.obj");
    assert_eq!(
        [1, 2].map(|corner| texel_place(&loaded, corner)),
        [Vec2::new(2.25, 0.5), Vec2::new(0.25, -2.5)]
    );
    assert_eq!(loaded.material(0).textures[0].wrap, [TextureSlot::CLAMP; 2]);
}

#[test]
fn each_udim_tile_gets_its_image() {
    for name in ["skin.<UDIM>.png", "skin.1001.png"] {
        let folder = with_material(&format!("map_Kd {name}"));
        folder.write(
            "a.obj",
            format!("{OBJ_VERTICES}vt 1.25 1\nvt 2 1\nvt 1 2\n{TEXTURED}f 3/4 2/5 4/6\n"),
        );
        let loaded = folder
            .write("skin.1001.png", png(&[[1; 4]]))
            .write("skin.1012.png", png(&[[2; 4]]))
            .load("a.obj");
        let texture = |triangle| {
            loaded.image_name(
                loaded.scene.meshes[0].material_of(triangle) as usize,
                TextureRole::BaseColor,
            )
        };
        assert_eq!([texture(0), texture(1)], [Some("skin.1001.png"), Some("skin.1012.png")]);
        assert_eq!(texel_place(&loaded, 3), Vec2::new(0.25, 1.0));
        loaded.assert_warnings(&[]);
    }
}

#[test]
fn opacity_bump_and_roughness_maps_take_their_roles() {
    let folder = with_material(
        "map_Kd color.png\nmap_d cut.png\nmap_Bump -bm 0.5 blue.png\nmap_Pr cut.png\nmap_Pm color.png",
    );
    let loaded = folder
        .write("cut.png", png(&[[70; 4]; 2]))
        .write("blue.png", png(&[[128, 128, 255, 255]]))
        .load("a.obj");
    assert_eq!(loaded.image_name(0, TextureRole::Mask), Some("cut.png"));
    assert_eq!(loaded.image_name(0, TextureRole::Normal), Some("blue.png"));
    assert_eq!(
        (loaded.material(0).flags & MaterialRecord::MASKED, loaded.material(0).normal_scale),
        (MaterialRecord::MASKED, 0.5)
    );
    let packed = &loaded.image(0, TextureRole::MetallicRoughness).unwrap().data;
    assert!(matches!(packed, ImageData::Rgba8 { texels, .. } if texels[1..3] == [70, 9]));

    let loaded = with_material("map_Kd color.png\nmap_d color.png\nbump color.png").load("a.obj");
    assert_eq!(
        [TextureRole::Mask, TextureRole::Normal].map(|role| loaded.image_name(0, role)),
        [None, None]
    );
    assert_ne!(loaded.material(0).flags & MaterialRecord::MASKED, 0);
    loaded.assert_warnings(&[&["not a tangent-space normal map"]]);
}

#[test]
fn libraries_are_found_in_lists_and_their_textures_beside_them() {
    let folder = Folder::new();
    folder.write(
        "a.obj",
        format!("mtllib gone.mtl lib/my b.mtl\n{OBJ_VERTICES}usemtl Material #25\nf 1/1 2/2 3/3\n"),
    );
    folder
        .write(
            "lib/my b.mtl",
            "newmtl Material #24\nnewmtl Material #25\nmap_Kd t.png\nmap_Ke lost.png",
        )
        .write("lib/t.png", png(&[[1; 4]]));
    let loaded = folder.load("a.obj");
    assert_eq!(loaded.image_name(0, TextureRole::BaseColor), Some("t.png"));
    assert_eq!(loaded.material(0).emissive, [0.0; 3]);
    loaded.assert_warnings(&[&["gone.mtl", "missing"], &["lost.png", "missing"]]);
}

#[test]
fn settings_bind_loose_maps_or_leave_all_textures_out() {
    let folder = with_material("map_Kd color.png");
    folder.write("alpha.png", png(&[[1; 4]]));
    let opacity = |material: &str| MaterialMaps {
        material: Some(material.into()),
        opacity: Some("alpha.png".into()),
        ..Default::default()
    };
    let settings = Settings { maps: vec![opacity("m"), opacity("typo")], ..Settings::default() };
    let loaded = folder.try_load("a.obj", &settings, &Access::default()).unwrap();
    assert_eq!(loaded.image_name(0, TextureRole::Mask), Some("alpha.png"));
    assert_ne!(loaded.material(0).flags & MaterialRecord::MASKED, 0);
    loaded.assert_warnings(&[&["typo"]]);

    let loaded = folder
        .try_load("a.obj", &Settings { textures: false, ..settings }, &Access::default())
        .unwrap();
    assert_eq!(
        (loaded.scene.images.len(), loaded.references.len(), loaded.scene.meshes[0].uvs[0].len()),
        (0, 1, 3)
    );
}

#[test]
fn faces_exported_back_to_back_are_one_sided_and_single_ones_are_not() {
    let two_sided = |faces: &str| {
        let scene = load(Obj, format!("{OBJ_VERTICES}usemtl front\nf 1 2 4 3\n{faces}\n")).scene;
        let of_mesh = |mesh: &vgeo_cook::Mesh| {
            let flags = |face| scene.materials[mesh.material_of(face) as usize].record.flags;
            (0..mesh.triangles.len()).map(|face| flags(face) == MaterialRecord::TWO_SIDED).collect()
        };
        scene.meshes.iter().map(of_mesh).collect::<Vec<Vec<bool>>>().concat()
    };
    for back in ["f 1 3 4 2", "f 3 4 2 1", "o other\nf 1 3 4 2"] {
        assert_eq!(two_sided(&format!("usemtl back\n{back}")), [false; 4], "{back}");
    }
    assert_eq!(two_sided("usemtl back\nf 1 2 4 3"), [true; 4]);
    assert_eq!(
        two_sided("v 2 0 0\nf 2 5 4\nusemtl back\nf 3 4 2 1"),
        [false, false, true, false, false]
    );
}

#[test]
fn faults_are_refused_with_their_cause() {
    for (faces, cause) in [
        ("f 1 2 5", "bad index: line 8 uses vertex 5, but there are 4"),
        ("f 0 1 2", "bad index"),
        ("f -5 1 2", "bad index"),
        ("f 1/4 2/2 3/3", "uses texture coordinate 4"),
        ("f 1 2 3x", "line 8: expected"),
        ("v 1 2\nf 1 2 3", "line 8: expected three coordinates"),
        ("v -1.#IND 0 0\nf 1 2 5", "non-finite"),
        ("v 1e39 0 0\nf 1 2 5", "non-finite"),
        ("", "point cloud"),
        ("surf 0 1 0 1 1 2 3 4", "NURBS"),
    ] {
        assert_refused(Obj, format!("{OBJ_VERTICES}{faces}"), cause);
    }
}
