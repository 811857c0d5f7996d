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
    let placed = nodes.iter().zip(Node::world_from_each(nodes));
    let instance = |(node, world_from_node): (&Node, DAffine3)| {
        let mesh = node.mesh? as usize;
        (mesh < meshes && world_from_node.is_finite()).then_some(Instance { mesh, world_from_node })
    };
    placed.filter_map(instance).collect()
}
