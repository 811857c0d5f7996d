//! The full-screen pass into sRGB, depth, multisampled and other targets that compute cannot write.

use super::Target;
use super::kernel::staging;
use super::resources::{Call, Layout, loaded_texture};
use super::route::{Destination, Route};
use crate::{DepthOrder, Renderer, Timestamps};
use std::ops::Range;
use wgpu::{CompareFunction, TextureFormat, TextureViewDimension};

const COLORS_BINDING: u32 = 55;
const DEPTH_BINDING: u32 = 56;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    layers: Range<u32>,
    formats: Vec<TextureFormat>,
    depth: Option<(TextureFormat, CompareFunction)>,
    samples: u32,
}

#[derive(Clone)]
pub struct Copier {
    layout: Layout,
    pipeline: wgpu::RenderPipeline,
}

impl Copier {
    fn new(renderer: &Renderer, key: &Key) -> Self {
        let device = &renderer.gpu.device;
        let float = wgpu::TextureSampleType::Float { filterable: false };
        let own = [
            (DEPTH_BINDING, loaded_texture(float, TextureViewDimension::D2)),
            (COLORS_BINDING, loaded_texture(float, TextureViewDimension::D2Array)),
        ];
        let own = &own[..if key.layers.is_empty() { 1 } else { 2 }];
        let layout = Layout::new(renderer, wgpu::ShaderStages::FRAGMENT, &[], own);
        let label = Some("vgeo copy");
        let source = vgeo_shaders::shading::copy(key.layers.clone(), key.depth.is_some());
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let targets: Vec<_> = key.formats.iter().map(|&format| Some(format.into())).collect();
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
            layout: Some(&layout.with(device, None)),
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: key.depth.map(|(format, compare)| wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(true),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: key.samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        Self { layout, pipeline }
    }
}

/// The staged layers of each pass: a whole G-buffer can pass the limit on bytes a sample.
fn layers_by_pass(staged: &[(u32, Target)], limits: &wgpu::Limits) -> Vec<Range<u32>> {
    let (mut passes, mut first, mut bytes) = (Vec::new(), 0, 0u32);
    for (layer, (_, target)) in (0..).zip(staged) {
        let cost = target.format.target_pixel_byte_cost().unwrap_or(0);
        bytes =
            bytes.next_multiple_of(target.format.target_component_alignment().unwrap_or(1)) + cost;
        if bytes > limits.max_color_attachment_bytes_per_sample
            || layer - first == limits.max_color_attachments
        {
            passes.push(first..layer);
            (first, bytes) = (layer, cost);
        }
    }
    passes.push(first..staged.len() as u32);
    passes
}

fn keep<T>() -> wgpu::Operations<T> {
    wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store }
}

pub fn record(call: &mut Call, destination: &Destination, route: &Route) {
    let Some(any_target) = route.attached_depth.or(route.staged.first().map(|staged| staged.1))
    else {
        return;
    };
    let (colors, depth) = staging(call, route);
    let own = [(DEPTH_BINDING, depth), (COLORS_BINDING, colors)];
    let own: Vec<_> =
        own.into_iter().filter_map(|(binding, texture)| Some((binding, texture?))).collect();
    // Equal depths pass, so that a second pass writes the pixels that the first did.
    let compare = match call.drawn.camera.depth {
        _ if destination.clear => CompareFunction::Always,
        DepthOrder::Forward => CompareFunction::LessEqual,
        DepthOrder::Reversed => CompareFunction::GreaterEqual,
    };
    for layers in layers_by_pass(&route.staged, &call.renderer.gpu.device.limits()) {
        let targets = &route.staged[layers.start as usize..layers.end as usize];
        let key = Key {
            layers,
            formats: targets.iter().map(|(_, target)| target.format).collect(),
            depth: route.attached_depth.map(|target| (target.format, compare)),
            samples: any_target.view.texture().sample_count(),
        };
        let copier = call.renderer.shading.copies.get(&key).cloned().unwrap_or_else(|| {
            let copier = Copier::new(call.renderer, &key);
            call.renderer.shading.copies.insert(key, copier.clone());
            copier
        });
        let bind_group = call.bind_group(&copier.layout, own.clone());
        let resolve_target = destination.resolve;
        let color_attachments: Vec<_> = targets
            .iter()
            .map(|&(_, Target { view, .. })| {
                Some(wgpu::RenderPassColorAttachment {
                    view,
                    depth_slice: None,
                    resolve_target,
                    ops: keep(),
                })
            })
            .collect();
        let timestamps = call.timestamps("copy");
        let mut pass = call.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("vgeo copy"),
            color_attachments: &color_attachments,
            depth_stencil_attachment: route.attached_depth.map(|Target { view, format }| {
                let stencil_ops = format.has_stencil_aspect().then(keep);
                wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: Some(keep()),
                    stencil_ops,
                }
            }),
            timestamp_writes: timestamps.as_ref().map(Timestamps::render),
            ..Default::default()
        });
        let (origin, size) = (destination.origin.as_vec2(), call.drawn.camera.size.as_vec2());
        pass.set_viewport(origin.x, origin.y, size.x, size.y, 0.0, 1.0);
        pass.set_pipeline(&copier.pipeline);
        pass.set_bind_group(0, &bind_group, &[call.offset]);
        pass.draw(0..3, 0..1);
    }
}
