//! The node tree of the default scene.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec4, Vec4Swizzles};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::json::{self, Document, get};
use super::pose::{Pose, Poses};
use crate::import::draft::{Draft, Job};
use crate::import::error::{ImportError, Result};
use crate::import::limits::{self, MAX_DEPTH, MAX_NODES};
use crate::{Node, WarningCode};

/// Gives `draft` the nodes, depth first, with a child for each GPU instance. Their meshes index the
/// poses that are returned.
pub fn read<'a>(buffers: &'a Buffers, draft: &mut Draft, job: &Job) -> Result<Vec<Pose<'a>>> {
    let document = buffers.document;
    if document.nodes.is_empty() {
        let node = |(mesh, index): (&json::Mesh, u32)| Node {
            name: mesh.name.clone(),
            mesh: Some(index),
            ..Node::default()
        };
        draft.scene.nodes = document.meshes.iter().zip(0..).map(node).collect();
        return Ok(Poses::new(buffers).list);
    }
    let order = walk(document)?;
    warn_of_losses(document, &order, job);
    limits::check("nodes", count(document, &order), MAX_NODES)?;

    let offset =
        document.extensions.offset.as_ref().map_or(DVec3::ZERO, |offset| offset.center.into());
    let mut poses = Poses::new(buffers);
    let mut nodes = Vec::new();
    let mut numbers = vec![0; document.nodes.len()];
    let mut is_hidden = vec![false; document.nodes.len()];
    for (index, parent) in order {
        let json = &document.nodes[index];
        is_hidden[index] = json.is_hidden() || parent.is_some_and(|parent| is_hidden[parent]);
        let mut node = Node {
            name: json.name.clone(),
            parent: parent.map(|parent| numbers[parent]),
            parent_from_node: json.transform(),
            mesh: None,
        };
        let first = nodes.len();
        numbers[index] = first as u32;
        match json.mesh.map(|mesh| poses.of(json, mesh)).transpose()? {
            None => nodes.push(node),
            Some(_) if is_hidden[index] => {
                draft.hidden.push(label(&json.name, "node", index));
                nodes.push(node);
            }
            Some((pose, world_from_skin)) => {
                let (mut parent, mut parent_from_mesh) = (Some(first as u32), None);
                if let Some(world_from_mesh) = world_from_skin {
                    // A node that flattens cannot hold a mesh which ignores it.
                    let node_from_world = poses.world_from_node(index).inverse();
                    parent.take_if(|_| !node_from_world.is_finite());
                    parent_from_mesh =
                        Some(parent.map_or(world_from_mesh, |_| node_from_world * world_from_mesh));
                }
                let instances = instance_transforms(buffers, json)?;
                node.mesh =
                    Some(pose).filter(|_| instances.is_none() && parent_from_mesh.is_none());
                nodes.push(node);
                let child = |parent_from_node| Node {
                    name: String::new(),
                    parent,
                    parent_from_node,
                    mesh: Some(pose),
                };
                match instances {
                    Some(instances) => nodes.extend(instances.map(|instance| {
                        child(parent_from_mesh.map_or(instance, |inner| instance * inner))
                    })),
                    None => nodes.extend(parent_from_mesh.map(child)),
                }
            }
        }
        for node in &mut nodes[first..] {
            if node.parent.is_none() {
                node.parent_from_node.translation += offset;
            }
            if !node.parent_from_node.is_finite() {
                return Err(ImportError::NonFinite(format!("in the transform of node {index}")));
            }
        }
    }
    draft.scene.nodes = nodes;
    Ok(poses.list)
}

/// The nodes of a [`walk`], and their GPU instances.
pub fn count(document: &Document, order: &[(usize, Option<usize>)]) -> usize {
    let instances = |&(index, _): &(usize, _)| instance_count(document, &document.nodes[index]);
    order.iter().map(instances).fold(order.len(), usize::saturating_add)
}

/// Each node of the default scene with its parent, which comes before it.
pub fn walk(document: &Document) -> Result<Vec<(usize, Option<usize>)>> {
    let mut is_child = vec![false; document.nodes.len()];
    for &child in document.nodes.iter().flat_map(|node| &node.children) {
        get(&document.nodes, child, "node")?;
        is_child[child] = true;
    }
    let scene = match document.scene {
        Some(scene) if !document.scenes.is_empty() => Some(get(&document.scenes, scene, "scene")?),
        _ => document.scenes.first(),
    };
    let all = || (0..document.nodes.len()).collect();
    let mut roots: Vec<usize> = scene.map_or_else(all, |scene| scene.nodes.clone());
    roots.iter().try_for_each(|&root| get(&document.nodes, root, "node").map(drop))?;
    // Some exporters list every node as a root: those that have a parent are reached through it.
    roots.sort_by_key(|&root| is_child[root]);

    let mut order = Vec::new();
    let mut is_visited = vec![false; document.nodes.len()];
    for root in roots {
        let mut stack = if is_visited[root] { Vec::new() } else { vec![(root, None, 1)] };
        while let Some((index, parent, depth)) = stack.pop() {
            if std::mem::replace(&mut is_visited[index], true) {
                return Err(ImportError::Malformed(format!(
                    "node {index} has two parents or lies in a cycle"
                )));
            }
            limits::check("nested nodes", depth, MAX_DEPTH)?;
            order.push((index, parent));
            stack.extend(
                document.nodes[index]
                    .children
                    .iter()
                    .rev()
                    .map(|&child| (child, Some(index), depth + 1)),
            );
        }
    }
    Ok(order)
}

