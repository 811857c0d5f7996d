//! Virtual geometry for any wgpu application.
//!
//! A [`Renderer`] maps the `.vgeo` files that `vgeo-cook` writes, streams their pages into a fixed
//! budget, and culls and rasterizes on the GPU. It borrows the host's device, records into the
//! host's encoder, and needs no optional feature.
//!
//! ```no_run
//! use vgeo::glam::{DAffine3, DVec3, UVec2};
//! use vgeo::shade::{Lighting, Targets};
//! use vgeo::{Camera, Renderer};
//! # fn host(
//! #     device: &wgpu::Device,
//! #     queue: &wgpu::Queue,
//! #     encoder: &mut wgpu::CommandEncoder,
//! #     [color, depth]: [wgpu::TextureView; 2],
//! # ) -> Result<(), Box<dyn std::error::Error>> {
//!
//! // Once.
//! let mut vgeo = Renderer::new(device, queue, &Default::default());
//! let statue = vgeo.assets_mut().open_cooked("cache", "statue.glb")?;
//! vgeo.place(statue, DAffine3::IDENTITY)?;
//! let mut view = vgeo.create_view(&Default::default());
//!
//! // Each frame.
//! let camera = Camera::look_at(DVec3::splat(3.0), DVec3::ZERO, 1.0, 0.1, UVec2::new(1920, 1080));
//! let targets = Targets::new(&color, &depth);
//! vgeo.prepare(encoder);
//! vgeo.draw_lit(encoder, &mut view, &camera, &targets, &Lighting::default())?;
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | open, reload and unload files, or get a cut as a plain mesh | [`asset::Assets`] |
//! | set memory budgets | [`stream::StreamingDescriptor`] |
//! | place, move and hide instances | [`Renderer::place`], [`InstanceOptions`] |
//! | open a door or hide a part in one instance | [`Renderer::node`] |
//! | choose the threshold and the rasterizer, or mask and clip a view | [`ViewSettings`] |
//! | fill a G-buffer or a shadow map, use a shader of your own, or pick | [`shade`] |
//! | have shadows, in `draw_lit` or in your own lighting | [`shadow`] |
//! | trace rays on the GPU | [`rays`] |
//! | compile pipelines behind a loading screen | [`Renderer::warm_up`] |
//! | request a faster device | [`wanted_features`], [`wanted_limits`] |

#[cfg(not(any(feature = "wgpu-30", feature = "wgpu-31")))]
compile_error!(
    "vgeo needs the feature of your version of wgpu: beside `default-features = false`, set \
     `features = [\"wgpu-31\"]` or `features = [\"wgpu-30\"]`"
);

pub mod asset;
mod error;
mod gpu;
mod io;
mod pass;
pub mod rays;
mod renderer;
mod scene;
pub mod shade;
pub mod shadow;
pub mod stream;
mod view;

pub use error::Error;
pub use gpu::{FrameTimes, PassTime, Timestamps, Warming, wanted_features, wanted_limits};
pub use pass::hiz::Occluder;
pub use pass::lists::{BinCounts, Counters, Culled};
pub use renderer::{Renderer, RendererDescriptor};
pub use scene::{
    Camera, DepthOrder, InstanceId, InstanceOptions, MaterialOverride, NodeRef, PlacedNode,
    RasterizerLock, affine,
};
pub use stream::TextureStats;
pub use view::{ClipPlane, DrawnCluster, Snapshot, Visibility};
pub use view::{Raster, View, ViewDescriptor, ViewKind, ViewSettings, ViewStats};

pub use glam;
pub use vgeo_format as format;
#[cfg(not(feature = "wgpu-30"))]
pub use wgpu;
#[cfg(feature = "wgpu-30")]
pub extern crate wgpu_30 as wgpu;
