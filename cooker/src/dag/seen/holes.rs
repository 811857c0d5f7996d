//! Where a masked or blended triangle lets the view through.

use super::palette::{Palette, Sampler};
use super::plane::{Plane, blend};
use super::raster::LANES;
use crate::dag::patch::Wedge;
use fearless_simd::{Simd, f32x8, i32x8, mask32x8, prelude::*, u32x8};
use glam::{Affine2, Vec2};

/// Texels farther off than this would not fit an integer.
const FARTHEST_TEXEL: f32 = 1e9;

/// The holes of one triangle in one view. Partial opacity is a share of holes at random.
pub(super) struct Holes<'a> {
    opacity: f32,
    material: u32,
    /// With the map from the picture's places to its texels.
    mask: Option<(Sampler<'a>, Affine2)>,
}

impl<'a> Holes<'a> {
    pub fn new(wedges: [&Wedge; 3], plane: &Plane, palette: &'a Palette) -> Self {
        let (material, finish) = (wedges[0].material, palette.finish(wedges[0].material));
        let mask = finish.mask.as_ref().map(|mask| {
            let uvs = wedges.map(|wedge| wedge.uvs[mask.uv_set]);
            let sampler = palette.sampler(mask, plane.uv_area(uvs));
            let places = uvs.map(|uv| sampler.place(uv));
            let [per_column, per_row] = plane.slopes().map(|weights| blend(places, weights));
            let start = blend(places, plane.weights(Vec2::ZERO));
            let map = Affine2::from_cols(per_column, per_row, start);
            (sampler, if map.is_finite() { map } else { Affine2::ZERO })
        });
        Self { opacity: finish.opacity, material, mask }
    }

    /// Whether the triangle exists at some samples of a row, which is `width` long.
    #[inline(always)]
    pub fn exists<S: Simd>(&self, columns: f32x8<S>, row: u32, width: u32) -> mask32x8<S> {
        let simd = columns.simd;
        let Some((sampler, map)) = &self.mask else {
            let samples = columns.to_int::<i32x8<S>>().cast_unsigned() + row * width;
            return noise(samples ^ (self.material << 24)).simd_lt(255.0 * self.opacity);
        };
        let start = map.transform_point2(Vec2::new(0.0, row as i32 as f32));
        let xs = whole_below(columns * map.x_axis.x + start.x);
        let ys = whole_below(columns * map.x_axis.y + start.y);
        let (mut alphas, mut indices) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            let (texel, index) = sampler.texel([xs[lane], ys[lane]]);
            (alphas[lane], indices[lane]) = (i32::from(texel[3]), index);
        }
        // The holes of a mask stay with its texels, so that equal cards look equal.
        let alphas = i32x8::from_slice(simd, &alphas).to_float::<f32x8<S>>();
        noise(u32x8::from_slice(simd, &indices)).simd_lt(alphas * self.opacity)
    }
}

#[inline(always)]
fn whole_below<S: Simd>(places: f32x8<S>) -> [i32; LANES] {
    places.max(-FARTHEST_TEXEL).min(FARTHEST_TEXEL).floor().to_int::<i32x8<S>>().to_array()
}

/// From 0 up to 255.
#[inline(always)]
fn noise<S: Simd>(keys: u32x8<S>) -> f32x8<S> {
    let mixed = (keys + 1) * 0x9e37_79b9;
    let mixed = ((mixed ^ (mixed >> 15)) * 0x85eb_ca6b) >> 16;
    mixed.bitcast::<i32x8<S>>().to_float::<f32x8<S>>() * (255.0 / 65536.0)
}
