//! The host's textures, as shading is told of them.

use super::route::Destination;
use super::settings::{Settings, flag};
use crate::gpu::is_srgb;
use glam::UVec2;
use wgpu::{TextureFormat, TextureView};

/// A texture view to write. `Target::from(&view)` takes the format of the view's texture; set
/// `format` where the view has another, as an sRGB view of a surface does.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// One mip of one layer, viewed as 2D.
    pub view: &'a TextureView,
    /// The view's format.
    pub format: TextureFormat,
}

impl<'a> From<&'a TextureView> for Target<'a> {
    fn from(view: &'a TextureView) -> Self {
        Self { view, format: view.texture().format() }
    }
}

/// A pass over a target keeps what it holds.
fn keep<T>() -> wgpu::Operations<T> {
    wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store }
}

impl<'a> Target<'a> {
    pub(super) fn color_attachment(
        self,
        resolve_target: Option<&'a TextureView>,
    ) -> wgpu::RenderPassColorAttachment<'a> {
        wgpu::RenderPassColorAttachment {
            view: self.view,
            depth_slice: None,
            resolve_target,
            ops: keep(),
        }
    }

    pub(super) fn depth_attachment(self) -> wgpu::RenderPassDepthStencilAttachment<'a> {
        let stencil_ops = self.format.has_stencil_aspect().then(keep);
        wgpu::RenderPassDepthStencilAttachment {
            view: self.view,
            depth_ops: Some(keep()),
            stencil_ops,
        }
    }
}

/// Where a picture goes.
#[derive(Clone, Copy, Debug)]
pub struct Targets<'a> {
    /// Any float, normalized or sRGB format, with any sample count. It is given linear light.
    pub color: Target<'a>,
    /// Tested and written in the camera's own depth order, so that the host's meshes and ours hide
    /// each other in either order. Any depth format, or an `R32Float` storage texture.
    pub depth: Option<Target<'a>>,
    /// Where a multisampled `color` is resolved to, if this is the last draw into it.
    pub resolve: Option<&'a TextureView>,
    /// The viewport's top left corner. Its size is the camera's.
    pub origin: UVec2,
    /// First fills the viewport with this colour and the farthest depth.
    pub clear: Option<wgpu::Color>,
    /// Applies the sRGB curve, for a target that is displayed but has no sRGB format.
    pub encode_srgb: bool,
}

impl<'a> Targets<'a> {
    /// Draws among what `color` and `depth` already hold.
    pub fn new(color: impl Into<Target<'a>>, depth: impl Into<Target<'a>>) -> Self {
        Self { depth: Some(depth.into()), ..Self::color(color) }
    }

    /// Draws over what `color` already holds.
    pub fn color(color: impl Into<Target<'a>>) -> Self {
        Self {
            color: color.into(),
            depth: None,
            resolve: None,
            origin: UVec2::ZERO,
            clear: None,
            encode_srgb: false,
        }
    }

    pub(super) fn destination(&self) -> Destination<'a> {
        Destination {
            colors: [Some(("colour", self.color)), None, None, None, None],
            depth: self.depth,
            resolve: self.resolve,
            origin: self.origin,
            clear: self.clear.is_some(),
            is_integer: false,
        }
    }

    pub(super) fn settings(&self) -> Settings {
        let wgpu::Color { r, g, b, a } = self.clear.unwrap_or_default();
        let mut settings =
            Settings { clear_color: [r, g, b, a].map(|v| v as f32), ..Settings::default() };
        settings.set(flag::SHADE_ENCODE_SRGB, self.encode_srgb && !is_srgb(self.color.format));
        settings
    }
}
