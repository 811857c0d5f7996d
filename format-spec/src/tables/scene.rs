//! The sections that describe the scene: its meshes, nodes and materials.

use super::assembly;
use super::pose::Pose;
use crate::container::{Sections, Tag};
use crate::error::require;
use crate::{FormatError, Node, SectionWriter, Tables};
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3};

pub const SCENE: Tag = Tag(*b"SCEN");
pub const MESHES: Tag = Tag(*b"MESH");
/// Whole nodes, as version 1 has them.
pub const NODES: Tag = Tag(*b"NODE");
const LINKS: Tag = Tag(*b"LINK");
const POSES: Tag = Tag(*b"POSE");
const MATRICES: Tag = Tag(*b"MTRX");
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

/// A node but for its transform, which is the next of the poses or of the matrices.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Link {
    parent: u32,
    mesh: u32,
    has_pose: u32,
}

pub fn write(tables: &Tables, sections: &mut SectionWriter) {
    let scene = SceneRecord {
        bounds: tables.bounds.map(Into::into),
        scene_triangles: tables.scene_triangles,
        root_pages: tables.root_pages,
        reserved: 0,
    };
    let node_names = tables.nodes.iter().map(|node| &node.name);
    let names = tables.mesh_names.iter().chain(node_names).chain(&tables.material_names);
    sections.put_records(SCENE, [scene]);
    sections.put_records(MESHES, tables.meshes.iter().copied());
    write_nodes(&tables.nodes, sections);
    assembly::write(&tables.assembly, sections);
    sections.put_records(MATERIALS, tables.materials.iter().copied());
    sections.put_records(NAME_LENGTHS, names.clone().map(|name| name.len() as u32));
    sections.put_records(NAMES, names.flat_map(|name| name.bytes()));
}

fn write_nodes(nodes: &[Node], sections: &mut SectionWriter) {
    let (mut links, mut poses, mut matrices) = (Vec::new(), Vec::new(), Vec::new());
    for node in nodes {
        let pose = Pose::of(&node.parent_from_node);
        let [parent, mesh] = [node.parent, node.mesh].map(|index| index.unwrap_or(NONE));
        links.push(Link { parent, mesh, has_pose: pose.is_some().into() });
        match pose {
            Some(pose) => poses.push(pose),
            None => matrices.push(node.parent_from_node.to_cols_array()),
        }
    }
    sections.put_planes(LINKS, &links);
    sections.put_planes(POSES, &poses);
    sections.put_records(MATRICES, matrices);
}

/// The nodes, without their names.
fn parse_nodes(sections: &Sections) -> Result<Vec<Node>, FormatError> {
    let node = |parent_from_node, indices: [u32; 2]| {
        let [parent, mesh] = indices.map(|index| (index != NONE).then_some(index));
        Node { name: String::new(), parent, parent_from_node, mesh }
    };
    let whole = sections.records::<NodeRecord>(NODES)?.into_iter();
    let mut nodes = Vec::from_iter(
        whole.map(|it| node(DAffine3::from_cols_array(&it.parent_from_node), [it.parent, it.mesh])),
    );
    let links: Vec<Link> = sections.planes(LINKS)?;
    let mut poses = sections.planes::<Pose>(POSES)?.into_iter().map(|pose| pose.transform());
    let mut matrices =
        sections.records(MATRICES)?.into_iter().map(|it| DAffine3::from_cols_array(&it));
    require!(links.len() == poses.len() + matrices.len(), "nodes and transforms differ in number");
    nodes.reserve_exact(links.len());
    for link in links {
        let transform = if link.has_pose == 0 { matrices.next() } else { poses.next() };
        let missing = || FormatError::InvalidTables("a node has no transform".into());
        nodes.push(node(transform.ok_or_else(missing)?, [link.parent, link.mesh]));
    }
    Ok(nodes)
}

/// Tables with no textures, groups or pages, not yet validated.
pub fn parse(sections: &Sections) -> Result<Tables, FormatError> {
    let scene: Vec<SceneRecord> = sections.records(SCENE)?;
    require!(scene.len() == 1, "there are {} scene records", scene.len());
    let meshes = sections.records(MESHES)?;
    let mut nodes = parse_nodes(sections)?;
    let materials = sections.records(MATERIALS)?;

    let mut names = parse_names(sections, meshes.len() + nodes.len() + materials.len())?;
    let material_names = names.split_off(meshes.len() + nodes.len());
    let node_names = names.split_off(meshes.len());
    names.shrink_to_fit();
    nodes.iter_mut().zip(node_names).for_each(|(node, name)| node.name = name);
    Ok(Tables {
        bounds: scene[0].bounds.map(DVec3::from),
        meshes,
        mesh_names: names,
        nodes,
        assembly: assembly::parse(sections)?,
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
