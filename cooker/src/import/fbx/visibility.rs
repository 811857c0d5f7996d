//! The ways in which an FBX file hides a node.

/// For each node, whether it is hidden: by its own flags, its display layer or its parent.
pub fn hidden_nodes(scene: &ufbx::Scene) -> Vec<bool> {
    let mut is_hidden = vec![false; scene.nodes.len()];
    for layer in scene.display_layers.iter().filter(|layer| !layer.visible) {
        layer.nodes.iter().for_each(|node| is_hidden[node.element.typed_id as usize] = true);
    }
    // ufbx lists parents first.
    for node in scene.nodes.iter() {
        let is_off = |name| {
            ufbx::find_prop(&node.element.props, name).is_some_and(|flag| flag.value_vec4.x == 0.0)
        };
        let inherits = !is_off("Visibility Inheritance")
            && node
                .parent
                .as_ref()
                .is_some_and(|parent| is_hidden[parent.element.typed_id as usize]);
        is_hidden[node.element.typed_id as usize] |=
            inherits || is_off("Visibility") || is_off("Show");
    }
    is_hidden
}
