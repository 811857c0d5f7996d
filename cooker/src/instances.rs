//! Where a scene's nodes show its meshes.

use crate::Node;
use glam::DAffine3;

/// One showing of a mesh.
pub(crate) struct Instance {
    pub mesh: usize,
    pub world_from_node: DAffine3,
}

/// The length of a transform's longest axis.
pub(crate) fn scale_of(transform: &DAffine3) -> f64 {
    (0..3).map(|axis| transform.matrix3.col(axis).length()).fold(0.0, f64::max)
}

/// Those of `nodes` that show one of `meshes` meshes at a finite place.
pub(crate) fn of_nodes(nodes: &[Node], meshes: usize) -> Vec<Instance> {
    let mut world_from_nodes: Vec<DAffine3> = Vec::with_capacity(nodes.len());
    let mut instances = Vec::new();
    for node in nodes {
        let parent = node.parent.and_then(|parent| world_from_nodes.get(parent as usize));
        let world_from_node = parent.map_or(node.parent_from_node, |p| *p * node.parent_from_node);
        world_from_nodes.push(world_from_node);
        let mesh = node.mesh.map(|mesh| mesh as usize).filter(|&mesh| mesh < meshes);
        let shown = mesh.filter(|_| world_from_node.is_finite());
        instances.extend(shown.map(|mesh| Instance { mesh, world_from_node }));
    }
    instances
}
