//! The shape that morph weights and joints give a mesh. It is baked in, since nothing animates.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::json::{self, get};
use crate::Mesh;
use crate::import::corners::GRAIN;
use crate::import::error::{ImportError, Result};

/// One of the document's meshes, as some nodes show it.
pub struct Pose<'a> {
    pub mesh: usize,
    /// Of its morph targets.
    pub weights: &'a [f32],
    /// Where each joint takes a vertex. Empty without a skin.
    pub joints: Arc<[DAffine3]>,
}

#[derive(Clone)]
struct Skin {
    /// The motion of one joint. Leaving it to a node keeps the positions near zero and precise.
    world_from_mesh: DAffine3,
    /// What is left of each joint's motion.
    joints: Arc<[DAffine3]>,
}

/// The different poses of a scene. The first are the document's meshes, at their own weights.
pub struct Poses<'a> {
    buffers: &'a Buffers<'a>,
    world_from_nodes: Vec<DAffine3>,
    skins: HashMap<usize, Skin>,
    numbers: HashMap<(usize, Option<usize>, &'a [u32]), u32>,
    pub list: Vec<Pose<'a>>,
}

impl<'a> Poses<'a> {
    pub fn new(buffers: &'a Buffers) -> Self {
        let document = buffers.document;
        let no_joints = Arc::<[DAffine3]>::from([]);
        let list = document.meshes.iter().enumerate().map(|(mesh, json)| Pose {
            mesh,
            weights: &json.weights,
            joints: no_joints.clone(),
        });
        Self {
            buffers,
            world_from_nodes: match document.skins[..] {
                [] => Vec::new(),
                _ => world_from_nodes(&document.nodes),
            },
            skins: HashMap::new(),
            numbers: HashMap::new(),
            list: list.collect(),
        }
    }

    /// The pose in which a node shows `mesh`. A skin ignores the node's transform, so with one this
    /// also gives where the mesh lies in the world.
    pub fn of(&mut self, node: &'a json::Node, mesh: usize) -> Result<(u32, Option<DAffine3>)> {
        let document = self.buffers.document;
        let default_weights = &get(&document.meshes, mesh, "mesh")?.weights[..];
        let weights = if node.weights.is_empty() { default_weights } else { &node.weights };
        let has_joints =
            |&skin: &usize| document.skins.get(skin).is_some_and(|skin| !skin.joints.is_empty());
        let index = node.skin.filter(has_joints);
        if index.is_none() && weights == default_weights {
            return Ok((mesh as u32, None));
        }
        let skin = index.map(|index| self.skin(index)).transpose()?;
        let key = (mesh, index, bytemuck::cast_slice(weights));
        let number = *self.numbers.entry(key).or_insert_with(|| {
            let joints = skin.as_ref().map(|skin| skin.joints.clone()).unwrap_or_default();
            self.list.push(Pose { mesh, weights, joints });
            self.list.len() as u32 - 1
        });
        Ok((number, skin.map(|skin| skin.world_from_mesh)))
    }

    /// Known only in a document that has skins.
    pub fn world_from_node(&self, node: usize) -> DAffine3 {
        self.world_from_nodes[node]
    }

    fn skin(&mut self, index: usize) -> Result<Skin> {
        if let Some(skin) = self.skins.get(&index) {
            return Ok(skin.clone());
        }
        let json = &self.buffers.document.skins[index];
        let inverse_binds =
            json.inverse_bind_matrices.map(|at| Accessor::open(self.buffers, at)).transpose()?;
        let motion = |(at, &joint): (usize, &usize)| {
            let joint_from_mesh = match &inverse_binds {
                Some(matrices) => matrices.matrix(at).ok_or_else(|| {
                    ImportError::Malformed(format!(
                        "skin {index} has no inverse bind matrix for joint {at}"
                    ))
                })?,
                None => glam::Mat4::IDENTITY,
            };
            Ok(*get(&self.world_from_nodes, joint, "node")?
                * DAffine3::from_mat4(joint_from_mesh.as_dmat4()))
        };
        let motions = json.joints.iter().enumerate().map(motion).collect::<Result<Vec<_>>>()?;
        // Rigs hide a part by shrinking its joint, so the one that shrinks least is the safest.
        let volume = |motion: &&DAffine3| motion.matrix3.determinant().abs();
        let largest = motions.iter().rev().max_by(|a, b| volume(a).total_cmp(&volume(b)));
        let world_from_mesh = largest
            .filter(|motion| volume(motion).is_normal())
            .map_or(DAffine3::IDENTITY, |&motion| motion);
        let mesh_from_world = world_from_mesh.inverse();
        let joints = motions.iter().map(|&motion| mesh_from_world * motion).collect();
        Ok(self.skins.entry(index).or_insert(Skin { world_from_mesh, joints }).clone())
    }
}

