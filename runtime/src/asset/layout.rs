//! An asset's tables as `tables.wesl` and `material.wesl` read them: its meshes, materials, groups
//! and tree nodes, in that order.

use crate::stream::QUAD_BYTES;
use bytemuck::{Pod, Zeroable};
use vgeo_format::{GroupRecord, MaterialRecord, MeshRecord, Sphere, Tables, TextureSlot, TreeNode};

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
    first_page_key: u32,
    group_count: u32,
    root_clusters: u32,
    top_level: u32,
    reserved: u32,
}

const fn quads<T>() -> u32 {
    assert!((size_of::<T>() as u64).is_multiple_of(QUAD_BYTES));
    (size_of::<T>() as u64 / QUAD_BYTES) as u32
}

/// The quad at which an asset's tables start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Base(pub u32);

impl Base {
    pub fn mesh(self, mesh: u32) -> u32 {
        self.0 + mesh * quads::<GpuMesh>()
    }

    pub fn material(self, tables: &Tables, material: u32) -> u32 {
        self.mesh(tables.meshes.len() as u32) + material * quads::<MaterialRecord>()
    }

    fn group(self, tables: &Tables, group: u32) -> u32 {
        self.material(tables, tables.materials.len() as u32) + group * quads::<GroupRecord>()
    }

    fn tree_node(self, tables: &Tables, node: u32) -> u32 {
        self.group(tables, tables.groups.len() as u32) + node * quads::<TreeNode>()
    }
}

/// The part of the tables that differs from the file's: it holds addresses and texture handles.
pub(super) struct Head {
    meshes: Vec<GpuMesh>,
    materials: Vec<MaterialRecord>,
}

impl Head {
    /// Visits every group, so it belongs on a worker.
    pub fn new(tables: &Tables) -> Self {
        let meshes = tables.meshes.iter().map(|mesh| summarize(tables, mesh)).collect();
        Self { meshes, materials: tables.materials.clone() }
    }

    pub fn place(&mut self, tables: &Tables, base: Base, first_page_key: u32, handles: &[u32]) {
        for (placed, mesh) in self.meshes.iter_mut().zip(&tables.meshes) {
            placed.groups = base.group(tables, mesh.first_group);
            placed.tree = base.tree_node(tables, mesh.first_tree_node);
            placed.materials = base.material(tables, 0);
            placed.first_page_key = first_page_key;
        }
        for slot in self.materials.iter_mut().flat_map(|material| &mut material.textures) {
            let handle = handles.get(slot.texture as usize);
            slot.texture = handle.copied().unwrap_or(TextureSlot::NO_TEXTURE);
        }
    }

    fn parts<'a>(&'a self, tables: &'a Tables) -> [&'a [u8]; 4] {
        use bytemuck::cast_slice as bytes;
        [bytes(&self.meshes), bytes(&self.materials), bytes(&tables.groups), bytes(&tables.tree)]
    }

    /// The size of the whole tables.
    pub fn total_bytes(&self, tables: &Tables) -> u64 {
        self.parts(tables).iter().map(|part| part.len() as u64).sum()
    }

    /// Up to `length` bytes of the whole tables, from `offset` on.
    pub fn chunk(&self, tables: &Tables, mut offset: usize, length: usize) -> Vec<u8> {
        let mut chunk = Vec::new();
        for part in self.parts(tables) {
            let rest = part.get(offset..).unwrap_or_default();
            chunk.extend_from_slice(&rest[..rest.len().min(length - chunk.len())]);
            offset = offset.saturating_sub(part.len());
        }
        chunk
    }
}

fn summarize(tables: &Tables, mesh: &MeshRecord) -> GpuMesh {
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
        ..GpuMesh::default()
    }
}
