//! The numbers of the bindings in group 0, and which of them each kernel uses.

use crate::asset::Assets;
use crate::texture::MASK_BINDINGS;
use std::collections::HashMap;
use vgeo_shaders::visibility::{Kernel, OccluderKind, Output};
use wgpu::{BindGroup, BindGroupLayout, BindingResource, BindingType, ShaderStages};

pub(crate) const TABLES: u32 = 0;
pub(crate) const POOL: u32 = 1;
pub(crate) const FEEDBACK: u32 = 2;
pub(crate) const VIEW: u32 = 3;
pub(crate) const INSTANCES: u32 = 4;
pub(crate) const VISIBILITY: u32 = 5;
pub(crate) const WORK: u32 = 6;
pub(crate) const DRAWS: u32 = 7;
pub(crate) const HIZ: u32 = 8;
pub(crate) const BATCH_BOUNDS: u32 = 9;
pub(crate) const INSTANCE_ORDER: u32 = 10;
pub(crate) const OVERDRAW: u32 = 11;
pub(crate) const PREVIOUS_INSTANCES: u32 = 12;
pub(crate) const OCCLUDER: u32 = 13;
pub(crate) const SCENE: u32 = 14;
pub(crate) const SORT_PAIRS: u32 = 15;
pub(crate) const SORT_COUNTS: u32 = 16;

/// What `vgeo_shaders::visibility::geometry` reads.
pub(crate) const GEOMETRY: [u32; 4] = [TABLES, POOL, VIEW, INSTANCES];

/// Finds the resource at a binding number.
pub(crate) type Resources<'a> = dyn Fn(u32) -> BindingResource<'a> + 'a;

/// The type of a binding in a shader that only reads it.
pub(crate) fn read_type(assets: &Assets, number: u32) -> BindingType {
    match number {
        VIEW | SCENE => buffer_type(wgpu::BufferBindingType::Uniform),
        INSTANCES..=SORT_COUNTS => {
            buffer_type(wgpu::BufferBindingType::Storage { read_only: true })
        }
        _ => assets.binding_type(number),
    }
}

pub(crate) fn buffer_type(ty: wgpu::BufferBindingType) -> BindingType {
    BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

/// The bindings of one pipeline.
pub(crate) struct Layout {
    entries: Vec<wgpu::BindGroupLayoutEntry>,
    pub group: BindGroupLayout,
}

impl Layout {
    pub fn of_kernel(device: &wgpu::Device, assets: &Assets, kernel: Kernel) -> Self {
        let (read, written) = uses(kernel);
        let mut entries = entries(assets, &read, &written, [ShaderStages::COMPUTE; 2]);
        if let Kernel::ReduceDepth(kind @ (OccluderKind::Single | OccluderKind::Multisampled)) =
            kernel
        {
            let depth = BindingType::Texture {
                sample_type: wgpu::TextureSampleType::Depth,
                view_dimension: wgpu::TextureViewDimension::D2,
                multisampled: kind == OccluderKind::Multisampled,
            };
            entries.push(entry(OCCLUDER, ShaderStages::COMPUTE, depth));
        }
        Self::new(device, entries)
    }

    pub fn of_hardware_raster(device: &wgpu::Device, assets: &Assets, output: Output) -> Self {
        let read = [&GEOMETRY[..], &[WORK], MASK_BINDINGS].concat();
        let stages = [ShaderStages::VERTEX_FRAGMENT, ShaderStages::FRAGMENT];
        Self::new(device, entries(assets, &read, &fragment_outputs(output), stages))
    }

    fn new(device: &wgpu::Device, entries: Vec<wgpu::BindGroupLayoutEntry>) -> Self {
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some("vgeo"), entries: &entries };
        Self { group: device.create_bind_group_layout(&descriptor), entries }
    }
}

fn entry(binding: u32, visibility: ShaderStages, ty: BindingType) -> wgpu::BindGroupLayoutEntry {
    wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
}

fn entries(
    assets: &Assets,
    read: &[u32],
    written: &[u32],
    [readers, writers]: [ShaderStages; 2],
) -> Vec<wgpu::BindGroupLayoutEntry> {
    let writable = buffer_type(wgpu::BufferBindingType::Storage { read_only: false });
    let read = read.iter().map(|&number| entry(number, readers, read_type(assets, number)));
    read.chain(written.iter().map(|&number| entry(number, writers, writable))).collect()
}

fn fragment_outputs(output: Output) -> Vec<u32> {
    [VISIBILITY].into_iter().chain(output.count_overdraw.then_some(OVERDRAW)).collect()
}

/// The bindings that a kernel reads, and the buffers that it writes.
fn uses(kernel: Kernel) -> (Vec<u32>, Vec<u32>) {
    let geometry_and = |more: &[u32]| [&GEOMETRY, more].concat();
    match kernel {
        Kernel::UpdateInstances => {
            (vec![SCENE], vec![INSTANCES, PREVIOUS_INSTANCES, BATCH_BOUNDS, INSTANCE_ORDER])
        }
        Kernel::MakeKeys
        | Kernel::CountDigits
        | Kernel::ScanCounts
        | Kernel::MovePairs
        | Kernel::StoreOrder => {
            (vec![SCENE, INSTANCES], vec![SORT_PAIRS, SORT_COUNTS, INSTANCE_ORDER])
        }
        Kernel::Refit => (vec![SCENE, TABLES, INSTANCES], vec![BATCH_BOUNDS, INSTANCE_ORDER]),
        Kernel::Clear => (vec![], vec![VISIBILITY, WORK]),
        Kernel::CullBatches => (vec![VIEW, HIZ, BATCH_BOUNDS], vec![WORK]),
        Kernel::CullInstances => (geometry_and(&[HIZ, INSTANCE_ORDER]), vec![WORK]),
        Kernel::CullNodes | Kernel::CullClusters => (geometry_and(&[HIZ]), vec![WORK, FEEDBACK]),
        Kernel::FallBack => (geometry_and(&[]), vec![WORK, VISIBILITY]),
        Kernel::RasterClusters(output)
        | Kernel::RasterMaskedClusters(output)
        | Kernel::RasterTiles(output) => {
            (geometry_and(MASK_BINDINGS), [fragment_outputs(output), vec![WORK]].concat())
        }
        Kernel::WriteDraws => (vec![VIEW], vec![WORK, DRAWS]),
        Kernel::ReduceDepth(_) => (vec![VIEW, VISIBILITY], vec![HIZ]),
        Kernel::ClassifyTiles => (vec![VIEW], vec![OVERDRAW]),
    }
}

/// Bind groups, kept until one of their resources is replaced.
#[derive(Default)]
pub(crate) struct BindGroups {
    generations: [u64; 3],
    groups: HashMap<BindGroupLayout, BindGroup>,
}

impl BindGroups {
    /// Drops them all if any generation has changed.
    pub fn keep_while(&mut self, generations: [u64; 3]) {
        if std::mem::replace(&mut self.generations, generations) != generations {
            self.groups.clear();
        }
    }

    pub fn get(
        &mut self,
        device: &wgpu::Device,
        layout: &Layout,
        resources: &Resources,
    ) -> &BindGroup {
        self.groups.entry(layout.group.clone()).or_insert_with(|| {
            let numbers = layout.entries.iter().map(|entry| entry.binding);
            let entries: Vec<_> = numbers
                .map(|binding| wgpu::BindGroupEntry { binding, resource: resources(binding) })
                .collect();
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("vgeo"),
                layout: &layout.group,
                entries: &entries,
            })
        })
    }
}
