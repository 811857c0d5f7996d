//! A device, a renderer and a view, with frames that wait for the GPU.

use crate::assets::Cooked;
use glam::{DVec3, UVec2};
use std::sync::LazyLock;
use vgeo::asset::{AssetEvent, AssetId};
use vgeo::{Camera, Renderer, RendererDescriptor, View, ViewDescriptor, ViewSettings, Visibility};

pub use vgeo_rig::{Gpu, PLAIN};

/// All that the runtime would like.
pub static FAST: LazyLock<Gpu> =
    LazyLock::new(|| Gpu::asking(vgeo::wanted_features, vgeo::wanted_limits));

/// A camera with a 60° field of view.
pub fn camera(eye: impl Into<DVec3>, target: impl Into<DVec3>, size: impl Into<UVec2>) -> Camera {
    Camera::look_at(eye.into(), target.into(), 60_f32.to_radians(), 0.05, size.into())
}

/// Settings whose routing is the same in every frame, with both rasterizers at work.
pub fn fixed_settings() -> ViewSettings {
    ViewSettings { crossover_px: Some(12.0), ..ViewSettings::default() }
}

pub struct Rig {
    pub gpu: &'static Gpu,
    pub vgeo: Renderer,
    pub view: View,
    /// Everything that `prepare` has returned.
    pub events: Vec<AssetEvent>,
}

impl Rig {
    /// Its view draws in compute alone, which a software driver compiles and runs fastest.
    pub fn new(gpu: &'static Gpu) -> Self {
        Self::with(gpu, &RendererDescriptor::default())
    }

    pub fn with(gpu: &'static Gpu, descriptor: &RendererDescriptor) -> Self {
        let mut vgeo = Renderer::new(&gpu.device, &gpu.queue, descriptor);
        let settings = ViewSettings { raster: vgeo::Raster::Compute, ..fixed_settings() };
        let view = vgeo.create_view(&ViewDescriptor { settings, ..Default::default() });
        Self { gpu, vgeo, view, events: Vec::new() }
    }

    pub fn open(&mut self, cooked: &Cooked) -> AssetId {
        let asset = self.vgeo.assets_mut().open_source("test asset", cooked.bytes.clone());
        self.vgeo.assets_mut().wait(asset).unwrap();
        asset
    }

    /// Prepares and rasterizes a frame, lets `then` record more, and waits for the GPU.
    pub fn frame<T>(
        &mut self,
        camera: &Camera,
        then: impl FnOnce(&mut Renderer, &mut wgpu::CommandEncoder, &mut View) -> T,
    ) -> T {
        self.gpu.run(|encoder| {
            self.events.extend(self.vgeo.prepare(encoder));
            self.vgeo.rasterize(encoder, &mut self.view, camera).unwrap();
            then(&mut self.vgeo, encoder, &mut self.view)
        })
    }

    /// Draws one frame and reads it back.
    pub fn draw(&mut self, camera: &Camera) -> Visibility {
        let mut snapshot =
            self.frame(camera, |vgeo, encoder, view| vgeo.snapshot(encoder, view)).unwrap();
        self.gpu.wait_for(|| snapshot.try_read())
    }

    /// Draws until nothing is left to stream, and reads back one frame more.
    pub fn settle(&mut self, camera: &Camera) -> Visibility {
        for _ in 0..2000 {
            self.frame(camera, |_, _, _| ());
            if self.vgeo.assets().is_settled() && self.view.is_settled() {
                return self.draw(camera);
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        panic!("never settled: {:?}, {:?}", self.vgeo.assets().stats(), self.view.stats());
    }
}

pub fn covered(picture: &Visibility) -> usize {
    picture.depth.iter().filter(|&&depth| depth > 0.0).count()
}

/// Depth is equal everywhere, and so is the triangle, but for a few exact ties.
#[track_caller]
pub fn assert_same_picture(a: &Visibility, b: &Visibility, what: &str) {
    let depths = a.depth.iter().zip(&b.depth).filter(|(a, b)| a != b).count();
    assert_eq!((a.size, depths), (b.size, 0), "{what}: depths differ");
    let ties = a.triangles.iter().zip(&b.triangles).filter(|(a, b)| a != b).count();
    assert!(ties <= a.depth.len() / 2000, "{what}: {ties} triangles differ");
}
