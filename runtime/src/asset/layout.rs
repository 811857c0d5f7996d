//! An asset's tables as the shaders read them.
//!
//! Its meshes and materials stay in one place. Its groups and trees lie elsewhere, and are written
//! anew with each band, before the meshes are pointed at them.

use crate::stream::{Arena, Pages, QUAD_BYTES};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;
use std::sync::Arc;
use vgeo_format::{
    GroupRecord, Index, MaterialRecord, PageId, Sphere, Tables, TextureSlot, TreeNode,
};

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
struct GpuMesh {
    lod_sphere: Sphere,
    min: [f32; 3],
    step: f32,
    max: [f32; 3],
    root_groups: u32,
    groups: u32,
    tree: u32,
    materials: u32,
    beacon: u32,
    group_count: u32,
    root_clusters: u32,
    top_level: u32,
    unread_error: f32,
}

const fn quads<T>() -> u32 {
    assert!((size_of::<T>() as u64).is_multiple_of(QUAD_BYTES));
    (size_of::<T>() as u64 / QUAD_BYTES) as u32
}

/// The place of an asset's meshes and materials.
pub(super) struct Head {
    pub quads: Range<u32>,
    meshes: u32,
    materials: Upload,
}

impl Head {
    pub fn bytes(tables: &Tables) -> u64 {
        (tables.meshes.len() * size_of::<GpuMesh>() + size_of_val(&tables.materials[..])) as u64
    }

    pub fn new(tables: &Tables, quads: Range<u32>) -> Self {
        Self { quads, meshes: tables.meshes.len() as u32, materials: Upload::default() }
    }

    pub fn mesh(&self, mesh: u32) -> u32 {
        self.quads.start + mesh * quads::<GpuMesh>()
    }

    pub fn material(&self, material: u32) -> u32 {
        self.mesh(self.meshes) + material * quads::<MaterialRecord>()
    }

    /// Writes more of the materials, with each texture's handle. Returns whether all are written.
    pub fn upload(
        &mut self,
        tables: &Tables,
        handle: impl Fn(u32) -> Option<u32>,
        to: &mut Budget,
    ) -> bool {
        let first = self.material(0);
        self.materials.advance(&tables.materials, first, to, |_, material| {
            for slot in &mut material.textures {
                slot.texture = handle(slot.texture).unwrap_or(TextureSlot::NO_TEXTURE);
            }
        })
    }
}

/// The tables up to some band, ready for the GPU but for their addresses.
pub(super) struct Hierarchy {
    pub index: Arc<Index>,
    meshes: Vec<GpuMesh>,
}

impl Hierarchy {
    /// Visits every group, so it belongs on the executor.
    pub fn new(index: Index) -> Self {
        let meshes = (0..index.tables().meshes.len() as u32).map(|mesh| summarize(&index, mesh));
        Self { meshes: meshes.collect(), index: Arc::new(index) }
    }

    pub fn bytes(&self) -> u64 {
        let Tables { groups, tree, .. } = self.index.tables();
        (size_of_val(&groups[..]) + size_of_val(&tree[..])) as u64
    }
}

/// A hierarchy that has room on the GPU.
pub(super) struct PlacedHierarchy {
    pub hierarchy: Hierarchy,
    pub quads: Range<u32>,
    placed_in_frame: u64,
    /// Of its groups, its trees and its meshes.
    uploads: [Upload; 3],
}

impl PlacedHierarchy {
    pub fn new(hierarchy: Hierarchy, quads: Range<u32>, frame: u64) -> Self {
        Self { hierarchy, quads, placed_in_frame: frame, uploads: Default::default() }
    }

    /// Writes more of it. Returns whether every mesh now points at it.
    pub fn upload(&mut self, head: &Head, pages: &Pages, frame: u64, to: &mut Budget) -> bool {
        let tables = self.hierarchy.index.tables();
        let group = |group: u32| self.quads.start + group * quads::<GroupRecord>();
        let node = |node: u32| group(tables.groups.len() as u32) + node * quads::<TreeNode>();
        let [groups, trees, meshes] = &mut self.uploads;
        groups.advance(&tables.groups, group(0), to, |_, it| it.page = PageId(pages.key(it.page)))
            && trees.advance(&tables.tree, node(0), to, |_, _| ())
            // The frame before, if it is submitted late, has buffers that may end before this place.
            && frame > self.placed_in_frame
            && meshes.advance(&self.hierarchy.meshes, head.mesh(0), to, |index, mesh| {
                mesh.groups = group(tables.meshes[index].first_group);
                mesh.tree = node(tables.meshes[index].first_tree_node);
                mesh.materials = head.material(0);
                mesh.beacon = pages.beacon().unwrap_or(0);
            })
    }
}

/// What this frame may still write of any tables.
pub(super) struct Budget<'a> {
    pub arena: &'a Arena,
    pub bytes: &'a mut usize,
}

/// How many of some records have been written.
#[derive(Default)]
struct Upload(usize);

impl Upload {
    /// Writes whole records, each after an edit. Returns whether all are written.
    fn advance<T: Pod>(
        &mut self,
        records: &[T],
        first_quad: u32,
        budget: &mut Budget,
        edit: impl Fn(usize, &mut T),
    ) -> bool {
        let rest = &records[self.0..];
        let mut chunk = rest[..rest.len().min(budget.bytes.div_ceil(size_of::<T>()))].to_vec();
        (self.0..).zip(&mut chunk).for_each(|(index, record)| edit(index, record));
        let offset = u64::from(first_quad) * QUAD_BYTES + (self.0 * size_of::<T>()) as u64;
        budget.arena.write(offset, bytemuck::cast_slice(&chunk));
        *budget.bytes = budget.bytes.saturating_sub(size_of_val(&chunk[..]));
        self.0 += chunk.len();
        self.0 == records.len()
    }
}

fn summarize(index: &Index, mesh: u32) -> GpuMesh {
    let (tables, unread_error) = (index.tables(), index.unread_error(mesh));
    let mesh = &tables.meshes[mesh as usize];
    let groups = tables.groups_of(mesh);
    let Some(root) = tables.tree_of(mesh).first() else { return GpuMesh::default() };
    let roots = &groups[..mesh.root_groups as usize];
    GpuMesh {
        lod_sphere: root.lod_sphere,
        min: root.min,
        step: mesh.step,
        max: root.max,
        root_groups: mesh.root_groups,
        group_count: mesh.group_count,
        root_clusters: roots.iter().map(|group| u32::from(group.cluster_count)).sum(),
        top_level: groups.iter().map(|group| group.level.into()).max().unwrap_or(0),
        unread_error,
        ..GpuMesh::default()
    }
}
