use glam::{DVec3, Vec2};
use vgeo_cook::format::TextureRole;
use vgeo_cook::import::Format::Fbx;

use crate::rig::{Folder, TRIANGLE, assert_refused, load, png, world_triangles};

/// Z up and in centimetres: a concave quad with two instances, one with a geometric offset.
pub const KIT: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension:  {
    FBXVersion: 7400
}
GlobalSettings:  {
    Properties70:  {
        P: "UpAxis", "int", "Integer", "",2
        P: "UpAxisSign", "int", "Integer", "",1
        P: "FrontAxis", "int", "Integer", "",1
        P: "FrontAxisSign", "int", "Integer", "",-1
        P: "CoordAxis", "int", "Integer", "",0
        P: "CoordAxisSign", "int", "Integer", "",1
        P: "UnitScaleFactor", "double", "Number", "",1
    }
}
Objects:  {
    Geometry: 1, "Geometry::dart", "Mesh" {
        Vertices: *12 {
            a: 0,0,0, 100,0,100, 200,0,0, 100,0,300
        }
        PolygonVertexIndex: *4 {
            a: 0,1,2,-4
        }
        LayerElementUV: 0 {
            Name: "map1"
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "Direct"
            UV: *8 {
                a: 0,0, 0.5,0.25, 1,0, 0.5,1
            }
        }
    }
    Model: 2, "Model::first", "Mesh" {
    }
    Model: 3, "Model::second", "Mesh" {
        Properties70:  {
            P: "Lcl Translation", "Lcl Translation", "", "A",500,0,0
            P: "GeometricTranslation", "Vector3D", "Vector", "",0,0,700
        }
    }
    Model: 4, "Model::UCX_first", "Mesh" {
    }
    Material: 5, "Material::bark", "" {
        ShadingModel: "phong"
        Properties70:  {
            P: "DiffuseColor", "Color", "", "A",0.5,0.1,0.1
            P: "TransparencyFactor", "Number", "", "A",1
        }
    }
    Texture: 6, "Texture::file1", "" {
        FileName: "D:/work/kit/sourceimages/Bark.png"
        RelativeFilename: "..\..\old\Bark.png"
    }
}
Connections:  {
    C: "OO",2,0
    C: "OO",3,2
    C: "OO",4,0
    C: "OO",1,2
    C: "OO",1,3
    C: "OO",1,4
    C: "OO",5,2
    C: "OO",5,3
    C: "OP",6,5, "DiffuseColor"
}
"#;

#[test]
fn a_kit_comes_out_in_metres_with_y_up_and_its_mesh_cooked_once() {
    let folder = Folder::new();
    let loaded =
        folder.write("kit.FBX", KIT).write("Textures/bark.png", png(&[[1; 4]])).load("kit.FBX");
    assert_eq!(loaded.node_names(), ["first", "second", ""]);
    assert_eq!(loaded.scene.meshes.len(), 1);
    let triangles = world_triangles(&loaded.scene);
    let notch = DVec3::new(1.0, 1.0, 0.0);
    assert!(triangles[0][0].abs_diff_eq(notch, 1e-9), "{triangles:?}");
    assert!(triangles[2][0].abs_diff_eq(notch + DVec3::new(5.0, 7.0, 0.0), 1e-9), "{triangles:?}");
    assert_eq!(loaded.at_corners(|mesh| &mesh.uvs[0])[0], Vec2::new(0.5, 0.75));
    assert_eq!(loaded.scene.materials[0].name, "bark");
    assert_eq!(
        (loaded.image_name(0, TextureRole::BaseColor), loaded.material(0).base_color),
        (Some("Bark.png"), [1.0; 4])
    );
    loaded.assert_warnings(&[&["collision", "UCX_first"]]);
}

/// The kit with more objects and connections.
fn kit_with(objects: &str, connections: &str) -> String {
    KIT.replace("}\nConnections:  {", &format!("{objects}\n}}\nConnections:  {{\n{connections}"))
}

