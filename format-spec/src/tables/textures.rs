//! The sections that describe the textures.

use crate::container::{Sections, Tag};
use crate::error::require;
use crate::*;
use bytemuck::{Pod, Zeroable};

pub const TEXTURES: Tag = Tag(*b"TEXS");
pub const MIPS: Tag = Tag(*b"MIPS");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TextureRecord {
    encoding: u32,
    side: u32,
}

pub fn write(tables: &Tables, sections: &mut SectionWriter) {
    let textures = tables.textures.iter();
    let record = |texture: &StoredTexture| TextureRecord {
        encoding: texture.encoding as u32,
        side: texture.side,
    };
    sections.put_records(TEXTURES, textures.clone().map(record));
    sections.put_records(MIPS, textures.flat_map(|texture| texture.mips.iter().copied()));
}

pub fn parse(sections: &Sections, regions: &Regions) -> Result<Vec<StoredTexture>, FormatError> {
    let mut mips = sections.records::<Blob>(MIPS)?.into_iter().map(|mip| regions.locate(mip));
    let mut textures = Vec::new();
    for TextureRecord { encoding, side } in sections.records(TEXTURES)? {
        require!(
            (encoding as usize) < TextureEncoding::ALL.len()
                && (4..=MAX_TEXTURE_SIDE).contains(&side),
            "texture {} has encoding {encoding} and side {side}",
            textures.len()
        );
        textures.push(StoredTexture {
            encoding: TextureEncoding::ALL[encoding as usize],
            side,
            mips: mips.by_ref().take(side.ilog2() as usize + 1).collect::<Result<_, _>>()?,
        });
    }
    require!(mips.len() == 0, "{} mips belong to no texture", mips.len());
    Ok(textures)
}
