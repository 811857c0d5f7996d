//! MTL material libraries.

use std::collections::HashMap;

use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

use super::statements::{self, Statement};
use crate::Material;
use crate::import::color::{linear_from_srgb, unit};
use crate::import::draft::{self, Draft, Picture};
use crate::import::error::Result;
use crate::import::source::Source;
use crate::import::text::{self, Words};

/// A material as the library gives it.
#[derive(Default)]
pub struct Definition {
    pub name: Vec<u8>,
    /// Blender writes linear colours, and has uses of its own for some statements.
    is_from_blender: bool,
    /// By keyword, in lower case.
    numbers: HashMap<Vec<u8>, [f32; 3]>,
    maps: HashMap<Vec<u8>, Map>,
}

#[derive(Clone)]
struct Map {
    /// From the source's folder.
    file: String,
    slot: TextureSlot,
    strength: f32,
}

/// `locate` turns a file name in the library into a path from the source's folder.
pub fn read(source: Source, mut locate: impl FnMut(String) -> String) -> Result<Vec<Definition>> {
    let source = text::without_bom(source);
    let mut definitions = Vec::<Definition>::new();
    let mut is_from_blender = false;
    statements::for_each(&source[text::start(&source)..], |mut statement| {
        let keyword = statement.keyword.to_ascii_lowercase();
        if let Some(comment) = statement.line.strip_prefix(b"#") {
            let first_word = Words(comment).next().unwrap_or_default().to_ascii_lowercase();
            is_from_blender |= definitions.is_empty() && first_word.starts_with(b"blender");
        } else if keyword == b"newmtl" {
            let name = statement.name().to_vec();
            definitions.push(Definition { name, is_from_blender, ..Definition::default() });
        } else if let Some(definition) = definitions.last_mut() {
            if keyword.starts_with(b"map_") || matches!(&keyword[..], b"bump" | b"norm" | b"refl") {
                let map = Map::read(statement).map(|map| Map { file: locate(map.file), ..map });
                definition.maps.extend(map.map(|map| (keyword, map)));
            } else if let Some(first) = finite(&mut statement.arguments) {
                let [second, third] =
                    [(); 2].map(|()| finite(&mut statement.arguments).unwrap_or(first));
                definition.numbers.insert(keyword, [first, second, third]);
            }
        }
        Ok(())
    })?;
    Ok(definitions)
}

fn finite(words: &mut Words) -> Option<f32> {
    words.number().map(|number| number as f32).filter(|number| number.is_finite())
}

/// Takes up to three numbers, but never the last word, which is the file.
fn option_numbers(words: &mut Words, most: usize) -> Vec<f32> {
    let take = || {
        let mut after = *words;
        let number = finite(&mut after).filter(|_| !after.rest().is_empty())?;
        *words = after;
        Some(number)
    };
    std::iter::from_fn(take).take(most).collect()
}

impl Map {
    fn read(mut statement: Statement) -> Option<Self> {
        let (mut offset, mut scale, mut strength) = ([0.0; 2], [1.0; 2], 1.0);
        let mut slot = TextureSlot::default();
        let set = |values: &mut [f32], words: &mut Words, most| {
            values
                .iter_mut()
                .zip(option_numbers(words, most))
                .for_each(|(value, number)| *value = number);
        };
        loop {
            let mut words = statement.arguments;
            match words.next()? {
                b"-o" => set(&mut offset, &mut words, 3),
                b"-s" => set(&mut scale, &mut words, 3),
                b"-bm" => set(std::slice::from_mut(&mut strength), &mut words, 1),
                b"-t" => set(&mut [], &mut words, 3),
                b"-mm" => set(&mut [], &mut words, 2),
                b"-clamp" if words.next()?.eq_ignore_ascii_case(b"on") => {
                    slot.wrap = [TextureSlot::CLAMP; 2]
                }
                b"-clamp" => {}
                b"-blendu" | b"-blendv" | b"-boost" | b"-cc" | b"-colorspace" | b"-imfchan"
                | b"-texres" | b"-type" => {
                    words.next();
                }
                _ => break,
            }
            statement.arguments = words;
        }
        // The options are for a v that runs up.
        slot.transform =
            [[scale[0], 0.0], [0.0, scale[1]], [offset[0], 1.0 - scale[1] - offset[1]]];

        let mut file = text::to_string(statement.name());
        // Maya writes the bump multiplier after the file.
        if let Some((before, after)) = file.rsplit_once(" -bm ")
            && let Some(number) = finite(&mut Words(after.as_bytes()))
        {
            (file, strength) = (before.trim_end().into(), number);
        }
        // Blender writes a dot for an image that has no file.
        (!file.ends_with(['.', '/']) && !file.is_empty()).then_some(Self { file, slot, strength })
    }

    fn picture(&self) -> Picture {
        Picture::File(self.file.clone())
    }
}

