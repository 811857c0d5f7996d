use base64::Engine;
use glam::{DVec3, Mat4, Vec2, Vec3};
use serde_json::{Value, json};
use vgeo_cook::format::{MaterialRecord, Reader, TextureRole, TextureSlot};
use vgeo_cook::import::Format::Gltf;
use vgeo_cook::{ImageData, Settings};

use crate::rig::{Loaded, TRIANGLE, assert_refused, load, png, world_triangles};

const SQUARE: [f32; 12] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0];

/// A document that starts as one triangle, whose accessor 0 holds the corners of a square.
#[derive(Clone)]
pub struct File {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl File {
    pub fn new() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"name": "part", "primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
            "accessors": [], "bufferViews": [], "buffers": [{}], "images": [], "textures": [],
        });
        let mut file = Self { json, binary: Vec::new() };
        file.accessor(&SQUARE, 5126, 3);
        file.accessor(&[0u16, 1, 2], 5123, 1);
        file
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor<T: bytemuck::Pod>(
        &mut self,
        values: &[T],
        component_type: u32,
        components: usize,
    ) -> usize {
        let (view, shape) = (
            self.view(bytemuck::cast_slice(values)),
            ["SCALAR", "VEC2", "VEC3", "VEC4"][components - 1],
        );
        let count = values.len() / components;
        self.push("accessors", json!({"bufferView": view, "componentType": component_type, "type": shape, "count": count}))
    }

    fn matrices(&mut self, matrices: &[Mat4]) -> usize {
        let view = self.view(bytemuck::cast_slice(matrices));
        let count = matrices.len();
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": 5126, "type": "MAT4", "count": count}),
        )
    }

    fn texture(&mut self, texels: &[[u8; 4]]) -> usize {
        let view = self.view(&png(texels));
        let image = self.push("images", json!({"bufferView": view}));
        self.push("textures", json!({"source": image}))
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn with_material(mut self, material: Value) -> Loaded {
        self.json["materials"] = json!([material]);
        self.primitive()["material"] = 0.into();
        load(Gltf, self.glb())
    }

    pub fn glb(&self) -> Vec<u8> {
        let json = self.json.to_string();
        let [total, json_length, binary_length] =
            [28 + json.len() + self.binary.len(), json.len(), self.binary.len()]
                .map(|length| (length as u32).to_le_bytes());
        [
            b"glTF\x02\0\0\0",
            &total[..],
            &json_length,
            b"JSON",
            json.as_bytes(),
            &binary_length,
            b"BIN\0",
            &self.binary,
        ]
        .concat()
    }

    pub fn gltf(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"][0]["uri"] = uri.into();
        json.to_string()
    }
}

#[test]
fn data_uris_nulls_and_a_byte_order_mark_are_read() {
    let mut file = File::new();
    file.json["nodes"][0]["name"] = Value::Null;
    file.json["accessors"][0]["count"] = json!(4.0);
    let uri = format!(
        "data:application/octet-stream;base64,{}",
        base64::prelude::BASE64_STANDARD.encode(&file.binary)
    );
    assert_eq!(load(Gltf, format!("\u{feff}{}", file.gltf(&uri))).triangles(), [TRIANGLE]);
}

#[test]
fn the_tree_keeps_names_instances_and_every_digit_of_a_translation() {
    let mut file = File::new();
    let translations = file.accessor(&[0f32, 0.0, 1.0, 0.0, 0.0, 2.0], 5126, 3);
    file.json["scenes"][0]["nodes"] = json!([0, 2]);
    file.json["nodes"] = json!([
        {"name": "mirrored", "mesh": 0, "scale": [-2, 1, 1]},
        {"name": "grass", "mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": translations}}}},
        {"name": "site", "children": [0, 1], "translation": [5447439.535584584, 0, 0]},
    ]);
    let loaded = load(Gltf, file.glb());
    assert_eq!(loaded.node_names(), ["site", "mirrored", "grass", "", ""]);
    assert_eq!(loaded.scene.meshes.len(), 1);
    let second_corners: Vec<_> =
        world_triangles(&loaded.scene).iter().map(|triangle| triangle[1]).collect();
    let site = DVec3::X * 5447439.535584584;
    assert_eq!(
        second_corners,
        [site - 2.0 * DVec3::X, site + DVec3::X + DVec3::Z, site + DVec3::X + 2.0 * DVec3::Z]
    );
}

