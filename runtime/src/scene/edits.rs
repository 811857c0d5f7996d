//! The nodes that a host has changed in one placement, and what that does to its parts.

use super::InstanceOptions;
use super::model::Model;
use super::placement::Look;
use crate::asset::Assets;
use foldhash::HashMap;
use glam::DAffine3;
use std::collections::BTreeMap;
use vgeo_format::Tables;

/// What the host has set on a node.
#[derive(Clone, Default, PartialEq)]
pub(super) struct NodeEdit {
    pub parent_from_node: Option<DAffine3>,
    pub is_hidden: bool,
    pub options: Option<InstanceOptions>,
}

/// A part at or below a changed node.
pub(super) struct PartEdit {
    pub model_from_mesh: DAffine3,
    pub is_hidden: bool,
    pub look: Option<Look>,
}

#[derive(Default)]
pub(super) struct Edits {
    /// Each with its node's path, by which a reload finds it again.
    nodes: BTreeMap<u32, (String, NodeEdit)>,
    /// By their pieces.
    pub parts: HashMap<u32, PartEdit>,
    /// For each bundle that holds changed parts, how many.
    pub pins: HashMap<u32, u32>,
    pub hidden_triangles: u64,
}

/// What a node takes over from those above it.
#[derive(Clone, Copy, Default)]
struct Line {
    asset_from_node: DAffine3,
    is_changed: bool,
    is_hidden: bool,
    options: Option<InstanceOptions>,
}

impl Edits {
    pub fn of(&self, node: u32) -> NodeEdit {
        self.nodes.get(&node).map(|(_, edit)| edit.clone()).unwrap_or_default()
    }

    pub fn set(&mut self, tables: &Tables, node: u32, edit: NodeEdit) {
        if edit == NodeEdit::default() {
            self.nodes.remove(&node);
        } else {
            let new = || (tables.node_path(node).unwrap_or_default(), NodeEdit::default());
            self.nodes.entry(node).or_insert_with(new).1 = edit;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn options(&self) -> impl Iterator<Item = InstanceOptions> {
        self.nodes.values().filter_map(|(_, edit)| edit.options)
    }

    /// The same changes in another version of the asset. One stays with its index if that has the same
    /// path, else goes to the first node that has, and else is dropped.
    pub fn carried_to(self, model: &Model, assets: &Assets) -> Self {
        let Some(tables) = assets.ready(model.asset).map(|ready| ready.tables()) else {
            return Self { nodes: self.nodes, ..Self::default() };
        };
        let find = |(node, (path, edit)): (u32, (String, NodeEdit))| {
            let has_path = |&node: &u32| tables.node_path(node).as_ref() == Some(&path);
            let node = Some(node).filter(has_path).or_else(|| tables.find_node(&path))?;
            Some((node, (path, edit)))
        };
        let mut edits =
            Self { nodes: self.nodes.into_iter().filter_map(find).collect(), ..Self::default() };
        for node in Vec::from_iter(edits.nodes.keys().copied()) {
            edits.apply(model, assets, node);
        }
        edits
    }

    /// Brings the parts at and below a node up to date, and returns their places in the assembly.
    pub fn apply(&mut self, model: &Model, assets: &Assets, node: u32) -> Vec<u32> {
        let ready = assets.ready(model.asset).filter(|_| !model.pieces.is_empty());
        let Some(tables) = ready.map(|ready| ready.tables()) else { return Vec::new() };
        let above = std::iter::successors(Some(node), |&it| tables.nodes[it as usize].parent);
        let above = Vec::from_iter(above.skip(1));
        let line = above.iter().rfold(Line::default(), |line, &it| self.descend(line, tables, it));

        let (kin, mut pending, mut ranks) = (model.kin(tables), vec![(line, node)], Vec::new());
        while let Some((line, node)) = pending.pop() {
            let line = self.descend(line, tables, node);
            pending.extend(kin.children(node).map(|child| (line, child)));
            let Ok(piece) = model.parts().binary_search_by_key(&node, |it| it.node) else {
                continue;
            };
            let mesh = &tables.meshes[model.pieces[piece].mesh as usize];
            let origin = DAffine3::from_translation(mesh.origin.into());
            let old = self.parts.remove(&(piece as u32));
            if old.as_ref().is_some_and(|old| old.is_hidden) {
                self.hidden_triangles = self.hidden_triangles.wrapping_sub(mesh.source_triangles);
            }
            if line.is_changed {
                let hidden = if line.is_hidden { mesh.source_triangles } else { 0 };
                self.hidden_triangles = self.hidden_triangles.wrapping_add(hidden);
                let model_from_mesh = model.model_from_asset * line.asset_from_node * origin;
                let look = line.options.map(|options| Look::new(options, assets));
                self.parts.insert(
                    piece as u32,
                    PartEdit { model_from_mesh, is_hidden: line.is_hidden, look },
                );
            }
            let step = i32::from(line.is_changed) - i32::from(old.is_some());
            for bundle in model.bundles_of(kin.ranks[piece]).filter(|_| step != 0) {
                let pins = self.pins.remove(&bundle).unwrap_or(0).wrapping_add_signed(step);
                self.pins.extend((pins > 0).then_some((bundle, pins)));
            }
            ranks.push(kin.ranks[piece]);
        }
        ranks
    }

    fn descend(&self, line: Line, tables: &Tables, node: u32) -> Line {
        let edit = self.nodes.get(&node).map(|(_, edit)| edit);
        let parent_from_node = edit.and_then(|edit| edit.parent_from_node);
        let own = parent_from_node.unwrap_or(tables.nodes[node as usize].parent_from_node);
        let options = edit.and_then(|edit| edit.options);
        let is_off =
            edit.is_some_and(|edit| edit.is_hidden) || options.is_some_and(|it| !it.enabled);
        Line {
            asset_from_node: line.asset_from_node * own,
            is_changed: line.is_changed || edit.is_some(),
            is_hidden: line.is_hidden || is_off,
            options: options.or(line.options),
        }
    }
}
