//! One renderer for these tests, since compiling its pipelines takes longer than any of them.

use crate::assets::{self, Cooked};
use crate::rig::{PLAIN, Rig};
use glam::{DAffine3, DVec3, UVec2};
use std::ops::{Deref, DerefMut};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use vgeo::asset::AssetId;
use vgeo::shade::{Hit, Pick};
use vgeo::{Camera, InstanceId, ViewSettings};
use wgpu::{TextureFormat, TextureUsages, TextureView};

pub const SIZE: UVec2 = UVec2::new(101, 75);

pub static BALL: LazyLock<Cooked> = LazyLock::new(|| assets::cook(vgeo_testdata::sphere(8_000)));

static RIG: LazyLock<Mutex<Rig>> = LazyLock::new(|| Mutex::new(Rig::new(&PLAIN)));

/// The shared rig, with an empty scene to which it returns when dropped.
pub struct Stage {
    rig: MutexGuard<'static, Rig>,
    settings: ViewSettings,
    placed: Vec<(AssetId, InstanceId)>,
}

impl Stage {
    pub fn new() -> Self {
        let rig = RIG.lock().unwrap_or_else(PoisonError::into_inner);
        Self { settings: rig.view.settings, rig, placed: Vec::new() }
    }

    pub fn add(&mut self, bytes: &std::sync::Arc<Vec<u8>>, transform: DAffine3) -> InstanceId {
        let asset = self.vgeo.assets_mut().open_source("shaded asset", bytes.clone());
        self.add_asset(asset, transform)
    }

    pub fn add_asset(&mut self, asset: AssetId, transform: DAffine3) -> InstanceId {
        let instance = self.vgeo.place(asset, transform).unwrap();
        self.placed.push((asset, instance));
        instance
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        for (asset, instance) in self.placed.drain(..) {
            self.rig.vgeo.remove(instance).ok();
            self.rig.vgeo.assets_mut().unload(asset);
        }
        self.rig.view.settings = self.settings;
        self.rig.view.shadows = None;
        self.rig.view.set_debug(None);
    }
}

impl Deref for Stage {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Rig {
        &mut self.rig
    }
}

/// A target that only a render pass can write.
pub fn attachment(size: UVec2, format: TextureFormat) -> TextureView {
    PLAIN.texture(size, format, 1, TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC)
}

/// A target that only compute can write.
pub fn storage(size: UVec2, format: TextureFormat) -> TextureView {
    PLAIN.texture(size, format, 1, TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC)
}

pub fn at(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::new(x, y, z))
}

/// Waits for a pick that must find something.
pub fn hit_of(rig: &Rig, pick: &Pick) -> Hit {
    rig.gpu.wait_for(|| match rig.vgeo.picked(pick) {
        Poll::Ready(hit) => Some(hit.unwrap()),
        Poll::Pending => None,
    })
}

pub fn difference(a: [u8; 4], b: [u8; 4]) -> u8 {
    (0..3).map(|channel| a[channel].abs_diff(b[channel])).max().unwrap()
}

/// The point at a depth, in the camera's own order, under the centre of a pixel given by its index.
pub fn unproject(camera: &Camera, pixel: usize, depth: f64) -> DVec3 {
    let pixel = UVec2::new(pixel as u32 % camera.size.x, pixel as u32 / camera.size.x);
    let ndc = (pixel.as_dvec2() + 0.5) / camera.size.as_dvec2() * 2.0 - 1.0;
    let seen =
        camera.clip_from_view.as_dmat4().inverse().project_point3(DVec3::new(ndc.x, -ndc.y, depth));
    camera.world_from_view.transform_point3(seen)
}

/// Where a point lies in the viewport, from 0 to 1 with v down, and its depth.
pub fn project(camera: &Camera, point: DVec3) -> DVec3 {
    let seen = camera.world_from_view.inverse().transform_point3(point);
    let ndc = camera.clip_from_view.as_dmat4().project_point3(seen);
    DVec3::new(0.5 + 0.5 * ndc.x, 0.5 - 0.5 * ndc.y, ndc.z)
}

/// One ordinary draw of `vertices` vertices, by the only entry points of `source`.
pub struct Draw<'a> {
    pub source: &'a str,
    pub resources: &'a [wgpu::BindingResource<'a>],
    pub vertices: u32,
    pub colors: &'a [&'a TextureView],
    pub resolve: Option<&'a TextureView>,
    pub depth: &'a TextureView,
    pub camera: &'a Camera,
    pub clear: bool,
}

impl Draw<'_> {
    pub fn run(&self) {
        let device = &PLAIN.device;
        let source = wgpu::ShaderSource::Wgsl(self.source.into());
        let module =
            &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let (far, compare) = match self.camera.depth {
            vgeo::DepthOrder::Forward => (1.0, wgpu::CompareFunction::Less),
            vgeo::DepthOrder::Reversed => (0.0, wgpu::CompareFunction::Greater),
        };
        let targets =
            Vec::from_iter(self.colors.iter().map(|view| Some(view.texture().format().into())));
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: self.depth.texture().format(),
                depth_write_enabled: Some(true),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState {
                count: self.depth.texture().sample_count(),
                ..Default::default()
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries = Vec::from_iter((0..).zip(self.resources.iter().cloned()).map(entry));
        PLAIN.run(|encoder| {
            let attach = |&view| {
                let ops = self.operations(wgpu::Color::TRANSPARENT);
                Some(wgpu::RenderPassColorAttachment {
                    view,
                    depth_slice: None,
                    resolve_target: self.resolve,
                    ops,
                })
            };
            let depth_ops = Some(self.operations(far));
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &Vec::from_iter(self.colors.iter().map(attach)),
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view: self.depth,
                    depth_ops,
                    stencil_ops: None,
                }),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            if !entries.is_empty() {
                let layout = &pipeline.get_bind_group_layout(0);
                let descriptor =
                    wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
                pass.set_bind_group(0, &device.create_bind_group(&descriptor), &[]);
            }
            pass.draw(0..self.vertices, 0..1);
        });
    }

    fn operations<T>(&self, cleared: T) -> wgpu::Operations<T> {
        let load = if self.clear { wgpu::LoadOp::Clear(cleared) } else { wgpu::LoadOp::Load };
        wgpu::Operations { load, store: wgpu::StoreOp::Store }
    }
}
