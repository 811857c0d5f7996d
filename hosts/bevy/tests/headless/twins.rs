//! One generated model in both forms.

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use bevy_vgeo::VgeoModel;
use vgeo_cook::import::{Format, load_bytes};
use vgeo_cook::{Scene, Settings};
use vgeo_testdata::{Material, Model};

#[derive(Clone)]
pub struct Twins {
    pub model: Handle<VgeoModel>,
    pub mesh: Handle<Mesh>,
    pub material: Handle<StandardMaterial>,
}

/// A lumpy ball of about unit radius.
pub fn sculpture(color: [f32; 3]) -> Model {
    let material = Material { roughness: 0.5, ..Material::matte("stone", color) };
    Model { materials: vec![material], ..vgeo_testdata::sculpt(3_000, 1).with_normals().into() }
}

pub fn glb(model: &Model) -> Vec<u8> {
    let mut bytes = Vec::new();
    vgeo_testdata::write_glb(model, &mut bytes).unwrap();
    bytes
}

pub fn import(model: &Model) -> Scene {
    load_bytes(&glb(model), Format::Gltf, &Settings::default(), &()).unwrap()
}

pub fn cook(scene: Scene) -> Vec<u8> {
    vgeo_cook::cook_to_vec(scene, &Settings::default(), &()).unwrap()
}

impl Twins {
    pub fn of(world: &mut World, model: &Model) -> Self {
        Self::of_scene(world, model, import(model))
    }

    /// `scene` is `model` as imported, and perhaps changed.
    pub fn of_scene(world: &mut World, model: &Model, scene: Scene) -> Self {
        let source = &model.materials[0];
        let mut texture = |index: Option<u32>, is_srgb| {
            let texels = model.images[index? as usize].clone().into();
            Some(world.add_asset(Image::from_dynamic(texels, is_srgb, RenderAssetUsages::all())))
        };
        let material = StandardMaterial {
            base_color: LinearRgba::from_f32_array_no_alpha(source.base_color).into(),
            base_color_texture: texture(source.base_color_image, true),
            normal_map_texture: texture(source.normal_image, false),
            perceptual_roughness: source.roughness,
            metallic: source.metallic,
            ..default()
        };
        Self {
            model: world.add_asset(VgeoModel::from_bytes(cook(scene)).unwrap()),
            mesh: world.add_asset(mesh(&model.mesh)),
            material: world.add_asset(material),
        }
    }
}

fn mesh(source: &vgeo_testdata::Mesh) -> Mesh {
    let [positions, normals] = [&source.positions, &source.normals]
        .map(|all| Vec::from_iter(all.iter().map(|v| v.to_array())));
    let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::all())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
        .with_inserted_indices(Indices::U32(source.triangles.concat()));
    if source.uvs.is_empty() {
        return mesh;
    }
    let uvs = Vec::from_iter(source.uvs.iter().map(|uv| uv.to_array()));
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs).with_generated_tangents().unwrap()
}