#[test]
fn a_node_is_hidden_by_its_flags_its_layer_or_its_parent() {
    let with = |file: &str, before: &str, property: &str| {
        file.replace(before, &format!("{before}\n{property}"))
    };
    let (first, second) = (r#""Model::first", "Mesh" {"#, r#""A",500,0,0"#);
    let off = |name: &str| format!(r#"P: "{name}", "{name}", "", "A",0"#);
    let hidden_parent = with(KIT, first, &format!("Properties70:  {{\n{}\n}}", off("Visibility")));
    let layer = r#"CollectionExclusive: 7, "DisplayLayer::guides", "DisplayLayer" {
        Properties70:  {
            P: "Show", "bool", "", "",0
        }
    }"#;
    for (file, hidden) in [
        (with(KIT, second, &off("Visibility")), "second"),
        (with(KIT, second, &off("Show")), "second"),
        (kit_with(layer, r#"C: "OO",3,7"#), "second"),
        (with(&hidden_parent, second, &off("Visibility Inheritance")), "first"),
    ] {
        let loaded = load(Fbx, &file);
        assert_eq!(loaded.triangles().len(), 2, "{file}");
        assert!(loaded.warnings.contains(&format!("hidden nodes are left out: {hidden:?}")));
    }
    assert_refused(Fbx, hidden_parent.replace(r#"C: "OO",1,4"#, ""), "is hidden");
}

#[test]
fn blend_shapes_and_bones_give_the_pose() {
    let objects = r#"
    Model: 7, "Model::bone", "LimbNode" {
        Properties70:  {
            P: "Lcl Translation", "Lcl Translation", "", "A",0,0,400
        }
    }
    Deformer: 8, "Deformer::skin", "Skin" {
    }
    Deformer: 9, "SubDeformer::cluster", "Cluster" {
        Indexes: *1 { a: 1 }
        Weights: *1 { a: 1 }
        Transform: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }
        TransformLink: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }
    }
    Deformer: 10, "Deformer::shapes", "BlendShape" {
    }
    Deformer: 11, "SubDeformer::wide", "BlendShapeChannel" {
        DeformPercent: 50
        FullWeights: *1 { a: 100 }
    }
    Geometry: 12, "Geometry::wide", "Shape" {
        Indexes: *1 { a: 2 }
        Vertices: *3 { a: 600,0,0 }
    }"#;
    let links = [(7, 0), (8, 1), (9, 8), (7, 9), (10, 1), (11, 10), (12, 11)];
    let links = links.map(|(child, parent)| format!("C: \"OO\",{child},{parent}\n")).concat();
    let triangles = world_triangles(&load(Fbx, kit_with(objects, &links)).scene);
    let reach = triangles[..2].as_flattened().iter().copied().reduce(DVec3::max).unwrap();
    assert!(reach.abs_diff_eq(DVec3::new(5.0, 5.0, 0.0), 1e-6), "{triangles:?}");
}

/// Appends a record of a binary file, and its children.
fn record(
    file: &mut Vec<u8>,
    name: &str,
    values: &[Vec<u8>],
    terminator: &[u8],
    children: &dyn Fn(&mut Vec<u8>),
) {
    let start = file.len();
    file.extend(
        [0, values.len(), values.concat().len()]
            .iter()
            .flat_map(|&number| (number as u64).to_le_bytes()),
    );
    file.extend([&[name.len() as u8], name.as_bytes(), &values.concat()].concat());
    children(file);
    file.extend(terminator);
    let end = file.len() as u64;
    file[start..start + 8].copy_from_slice(&end.to_le_bytes());
}

/// One triangle in centimetres, with `terminator` after each list of children.
pub fn binary(terminator: &[u8]) -> Vec<u8> {
    let id = |id: u64| [&b"L"[..], &id.to_le_bytes()].concat();
    let text =
        |text: &str| [b"S", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
    let array = |kind: &[u8], count: u32, bytes: &[u8]| {
        [kind, bytemuck::cast_slice(&[count, 0, bytes.len() as u32]), bytes].concat()
    };
    let leaf =
        |file: &mut Vec<u8>, name, values: &[Vec<u8>]| record(file, name, values, &[], &|_| {});
    let mut file = b"Kaydara FBX Binary  \0\x1a\0\x4c\x1d\0\0".to_vec();
    record(&mut file, "FBXHeaderExtension", &[], terminator, &|file| {
        leaf(file, "Creator", &[text("test")])
    });
    record(&mut file, "Objects", &[], terminator, &|file| {
        record(
            file,
            "Geometry",
            &[id(1), text("a\0\x01Geometry"), text("Mesh")],
            terminator,
            &|file| {
                let positions = TRIANGLE.map(|corner| corner.map(|value| value * 100.0));
                leaf(file, "Vertices", &[array(b"d", 9, bytemuck::cast_slice(&positions))]);
                leaf(
                    file,
                    "PolygonVertexIndex",
                    &[array(b"i", 3, bytemuck::cast_slice(&[0, 1, -3]))],
                );
            },
        );
        leaf(file, "Model", &[id(2), text("a\0\x01Model"), text("Mesh")]);
    });
    record(&mut file, "Connections", &[], terminator, &|file| {
        leaf(file, "C", &[text("OO"), id(2), id(0)]);
        leaf(file, "C", &[text("OO"), id(1), id(2)]);
    });
    [file, vec![0; 200]].concat()
}

#[test]
fn a_binary_file_is_read_with_or_without_its_terminators() {
    for terminator in [&[0; 25][..], &[]] {
        let corner = world_triangles(&load(Fbx, binary(terminator)).scene)[0][1];
        assert!(corner.abs_diff_eq(DVec3::X, 1e-9), "{corner}");
    }
}

#[test]
fn the_unit_that_assimp_always_writes_is_ignored() {
    let file = KIT.replace(
        "FBXVersion: 7400",
        "FBXVersion: 7400\n Creator: \"Open Asset Import Library (Assimp) 5.2.0\"",
    );
    let notch = world_triangles(&load(Fbx, file).scene)[0][0];
    assert!(notch.abs_diff_eq(DVec3::new(100.0, 100.0, 0.0), 1e-7), "{notch}");
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    for variant in [KIT.replace('\n', "\r"), KIT.replace('\n', "\r\n"), format!("\u{feff}{KIT}")] {
        assert_eq!(load(Fbx, variant).triangles(), load(Fbx, KIT).triangles());
    }
}

#[test]
fn faults_are_refused_with_their_cause() {
    assert_refused(Fbx, KIT.replace("0,1,2,-4", "0,1,9,-4"), "bad index");
    assert_refused(Fbx, "solid cube", "FBX");
}
