//! Binding the loose image files of [`Settings::maps`](crate::Settings::maps).

use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

use super::{BASE_COLOR, has_texture};
use crate::WarningCode;
use crate::import::draft::{Draft, Job, Picture};

pub fn bind_maps(draft: &mut Draft, job: &Job) {
    for maps in &job.settings.maps {
        let is_named = |index: &usize| {
            maps.material.as_ref().is_none_or(|name| *name == draft.scene.materials[*index].name)
        };
        let named: Vec<usize> = (0..draft.scene.materials.len()).filter(is_named).collect();
        if named.is_empty() {
            job.warn_of(
                WarningCode::MissingMaterial,
                "the settings give maps for a material that the file does not have",
                &maps.material,
            );
        }
        let files = [
            (TextureRole::BaseColor, &maps.base_color),
            (TextureRole::MetallicRoughness, &maps.metallic_roughness),
            (TextureRole::Normal, &maps.normal),
            (TextureRole::Occlusion, &maps.occlusion),
            (TextureRole::Emissive, &maps.emissive),
            (TextureRole::Mask, &maps.opacity),
        ];
        for (role, file) in files {
            let Some(file) = file else { continue };
            let picture = draft.add_picture(Picture::File(file.clone()));
            named
                .iter()
                .for_each(|&index| bind(&mut draft.scene.materials[index].record, role, picture));
        }
        if maps.opacity.is_some() {
            draft.blended.retain(|&material| named.binary_search(&(material as usize)).is_err());
        }
    }
}

fn bind(record: &mut MaterialRecord, role: TextureRole, texture: u32) {
    if has_texture(record, role as usize) {
        record.textures[role as usize].texture = texture;
        return;
    }
    // The factor stood in for the map until now, and the base colour shows how the UVs are laid out.
    record.textures[role as usize] = TextureSlot { texture, ..record.textures[BASE_COLOR] };
    match role {
        TextureRole::BaseColor => record.base_color[..3].fill(1.0),
        TextureRole::MetallicRoughness => (record.metallic, record.roughness) = (1.0, 1.0),
        TextureRole::Emissive if record.emissive == [0.0; 3] => record.emissive = [1.0; 3],
        TextureRole::Mask => {
            record.flags |= MaterialRecord::MASKED;
            record.base_color[3] = 1.0;
        }
        _ => {}
    }
}
