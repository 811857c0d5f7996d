//! What each material and texture of a file costs.

use rayon::prelude::*;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use vgeo_format::{FormatError, PageId, Reader, Tables, TextureRole, TextureSlot};

/// More pages than this, about half a gigabyte once decoded, are sampled.
const MAX_PAGES_READ: usize = 4096;
/// By [`TextureRole`], as `--map` calls them.
const SLOT_NAMES: [&str; TextureRole::ALL.len()] =
    ["base-color", "metallic-roughness", "normal", "occlusion", "emissive", "opacity"];

/// One material of a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MaterialCost {
    /// The name that the source gave it.
    pub name: String,
    /// The index of its texture, by the name of each slot that has one.
    pub textures: BTreeMap<&'static str, u32>,
    /// What those take of the file. A texture that materials share counts for each.
    pub texture_bytes: u64,
    /// `None` until [`Inspection::measure_materials`](super::Inspection::measure_materials).
    #[serde(flatten)]
    pub geometry: Option<GeometryCost>,
}

/// A material's part of the pages.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct GeometryCost {
    /// At full detail, counted once for each mesh.
    pub triangles: u64,
    /// Its share of the stored pages of all levels, by triangles.
    pub geometry_bytes: u64,
}

/// One texture of a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TextureCost {
    /// Texels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// What it takes of the file, with its mips.
    pub bytes: u64,
    /// The names of the slots that it fills.
    pub slots: BTreeSet<&'static str>,
    /// The indices of the materials that use it.
    pub materials: BTreeSet<usize>,
}

pub(super) fn of_tables(tables: &Tables) -> (Vec<MaterialCost>, Vec<TextureCost>) {
    let textures = tables.textures.iter().map(|texture| TextureCost {
        width: texture.shape.width,
        height: texture.shape.height,
        bytes: texture.blobs().iter().map(|blob| blob.bytes).sum(),
        slots: BTreeSet::new(),
        materials: BTreeSet::new(),
    });
    let mut textures: Vec<_> = textures.collect();
    let materials = tables.source_materials().iter().zip(&tables.material_names).enumerate();
    let materials = materials.map(|(index, (record, name))| {
        let slots = SLOT_NAMES.into_iter().zip(record.textures.map(|slot| slot.texture));
        let used: BTreeMap<_, _> =
            slots.filter(|(_, texture)| *texture != TextureSlot::NO_TEXTURE).collect();
        let mut texture_bytes = 0;
        for (slot, &texture) in &used {
            let texture = &mut textures[texture as usize];
            texture.slots.insert(slot);
            texture_bytes += if texture.materials.insert(index) { texture.bytes } else { 0 };
        }
        MaterialCost { name: name.clone(), textures: used, texture_bytes, geometry: None }
    });
    (materials.collect(), textures)
}

/// The geometry of each material, and whether the figures are estimates.
pub(super) fn of_pages(reader: &Reader) -> Result<(Vec<GeometryCost>, bool), FormatError> {
    let tables = reader.tables();
    if tables.materials.len() == 1 && tables.assembly.stand_ins.is_empty() {
        let leaves = tables.groups.iter().filter(|group| group.level == 0);
        let triangles = leaves.map(|group| u64::from(group.triangles)).sum();
        let geometry_bytes = tables.pages.iter().map(|page| page.stored.bytes).sum();
        return Ok((vec![GeometryCost { triangles, geometry_bytes }], false));
    }
    let stride = tables.pages.len().div_ceil(MAX_PAGES_READ).max(1);
    let read = (0..tables.pages.len()).into_par_iter().step_by(stride);
    let pages =
        read.map(|page| of_page(reader, PageId(page as u32))).collect::<Result<Vec<_>, _>>()?;
    let mut costs = vec![GeometryCost::default(); tables.materials.len()];
    for (material, part) in pages.into_iter().flatten() {
        costs[material as usize].triangles += part.triangles * stride as u64;
        costs[material as usize].geometry_bytes += part.geometry_bytes * stride as u64;
    }
    Ok((costs, stride > 1))
}

fn of_page(reader: &Reader, id: PageId) -> Result<Vec<(u32, GeometryCost)>, FormatError> {
    // For each material, the triangles of leaves and of all clusters.
    let mut counts: BTreeMap<u32, [u64; 2]> = BTreeMap::new();
    let page = reader.read_page(id)?;
    let tables = reader.tables();
    let is_source = reader.members_of(id).iter().flat_map(|member| {
        let group =
            &tables.groups_of(&tables.meshes[member.mesh as usize])[member.group.0 as usize];
        group.clusters().map(|_| (member.mesh as usize) < tables.source_meshes().len())
    });
    for (cluster, is_source) in page.clusters().zip(is_source) {
        let is_leaf = is_source && cluster.finer_group.is_none();
        let material_of = |triangle: &[u8; 3]| cluster.material_at(triangle[0].into());
        for run in cluster.triangles.chunk_by(|a, b| material_of(a) == material_of(b)) {
            let [leaves, all] = counts.entry(material_of(&run[0])).or_default();
            *leaves += if is_leaf { run.len() as u64 } else { 0 };
            *all += run.len() as u64;
        }
    }
    let total: u64 = counts.values().map(|[_, all]| all).sum();
    let bytes = reader.tables().pages[id.0 as usize].stored.bytes;
    let cost = |[triangles, all]: [u64; 2]| GeometryCost {
        triangles,
        geometry_bytes: bytes * all / total,
    };
    Ok(counts.into_iter().map(|(material, counts)| (material, cost(counts))).collect())
}
