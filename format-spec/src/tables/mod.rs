//! Everything that a file holds besides its pages and tiles.

pub(crate) mod assembly;
pub(crate) mod band;
mod paths;
mod pose;
pub(crate) mod scene;
pub(crate) mod textures;
mod validate;

pub use assembly::{Assembly, Bundle, MAX_BUNDLE_DEPTH, StandIn};
pub use pose::compact_transform;
pub use validate::PageMember;
pub(crate) use validate::PageMembers;

use crate::{Blob, GroupRecord, MaterialRecord, MeshRecord, PageId, StoredTexture, TreeNode};
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3};

/// Root pages are pinned, so a mesh's roots lie in at most this many.
pub const MAX_ROOT_PAGES: usize = 16;

/// A file's tables. Those of a [`Reader`](crate::Reader) or an [`Index`](crate::Index) have been
/// validated, so every index in them is in range.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    /// The exact box around the scene's leaves in world space.
    pub bounds: [DVec3; 2],
    /// The source's meshes, then those of the stand-ins. One whose triangles were all degenerate has
    /// no groups, and no node uses it.
    pub meshes: Vec<MeshRecord>,
    /// A name for each mesh.
    pub mesh_names: Vec<String>,
    /// The node tree; a parent comes before its children.
    pub nodes: Vec<Node>,
    /// The levels above the meshes.
    pub assembly: Assembly,
    /// The source's materials, then those of baked stand-ins.
    pub materials: Vec<MaterialRecord>,
    /// A name for each material.
    pub material_names: Vec<String>,
    /// What the materials' slots index.
    pub textures: Vec<StoredTexture>,
    /// The groups of each mesh in turn.
    pub groups: Vec<GroupRecord>,
    /// Counts for each group.
    pub group_counts: Vec<GroupCounts>,
    /// The tree of each mesh in turn.
    pub tree: Vec<TreeNode>,
    /// The pages; one depends only on earlier ones.
    pub pages: Vec<PageRecord>,
    /// The dependencies of each page in turn.
    pub dependencies: Vec<PageId>,
    /// How many of the first pages hold the root groups. They hold nothing else, depend on nothing,
    /// and are pinned.
    pub root_pages: u32,
    /// Triangles as imported, before cleaning, counted once for each instance.
    pub scene_triangles: u64,
}

/// A named place in the scene's tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// The name that the source gave it.
    pub name: String,
    /// An earlier node.
    pub parent: Option<u32>,
    /// Its transform.
    pub parent_from_node: DAffine3,
    /// What it shows.
    pub mesh: Option<u32>,
}

impl Node {
    /// The transform of each of `nodes` to world space. A parent that is not an earlier node counts
    /// as none.
    pub fn world_from_each(nodes: &[Self]) -> Vec<DAffine3> {
        let mut transforms: Vec<DAffine3> = Vec::with_capacity(nodes.len());
        for node in nodes {
            transforms.push(match node.parent.and_then(|parent| transforms.get(parent as usize)) {
                Some(world_from_parent) => *world_from_parent * node.parent_from_node,
                None => node.parent_from_node,
            });
        }
        transforms
    }
}

/// A node that shows a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// An index into [`Tables::nodes`].
    pub node: u32,
    /// An index into [`Tables::meshes`].
    pub mesh: u32,
    /// The transforms of the node and its ancestors, and the mesh's origin.
    pub world_from_mesh: DAffine3,
}

/// A page of clusters.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct PageRecord {
    /// Its encoded bytes.
    pub stored: Blob,
    /// Its length once decoded: a multiple of 16, at most [`MAX_PAGE_BYTES`](crate::MAX_PAGE_BYTES).
    pub decoded_bytes: u32,
    /// The cluster records that it starts with.
    pub cluster_count: u32,
    /// Its first entry in [`Tables::dependencies`].
    pub first_dependency: u32,
    /// Its entries there.
    pub dependency_count: u32,
}

/// What lets cuts be budgeted, and levels be listed, without decoding a page.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct GroupCounts {
    /// The triangles of the clusters that replace this group's; 0 for a root.
    pub coarser_triangles: u32,
    /// What its clusters take of a decoded page.
    pub decoded_bytes: u32,
    /// The vertices of its clusters.
    pub vertices: u16,
    /// The sum over its clusters of the triangles or the vertices, whichever are more.
    pub filled: u16,
}

impl Tables {
    /// The groups of a mesh, which its [`GroupId`](crate::GroupId)s index.
    pub fn groups_of(&self, mesh: &MeshRecord) -> &[GroupRecord] {
        &self.groups[mesh.first_group as usize..][..mesh.group_count as usize]
    }

    /// The counts of a mesh's groups.
    pub fn counts_of(&self, mesh: &MeshRecord) -> &[GroupCounts] {
        &self.group_counts[mesh.first_group as usize..][..mesh.group_count as usize]
    }

    /// The tree of a mesh, root first.
    pub fn tree_of(&self, mesh: &MeshRecord) -> &[TreeNode] {
        &self.tree[mesh.first_tree_node as usize..][..mesh.tree_node_count as usize]
    }

    /// The pages that must be resident while `page` is, in rising order. All are earlier pages.
    pub fn dependencies_of(&self, page: PageId) -> &[PageId] {
        let page = &self.pages[page.0 as usize];
        &self.dependencies[page.first_dependency as usize..][..page.dependency_count as usize]
    }

    /// The transform of every node to world space.
    pub fn world_from_nodes(&self) -> Vec<DAffine3> {
        Node::world_from_each(&self.nodes)
    }

    /// Every node that shows a mesh, in the nodes' order.
    pub fn instances(&self) -> Vec<Instance> {
        let placed = (0..).zip(&self.nodes).zip(self.world_from_nodes());
        placed
            .filter_map(|((index, node), world_from_node)| {
                let mesh = node.mesh?;
                let origin = DAffine3::from_translation(self.meshes[mesh as usize].origin.into());
                Some(Instance { node: index, mesh, world_from_mesh: world_from_node * origin })
            })
            .collect()
    }

    /// Triangles as imported, before cleaning, counted once for each mesh.
    pub fn source_triangles(&self) -> u64 {
        self.meshes.iter().fold(0, |sum, mesh| sum.saturating_add(mesh.source_triangles))
    }

    /// What the root pages take of a GPU pool.
    pub fn pinned_bytes(&self) -> u64 {
        let roots = &self.pages[..self.root_pages as usize];
        roots.iter().map(|page| u64::from(page.decoded_bytes)).sum()
    }

    /// What all textures take of the file.
    pub fn texture_bytes(&self) -> u64 {
        self.textures.iter().flat_map(StoredTexture::blobs).map(|blob| blob.bytes).sum()
    }
}
