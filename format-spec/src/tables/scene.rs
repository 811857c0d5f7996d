//! The sections that describe the scene: its meshes, nodes and materials.

use crate::container::{Sections, Tag};
use crate::error::require;
use crate::{FormatError, Node, SectionWriter, Tables};
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3};

pub const SCENE: Tag = Tag(*b"SCEN");
pub const MESHES: Tag = Tag(*b"MESH");
pub const NODES: Tag = Tag(*b"NODE");
pub const MATERIALS: Tag = Tag(*b"MATL");
pub const NAME_LENGTHS: Tag = Tag(*b"NLEN");
pub const NAMES: Tag = Tag(*b"NAME");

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

pub fn write(tables: &Tables, sections: &mut SectionWriter) {
    let scene = SceneRecord {
        bounds: tables.bounds.map(Into::into),
        scene_triangles: tables.scene_triangles,
        root_pages: tables.root_pages,
        reserved: 0,
    };
    let nodes = tables.nodes.iter().map(|node| NodeRecord {
        parent_from_node: node.parent_from_node.to_cols_array(),
        parent: node.parent.unwrap_or(NONE),
        mesh: node.mesh.unwrap_or(NONE),
    });
    let node_names = tables.nodes.iter().map(|node| &node.name);
    let names = tables.mesh_names.iter().chain(node_names).chain(&tables.material_names);
    sections.put_records(SCENE, [scene]);
    sections.put_records(MESHES, tables.meshes.iter().copied());
    sections.put_records(NODES, nodes);
    sections.put_records(MATERIALS, tables.materials.iter().copied());
    sections.put_records(NAME_LENGTHS, names.clone().map(|name| name.len() as u32));
    sections.put_records(NAMES, names.flat_map(|name| name.bytes()));
}

/// Tables with no textures, groups or pages, not yet validated.
pub fn parse(sections: &Sections) -> Result<Tables, FormatError> {
    let scene: Vec<SceneRecord> = sections.records(SCENE)?;
    require!(scene.len() == 1, "there are {} scene records", scene.len());
    let meshes = sections.records(MESHES)?;
    let nodes: Vec<NodeRecord> = sections.records(NODES)?;
    let materials = sections.records(MATERIALS)?;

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
        root_pages: scene[0].root_pages,
        scene_triangles: scene[0].scene_triangles,
        ..Tables::default()
    })
}

fn parse_names(sections: &Sections, count: usize) -> Result<Vec<String>, FormatError> {
    let lengths: Vec<u32> = sections.records(NAME_LENGTHS)?;
    require!(lengths.len() == count, "there are {} names for {count} things", lengths.len());
    let mut text = sections.bytes(NAMES);
    let names = lengths.iter().map(|&length| {
        let name = text.split_off(..length as usize).and_then(|name| str::from_utf8(name).ok());
        name.map(str::to_owned)
            .ok_or_else(|| FormatError::InvalidTables("a name is cut short or not UTF-8".into()))
    });
    names.collect()
}