#[test]
fn strips_and_fans_keep_their_winding() {
    for (mode, expected) in [(5, [[0, 1, 2], [1, 3, 2]]), (6, [[1, 2, 0], [2, 3, 0]])] {
        let mut file = File::new();
        *file.primitive() = json!({"attributes": {"POSITION": 0}, "mode": mode});
        assert_eq!(load(Gltf, file.glb()).scene.meshes[0].triangles, expected);
    }
}

#[test]
fn a_sparse_accessor_replaces_zeros() {
    let mut file = File::new();
    let (indices, values) = (file.view(&[1, 2]), file.view(bytemuck::cast_slice(&SQUARE[3..9])));
    let sparse = json!({"count": 2, "indices": {"bufferView": indices, "componentType": 5121}, "values": {"bufferView": values}});
    file.json["accessors"][0] =
        json!({"componentType": 5126, "type": "VEC3", "count": 3, "sparse": sparse});
    assert_eq!(load(Gltf, file.glb()).triangles(), [TRIANGLE]);
}

/// Quantized positions, in a compressed view of a buffer that is only a fallback.
pub fn with_meshopt() -> File {
    let mut file = File::new();
    let encoded =
        meshopt::encode_vertex_buffer(&[[0i16; 4], [32767, 0, 0, 0], [0, 32767, 0, 0]]).unwrap();
    let view = file.view(&encoded);
    let mut compressed = file.json["bufferViews"][view].clone();
    (compressed["mode"], compressed["count"], compressed["byteStride"]) =
        ("ATTRIBUTES".into(), 3.into(), 8.into());
    file.json["bufferViews"][0] = json!({"buffer": 1, "byteLength": 24, "byteStride": 8, "extensions": {"EXT_meshopt_compression": compressed}});
    file.push(
        "buffers",
        json!({"uri": "absent.bin", "extensions": {"EXT_meshopt_compression": {"fallback": true}}}),
    );
    file.json["accessors"][0] = json!({"bufferView": 0, "componentType": 5122, "normalized": true, "type": "VEC3", "count": 3});
    file.json["extensionsRequired"] = json!(["EXT_meshopt_compression", "KHR_mesh_quantization"]);
    file
}