/// For every node: a skeleton need not be part of the scene that is shown.
fn world_from_nodes(nodes: &[json::Node]) -> Vec<DAffine3> {
    let mut is_child = vec![false; nodes.len()];
    nodes.iter().flat_map(|node| &node.children).for_each(|&child| is_child[child] = true);
    let roots = (0..nodes.len()).filter(|&node| !is_child[node]);
    let mut stack: Vec<_> = roots.map(|root| (root, DAffine3::IDENTITY)).collect();
    let mut transforms = vec![None; nodes.len()];
    while let Some((node, world_from_parent)) = stack.pop() {
        if transforms[node].is_none() {
            let world_from_node = world_from_parent * nodes[node].transform();
            transforms[node] = Some(world_from_node);
            stack.extend(nodes[node].children.iter().map(|&child| (child, world_from_node)));
        }
    }
    transforms.into_iter().map(|transform| transform.unwrap_or(DAffine3::IDENTITY)).collect()
}

/// The values of a vertex attribute, with the morph targets added.
pub struct Morphed<'a> {
    pub base: Accessor<'a>,
    pub targets: Vec<(f32, Accessor<'a>)>,
}

impl Morphed<'_> {
    pub fn count(&self) -> usize {
        self.targets.iter().map(|(_, target)| target.count).fold(self.base.count, usize::min)
    }

    #[inline]
    pub fn vector(&self, index: usize) -> Vec4 {
        self.targets.iter().fold(self.base.vector(index), |sum, (weight, target)| {
            let offset = target.vector(index);
            sum + *weight * if target.components < 4 { offset.with_w(0.0) } else { offset }
        })
    }
}

/// One `JOINTS_n` and its `WEIGHTS_n`, for each vertex.
pub struct Influences {
    pub joints: Vec<Vec4>,
    pub weights: Vec<Vec4>,
}

/// Linear blend skinning. `place` is for messages.
pub fn apply_skin(
    mesh: &mut Mesh,
    joints: &[DAffine3],
    sets: &[Influences],
    place: &str,
) -> Result<()> {
    let influences = |vertex: usize| {
        let of_set = move |set: &Influences| {
            set.joints[vertex].to_array().into_iter().zip(set.weights[vertex].to_array())
        };
        let all = sets.iter().flat_map(of_set).filter(|&(_, weight)| weight > 0.0);
        all.map(|(joint, weight)| (joint as usize, f64::from(weight)))
    };
    let used = (0..mesh.positions.len()).flat_map(influences).map(|(joint, _)| joint);
    if let Some(last) = used.max().filter(|&last| last >= joints.len()) {
        return Err(ImportError::BadIndex(format!(
            "{place} uses joint {last}, but its skin has {}",
            joints.len()
        )));
    }
    let motion = |vertex: usize| {
        let (mut linear, mut translation, mut total) = (DMat3::ZERO, DVec3::ZERO, 0.0);
        for (joint, weight) in influences(vertex) {
            linear += joints[joint].matrix3 * weight;
            translation += joints[joint].translation * weight;
            total += weight;
        }
        match total > 0.0 {
            true => DAffine3::from_mat3_translation(linear / total, translation / total),
            false => joints[0],
        }
    };
    mesh.positions.par_iter_mut().with_min_len(GRAIN).enumerate().for_each(|(vertex, position)| {
        *position = motion(vertex).transform_point3(position.as_dvec3()).as_vec3();
    });
    mesh.normals.par_iter_mut().with_min_len(GRAIN).enumerate().for_each(|(vertex, normal)| {
        *normal = crate::import::soup::turned_normal(motion(vertex).matrix3, *normal);
    });
    mesh.tangents.par_iter_mut().with_min_len(GRAIN).enumerate().for_each(|(vertex, tangent)| {
        let along = motion(vertex).transform_vector3(tangent.xyz().as_dvec3());
        *tangent = along.normalize_or(DVec3::X).as_vec3().extend(tangent.w);
    });
    Ok(())
}