impl Definition {
    fn number(&self, keyword: &str) -> Option<f32> {
        self.numbers.get(keyword.as_bytes()).map(|numbers| numbers[0])
    }

    fn map(&self, keywords: &[&str]) -> Option<&Map> {
        keywords.iter().find_map(|keyword| self.maps.get(keyword.as_bytes()))
    }

    /// Adds the material and its pictures to `draft`.
    pub fn add_to(&self, draft: &mut Draft) {
        let Material { name, mut record } = draft::two_sided_material(&text::to_string(&self.name));
        let linear = if self.is_from_blender { unit } else { linear_from_srgb };
        // In Blender a texture replaces the colour that it is connected to.
        let is_replaced = self.is_from_blender && self.map(&["map_kd"]).is_some();
        if let Some(color) = self.numbers.get(&b"kd"[..]) {
            let range = if color.iter().any(|&channel| channel > 4.0) { 255.0 } else { 1.0 };
            let color = color.map(|channel| linear(channel / range));
            let grey = [color.iter().sum::<f32>() / 3.0; 3];
            // Grey gives way to a texture, and stands in for one that is missing.
            record.base_color[..3].copy_from_slice(if is_replaced { &grey } else { &color });
        }
        if let Some(color) = self.numbers.get(&b"ke"[..]) {
            record.emissive = color.map(|channel| linear(channel) * channel.max(1.0));
        }
        // The inverse of Blender's export, which is the only convention in wide use.
        let from_shininess = self.number("ns").map(|exponent| 1.0 - unit(exponent / 1000.0).sqrt());
        let is_matte = self.numbers.get(&b"ks"[..]) == Some(&[0.0; 3]);
        let roughness = self.number("pr").or(is_matte.then_some(1.0)).or(from_shininess);
        record.roughness = roughness.map_or(record.roughness, unit);
        // Blender marks a metal by a reflecting illumination model, and puts its metalness in `Ka`.
        let is_metal = self.is_from_blender && matches!(self.number("illum"), Some(3.0 | 6.0));
        let metallic = self.number("pm").or(self.number("ka").filter(|_| is_metal));
        record.metallic = metallic.map_or(0.0, unit);
        self.bind_maps(&mut record, draft);

        // `Tr` is transparency to some exporters and opacity to others; only between 0 and 1 do they agree.
        // Fully clear is how some of them spell opaque.
        let opacity = self.number("d").or(self.number("tr").map(|value| 1.0 - value));
        let opacity = opacity.filter(|&opacity| opacity > 0.0 && opacity < 1.0);
        if let Some(opacity) = opacity.filter(|_| record.flags & MaterialRecord::MASKED == 0) {
            record.base_color[3] = opacity;
            draft.blended.push(draft.scene.materials.len() as u32);
        }
        draft.scene.materials.push(Material { name, record });
    }

    fn bind_maps(&self, record: &mut MaterialRecord, draft: &mut Draft) {
        let mut bind = |role: TextureRole, map: &Map, picture| {
            record.textures[role as usize] =
                TextureSlot { texture: draft.add_picture(picture), ..map.slot };
        };
        // Some scanners give their one texture as the ambient map.
        let color = self.map(&["map_kd", "map_ka"]);
        if let Some(map) = color {
            bind(TextureRole::BaseColor, map, map.picture());
        }
        if let Some(map) = self.map(&["map_d", "map_opacity", "map_tr"]) {
            record.flags |= MaterialRecord::MASKED;
            if color.is_none_or(|color| color.file != map.file) {
                bind(TextureRole::Mask, map, map.picture());
            }
        }
        if let Some(map) = self.map(&["norm", "map_norm", "map_normal", "map_kn"]) {
            bind(TextureRole::Normal, map, map.picture());
        } else if let Some(map) = self.map(&["map_bump", "bump"]) {
            bind(TextureRole::Normal, map, Picture::Bump(map.picture().into()));
            record.normal_scale = map.strength;
        }
        if let Some(map) = self.map(&["map_ao"]) {
            bind(TextureRole::Occlusion, map, map.picture());
        }
        if let Some(map) = self.map(&["map_ke"]) {
            bind(TextureRole::Emissive, map, map.picture());
            if record.emissive == [0.0; 3] {
                record.emissive = [1.0; 3];
            }
        }
        let blenders = |keywords| self.map(keywords).filter(|_| self.is_from_blender);
        let maps = [
            self.map(&["map_pr"]).or(blenders(&["map_ns"])),
            self.map(&["map_pm"]).or(blenders(&["map_refl", "refl"])),
        ];
        if let Some(map) = maps[0].or(maps[1]) {
            let pictures = maps.map(|map| Some(Box::new(map?.picture())));
            bind(TextureRole::MetallicRoughness, map, Picture::RoughnessAndMetalness(pictures));
            record.roughness = maps[0].map_or(record.roughness, |_| 1.0);
            record.metallic = maps[1].map_or(record.metallic, |_| 1.0);
        }
    }
}
