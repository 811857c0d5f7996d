//! The sections that describe the textures.

use crate::container::{Sections, Tag};
use crate::error::require;
use crate::*;
use bytemuck::{Pod, Zeroable};

const SHAPES: Tag = Tag(*b"TSHP");
const BLOBS: Tag = Tag(*b"TBLB");
/// What version 1 has in their place.
pub const TEXTURES: Tag = Tag(*b"TEXS");
pub const MIPS: Tag = Tag(*b"MIPS");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ShapeRecord {
    kind: u32,
    width: u32,
    height: u32,
}

pub fn write(tables: &Tables, sections: &mut SectionWriter) {
    let record = |texture: &StoredTexture| {
        let TextureShape { kind, width, height } = texture.shape;
        ShapeRecord { kind: kind as u32, width, height }
    };
    sections.put_records(SHAPES, tables.textures.iter().map(record));
    sections.put_records(BLOBS, tables.textures.iter().flat_map(StoredTexture::blobs).copied());
}

pub fn parse(sections: &Sections, regions: &Regions) -> Result<Vec<StoredTexture>, FormatError> {
    let located = |tag| -> Result<Vec<Blob>, FormatError> {
        sections.records(tag)?.into_iter().map(|blob| regions.locate(blob)).collect()
    };
    let (shapes, blobs) = (sections.records::<ShapeRecord>(SHAPES)?, located(BLOBS)?);
    require!(
        blobs.len() == 2 * shapes.len(),
        "{} textures have {} blobs",
        shapes.len(),
        blobs.len()
    );
    let mut textures = Vec::new();
    for (record, &blobs) in shapes.into_iter().zip(blobs.as_chunks().0) {
        textures
            .push(StoredTexture { shape: shape(record)?, storage: TextureStorage::Tiles(blobs) });
    }

    let mut mips = located(MIPS)?.into_iter();
    for [kind, side] in sections.records::<[u32; 2]>(TEXTURES)? {
        let shape = shape(ShapeRecord { kind, width: side, height: side })?;
        let mips = mips.by_ref().take(shape.mip_count() as usize).collect();
        textures.push(StoredTexture { shape, storage: TextureStorage::Blocks(mips) });
    }
    require!(mips.len() == 0, "{} mips belong to no texture", mips.len());
    Ok(textures)
}

fn shape(ShapeRecord { kind, width, height }: ShapeRecord) -> Result<TextureShape, FormatError> {
    let shape =
        TextureKind::ALL.get(kind as usize).map(|&kind| TextureShape { kind, width, height });
    shape.filter(|shape| shape.is_allowed()).ok_or_else(|| {
        FormatError::InvalidTables(format!("a texture has kind {kind} and size {width}×{height}"))
    })
}