fn label(name: &str, what: &str, index: usize) -> String {
    if name.is_empty() { format!("{what} {index}") } else { name.into() }
}

fn warn_of_losses(document: &Document, order: &[(usize, Option<usize>)], job: &Job) {
    let shown = || order.iter().map(|&(index, _)| (index, &document.nodes[index]));
    let nodes = |test: fn(&json::Node) -> bool| {
        shown()
            .filter(move |(_, node)| test(node))
            .map(|(index, node)| label(&node.name, "node", index))
    };
    job.warn_of(
        WarningCode::LowerLod,
        "lower levels of detail (MSFT_lod) are skipped for",
        nodes(|node| node.extensions.lower_levels.is_some()),
    );

    let is_shown: std::collections::HashSet<usize> =
        shown().filter_map(|(_, node)| node.mesh).collect();
    let meshes = |shown: bool, test: fn(&json::Primitive) -> bool| {
        let is_named = |(index, mesh): &(usize, &json::Mesh)| {
            is_shown.contains(index) == shown && mesh.primitives.iter().any(test)
        };
        document
            .meshes
            .iter()
            .enumerate()
            .filter(is_named)
            .map(|(index, mesh)| label(&mesh.name, "mesh", index))
            .collect::<Vec<_>>()
    };
    job.warn_of_poses(
        nodes(|node| node.skin.is_some() && node.mesh.is_some()),
        meshes(true, |primitive| !primitive.targets.is_empty()),
    );
    job.warn_of(
        WarningCode::NotTriangles,
        "points and lines are left out of",
        meshes(true, json::Primitive::is_points_or_lines),
    );
    job.warn_of(
        WarningCode::Hidden,
        "meshes that the default scene does not show are left out",
        meshes(false, |_| true),
    );
}

impl json::Node {
    pub fn transform(&self) -> DAffine3 {
        match &self.matrix {
            Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
            None => compose(
                self.translation.into(),
                self.rotation.into(),
                self.scale.map_or(DVec3::ONE, DVec3::from),
            ),
        }
    }

    fn is_hidden(&self) -> bool {
        self.extensions.visibility.as_ref().is_some_and(|it| it.visible == Some(false))
    }
}

fn compose(translation: DVec3, rotation: DVec4, scale: DVec3) -> DAffine3 {
    let rotation = if rotation == DVec4::ZERO { DVec4::W } else { rotation / rotation.length() };
    DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation), translation)
}

fn instance_count(document: &Document, node: &json::Node) -> usize {
    let accessors =
        node.extensions.instancing.iter().flat_map(|instancing| instancing.attributes.values());
    accessors
        .filter_map(|&index| document.accessors.get(index))
        .map(|accessor| accessor.count)
        .max()
        .unwrap_or(0)
}

fn instance_transforms(
    buffers: &Buffers,
    node: &json::Node,
) -> Result<Option<impl Iterator<Item = DAffine3>>> {
    let instancing = node.extensions.instancing.as_ref();
    let Some(instancing) = instancing.filter(|instancing| !instancing.attributes.is_empty()) else {
        return Ok(None);
    };
    let count = instance_count(buffers.document, node);
    let open = |name: &str| match instancing
        .attributes
        .get(name)
        .map(|&index| Accessor::open(buffers, index))
        .transpose()?
    {
        Some(accessor) if accessor.count != count => Err(ImportError::Malformed(format!(
            "the instance attributes of node {:?} differ in length",
            node.name
        ))),
        accessor => Ok(accessor),
    };
    let (translations, rotations, scales) =
        (open("TRANSLATION")?, open("ROTATION")?, open("SCALE")?);
    let instance = move |index| {
        let value = |values: &Option<Accessor>, absent: Vec4| {
            values.as_ref().map_or(absent, |values| values.vector(index)).as_dvec4()
        };
        vgeo_format::compact_transform(compose(
            value(&translations, Vec4::ZERO).xyz(),
            value(&rotations, Vec4::W),
            value(&scales, Vec4::ONE).xyz(),
        ))
    };
    Ok(Some((0..count).map(instance)))
}
