//! The hierarchy's records.

use bytemuck::{Pod, Zeroable};

/// A decoded page is at most this long.
pub const MAX_PAGE_BYTES: usize = 128 * 1024;
/// Five bits of a culling job address a group's cluster.
pub const MAX_GROUP_CLUSTERS: usize = 32;
/// Wide nodes keep the rounds of a traversal few.
pub const MAX_NODE_CHILDREN: usize = 32;
/// Each level of a mesh's tree costs a dispatch in every frame.
pub const MAX_TREE_DEPTH: u32 = 6;
/// The `lod_error` and `deviation` of a group that nothing replaces.
pub const ROOT_ERROR: f32 = f32::MAX;

/// A page of a file.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub struct PageId(pub u32);

/// A group, counted from the first group of its mesh.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub struct GroupId(pub u32);

impl GroupId {
    /// The finer group of a leaf cluster.
    pub const NONE: Self = Self(u32::MAX);
}

/// A ball in mesh space, where a lattice point `q` lies at `q * step`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Sphere {
    /// Its centre.
    pub center: [f32; 3],
    /// Its radius.
    pub radius: f32,
}

/// Clusters that were simplified together, and are replaced together.
///
/// A mesh's groups are sorted by falling `lod_error`, and a parent's is greater than its
/// children's. So the roots come first, and every prefix that holds the roots is a valid cut.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct GroupRecord {
    /// Where the error is measured from; contains the spheres of all finer groups below.
    pub lod_sphere: Sphere,
    /// The lower corner of the box around its clusters, in mesh space.
    pub min: [f32; 3],
    /// The visible error, above zero, of the clusters that replace this group's.
    pub lod_error: f32,
    /// The upper corner of the box.
    pub max: [f32; 3],
    /// The Hausdorff bound between those replacing clusters and the source.
    pub deviation: f32,
    /// The page that holds all its clusters.
    pub page: PageId,
    /// The index of its first cluster record in that page.
    pub first_cluster: u16,
    /// How many records follow on.
    pub cluster_count: u16,
    /// The triangles of its clusters.
    pub triangles: u32,
    /// 0 for a group of leaves.
    pub level: u16,
    /// [`Self::AGGREGATE`] or 0.
    pub flags: u16,
}

impl GroupRecord {
    /// `deviation` is a root-mean-square distance, not a Hausdorff bound.
    pub const AGGREGATE: u16 = 1;

    /// Whether [`Self::AGGREGATE`] is set.
    pub fn is_aggregate(&self) -> bool {
        self.flags & Self::AGGREGATE != 0
    }

    /// The indices of its cluster records in its page.
    pub fn clusters(&self) -> std::ops::Range<usize> {
        let first = usize::from(self.first_cluster);
        first..first + usize::from(self.cluster_count)
    }
}

/// A node of the tree over a mesh's groups. Each group has one leaf; node 0 is the root.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct TreeNode {
    /// Contains the `lod_sphere` of every group below.
    pub lod_sphere: Sphere,
    /// The lower corner of the box around every cluster below.
    pub min: [f32; 3],
    /// At least the greatest `lod_error` below.
    pub lod_error: f32,
    /// The upper corner of the box.
    pub max: [f32; 3],
    /// `first << 6 | count`: its children, counted from the mesh's first node. With a count
    /// of 0 it is a leaf, and `first` is its [`GroupId`].
    pub children: u32,
}

impl TreeNode {
    /// Its first child, or its group if it is a leaf.
    pub fn first(&self) -> u32 {
        self.children >> 6
    }

    /// Its children; 0 for a leaf.
    pub fn child_count(&self) -> u32 {
        self.children & 63
    }
}

/// A mesh: a lattice, and ranges of the group and tree tables.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct MeshRecord {
    /// Where mesh space has its origin in the space of the nodes that use the mesh.
    pub origin: [f64; 3],
    /// Triangles as imported, before cleaning.
    pub source_triangles: u64,
    /// The lattice step, a power of two.
    pub step: f32,
    /// How far the leaves may lie from the source.
    pub quantization_error: f32,
    /// Its first group in the file's table.
    pub first_group: u32,
    /// Its groups.
    pub group_count: u32,
    /// How many of the first groups are roots.
    pub root_groups: u32,
    /// Its tree's root in the file's table.
    pub first_tree_node: u32,
    /// Its tree's nodes.
    pub tree_node_count: u32,
    /// Edges from the tree's root to its deepest leaf.
    pub tree_depth: u32,
}
