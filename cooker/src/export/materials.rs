//! Cooked materials as glTF's, with their textures and samplers.

use super::images::{Mask, Recipe};
use glam::{Affine2, Vec2, Vec3};
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};
use vgeo_format::{MaterialRecord, Tables, TextureRole, TextureSlot};

const NEAREST: u32 = 9728;
const LINEAR: u32 = 9729;
const LINEAR_MIPMAP_LINEAR: u32 = 9987;
/// By [`TextureSlot::wrap`]: repeat, clamp and mirror.
const WRAP_MODES: [u32; 3] = [10497, 33071, 33648];

/// The lists of a glTF document that describe its materials.
#[derive(Default)]
pub struct Materials {
    pub json: Vec<Value>,
    /// For each material, how many UV sets a primitive must have.
    pub uv_sets: Vec<usize>,
    pub textures: Vec<Value>,
    pub samplers: Vec<Value>,
    pub images: Vec<Recipe>,
    pub extensions: BTreeSet<&'static str>,
    pub warnings: Vec<String>,
    image_numbers: HashMap<Recipe, usize>,
    texture_numbers: HashMap<(usize, usize), usize>,
}

impl Materials {
    pub fn of(tables: &Tables, has_textures: bool) -> Self {
        let mut all = Self::default();
        for (&(mut record), name) in tables.source_materials().iter().zip(&tables.material_names) {
            if !has_textures {
                drop_textures(&mut record);
            }
            let used = record.textures.iter().filter(|slot| is_used(slot));
            all.uv_sets.push(used.map(|slot| usize::from(slot.uv_set) + 1).max().unwrap_or(0));
            let mut material = all.factors(&record, name);
            all.bind_textures(&mut material, &record, name);
            all.json.push(material);
        }
        all
    }

    fn factors(&mut self, record: &MaterialRecord, name: &str) -> Value {
        let unit = |value: f32| value.clamp(0.0, 1.0);
        let has = |flag: u32| record.flags & flag != 0;
        let emissive = Vec3::from(record.emissive).max(Vec3::ZERO);
        let strength = emissive.max_element().max(1.0);
        let mut material = json!({
            "name": name,
            "pbrMetallicRoughness": {
                "baseColorFactor": record.base_color.map(unit),
                "metallicFactor": unit(record.metallic),
                "roughnessFactor": unit(record.roughness),
            },
            "emissiveFactor": (emissive / strength).to_array(),
            "doubleSided": has(MaterialRecord::TWO_SIDED),
        });
        let transmits = has(MaterialRecord::BLENDED) && record.transmission > 0.0;
        if has(MaterialRecord::MASKED) {
            // Glass has a cutoff of zero where its alpha counts for nothing.
            if !transmits || record.alpha_cutoff > 0.0 {
                (material["alphaMode"], material["alphaCutoff"]) =
                    ("MASK".into(), record.alpha_cutoff.max(0.0).into());
            }
        } else if has(MaterialRecord::BLENDED) {
            material["alphaMode"] = "BLEND".into();
        }
        if transmits && !has(MaterialRecord::UNLIT) {
            let transmission = json!({ "transmissionFactor": unit(record.transmission) });
            self.extend(&mut material, "KHR_materials_transmission", transmission);
            self.extend(&mut material, "KHR_materials_ior", json!({ "ior": record.ior.max(1.0) }));
        }
        if has(MaterialRecord::UNLIT) {
            self.extend(&mut material, "KHR_materials_unlit", json!({}));
        } else if strength > 1.0 {
            self.extend(
                &mut material,
                "KHR_materials_emissive_strength",
                json!({ "emissiveStrength": strength }),
            );
        }
        material
    }

