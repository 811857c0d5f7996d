//! From the materials that a source describes to ones that are ready to cook.

mod blending;
mod convert;
mod cut_outs;
mod images;
mod maps;
mod scans;
mod sides;
mod udim;

pub use convert::metallic_roughness_of;
pub use maps::bind_maps;
pub use udim::tile_names;
use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

use super::draft::{Draft, Job};
use super::error::Result;
use super::files::Files;
use super::kind::Format;
use super::prune;
use crate::Scene;

const BASE_COLOR: usize = TextureRole::BaseColor as usize;
const MASK: usize = TextureRole::Mask as usize;

pub fn finish(mut draft: Draft, format: Format, job: &Job, files: &mut Files) -> Result<Scene> {
    bind_maps(&mut draft, job);
    if job.settings.textures {
        udim::split_by_tile(&mut draft, files)?;
    }
    drop_unused(&mut draft);
    images::load(&mut draft, job, files)?;
    if format != Format::Gltf {
        cut_outs::mask_by_alpha(&mut draft);
    }
    blending::resolve(&mut draft);
    if format != Format::Gltf {
        scans::choose_colors(&mut draft.scene);
        sides::choose_sides(&mut draft.scene, format != Format::Fbx);
    }
    Ok(draft.scene)
}

fn has_texture(record: &MaterialRecord, role: usize) -> bool {
    record.textures[role].texture != TextureSlot::NO_TEXTURE
}

fn drop_unused(draft: &mut Draft) {
    let scene = &mut draft.scene;
    let mut is_used = vec![false; scene.materials.len()];
    for mesh in &mut scene.meshes {
        if mesh.materials.is_empty() {
            mesh.materials.push(0);
        }
        mesh.materials.iter().for_each(|&material| is_used[material as usize] = true);
    }
    let numbers = prune::retain(&mut scene.materials, &is_used);
    draft.blended.retain(|&material| is_used[material as usize]);
    let uses =
        scene.meshes.iter_mut().flat_map(|mesh| &mut mesh.materials).chain(&mut draft.blended);
    uses.for_each(|material| *material = numbers[*material as usize]);
}
