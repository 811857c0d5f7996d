//! FBX materials, which ufbx maps from each tool's shaders to one physically based model.

use std::collections::HashMap;

use ufbx::{MaterialMap, Texture, WrapMode};
use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

use crate::import::color::unit;
use crate::import::draft::{self, Draft, Picture};
use crate::{Image, ImageData, Material};

/// Adds the scene's materials to `draft`, and last one for faces that have none.
pub fn read(scene: &ufbx::Scene, draft: &mut Draft) {
    let second_uv_sets = scene.meshes.iter().filter_map(|mesh| match &*mesh.uv_sets {
        [first, second, ..] if *first.name != *second.name => Some(&*second.name),
        _ => None,
    });
    let mut reader =
        Reader { draft, embedded: HashMap::new(), second_uv_sets: second_uv_sets.collect() };
    for first in scene.meshes.iter().filter_map(|mesh| mesh.uv_sets.first()) {
        reader.second_uv_sets.remove(&*first.name);
    }
    // Of the textures that name one embedded file, only the first need hold it.
    for texture in scene.textures.iter().filter(|texture| !texture.content.is_empty()) {
        reader.embedded.entry(file_name(texture).to_owned()).or_insert_with_key(|path| {
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default().into();
            reader.draft.embed(Image { name, data: ImageData::Encoded(texture.content.to_vec()) })
        });
    }
    scene.materials.iter().for_each(|material| reader.add(material));
    draft.scene.materials.push(draft::two_sided_material(""));
}

fn file_name(texture: &Texture) -> &str {
    let names = [&texture.relative_filename, &texture.absolute_filename, &texture.element.name];
    names.into_iter().find(|name| !name.is_empty()).map_or("", |name| name)
}

fn scalar(map: &MaterialMap) -> Option<f32> {
    Some(map.value_vec4.x as f32).filter(|value| map.has_value && value.is_finite())
}

fn color(map: &MaterialMap, factor: &MaterialMap) -> Option<[f32; 3]> {
    let (value, factor) = (map.value_vec4, scalar(factor).unwrap_or(1.0).max(0.0));
    map.has_value.then(|| [value.x, value.y, value.z].map(|channel| unit(channel as f32) * factor))
}

struct Reader<'a> {
    draft: &'a mut Draft,
    embedded: HashMap<String, Picture>,
    second_uv_sets: std::collections::HashSet<&'a str>,
}

impl Reader<'_> {
    fn add(&mut self, material: &ufbx::Material) {
        let Material { name, mut record } = draft::two_sided_material(&material.element.name);
        let (pbr, fbx) = (&material.pbr, &material.fbx);
        if let Some(color) = color(&pbr.base_color, &pbr.base_factor) {
            record.base_color[..3].copy_from_slice(&color.map(unit));
        }
        record.emissive = color(&pbr.emission_color, &pbr.emission_factor).unwrap_or_default();
        record.roughness = scalar(&pbr.roughness).map_or(record.roughness, unit);
        record.metallic = scalar(&pbr.metalness).map_or(0.0, unit);
        self.bind_textures(material, &mut record);

        let opacity = ufbx::find_prop(&material.element.props, "Opacity")
            .map(|opacity| opacity.value_vec4.x as f32);
        let transparency = color(&fbx.transparency_color, &fbx.transparency_factor)
            .filter(|_| fbx.transparency_factor.has_value);
        // Fully transparent is how several exporters spell opaque.
        let opacity = opacity.or(scalar(&pbr.opacity)).or(transparency.map(|[red, ..]| 1.0 - red));
        if let Some(opacity) = opacity.filter(|&opacity| opacity > 0.0 && opacity < 1.0)
            && record.flags & MaterialRecord::MASKED == 0
        {
            record.base_color[3] = opacity;
            self.draft.blended.push(self.draft.scene.materials.len() as u32);
        }
        self.draft.scene.materials.push(Material { name, record });
    }

    /// In FBX a texture replaces the value that it is connected to.
    fn bind_textures(&mut self, material: &ufbx::Material, record: &mut MaterialRecord) {
        let (pbr, fbx) = (&material.pbr, &material.fbx);
        let base_color = self.texture(&[&pbr.base_color, &fbx.diffuse_color]);
        if base_color.is_some() {
            record.base_color = [1.0; 4];
        }
        let mut mask =
            self.texture(&[&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor]);
        if mask.is_some() {
            record.flags |= MaterialRecord::MASKED;
            mask.take_if(|(_, mask)| base_color.as_ref().is_some_and(|(_, color)| color == mask));
        }
        let emissive = self.texture(&[&pbr.emission_color, &fbx.emission_color]);
        if emissive.is_some() {
            record.emissive =
                [scalar(&pbr.emission_factor).filter(|&factor| factor > 0.0).unwrap_or(1.0); 3];
        }
        let normal = self.texture(&[&pbr.normal_map, &fbx.normal_map, &fbx.bump]);
        let normal = normal.map(|(slot, picture)| (slot, Picture::Bump(picture.into())));

        // The shininess map of a Phong material is not a roughness map.
        let is_physical =
            material.features.pbr.enabled || material.shader_type == ufbx::ShaderType::BlenderPhong;
        let maps = [&pbr.roughness, &pbr.metalness]
            .map(|map| self.texture(&[map]).filter(|_| is_physical));
        record.roughness = maps[0].as_ref().map_or(record.roughness, |_| 1.0);
        record.metallic = maps[1].as_ref().map_or(record.metallic, |_| 1.0);
        let slot = maps.iter().flatten().next().map(|(slot, _)| *slot);
        let packed = Picture::RoughnessAndMetalness(maps.map(|map| Some(Box::new(map?.1))));

        for (role, texture) in [
            (TextureRole::BaseColor, base_color),
            (TextureRole::MetallicRoughness, slot.map(|slot| (slot, packed))),
            (TextureRole::Normal, normal),
            (TextureRole::Occlusion, self.texture(&[&pbr.ambient_occlusion])),
            (TextureRole::Emissive, emissive),
            (TextureRole::Mask, mask),
        ] {
            if let Some((slot, picture)) = texture {
                record.textures[role as usize] =
                    TextureSlot { texture: self.draft.add_picture(picture), ..slot };
            }
        }
    }

    /// The first image file behind any of `maps`, through layers and shader nodes.
    fn texture(&self, maps: &[&MaterialMap]) -> Option<(TextureSlot, Picture)> {
        let texture = maps.iter().find_map(|map| map.texture.as_ref()?.file_textures.first())?;
        let name = file_name(texture);
        let picture =
            self.embedded.get(name).cloned().unwrap_or_else(|| Picture::File(name.into()));
        let m = &texture.texture_to_uv;
        // The matrix is for a v that runs up.
        let transform = [[m.m00, -m.m10], [-m.m01, m.m11], [m.m01 + m.m03, 1.0 - m.m11 - m.m13]];
        let transform = transform.map(|column| column.map(|value| value as f32));
        let is_usable = texture.has_uv_transform
            && transform.as_flattened().iter().all(|value| value.is_finite());
        let wrap =
            |mode| if mode == WrapMode::Clamp { TextureSlot::CLAMP } else { TextureSlot::REPEAT };
        let slot = TextureSlot {
            transform: if is_usable { transform } else { TextureSlot::default().transform },
            uv_set: u8::from(self.second_uv_sets.contains(&*texture.uv_set)),
            wrap: [texture.wrap_u, texture.wrap_v].map(wrap),
            ..TextureSlot::default()
        };
        Some((slot, picture))
    }
}
