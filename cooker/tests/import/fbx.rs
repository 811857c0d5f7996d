use glam::{DVec3, Vec2};
use vgeo_cook::format::TextureRole;
use vgeo_cook::import::Format::Fbx;

use crate::rig::{Folder, assert_refused, png, world_triangles};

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

#[test]
fn faults_are_refused_with_their_cause() {
    assert_refused(Fbx, KIT.replace("0,1,2,-4", "0,1,9,-4"), "bad index");
    assert_refused(Fbx, KIT.replace("200,0,0", "1e300,0,0"), "non-finite");
    assert_refused(Fbx, "solid cube", "FBX");
}