/// Draco 2.2's sequential method: one face, three points, and raw positions as attribute 7.
pub fn with_draco() -> File {
    let mut file = File::new();
    let (header, connectivity, attribute) =
        (b"DRACO\x02\x02\x01\0\0\0", [1, 3, 1, 0, 1, 2], [1, 1, 0, 9, 3, 0, 7, 0]);
    let view = file.view(
        &[&header[..], &connectivity, &attribute, bytemuck::cast_slice(&SQUARE[..9])].concat(),
    );
    file.primitive()["extensions"] =
        json!({"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 7}}});
    for accessor in [0, 1] {
        file.json["accessors"][accessor].as_object_mut().unwrap().remove("bufferView");
    }
    file
}

#[test]
fn compressed_geometry_is_decoded() {
    assert_eq!(load(Gltf, with_meshopt().glb()).triangles(), [TRIANGLE]);
    assert_eq!(load(Gltf, with_draco().glb()).triangles(), [TRIANGLE]);
}

#[test]
fn a_quantized_skinned_mesh_gets_its_scale_from_the_skin() {
    let mut file = with_meshopt();
    let matrices = file.matrices(&[Mat4::from_scale(Vec3::splat(3.0))]);
    file.json["scenes"][0]["nodes"] = json!([0, 1]);
    file.json["nodes"] =
        json!([{"mesh": 0, "skin": 0, "scale": [2, 2, 2]}, {"translation": [0, 0, 5]}]);
    file.json["skins"] = json!([{"joints": [1], "inverseBindMatrices": matrices}]);
    assert_eq!(
        load(Gltf, file.glb()).triangles(),
        [[[0.0, 0.0, 5.0], [3.0, 0.0, 5.0], [0.0, 3.0, 5.0]]]
    );
}

#[test]
fn a_skinned_mesh_follows_its_joints_and_ignores_its_node() {
    let mut file = File::new();
    let matrices = file.matrices(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_X)]);
    // The corners follow the hip, the knee, and each by half through a second set.
    for (name, accessor) in [
        ("NORMAL", file.accessor(&[[0f32, 0.0, 1.0]; 3].concat(), 5126, 3)),
        ("JOINTS_0", file.accessor(&[0u8, 0, 0, 0, 1, 0, 0, 0, 0, 9, 0, 0], 5121, 4)),
        ("WEIGHTS_0", file.accessor(&[[1f32, 0.0, 0.0, 0.0]; 3].concat(), 5126, 4)),
        ("JOINTS_1", file.accessor(&[1u16; 12], 5123, 4)),
        ("WEIGHTS_1", file.accessor(&[[0f32; 4], [0.0; 4], [0.25; 4]].concat(), 5126, 4)),
    ] {
        file.primitive()["attributes"][name] = accessor.into();
    }
    file.json["skins"] = json!([{"joints": [1, 2], "inverseBindMatrices": matrices}]);
    for scale in [0.01, 0.0] {
        // The skeleton is not part of the scene, and the knee is bent a quarter turn about X.
        file.json["nodes"] = json!([
            {"mesh": 0, "skin": 0, "scale": [scale, scale, scale], "rotation": [1, 0, 0, 1]},
            {"translation": [5e6, 0, 0], "children": [2]},
            {"translation": [3, 0, 0], "rotation": [1, 0, 0, 1]},
        ]);
        let loaded = load(Gltf, file.glb());
        let posed = [[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [1.0, 0.5, 0.5]];
        for (corner, posed) in world_triangles(&loaded.scene)[0].into_iter().zip(posed) {
            assert!((corner - DVec3::X * 5e6).abs_diff_eq(posed.into(), 1e-6), "{corner}");
        }
        let normals = &loaded.scene.meshes[0].normals;
        assert!(normals[0].cross(normals[1]).abs_diff_eq(Vec3::X, 1e-6), "{normals:?}");
    }
    file.json["skins"][0]["joints"] = json!([1]);
    assert_refused(Gltf, file.glb(), "uses joint 1, but its skin has 1");
}

#[test]
fn morph_targets_apply_at_the_weights_of_the_node_or_else_the_mesh() {
    let mut file = File::new();
    let colors = file.accessor(&[0f32; 9], 5126, 3);
    let reds = file.accessor(&[[1f32, 0.0, 0.0]; 3].concat(), 5126, 3);
    file.primitive()["attributes"]["COLOR_0"] = colors.into();
    file.primitive()["targets"] = json!([{"POSITION": 0}, {"COLOR_0": reds}]);
    file.json["meshes"][0]["weights"] = json!([2, 1]);
    file.json["scenes"][0]["nodes"] = json!([0, 1, 2]);
    let lighter = json!({"mesh": 0, "weights": [0.5, 0]});
    file.json["nodes"] = json!([{"mesh": 0}, lighter, lighter]);
    let loaded = load(Gltf, file.glb());
    let widths: Vec<_> = loaded.triangles().iter().map(|corners| corners[1][0]).collect();
    assert_eq!(widths, [3.0, 1.5, 1.5]);
    let colors: Vec<_> = loaded.scene.meshes.iter().map(|mesh| mesh.colors[0]).collect();
    assert_eq!(colors, [[255, 0, 0, 255], [0, 0, 0, 255]]);
}

#[test]
fn hidden_and_shrunken_nodes_show_nothing_below_them() {
    let hidden = json!({"KHR_node_visibility": {"visible": false}});
    let mut file = File::new();
    file.json["extensionsRequired"] = json!(["KHR_node_visibility"]);
    file.json["scenes"][0]["nodes"] = json!([0, 2, 4]);
    file.json["nodes"] = json!([
        {"name": "proxy", "mesh": 0, "children": [1], "extensions": hidden},
        {"name": "child", "mesh": 0, "extensions": {"KHR_node_visibility": {"visible": true}}},
        {"scale": [0, 0, 0], "children": [3]},
        {"name": "spare", "mesh": 0},
        {"name": "decal", "mesh": 0, "scale": [1, 1, 0], "extensions": {"KHR_node_visibility": {}}},
    ]);
    let loaded = load(Gltf, file.glb());
    assert_eq!(loaded.triangles(), [TRIANGLE]);
    loaded.assert_warnings(&[&["hidden", "proxy", "child", "spare"]]);
    file.json["nodes"][4]["extensions"] = hidden;
    assert_refused(Gltf, file.glb(), "is hidden");
}

#[test]
fn faces_without_normals_are_flat_unless_unlit_or_smoothed() {
    let mut file = File::new();
    let bent = [0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.2];
    let (positions, indices) =
        (file.accessor(&bent, 5126, 3), file.accessor(&[0u8, 1, 2, 2, 1, 3], 5121, 1));
    *file.primitive() =
        json!({"attributes": {"POSITION": positions}, "indices": indices, "material": 0});
    let mut vertices = |material: Value, smooth_normals| {
        file.json["materials"] = json!([material]);
        let settings = Settings { smooth_normals, ..Settings::default() };
        let scene = vgeo_cook::import::load_bytes(&file.glb(), Gltf, &settings, &()).unwrap();
        let cooked = Reader::new(vgeo_cook::cook_to_vec(scene, &settings, &()).unwrap()).unwrap();
        vgeo_cook::audit::inspect(&cooked).levels[0].vertices
    };
    let unlit = json!({"extensions": {"KHR_materials_unlit": {}}});
    assert_eq!(
        [vertices(json!({}), false), vertices(json!({}), true), vertices(unlit, false)],
        [6, 4, 4]
    );
}

#[test]
fn primitives_take_only_their_vertices_and_fill_in_missing_attributes() {
    let mut file = File::new();
    let (colors, indices) = (
        file.accessor(&[[0.2159f32, 1.0, 0.0]; 4].concat(), 5126, 3),
        file.accessor(&[2u8, 1, 3], 5121, 1),
    );
    let second = json!({"attributes": {"POSITION": 0, "COLOR_0": colors}, "indices": indices});
    file.json["meshes"][0]["primitives"].as_array_mut().unwrap().push(second);
    assert_eq!(
        load(Gltf, file.glb()).scene.meshes[0].colors,
        [[[255; 4]; 3], [[128, 255, 0, 255]; 3]].concat()
    );
}

#[test]
fn a_material_keeps_its_sampler_transform_and_uv_set() {
    let mut file = File::new();
    let texture = file.texture(&[[1; 4]]);
    file.json["textures"][texture] =
        json!({"sampler": 0, "extensions": {"EXT_texture_webp": {"source": 0}}});
    file.json["samplers"] = json!([{"magFilter": 9728, "wrapS": 33071, "wrapT": 33648}]);
    file.primitive()["attributes"]["TEXCOORD_3"] = file.accessor(&[0.5f32; 8], 5126, 2).into();
    let transform = json!({"offset": [0.25, 0.5], "rotation": std::f64::consts::FRAC_PI_2, "scale": [2, 3], "texCoord": 3});
    let loaded = file.with_material(json!({
        "alphaMode": "MASK", "alphaCutoff": 0.25, "doubleSided": true, "emissiveFactor": [1, 0.5, 0],
        "emissiveTexture": {"index": texture, "extensions": {"KHR_texture_transform": transform}},
        "extensions": {"KHR_materials_unlit": {}, "KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    }));
    let record = loaded.material(0);
    assert_eq!((record.flags, record.alpha_cutoff, record.emissive), (7, 0.25, [4.0, 2.0, 0.0]));
    let slot = record.textures[TextureRole::Emissive as usize];
    assert_eq!(
        (slot.texture, slot.nearest, slot.wrap),
        (0, 1, [TextureSlot::CLAMP, TextureSlot::MIRROR])
    );
    assert_eq!(
        slot.transform.map(|column| column.map(|value| (value * 4.0).round() / 4.0)),
        [[0.0, -2.0], [3.0, 0.0], [0.25, 0.5]]
    );
    assert_eq!(loaded.scene.meshes[0].uvs[usize::from(slot.uv_set)], [Vec2::splat(0.5); 3]);
}

#[test]
fn specular_glossiness_is_converted_texel_by_texel() {
    let mut file = File::new();
    let diffuse = file.texture(&[[200, 0, 0, 255], [0, 0, 0, 255]]);
    let specular = file.texture(&[[56, 56, 56, 55], [255, 200, 100, 255]]);
    let older = json!({"diffuseTexture": {"index": diffuse}, "specularGlossinessTexture": {"index": specular}});
    let loaded =
        file.with_material(json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": older}}));
    let texels = |role| match &loaded.image(0, role).unwrap().data {
        ImageData::Rgba8 { texels, .. } => texels.clone(),
        ImageData::Encoded(_) => panic!("not converted"),
    };
    assert_eq!(
        texels(TextureRole::BaseColor),
        [200, 0, 0, 255, 255, 200, 100, 255],
        "red paint, and gold"
    );
    assert_eq!(texels(TextureRole::MetallicRoughness), [255, 200, 0, 255, 255, 0, 255, 255]);
}

#[test]
fn blended_and_transmissive_materials_stay_what_they_are() {
    let (blended, masked) = (MaterialRecord::BLENDED, MaterialRecord::MASKED);
    let glass = json!({
        "KHR_materials_transmission": {"transmissionFactor": 0.75},
        "KHR_materials_ior": {"ior": 1.25},
    });
    for (mode, extensions, expected) in [
        ("BLEND", json!({}), (blended, 0.25, 0.5, 0.0, 1.5)),
        ("BLEND", glass.clone(), (blended, 0.25, 0.5, 0.75, 1.25)),
        ("MASK", glass.clone(), (blended | masked, 0.25, 0.5, 0.75, 1.25)),
        ("OPAQUE", glass, (blended | masked, 1.0, 0.0, 0.75, 1.25)),
    ] {
        let pbr = json!({"baseColorFactor": [1, 1, 1, 0.25]});
        let loaded = File::new().with_material(
            json!({"alphaMode": mode, "pbrMetallicRoughness": pbr, "extensions": extensions}),
        );
        let it = loaded.material(0);
        assert_eq!(
            (it.flags, it.base_color[3], it.alpha_cutoff, it.transmission, it.ior),
            expected
        );
        loaded.assert_warnings(&[]);
    }
}

#[test]
fn skins_morphs_lines_and_unshown_meshes_are_named() {
    let mut file = File::new();
    file.json["nodes"][0] = json!({"name": "fox", "mesh": 0, "skin": 0});
    file.primitive()["targets"] = json!([{"POSITION": 0}]);
    let lines = json!({"attributes": {"POSITION": 0}, "mode": 1});
    file.json["meshes"][0]["primitives"].as_array_mut().unwrap().push(lines.clone());
    file.push("meshes", json!({"name": "spare", "primitives": [lines]}));
    let loaded = load(Gltf, file.glb());
    assert_eq!(loaded.triangles(), [TRIANGLE]);
    loaded.assert_warnings(&[
        &["skinned", "fox"],
        &["morph", "part"],
        &["lines", "part"],
        &["default scene", "spare"],
    ]);
}

#[test]
fn faults_are_refused_with_their_cause() {
    let refused = |change: &dyn Fn(&mut File), cause| {
        let mut file = File::new();
        change(&mut file);
        assert_refused(Gltf, file.glb(), cause);
    };
    refused(&|file| file.json["extensionsRequired"] = json!(["ACME_magic"]), "ACME_magic");
    refused(&|file| file.json["asset"]["version"] = "1.0".into(), "version 1.0");
    refused(
        &|file| file.json["accessors"][0]["count"] = 2.into(),
        "bad index: mesh \"part\" uses vertex 2",
    );
    refused(&|file| file.json["accessors"][1]["count"] = 2_000_000_000.into(), "truncated");
    refused(&|file| file.json["accessors"][1]["count"] = u64::MAX.into(), "truncated");
    refused(&|file| file.json["nodes"][0]["children"] = json!([0]), "cycle");
    refused(&|file| file.json["nodes"][0]["mesh"] = 1.into(), "bad index: mesh 1");
    refused(&|file| file.binary[..4].fill(255), "non-finite");
    refused(&|file| file.primitive()["mode"] = 0.into(), "point cloud");
    let chain: Vec<_> =
        (1..5000).map(|next| json!({"children": [next]})).chain([json!({"mesh": 0})]).collect();
    refused(&|file| file.json["nodes"] = chain.clone().into(), "limit of 4096");
    assert_refused(Gltf, &File::new().glb()[..100], "truncated");
    assert_refused(Gltf, r#"{"nodes": [{"translation": [-Infinity, 0, 0]}]}"#, "non-finite");
}
