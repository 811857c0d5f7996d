//! The tables as bytes.

use crate::error::require;
use crate::header::{SECTION_COUNT, Section};
use crate::{Blob, FormatError, MAX_TEXTURE_SIDE, Node, StoredTexture, Tables, TextureEncoding};
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3};

const NONE: u32 = u32::MAX;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SceneRecord {
    bounds: [[f64; 3]; 2],
    scene_triangles: u64,
    root_pages: u32,
    reserved: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct NodeRecord {
    parent_from_node: [f64; 12],
    parent: u32,
    mesh: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TextureRecord {
    encoding: u32,
    side: u32,
}

fn bytes<T: Pod>(records: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    records.into_iter().for_each(|record| bytes.extend_from_slice(bytemuck::bytes_of(&record)));
    bytes
}

/// The content of each [`Section`].
pub(crate) fn serialize(tables: &Tables) -> [Vec<u8>; SECTION_COUNT] {
    let node_names = tables.nodes.iter().map(|node| &node.name);
    let names = tables.mesh_names.iter().chain(node_names).chain(&tables.material_names);
    [
        bytes([SceneRecord {
            bounds: tables.bounds.map(Into::into),
            scene_triangles: tables.scene_triangles,
            root_pages: tables.root_pages,
            reserved: 0,
        }]),
        bytes(tables.meshes.iter().copied()),
        bytes(tables.nodes.iter().map(|node| NodeRecord {
            parent_from_node: node.parent_from_node.to_cols_array(),
            parent: node.parent.unwrap_or(NONE),
            mesh: node.mesh.unwrap_or(NONE),
        })),
        bytes(tables.materials.iter().copied()),
        bytes(tables.textures.iter().map(|texture| TextureRecord {
            encoding: texture.encoding as u32,
            side: texture.side,
        })),
        bytes(tables.textures.iter().flat_map(|texture| texture.mips.iter().copied())),
        bytes(tables.groups.iter().copied()),
        bytes(tables.group_counts.iter().copied()),
        bytes(tables.tree.iter().copied()),
        bytes(tables.pages.iter().copied()),
        bytes(tables.dependencies.iter().copied()),
        bytes(names.clone().map(|name| name.len() as u32)),
        names.flat_map(|name| name.bytes()).collect(),
    ]
}

type Sections<'a> = [&'a [u8]; SECTION_COUNT];

fn records<T: Pod>(sections: &Sections, section: Section) -> Result<Vec<T>, FormatError> {
    let bytes = sections[section as usize];
    require!(
        bytes.len().is_multiple_of(size_of::<T>()),
        "section {section:?} ends within a record"
    );
    Ok(bytemuck::pod_collect_to_vec(bytes))
}

/// The tables, not yet validated. They take no more than a constant times the sections' length.
pub(crate) fn parse(sections: &Sections) -> Result<Tables, FormatError> {
    let scene: Vec<SceneRecord> = records(sections, Section::Scene)?;
    require!(scene.len() == 1, "there are {} scene records", scene.len());
    let meshes = records(sections, Section::Meshes)?;
    let nodes: Vec<NodeRecord> = records(sections, Section::Nodes)?;
    let materials = records(sections, Section::Materials)?;

    let mut names = parse_names(sections, meshes.len() + nodes.len() + materials.len())?;
    let material_names = names.split_off(meshes.len() + nodes.len());
    let node_names = names.split_off(meshes.len());
    names.shrink_to_fit();
    let some = |index| (index != NONE).then_some(index);
    let nodes = nodes.iter().zip(node_names).map(|(node, name)| Node {
        name,
        parent: some(node.parent),
        parent_from_node: DAffine3::from_cols_array(&node.parent_from_node),
        mesh: some(node.mesh),
    });
    Ok(Tables {
        bounds: scene[0].bounds.map(DVec3::from),
        meshes,
        mesh_names: names,
        nodes: nodes.collect(),
        materials,
        material_names,
        textures: parse_textures(sections)?,
        groups: records(sections, Section::Groups)?,
        group_counts: records(sections, Section::GroupCounts)?,
        tree: records(sections, Section::Tree)?,
        pages: records(sections, Section::Pages)?,
        dependencies: records(sections, Section::Dependencies)?,
        root_pages: scene[0].root_pages,
        scene_triangles: scene[0].scene_triangles,
    })
}

fn parse_names(sections: &Sections, count: usize) -> Result<Vec<String>, FormatError> {
    let lengths: Vec<u32> = records(sections, Section::NameLengths)?;
    require!(lengths.len() == count, "there are {} names for {count} things", lengths.len());
    let mut text = sections[Section::Names as usize];
    let names = lengths.iter().map(|&length| {
        let name = text.split_off(..length as usize).and_then(|name| str::from_utf8(name).ok());
        name.map(str::to_owned)
            .ok_or_else(|| FormatError::InvalidTables("a name is cut short or not UTF-8".into()))
    });
    names.collect()
}

fn parse_textures(sections: &Sections) -> Result<Vec<StoredTexture>, FormatError> {
    let mut mips = records::<Blob>(sections, Section::Mips)?.into_iter();
    let mut textures = Vec::new();
    for TextureRecord { encoding, side } in records(sections, Section::Textures)? {
        require!(
            (encoding as usize) < TextureEncoding::ALL.len()
                && (4..=MAX_TEXTURE_SIDE).contains(&side),
            "texture {} has encoding {encoding} and side {side}",
            textures.len()
        );
        textures.push(StoredTexture {
            encoding: TextureEncoding::ALL[encoding as usize],
            side,
            mips: mips.by_ref().take(side.ilog2() as usize + 1).collect(),
        });
    }
    require!(mips.len() == 0, "{} mips belong to no texture", mips.len());
    Ok(textures)
}
