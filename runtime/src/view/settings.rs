//! What the host can set on a view.

use super::ClipPlane;
use crate::pass::rays::TileTracing;
use crate::scene::Camera;

/// What a view is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ViewKind {
    /// It keeps the triangle under each pixel, so that it can be shaded.
    #[default]
    Color,
    /// It keeps depth alone, of the instances that cast shadows.
    Shadow,
}

/// Which rasterizer draws a view's clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Raster {
    /// Each cluster goes to the faster one for the size of its triangles.
    #[default]
    Auto,
    /// The GPU's own draws everything.
    Hardware,
    /// Compute shaders draw everything.
    Compute,
}

/// Describes a [`View`](crate::View).
#[derive(Clone, Debug, Default)]
pub struct ViewDescriptor {
    /// Names it in errors and timings. Left empty, views are numbered.
    pub label: String,
    /// What it is for.
    pub kind: ViewKind,
    /// Its first settings.
    pub settings: ViewSettings,
}

/// How a view selects and draws. These may change between frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewSettings {
    /// The error, in pixels, that the picture may have. 0 draws the source triangles.
    pub tau: f32,
    /// It draws the instances whose [`mask`](crate::InstanceOptions::mask) shares a bit with this.
    /// The default has every bit.
    pub mask: u32,
    /// It draws only what all of these keep.
    pub clip_planes: [Option<ClipPlane>; ClipPlane::MOST],
    /// Draws every material as two-sided, so that a section shows the inside of what it cuts open.
    pub back_faces: bool,
    /// Which rasterizer draws.
    pub raster: Raster,
    /// With [`Raster::Auto`], the longest edge in pixels that the compute rasterizer keeps. `None`
    /// measures it on the device; set it to get the same picture in every run.
    pub crossover_px: Option<f32>,
    /// Takes the path without 64-bit atomics even on a device that has them.
    pub portable: bool,
    /// Culls what nearer geometry hides.
    pub occlusion: bool,
    /// Whether rays resolve the tiles in which many layers stack. It costs nothing while rays are off.
    pub trace_tiles: TileTracing,
    /// Selects and culls for this camera while drawing with another, to look at a cut from outside.
    pub cull_camera: Option<Camera>,
    /// Measures errors on this camera's screen. A shadow view that is given the main camera and its
    /// `tau` draws the very cut that the main view shows.
    pub lod_camera: Option<Camera>,
    /// The clusters above the roots that the work lists hold at first; by default a quarter of the
    /// view's pixels, or an eighth in a shadow view. They grow as frames need it.
    pub initial_capacity: Option<u32>,
    /// Where that growth stops, if before the device's limit. Past it the threshold rises.
    pub max_capacity: Option<u32>,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self {
            tau: 1.0,
            mask: u32::MAX,
            clip_planes: [None; ClipPlane::MOST],
            back_faces: false,
            raster: Raster::Auto,
            crossover_px: None,
            portable: false,
            occlusion: true,
            trace_tiles: TileTracing::Auto,
            cull_camera: None,
            lod_camera: None,
            initial_capacity: None,
            max_capacity: None,
        }
    }
}

/// What the runtime's own tests change, to check that the picture stays.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Switches {
    /// Turns off every test but the error's.
    pub no_culling: bool,
    /// In place of what the hardware rasterizer was measured to have.
    pub subpixel_bits: Option<u32>,
}
