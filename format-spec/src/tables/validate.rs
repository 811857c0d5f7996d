//! The rules that tables keep, so that nothing that follows them can run out of range or in a cycle.

use crate::error::require;
use crate::*;
use glam::Vec3;

type Checked = Result<(), FormatError>;

impl Tables {
    /// Checks every rule of SPEC.md that needs no page, in time proportional to the tables' size.
    pub fn validate(&self) -> Checked {
        self.validate_hierarchies(true)?;
        self.validate_scene()
    }

    /// Validates all that a band can change, and returns the groups of each page.
    pub(crate) fn validate_hierarchies(&self, is_whole: bool) -> Result<PageMembers, FormatError> {
        check_pages(self)?;
        check_meshes(self, is_whole)?;
        PageMembers::new(self)
    }

    pub(crate) fn validate_scene(&self) -> Checked {
        check_nodes(self)?;
        super::assembly::check(self)?;
        check_materials(self)?;
        check_textures(self)
    }
}

fn check_pages(tables: &Tables) -> Checked {
    require!(tables.root_pages as usize <= tables.pages.len(), "more root pages than pages");
    let mut next = 0;
    for (index, page) in (0..).zip(&tables.pages) {
        let decoded = page.decoded_bytes as usize;
        require!(
            decoded <= MAX_PAGE_BYTES
                && decoded.is_multiple_of(16)
                && (1..=decoded / size_of::<ClusterRecord>())
                    .contains(&(page.cluster_count as usize))
                && page.stored.bytes <= MAX_STORED_PAGE_BYTES as u64,
            "page {index} has an impossible size"
        );
        require!(
            page.first_dependency as usize == next
                && page.dependency_count as usize <= tables.dependencies.len() - next,
            "the dependencies of page {index} are out of place"
        );
        next += page.dependency_count as usize;
        let parents = tables.dependencies_of(PageId(index));
        require!(
            parents.is_sorted_by(|a, b| a < b) && parents.last().is_none_or(|last| last.0 < index),
            "page {index} does not depend on distinct earlier pages"
        );
        require!(
            parents.is_empty() == (index < tables.root_pages),
            "page {index} must have dependencies unless it is a root page"
        );
    }
    require!(next == tables.dependencies.len(), "some dependencies belong to no page");
    Ok(())
}

fn check_meshes(tables: &Tables, is_whole: bool) -> Checked {
    require!(tables.mesh_names.len() == tables.meshes.len(), "meshes and names differ in number");
    require!(
        tables.group_counts.len() == tables.groups.len(),
        "groups and counts differ in number"
    );
    let (mut groups, mut nodes) = (0, 0);
    for (index, mesh) in tables.meshes.iter().enumerate() {
        require!(
            mesh.first_group as usize == groups
                && mesh.group_count as usize <= tables.groups.len() - groups
                && mesh.first_tree_node as usize == nodes
                && mesh.tree_node_count as usize <= tables.tree.len() - nodes,
            "the groups or tree of mesh {index} are out of place"
        );
        groups += mesh.group_count as usize;
        nodes += mesh.tree_node_count as usize;
        require!(
            mesh.step.is_normal()
                && mesh.step > 0.0
                && mesh.step.to_bits().trailing_zeros() >= f32::MANTISSA_DIGITS - 1
                && (0.0..f32::INFINITY).contains(&mesh.quantization_error)
                && mesh.origin.iter().all(|x| x.is_finite()),
            "mesh {index} has an impossible lattice"
        );
        check_groups(tables, index, mesh)?;
        check_tree(tables, index, mesh, is_whole)?;
    }
    require!(
        groups == tables.groups.len() && nodes == tables.tree.len(),
        "some groups or tree nodes belong to no mesh"
    );
    Ok(())
}

fn is_volume(sphere: &Sphere, min: [f32; 3], max: [f32; 3]) -> bool {
    let [center, min, max] = [sphere.center, min, max].map(Vec3::from);
    (0.0..f32::INFINITY).contains(&sphere.radius)
        && center.is_finite()
        && min.is_finite()
        && max.is_finite()
        && min.cmple(max).all()
}

fn check_groups(tables: &Tables, index: usize, mesh: &MeshRecord) -> Checked {
    let groups = tables.groups_of(mesh);
    require!(
        mesh.root_groups <= mesh.group_count && (mesh.root_groups == 0) == groups.is_empty(),
        "mesh {index} has {} roots among {} groups",
        mesh.root_groups,
        mesh.group_count
    );
    let mut previous_error = ROOT_ERROR;
    for (id, group) in (0..).zip(groups) {
        let is_root = id < mesh.root_groups;
        require!(
            group.lod_error > 0.0
                && group.lod_error <= previous_error
                && (0.0..=ROOT_ERROR).contains(&group.deviation)
                && (group.lod_error == ROOT_ERROR) == is_root
                && (group.deviation == ROOT_ERROR) == is_root,
            "group {id} of mesh {index} has an error out of order"
        );
        previous_error = group.lod_error;
        require!(
            is_volume(&group.lod_sphere, group.min, group.max),
            "group {id} of mesh {index} has impossible bounds"
        );
        let clusters = usize::from(group.cluster_count);
        require!(
            (1..=MAX_GROUP_CLUSTERS).contains(&clusters)
                && (clusters..=clusters * MAX_CLUSTER_TRIANGLES)
                    .contains(&(group.triangles as usize)),
            "group {id} of mesh {index} has impossible counts"
        );
        require!(
            (group.page.0 as usize) < tables.pages.len()
                && (group.page.0 < tables.root_pages) == is_root,
            "group {id} of mesh {index} cannot lie in page {}",
            group.page.0
        );
    }
    let roots = &groups[..mesh.root_groups as usize];
    let mut root_pages: Vec<_> = roots.iter().map(|group| group.page).collect();
    root_pages.sort_unstable();
    root_pages.dedup();
    require!(
        root_pages.len() <= MAX_ROOT_PAGES,
        "mesh {index} has {} root pages",
        root_pages.len()
    );
    Ok(())
}

