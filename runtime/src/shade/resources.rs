//! What shading keeps for a view, and one call's access to it.

use super::settings::{self, Settings, SettingsBuffer};
use crate::pass::bindings;
use crate::view::Drawn;
use crate::{Renderer, Timestamps, View};
use glam::{UVec2, Vec2};
use wgpu::{BindingType, TextureFormat, TextureView};

/// Something unused for this many of its view's frames is freed, and lets go of the host's textures. A host may
/// cycle through a few targets.
const FRAMES_KEPT: u64 = 4;

/// Values that are made on demand, and kept while they are used.
struct Recent<K, V>(Vec<(K, V, u64)>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    fn find(&mut self, key: &K, frame: u64) -> Option<V> {
        self.0.retain(|(held, _, used)| held == key || used + FRAMES_KEPT >= frame);
        let (_, value, used) = self.0.iter_mut().find(|entry| entry.0 == *key)?;
        *used = frame;
        Some(value.clone())
    }

    fn add(&mut self, key: K, value: V, frame: u64) -> V {
        self.0.push((key, value.clone(), frame));
        value
    }
}

/// A texture or buffer of shading's own, or of the host's.
#[derive(Clone, PartialEq)]
pub enum Resource {
    Texture(TextureView),
    Buffer(wgpu::Buffer),
}

type GroupKey = (wgpu::BindGroupLayout, Vec<(u32, Resource)>);

#[derive(Default)]
pub(crate) struct ViewShading {
    settings: Option<SettingsBuffer>,
    /// The renderer's generations and the view's size, for which the rest was made.
    made_for: ([u64; 3], UVec2),
    last_frame: u64,
    frames_shaded: u64,
    bind_groups: Recent<GroupKey, wgpu::BindGroup>,
    scratch: Recent<(TextureFormat, UVec2, Option<u32>), TextureView>,
    /// The frame of the last G-buffer, its jitter, and that of the one before.
    pub(super) jitter: Option<(u64, Vec2, Vec2)>,
}

/// The bindings of a pipeline's group 0.
#[derive(Clone)]
pub struct Layout {
    pub group: wgpu::BindGroupLayout,
    /// The renderer's bindings; the settings and shading's own come on top.
    shared: std::sync::Arc<[u32]>,
}

impl Layout {
    pub fn new(
        renderer: &Renderer,
        visibility: wgpu::ShaderStages,
        shared: &[u32],
        own: &[(u32, BindingType)],
    ) -> Self {
        let types =
            shared.iter().map(|&number| (number, bindings::read_type(&renderer.assets, number)));
        let entries: Vec<_> = types
            .chain([(settings::BINDING, SettingsBuffer::TYPE)])
            .chain(own.iter().copied())
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty,
                count: None,
            })
            .collect();
        let descriptor =
            wgpu::BindGroupLayoutDescriptor { label: Some("vgeo shade"), entries: &entries };
        Self {
            group: renderer.gpu.device.create_bind_group_layout(&descriptor),
            shared: shared.into(),
        }
    }

    /// A pipeline layout with these bindings, and the host's as group 1.
    pub fn with(
        &self,
        device: &wgpu::Device,
        host: Option<&wgpu::BindGroupLayout>,
    ) -> wgpu::PipelineLayout {
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some("vgeo shade"),
            bind_group_layouts: &[Some(&self.group), host][..1 + usize::from(host.is_some())],
            ..Default::default()
        })
    }
}

/// One shading call while it is recorded.
pub struct Call<'a> {
    pub renderer: &'a mut Renderer,
    pub encoder: &'a mut wgpu::CommandEncoder,
    pub drawn: &'a Drawn,
    /// The dynamic offset of its settings.
    pub offset: u32,
    view: &'a mut View,
}

impl<'a> Call<'a> {
    pub fn begin(
        renderer: &'a mut Renderer,
        encoder: &'a mut wgpu::CommandEncoder,
        view: &'a mut View,
        drawn: &'a Drawn,
        settings: &Settings,
    ) -> Self {
        let now = (renderer.generations(view), drawn.camera.size);
        let state = &mut view.shading;
        state.frames_shaded +=
            u64::from(std::mem::replace(&mut state.last_frame, drawn.frame) != drawn.frame);
        let before = std::mem::replace(&mut state.made_for, now);
        if before != now {
            state.bind_groups = Recent::default();
        }
        if before.1 != now.1 {
            state.scratch = Recent::default();
        }
        let buffer =
            state.settings.get_or_insert_with(|| SettingsBuffer::new(&renderer.gpu.device));
        let offset = buffer.offset_of(&renderer.gpu.queue, settings);
        Self { renderer, encoder, drawn, offset, view }
    }

    pub fn timestamps(&mut self, name: &'static str) -> Option<Timestamps> {
        self.renderer.gpu.timer.pass(&self.view.label, name)
    }

    pub fn compute_pass(&mut self, name: &'static str) -> wgpu::ComputePass<'static> {
        let timestamps = self.timestamps(name);
        let timestamp_writes = timestamps.as_ref().map(Timestamps::compute);
        let descriptor = wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes };
        self.encoder.begin_compute_pass(&descriptor).forget_lifetime()
    }

    /// A texture that kernels write and later passes read; an array if `layers` is given.
    pub fn scratch(&mut self, format: TextureFormat, size: UVec2, layers: Option<u32>) -> Resource {
        let (key, frame) = ((format, size, layers), self.view.shading.frames_shaded);
        let scratch = &mut self.view.shading.scratch;
        Resource::Texture(scratch.find(&key, frame).unwrap_or_else(|| {
            let depth_or_array_layers = layers.unwrap_or(1);
            let texture = self.renderer.gpu.device.create_texture(&wgpu::TextureDescriptor {
                label: Some("vgeo shade scratch"),
                size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::TEXTURE_BINDING,
                view_formats: &[],
                texture_binding_view_dimension: None,
            });
            let dimension = layers.map(|_| wgpu::TextureViewDimension::D2Array);
            let view = texture
                .create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
            scratch.add(key, view, frame)
        }))
    }

    pub fn bind_group(&mut self, layout: &Layout, own: Vec<(u32, Resource)>) -> wgpu::BindGroup {
        let (key, frame) = ((layout.group.clone(), own), self.view.shading.frames_shaded);
        if let Some(group) = self.view.shading.bind_groups.find(&key, frame) {
            return group;
        }
        let shared =
            layout.shared.iter().map(|&number| (number, self.renderer.binding(self.view, number)));
        let settings =
            self.view.shading.settings.iter().map(|buffer| (settings::BINDING, buffer.binding()));
        let own = key.1.iter().map(|(number, resource)| match resource {
            Resource::Texture(view) => (*number, wgpu::BindingResource::TextureView(view)),
            Resource::Buffer(buffer) => (*number, buffer.as_entire_binding()),
        });
        let entries: Vec<_> = shared
            .chain(settings)
            .chain(own)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let group = self.renderer.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("vgeo shade"),
            layout: &layout.group,
            entries: &entries,
        });
        self.view.shading.bind_groups.add(key, group, frame)
    }
}

/// The layout of a texture that is only loaded from.
pub fn loaded_texture(
    sample_type: wgpu::TextureSampleType,
    view_dimension: wgpu::TextureViewDimension,
) -> BindingType {
    BindingType::Texture { sample_type, view_dimension, multisampled: false }
}
