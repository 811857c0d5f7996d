//! One node of one placement, as the host addresses it.

use super::edits::NodeEdit;
use super::{InstanceId, InstanceOptions, Instances};
use crate::Error;
use crate::asset::Assets;
use glam::DAffine3;
use vgeo_format::Node;

/// Names a node of an asset. A `u32` and a `&str` both convert to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeRef<'a> {
    /// Its place in [`Renderer::nodes`](crate::Renderer::nodes), which every node has.
    Index(u32),
    /// Its [path](vgeo_format::Tables::find_node), or the end of that: `"Kitchen/Door"`.
    Path(&'a str),
}

impl From<u32> for NodeRef<'_> {
    fn from(index: u32) -> Self {
        Self::Index(index)
    }
}

impl<'a> From<&'a str> for NodeRef<'a> {
    fn from(path: &'a str) -> Self {
        Self::Path(path)
    }
}

/// A node in one placement of its asset. What is set on it holds for the nodes below it too, and
/// outlasts a reload that keeps its path.
pub struct PlacedNode<'a> {
    instances: &'a mut Instances,
    assets: &'a Assets,
    instance: InstanceId,
    index: u32,
    node: &'a Node,
}

impl<'a> PlacedNode<'a> {
    pub(crate) fn new(
        instances: &'a mut Instances,
        assets: &'a Assets,
        instance: InstanceId,
        wanted: NodeRef,
    ) -> Result<Self, Error> {
        let tables = instances.tables(assets, instance)?;
        let index = match wanted {
            NodeRef::Index(index) => Some(index),
            NodeRef::Path(path) => tables.find_node(path),
        };
        let found = index.and_then(|index| Some((index, tables.nodes.get(index as usize)?)));
        let (index, node) = found.ok_or_else(|| match wanted {
            NodeRef::Index(index) => Error::UnknownNode(index.to_string()),
            NodeRef::Path(path) => Error::UnknownNode(format!("{path:?}")),
        })?;
        Ok(Self { instances, assets, instance, index, node })
    }

    /// Its place among the asset's nodes. Finding a node by this takes no time.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Its transform to its parent's space: the asset's, unless another has been set.
    pub fn transform(&self) -> DAffine3 {
        self.edit().parent_from_node.unwrap_or(self.node.parent_from_node)
    }

    /// Moves it, in its parent's space.
    pub fn set_transform(&mut self, parent_from_node: DAffine3) -> Result<(), Error> {
        super::instances::check(parent_from_node)?;
        let parent_from_node =
            Some(parent_from_node).filter(|new| *new != self.node.parent_from_node);
        self.set(NodeEdit { parent_from_node, ..self.edit() });
        Ok(())
    }

    /// False if it has been hidden itself; a node above it may hide it too.
    pub fn is_visible(&self) -> bool {
        !self.edit().is_hidden
    }

    /// Shows or hides it.
    pub fn set_visible(&mut self, is_visible: bool) {
        self.set(NodeEdit { is_hidden: !is_visible, ..self.edit() });
    }

    /// The options that have been set on it.
    pub fn options(&self) -> Option<InstanceOptions> {
        self.edit().options
    }

    /// Gives it options in place of its placement's, or with `None` takes them away. A placement that
    /// is not enabled still hides it.
    pub fn set_options(&mut self, options: Option<InstanceOptions>) -> Result<(), Error> {
        if let Some(options) = &options {
            let old = self.options().unwrap_or_default();
            self.instances.admit_options(self.assets, self.instance, options, &old)?;
        }
        self.set(NodeEdit { options, ..self.edit() });
        Ok(())
    }

    /// Undoes all that has been set on it, so that stand-ins can replace it again.
    pub fn reset(&mut self) {
        self.set(NodeEdit::default());
    }

    fn edit(&self) -> NodeEdit {
        self.instances.node_edit(self.instance, self.index)
    }

    fn set(&mut self, edit: NodeEdit) {
        if edit != self.edit() {
            self.instances.edit_node(self.assets, self.instance, self.index, edit);
        }
    }
}
