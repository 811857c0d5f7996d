//! Bind groups. A shader names what it uses, and the owners of resources answer to those names.

use super::{Binding, Features};
use smallvec::SmallVec;
use std::collections::HashMap;
use vgeo_shaders::{Access, Slot, SlotKind, Texel};
use wgpu::{BindingType, Buffer, Sampler, ShaderStages, TextureFormat, TextureView};

/// A bind group that is unused for this long is dropped, and lets go of what it holds.
const FRAMES_KEPT: u64 = 32;

/// The formats that a kernel can store, with their names in WGSL.
const STORAGE_FORMATS: [(TextureFormat, &str); 17] = [
    (TextureFormat::Rgba16Float, "rgba16float"),
    (TextureFormat::Rgba8Unorm, "rgba8unorm"),
    (TextureFormat::R32Float, "r32float"),
    (TextureFormat::Rg32Float, "rg32float"),
    (TextureFormat::Rgba32Float, "rgba32float"),
    (TextureFormat::Rgba8Snorm, "rgba8snorm"),
    (TextureFormat::Bgra8Unorm, "bgra8unorm"),
    (TextureFormat::Rg16Float, "rg16float"),
    (TextureFormat::Rgb10a2Unorm, "rgb10a2unorm"),
    (TextureFormat::Rg11b10Ufloat, "rg11b10ufloat"),
    (TextureFormat::Rg8Unorm, "rg8unorm"),
    (TextureFormat::Rg16Unorm, "rg16unorm"),
    (TextureFormat::Rg16Snorm, "rg16snorm"),
    (TextureFormat::Rgba16Unorm, "rgba16unorm"),
    (TextureFormat::Rgba16Snorm, "rgba16snorm"),
    (TextureFormat::R32Uint, "r32uint"),
    (TextureFormat::Rg32Uint, "rg32uint"),
];

pub(crate) fn storage_format_name(format: TextureFormat) -> Option<&'static str> {
    STORAGE_FORMATS.iter().find(|entry| entry.0 == format).map(|entry| entry.1)
}

/// What can stand at a binding.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Resource<'a> {
    Buffer(&'a Buffer),
    Texture(&'a TextureView),
    Sampler(&'a Sampler),
}

impl<'a> Resource<'a> {
    pub fn entry(self, binding: Binding) -> wgpu::BindGroupEntry<'a> {
        let resource = match self {
            Self::Buffer(buffer) => buffer.as_entire_binding(),
            Self::Texture(view) => wgpu::BindingResource::TextureView(view),
            Self::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        };
        wgpu::BindGroupEntry { binding: binding as u32, resource }
    }
}

impl<'a> From<&'a Buffer> for Resource<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::Buffer(buffer)
    }
}

impl<'a> From<&'a TextureView> for Resource<'a> {
    fn from(view: &'a TextureView) -> Self {
        Self::Texture(view)
    }
}

impl<'a> From<&'a Sampler> for Resource<'a> {
    fn from(sampler: &'a Sampler) -> Self {
        Self::Sampler(sampler)
    }
}

/// An owner of resources that shaders use. It may replace one between any two dispatches.
pub(crate) trait Bind {
    /// `None` for what is not its own.
    fn resource(&self, binding: Binding) -> Option<Resource<'_>>;

    /// What a shader must know of its resources, to use them.
    fn features(&self) -> Features {
        Features::NONE
    }
}

impl<const N: usize> Bind for [(Binding, Resource<'_>); N] {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        self.iter().find(|entry| entry.0 == binding).map(|entry| entry.1)
    }
}

impl<A: Bind, B: Bind> Bind for (&A, B) {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        self.0.resource(binding).or_else(|| self.1.resource(binding))
    }
}

impl Bind for () {
    fn resource(&self, _: Binding) -> Option<Resource<'_>> {
        None
    }
}

/// A pipeline's group 0.
pub(crate) struct Layout {
    bindings: Vec<Binding>,
    pub(super) group: wgpu::BindGroupLayout,
}

impl Layout {
    pub fn new(device: &wgpu::Device, slots: &[Slot], stages: ShaderStages) -> Self {
        let entries = Self::entries(slots, stages);
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some("vgeo"), entries: &entries };
        let bindings = slots.iter().map(|slot| slot.binding).collect();
        Self { bindings, group: device.create_bind_group_layout(&descriptor) }
    }

    /// A vertex shader cannot write, so it is shown only what is read.
    pub fn entries(slots: &[Slot], stages: ShaderStages) -> Vec<wgpu::BindGroupLayoutEntry> {
        Vec::from_iter(slots.iter().map(|slot| {
            let writes = matches!(
                slot.kind,
                SlotKind::Storage { writable: true } | SlotKind::StorageTexture { .. }
            );
            wgpu::BindGroupLayoutEntry {
                binding: slot.binding as u32,
                visibility: if writes { stages - ShaderStages::VERTEX } else { stages },
                ty: binding_type(slot.kind),
                count: None,
            }
        }))
    }
}

