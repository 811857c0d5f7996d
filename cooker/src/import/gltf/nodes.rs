//! The node tree of the default scene.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec4, Vec4Swizzles};

use super::accessor::{self, Accessor};
use super::buffers::Buffers;
use super::json::{self, Document, get};
use crate::Node;
use crate::import::draft::Job;
use crate::import::error::{ImportError, Result};
use crate::import::limits::{self, MAX_DEPTH, MAX_NODES};

const FLOAT: u32 = 5126;

/// The nodes, depth first, with a child for each GPU instance. They index the document's meshes.
pub fn read(buffers: &Buffers, job: &Job) -> Result<Vec<Node>> {
    let document = buffers.document;
    if document.nodes.is_empty() {
        let node = |(mesh, index): (&json::Mesh, u32)| Node {
            name: mesh.name.clone(),
            mesh: Some(index),
            ..Node::default()
        };
        return Ok(document.meshes.iter().zip(0..).map(node).collect());
    }
    let order = walk(document)?;
    warn_of_losses(document, &order, job);
    let instances = |&(index, _): &(usize, _)| instance_count(document, &document.nodes[index]);
    limits::check(
        "nodes",
        order.iter().map(instances).fold(order.len(), usize::saturating_add),
        MAX_NODES,
    )?;

    let offset =
        document.extensions.offset.as_ref().map_or(DVec3::ZERO, |offset| offset.center.into());
    let mut nodes = Vec::new();
    let mut numbers = vec![0; document.nodes.len()];
    let mut world_from_nodes = vec![DAffine3::IDENTITY; document.nodes.len()];
    for &(index, parent) in &order {
        let world_from_parent =
            parent.map_or(DAffine3::IDENTITY, |parent| world_from_nodes[parent]);
        world_from_nodes[index] = world_from_parent * transform(&document.nodes[index]);
    }
    for (index, parent) in order {
        let json = &document.nodes[index];
        json.mesh.map(|mesh| get(&document.meshes, mesh, "mesh")).transpose()?;
        let mesh = json.mesh.map(|mesh| mesh as u32);
        let mut parent_from_node = transform(json);
        if parent.is_none() {
            parent_from_node.translation += offset;
        }
        let instances = match world_from_quantized_skin(buffers, json, &world_from_nodes)? {
            Some(world_from_mesh) => {
                Some(vec![world_from_nodes[index].inverse() * world_from_mesh])
            }
            None => instance_transforms(buffers, json)?,
        };
        if !parent_from_node.is_finite() || !instances.iter().flatten().all(DAffine3::is_finite) {
            return Err(ImportError::NonFinite(format!("in the transform of node {index}")));
        }
        numbers[index] = nodes.len() as u32;
        nodes.push(Node {
            name: json.name.clone(),
            parent: parent.map(|parent| numbers[parent]),
            parent_from_node,
            mesh: mesh.filter(|_| instances.is_none()),
        });
        let parent = Some(numbers[index]);
        let instance =
            |parent_from_node| Node { name: String::new(), parent, parent_from_node, mesh };
        nodes.extend(instances.into_iter().flatten().map(instance));
    }
    Ok(nodes)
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

fn warn_of_losses(document: &Document, order: &[(usize, Option<usize>)], job: &Job) {
    let label = |name: &str, what: &str, index: usize| {
        if name.is_empty() { format!("{what} {index}") } else { name.into() }
    };
    let shown = || order.iter().map(|&(index, _)| (index, &document.nodes[index]));
    let nodes = |test: fn(&json::Node) -> bool| {
        shown()
            .filter(move |(_, node)| test(node))
            .map(|(index, node)| label(&node.name, "node", index))
    };
    job.warn_of(
        "skinned meshes are cooked in their rest pose",
        nodes(|node| node.skin.is_some() && node.mesh.is_some()),
    );
    job.warn_of(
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
    job.warn_of(
        "meshes with morph targets are cooked in their rest pose",
        meshes(true, |primitive| !primitive.targets.is_empty()),
    );
    job.warn_of(
        "points and lines are left out of",
        meshes(true, json::Primitive::is_points_or_lines),
    );
    job.warn_of(
        "meshes that the default scene does not show are left out",
        meshes(false, |_| true),
    );
}

fn transform(node: &json::Node) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
        None => compose(
            node.translation.into(),
            node.rotation.into(),
            node.scale.map_or(DVec3::ONE, DVec3::from),
        ),
    }
}

fn compose(translation: DVec3, rotation: DVec4, scale: DVec3) -> DAffine3 {
    let rotation = if rotation == DVec4::ZERO { DVec4::W } else { rotation / rotation.length() };
    DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation), translation)
}

/// Quantized positions of a skinned mesh get their scale from the skin alone, so that is applied,
/// as for a vertex of its first joint.
fn world_from_quantized_skin(
    buffers: &Buffers,
    node: &json::Node,
    world_from_nodes: &[DAffine3],
) -> Result<Option<DAffine3>> {
    let document = buffers.document;
    let first_joint = || {
        let skin = document.skins.get(node.skin?)?;
        let positions =
            document.meshes.get(node.mesh?)?.primitives.first()?.attributes.get("POSITION")?;
        document.accessors.get(*positions).filter(|positions| positions.component_type != FLOAT)?;
        Some((*world_from_nodes.get(*skin.joints.first()?)?, skin.inverse_bind_matrices?))
    };
    let Some((world_from_joint, matrices)) = first_joint() else { return Ok(None) };
    let joint_from_mesh = accessor::first_matrix(buffers, matrices)?;
    Ok(joint_from_mesh.map(|matrix| world_from_joint * DAffine3::from_mat4(matrix.as_dmat4())))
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

fn instance_transforms(buffers: &Buffers, node: &json::Node) -> Result<Option<Vec<DAffine3>>> {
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
    let instance = |index| {
        let value = |values: &Option<Accessor>, absent: Vec4| {
            values.as_ref().map_or(absent, |values| values.vector(index)).as_dvec4()
        };
        compose(
            value(&translations, Vec4::ZERO).xyz(),
            value(&rotations, Vec4::W),
            value(&scales, Vec4::ONE).xyz(),
        )
    };
    Ok(Some((0..count).map(instance).collect()))
}
