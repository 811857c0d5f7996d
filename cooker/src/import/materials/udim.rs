//! UDIM textures: an image for each unit square of UV space. Each tile becomes a material.

use std::collections::HashMap;

use glam::{IVec2, Vec2};
use vgeo_format::TextureSlot;

use crate::import::draft::{Draft, Picture};
use crate::import::error::Result;
use crate::import::files::{Files, Purpose};
use crate::import::soup;

const TILES_ACROSS: i32 = 10;
const TILES_UP: i32 = 100;

/// The spellings of a tile's place in a file name; for a pair of numbers, where they start.
const PATTERNS: [(&str, Option<i32>); 8] = [
    ("<UDIM>", None),
    ("<udim>", None),
    ("%(UDIM)d", None),
    ("{UDIM}", None),
    ("<UVTILE>", Some(1)),
    ("<uvtile>", Some(1)),
    ("u<U>_v<V>", Some(1)),
    ("u<u>_v<v>", Some(0)),
];

/// The file of `tile`, if `name` has a placeholder for it.
fn expand(name: &str, tile: IVec2) -> Option<String> {
    let (pattern, first) = PATTERNS.into_iter().find(|(pattern, _)| name.contains(pattern))?;
    let place = match first {
        Some(first) => format!("u{}_v{}", tile.x + first, tile.y + first),
        None => number(tile).to_string(),
    };
    Some(name.replace(pattern, &place))
}

/// The file of `tile`, if `name` is that of the first tile. It may as well be an ordinary texture.
fn sibling(name: &str, tile: IVec2) -> Option<String> {
    let (stem, extension) = name.rsplit_once('.')?;
    let base = stem.strip_suffix("1001").filter(|base| base.ends_with(['.', '_', '-']))?;
    Some(format!("{base}{}.{extension}", number(tile)))
}

fn number(tile: IVec2) -> i32 {
    1001 + tile.x + TILES_ACROSS * tile.y
}

/// Every file that `name` may stand for.
pub fn tile_names(name: &str) -> Vec<String> {
    let tiles = (0..TILES_ACROSS * TILES_UP)
        .map(|index| IVec2::new(index % TILES_ACROSS, index / TILES_ACROSS));
    let names: Vec<_> =
        tiles.map_while(|tile| expand(name, tile).or_else(|| sibling(name, tile))).collect();
    if names.is_empty() { vec![name.into()] } else { names }
}

pub fn split_by_tile(draft: &mut Draft, files: &mut Files) -> Result<()> {
    let has_tiles = |leaf: &&mut Picture| match leaf {
        Picture::File(name) => {
            expand(name, IVec2::ZERO).or_else(|| sibling(name, IVec2::ZERO)).is_some()
        }
        _ => false,
    };
    let is_tiled: Vec<bool> =
        draft.pictures.iter_mut().map(|picture| picture.leaves().iter().any(has_tiles)).collect();
    if !is_tiled.contains(&true) {
        return Ok(());
    }
    let is_tiled_slot = |slot: &&TextureSlot| is_tiled.get(slot.texture as usize) == Some(&true);
    let uv_sets: Vec<_> = (draft.scene.materials.iter())
        .map(|material| {
            material.record.textures.iter().find(is_tiled_slot).map(|slot| usize::from(slot.uv_set))
        })
        .collect();

    let mut meshes = std::mem::take(&mut draft.scene.meshes);
    let mut tile_materials = HashMap::new();
    for mesh in &mut meshes {
        let mut materials = Vec::with_capacity(mesh.triangles.len());
        for (index, triangle) in mesh.triangles.iter().enumerate() {
            let mut material = mesh.material_of(index);
            if let Some(uv_set) = uv_sets[material as usize] {
                let centre = triangle
                    .iter()
                    .filter_map(|&at| mesh.uvs[uv_set].get(at as usize))
                    .sum::<Vec2>()
                    / 3.0;
                let tile = Vec2::new(centre.x, 1.0 - centre.y).floor().as_ivec2();
                let key =
                    (material, tile.clamp(IVec2::ZERO, IVec2::new(TILES_ACROSS, TILES_UP) - 1));
                material = match tile_materials.get(&key) {
                    Some(&known) => known,
                    None => *tile_materials.entry(key).or_insert(add_tile(draft, key, files)?),
                };
            }
            materials.push(material);
        }
        mesh.materials = soup::one_if_uniform(materials);
    }
    draft.scene.meshes = meshes;
    Ok(())
}

/// The material for one tile, which is `original` itself if no image of its differs there.
fn add_tile(draft: &mut Draft, (original, tile): (u32, IVec2), files: &mut Files) -> Result<u32> {
    let mut material = draft.scene.materials[original as usize].clone();
    for slot in &mut material.record.textures {
        let Some(mut picture) = draft.pictures.get(slot.texture as usize).cloned() else {
            continue;
        };
        for leaf in picture.leaves() {
            let Picture::File(name) = leaf else { continue };
            if let Some(expanded) = expand(name, tile) {
                *name = expanded;
            } else if let Some(sibling) = sibling(name, tile)
                && files.exists(&sibling, Purpose::Texture)?
            {
                *name = sibling;
            }
        }
        let texture = draft.add_picture(picture);
        if texture != slot.texture {
            let [u, v] = slot.transform[2];
            slot.transform[2] = [u - tile.x as f32, v + tile.y as f32];
            (slot.texture, slot.wrap) = (texture, [TextureSlot::CLAMP; 2]);
        }
    }
    if material.record == draft.scene.materials[original as usize].record {
        return Ok(original);
    }
    let index = draft.scene.materials.len() as u32;
    draft.scene.materials.push(material);
    if draft.blended.contains(&original) {
        draft.blended.push(index);
    }
    Ok(index)
}