    fn bind_textures(&mut self, material: &mut Value, record: &MaterialRecord, name: &str) {
        let slot =
            |role: TextureRole| Some(&record.textures[role as usize]).filter(|it| is_used(it));
        // glTF has no texture for a mask but the base colour's alpha.
        let (color, mut mask) = (slot(TextureRole::BaseColor), slot(TextureRole::Mask));
        let lies_apart = |mask: &mut &TextureSlot| {
            color.is_some_and(|color| {
                color.uv_set != mask.uv_set || !mask_from(color, mask).is_finite()
            })
        };
        if mask.take_if(lies_apart).is_some() {
            self.warnings.push(format!(
                "the mask of material {name:?} is left out: it has other UVs than its colour"
            ));
        }
        if let Some(place) = color.or(mask) {
            let mask = mask.map(|mask| Mask::new(mask, mask_from(place, mask)));
            let recipe = Recipe {
                color: color.map(|slot| slot.texture),
                mask,
                is_exact: place.nearest != 0,
            };
            material["pbrMetallicRoughness"]["baseColorTexture"] = self.texture(recipe, place);
        }
        let mut plain = |role| {
            let slot = slot(role)?;
            Some(self.texture(
                Recipe { color: Some(slot.texture), mask: None, is_exact: slot.nearest != 0 },
                slot,
            ))
        };
        if let Some(texture) = plain(TextureRole::MetallicRoughness) {
            material["pbrMetallicRoughness"]["metallicRoughnessTexture"] = texture;
        }
        if let Some(mut texture) = plain(TextureRole::Normal) {
            texture["scale"] = record.normal_scale.into();
            material["normalTexture"] = texture;
        }
        if let Some(mut texture) = plain(TextureRole::Occlusion) {
            texture["strength"] = record.occlusion_strength.clamp(0.0, 1.0).into();
            material["occlusionTexture"] = texture;
        }
        if let Some(texture) = plain(TextureRole::Emissive) {
            material["emissiveTexture"] = texture;
        }
    }

    /// The `textureInfo` of an image that is read as `slot` says.
    fn texture(&mut self, recipe: Recipe, slot: &TextureSlot) -> Value {
        let source = *self.image_numbers.entry(recipe).or_insert_with(|| {
            self.images.push(recipe);
            self.images.len() - 1
        });
        let [wrap_s, wrap_t] = slot.wrap.map(|wrap| WRAP_MODES[usize::from(wrap)]);
        let filter = if slot.nearest == 0 { LINEAR } else { NEAREST };
        let sampler = json!({ "magFilter": filter, "minFilter": LINEAR_MIPMAP_LINEAR, "wrapS": wrap_s, "wrapT": wrap_t });
        let sampler =
            self.samplers.iter().position(|known| *known == sampler).unwrap_or_else(|| {
                self.samplers.push(sampler);
                self.samplers.len() - 1
            });
        let index = *self.texture_numbers.entry((source, sampler)).or_insert_with(|| {
            self.textures.push(json!({ "source": source, "sampler": sampler }));
            self.textures.len() - 1
        });
        let mut info = json!({ "index": index, "texCoord": slot.uv_set });
        if slot.transform != TextureSlot::default().transform {
            self.extend(&mut info, "KHR_texture_transform", transform(slot));
        }
        info
    }

    fn extend(&mut self, object: &mut Value, extension: &'static str, content: Value) {
        self.extensions.insert(extension);
        object["extensions"][extension] = content;
    }
}

fn is_used(slot: &TextureSlot) -> bool {
    slot.texture != TextureSlot::NO_TEXTURE
}

/// A factor of 1 was meant for the map: alone, it would make the whole surface glow or mirror.
fn drop_textures(record: &mut MaterialRecord) {
    if is_used(&record.textures[TextureRole::Emissive as usize]) {
        record.emissive = [0.0; 3];
    }
    if is_used(&record.textures[TextureRole::MetallicRoughness as usize]) {
        record.metallic = 0.0;
    }
    record.textures = Default::default();
}

/// From a place in one slot's texture to the same place on the surface in the mask.
fn mask_from(slot: &TextureSlot, mask: &TextureSlot) -> Affine2 {
    let [slot, mask] = [slot, mask].map(|slot| Affine2::from_cols_array_2d(&slot.transform));
    if slot == mask { Affine2::IDENTITY } else { mask * slot.inverse() }
}

/// As a scale, a rotation and an offset. No importer makes a shear, which these cannot express.
fn transform(slot: &TextureSlot) -> Value {
    let [u, v, offset] = slot.transform.map(Vec2::from);
    let along = u.try_normalize().or((-v.perp()).try_normalize()).unwrap_or(Vec2::X);
    // The angle is counter-clockwise in a picture whose v runs down.
    json!({ "offset": offset.to_array(), "rotation": -along.to_angle(), "scale": [along.dot(u), along.perp_dot(v)] })
}