/// Nodes lie breadth first, so each has one parent, and that comes earlier.
fn check_tree(tables: &Tables, index: usize, mesh: &MeshRecord, is_whole: bool) -> Checked {
    let tree = tables.tree_of(mesh);
    let mut has_leaf = vec![false; mesh.group_count as usize];
    let (mut reached, mut level_end, mut depth) = (1, 1, 0);
    for (id, node) in tree.iter().enumerate() {
        require!(id < reached, "tree node {id} of mesh {index} has no parent");
        if id == level_end {
            (level_end, depth) = (reached, depth + 1);
        }
        require!(
            is_volume(&node.lod_sphere, node.min, node.max)
                && node.lod_error > 0.0
                && node.lod_error <= ROOT_ERROR,
            "tree node {id} of mesh {index} has impossible bounds"
        );
        let (first, count) = (node.first() as usize, node.child_count() as usize);
        if count == 0 {
            require!(
                has_leaf.get(first) == Some(&false),
                "tree node {id} of mesh {index} has no group of its own"
            );
            has_leaf[first] = true;
        } else {
            require!(
                first == reached && count <= MAX_NODE_CHILDREN && first + count <= tree.len(),
                "the children of tree node {id} of mesh {index} are out of place"
            );
            reached += count;
        }
    }
    require!(!has_leaf.contains(&false), "the tree of mesh {index} misses a group");
    require!(
        (depth..=MAX_TREE_DEPTH).contains(&mesh.tree_depth)
            && (depth == mesh.tree_depth || !is_whole),
        "the tree of mesh {index} is {depth} deep and claims {}",
        mesh.tree_depth
    );
    Ok(())
}

fn check_nodes(tables: &Tables) -> Checked {
    let [min, max] = tables.bounds;
    require!(min.is_finite() && max.is_finite() && min.cmple(max).all(), "impossible scene bounds");
    for (index, node) in (0..).zip(&tables.nodes) {
        require!(node.parent.is_none_or(|p| p < index), "node {index} precedes its parent");
        let has_groups =
            |mesh| tables.source_meshes().get(mesh as usize).is_some_and(|m| m.group_count > 0);
        require!(node.mesh.is_none_or(has_groups), "node {index} shows a missing or empty mesh");
    }
    let infinite = tables.world_from_nodes().iter().position(|transform| !transform.is_finite());
    require!(infinite.is_none(), "the transform of node {} is not finite", infinite.unwrap_or(0));
    Ok(())
}

fn check_materials(tables: &Tables) -> Checked {
    require!(
        tables.material_names.len() == tables.materials.len(),
        "materials and names differ in number"
    );
    for (index, material) in tables.materials.iter().enumerate() {
        require!(material.is_well_formed(), "material {index} has an impossible value");
        for (slot, role) in material.textures.iter().zip(TextureRole::ALL) {
            let suits = |texture: &StoredTexture| {
                (texture.shape.kind == TextureKind::Mask) == (role == TextureRole::Mask)
            };
            require!(
                slot.texture == TextureSlot::NO_TEXTURE
                    || tables.textures.get(slot.texture as usize).is_some_and(suits),
                "material {index} cannot use texture {} as its {role:?}",
                slot.texture
            );
        }
    }
    Ok(())
}

fn check_textures(tables: &Tables) -> Checked {
    for (index, texture) in tables.textures.iter().enumerate() {
        let TextureShape { width, height, .. } = texture.shape;
        require!(
            texture.is_well_formed(),
            "the bytes of texture {index} do not suit its size of {width}×{height}"
        );
    }
    Ok(())
}

/// A group of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PageMember {
    /// An index into [`Tables::meshes`].
    pub mesh: u32,
    /// The group within that mesh.
    pub group: GroupId,
}

/// The groups of each page, in the order of their clusters.
#[derive(Clone, Debug, Default)]
pub(crate) struct PageMembers {
    members: Vec<PageMember>,
    starts: Vec<usize>,
}

impl PageMembers {
    /// Fails unless the groups take up each page's clusters exactly.
    fn new(tables: &Tables) -> Result<Self, FormatError> {
        let mut places = Vec::with_capacity(tables.groups.len());
        for (mesh, record) in (0..).zip(&tables.meshes) {
            let groups = (0..).zip(tables.groups_of(record));
            places.extend(groups.map(|(id, g)| (g, PageMember { mesh, group: GroupId(id) })));
        }
        places.sort_unstable_by_key(|(group, _)| (group.page, group.first_cluster));
        let mut starts = vec![0];
        let mut runs = places.chunk_by(|a, b| a.0.page == b.0.page);
        for (index, page) in (0..).zip(&tables.pages) {
            let run = runs.next().unwrap_or_default();
            let end = run.iter().try_fold(0, |next, (group, _)| {
                (group.page.0 == index && u32::from(group.first_cluster) == next)
                    .then_some(next + u32::from(group.cluster_count))
            });
            require!(end == Some(page.cluster_count), "groups do not fill page {index} exactly");
            starts.push(starts[index as usize] + run.len());
        }
        Ok(Self { members: places.iter().map(|place| place.1).collect(), starts })
    }

    pub fn of(&self, page: PageId) -> &[PageMember] {
        &self.members[self.starts[page.0 as usize]..self.starts[page.0 as usize + 1]]
    }
}