fn binding_type(kind: SlotKind) -> BindingType {
    use wgpu::{BufferBindingType, StorageTextureAccess, TextureSampleType, TextureViewDimension};
    let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let dimension =
        |array| if array { TextureViewDimension::D2Array } else { TextureViewDimension::D2 };
    match kind {
        SlotKind::Uniform => buffer(BufferBindingType::Uniform),
        SlotKind::Storage { writable } => {
            buffer(BufferBindingType::Storage { read_only: !writable })
        }
        SlotKind::Sampler => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        SlotKind::Texture { texel, array, multisampled } => BindingType::Texture {
            sample_type: match texel {
                Texel::Float => TextureSampleType::Float { filterable: false },
                Texel::Filtered => TextureSampleType::Float { filterable: true },
                Texel::Uint => TextureSampleType::Uint,
                Texel::Depth => TextureSampleType::Depth,
            },
            view_dimension: dimension(array),
            multisampled,
        },
        SlotKind::StorageTexture { format, access, array } => BindingType::StorageTexture {
            access: match access {
                Access::Read => StorageTextureAccess::ReadOnly,
                Access::Write => StorageTextureAccess::WriteOnly,
                Access::ReadWrite => StorageTextureAccess::ReadWrite,
            },
            format: (STORAGE_FORMATS.iter().find(|entry| entry.1 == format))
                .map_or_else(|| unreachable!("{format} is not a storage format"), |entry| entry.0),
            view_dimension: dimension(array),
        },
    }
}

/// A [`Resource`] that a cached bind group holds.
enum Held {
    Buffer(Buffer),
    Texture(TextureView),
    Sampler(Sampler),
}

impl Held {
    fn new(resource: Resource) -> Self {
        match resource {
            Resource::Buffer(buffer) => Self::Buffer(buffer.clone()),
            Resource::Texture(view) => Self::Texture(view.clone()),
            Resource::Sampler(sampler) => Self::Sampler(sampler.clone()),
        }
    }

    fn resource(&self) -> Resource<'_> {
        match self {
            Self::Buffer(buffer) => buffer.into(),
            Self::Texture(view) => view.into(),
            Self::Sampler(sampler) => sampler.into(),
        }
    }
}

struct Cached {
    resources: Vec<Held>,
    group: wgpu::BindGroup,
    last_used: u64,
}

/// Bind groups, found again by their layout and the identity of their resources.
#[derive(Default)]
pub(super) struct BindGroups {
    groups: HashMap<wgpu::BindGroupLayout, Vec<Cached>>,
    frame: u64,
    /// The last frame in which something large may have been replaced.
    allocated: u64,
}

impl BindGroups {
    pub fn note_allocation(&mut self) {
        self.allocated = self.frame;
    }

    /// After an allocation, only the last frame's groups stay: what was replaced is in the others.
    pub fn begin_frame(&mut self, frame: u64) {
        self.frame = frame;
        let kept = if self.allocated + 2 >= frame { 1 } else { FRAMES_KEPT };
        self.groups.retain(|_, groups| {
            groups.retain(|cached| cached.last_used + kept >= frame);
            !groups.is_empty()
        });
    }

    pub fn get<'a>(
        &mut self,
        device: &wgpu::Device,
        layout: &Layout,
        find: impl Fn(Binding) -> Resource<'a>,
    ) -> &wgpu::BindGroup {
        let wanted: SmallVec<[_; 16]> = layout.bindings.iter().copied().map(find).collect();
        let groups = self.groups.entry(layout.group.clone()).or_default();
        let fits = |it: &Cached| it.resources.iter().map(Held::resource).eq(wanted.iter().copied());
        let index = groups.iter().rposition(fits).unwrap_or_else(|| {
            let resources = Vec::from_iter(wanted.iter().copied().map(Held::new));
            let entries = wanted.iter().zip(&layout.bindings).map(|(it, &at)| it.entry(at));
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("vgeo"),
                layout: &layout.group,
                entries: &Vec::from_iter(entries),
            });
            groups.push(Cached { resources, group, last_used: 0 });
            groups.len() - 1
        });
        groups[index].last_used = self.frame;
        &groups[index].group
    }
}
