//! What the host can set on a view's shadow maps, and what it can learn of them.

use crate::Error;
use serde::Serialize;

/// How sharp a view's shadows are, and what they may cost. These may change between frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShadowSettings {
    /// The GPU memory of the pages: 128 MiB, which holds about 2,000. It is taken at once, and is
    /// brought within 16 to 8,192 pages and what the device can bind. When a frame asks for more pages
    /// than fit, its shadows are coarser.
    pub pool_bytes: u64,
    /// The widest that a texel of the sun's may be, in pixels of the view: 1.5. It is at least half that.
    pub sun_texel_px: f32,
    /// The same while the sun turns from frame to frame, so that none of its pages can be kept: 4.
    pub moving_sun_texel_px: f32,
    /// The same for point and spot lights: 3.
    pub light_texel_px: f32,
    /// The error, in texels, that a caster may have: 2. A shadow starts about that far from its caster.
    pub tau: f32,
    /// The instances whose [`mask`](crate::InstanceOptions::mask) shares a bit with this cast shadows,
    /// whether the view shows them or not. The default has every bit.
    pub mask: u32,
    /// How far from the eye the air has shadows too, for fog and particles. By default it has none.
    pub air_reach: f32,
}

impl Default for ShadowSettings {
    fn default() -> Self {
        Self {
            pool_bytes: 128 << 20,
            sun_texel_px: 1.5,
            moving_sun_texel_px: 4.0,
            light_texel_px: 3.0,
            tau: 2.0,
            mask: u32::MAX,
            air_reach: 0.0,
        }
    }
}

impl ShadowSettings {
    pub(super) fn texel_widths(&self) -> [f32; 3] {
        [self.sun_texel_px, self.moving_sun_texel_px, self.light_texel_px]
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_size = |value: f32| (0.0..f32::INFINITY).contains(&value);
        if !self.texel_widths().iter().all(|&px| px > 0.0 && is_size(px)) {
            Err(Error::InvalidShadows("a texel's width must be finite and positive"))
        } else if !is_size(self.tau) || !is_size(self.air_reach) {
            Err(Error::InvalidShadows("`tau` and `air_reach` must be finite and not negative"))
        } else {
            Ok(())
        }
    }
}

/// The figures of a view's shadow maps. They come from the GPU without a stall, so they are a few
/// frames old.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ShadowStats {
    /// The frame that they belong to; 0 until the first come back.
    pub frame: u64,
    /// The pages that the pool can hold.
    pub pool_pages: u32,
    /// The pages that the frame asked for.
    pub wanted_pages: u32,
    /// The pages that it got.
    pub used_pages: u32,
    /// Those of them that had to be drawn.
    pub drawn_pages: u32,
    /// The triangles of virtual geometry that were drawn into them.
    pub triangles: u64,
    /// How many times the sun's texels were doubled in width, for the pages to fit.
    pub sun_coarsening: u32,
    /// The same for point and spot lights.
    pub light_coarsening: u32,
    /// How many of the last lights had no shadows, since not even their coarsest pages fitted.
    pub lights_dropped: u32,
    /// The frames so far in which a work list overflowed, so that pages showed a coarser cut.
    pub overflows: u64,
}
