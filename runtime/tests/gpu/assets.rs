//! Cooks generated models in memory.

use std::sync::{Arc, LazyLock};
use vgeo::format::{MaterialRecord, TextureRole};
use vgeo_cook::{Image, ImageData, Material, Mesh, Node, Scene, Settings};
use vgeo_testdata::Model;

/// A model and its cooked bytes.
pub struct Cooked {
    pub model: Model,
    pub bytes: Arc<Vec<u8>>,
}

/// A closed, bumpy scan about 2 units across, of several pages and a tree two levels deep.
pub static SCULPT: LazyLock<Cooked> = LazyLock::new(|| cook(vgeo_testdata::sculpt(60_000, 1)));
/// A closed box from -1 to 1, of twelve triangles.
pub static BOX: LazyLock<Cooked> =
    LazyLock::new(|| cook(vgeo_testdata::cuboid(glam::Vec3::splat(2.0), 1)));

pub fn cook(model: impl Into<Model>) -> Cooked {
    let model = model.into();
    Cooked { bytes: cook_scene(scene(&model)), model }
}

pub fn cook_scene(scene: Scene) -> Arc<Vec<u8>> {
    Arc::new(vgeo_cook::cook_to_vec(scene, &Settings::default(), &()).unwrap())
}

/// The model as a scene of one node.
pub fn scene(model: &Model) -> Scene {
    let mesh = model.mesh.clone();
    let images = model.images.iter().map(|image| Image {
        name: "image".into(),
        data: ImageData::Rgba8 {
            width: image.width(),
            height: image.height(),
            texels: image.to_vec(),
        },
    });
    Scene {
        meshes: vec![Mesh {
            positions: mesh.positions,
            normals: mesh.normals,
            uvs: [mesh.uvs, Vec::new()],
            colors: mesh.colors,
            triangles: mesh.triangles,
            materials: mesh.materials,
            ..Mesh::default()
        }],
        nodes: vec![Node { mesh: Some(0), ..Node::default() }],
        materials: model.materials.iter().map(material).collect(),
        images: images.collect(),
    }
}

fn material(source: &vgeo_testdata::Material) -> Material {
    let mut record = MaterialRecord {
        metallic: source.metallic,
        roughness: source.roughness,
        flags: (MaterialRecord::MASKED * u32::from(source.masked))
            | (MaterialRecord::TWO_SIDED * u32::from(source.two_sided)),
        ..MaterialRecord::default()
    };
    record.base_color[..3].copy_from_slice(&source.base_color);
    let images = [
        (TextureRole::BaseColor, source.base_color_image),
        (TextureRole::Normal, source.normal_image),
    ];
    for (role, image) in images {
        let slot = &mut record.textures[role as usize];
        slot.texture = image.unwrap_or(slot.texture);
    }
    Material { name: source.name.clone(), record }
}
