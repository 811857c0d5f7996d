//! A model as one view sees it: the nearest triangle at each sample, and the light of blocks of samples.

use super::blocks::find_parts;
use super::model::Model;
use super::palette::{Lookup, Palette, decoded};
use super::picture::Picture;
use super::plane::{Plane, blend};
pub(super) use super::raster::NOTHING;
use super::raster::Raster;
use super::view::View;
use crate::dag::vectors::{self, with_wide_instructions};
use fearless_simd::dispatch;
use glam::{Mat4, Vec2, Vec3A, Vec4};

/// Daylight, in which a white surface that faces the sun just reaches 1.
const SUN: f32 = 0.75;
const SKY: f32 = 0.27;
const GROUND: f32 = 0.07;
/// A sharper highlight lands on a sample only by chance.
const LEAST_ROUGHNESS: f32 = 0.15;

/// A model as seen in one view.
#[derive(Clone)]
pub(super) struct Film<'a> {
    model: &'a Model,
    palette: &'a Palette,
    pub view: View,
    /// Between the eye and the sun.
    halfway: Vec3A,
    /// The nearest triangle at each sample, and its height towards the eye.
    nearest: Vec<u32>,
    pub heights: Vec<f32>,
    /// The area of the triangles that face the eye, and how many samples they hold.
    area: f32,
    drawn: u32,
}

/// A material at one place. Colours are linear.
pub(super) struct Look {
    pub color: Vec3A,
    pub emission: Vec3A,
    /// On the side that is seen.
    pub normal: Vec3A,
    pub metallic: f32,
    pub roughness: f32,
    /// The share of ambient light that reaches it.
    pub occlusion: f32,
    pub is_lit: bool,
    /// Of the triangle's corners.
    pub weights: Vec3A,
    /// -1 on its back, else 1.
    pub side: f32,
}

impl<'a> Film<'a> {
    pub fn expose(model: &'a Model, palette: &'a Palette, view: View) -> Self {
        let Raster { nearest, heights, area, drawn } = Raster::of(model, palette, &view);
        let halfway = (view.to_eye + view.to_sun).normalize();
        Self { model, palette, view, halfway, nearest, heights, area, drawn }
    }

    /// The same samples, under [`View::lit_from_across`].
    pub fn lit_from_across(&self) -> Self {
        let view = self.view.lit_from_across();
        Self { view, halfway: (view.to_eye + view.to_sun).normalize(), ..self.clone() }
    }

    /// The area that is covered, in samples, and how many samples say so.
    ///
    /// Only the share that holes and overlap take is sampled. It multiplies the triangles' exact
    /// area, so that needles far thinner than a sample add little noise.
    pub fn coverage(&self) -> (f32, u32) {
        let seen = self.nearest.iter().filter(|&&triangle| triangle != NOTHING).count() as u32;
        (self.area * (seen + 1) as f32 / (self.drawn + 1) as f32, seen)
    }

    /// A picture whose pixels are blocks of samples. A triangle is shaded once in each.
    pub fn develop(&self, block: usize) -> Picture {
        let [width, height] = self.view.size.map(|side| side / block);
        let mut pixels = vec![Vec4::ZERO; width * height];
        let (stride, samples) = (self.view.size[0], (block * block) as f32);
        let (mut parts, mut looks) = (Vec::new(), Vec::new());
        for (pixels, top) in pixels.chunks_mut(width.max(1)).zip((0..).step_by(block)) {
            parts.clear();
            looks.clear();
            let band = (&self.nearest[top * stride..], stride);
            dispatch!(vectors::level(), simd => find_parts(simd, band, block, &mut parts));
            with_wide_instructions(
                #[inline(always)]
                || {
                    for part in &parts {
                        let sum = glam::UVec3::from(part.sum).as_ivec3().as_vec3();
                        let corner = glam::ivec2((part.column * block as u32) as i32, top as i32);
                        let place = corner.as_vec2() + sum.truncate() / sum.z;
                        looks.push(self.look(part.triangle, place, samples));
                    }
                    for (parts, looks) in parts.chunks(4).zip(looks.chunks(4)) {
                        let at = |lane: usize| &looks[lane.min(looks.len() - 1)];
                        for (part, light) in
                            parts.iter().zip(self.lights([at(0), at(1), at(2), at(3)]))
                        {
                            let share = part.sum[2] as i32 as f32 / samples;
                            pixels[part.column as usize] += light.extend(1.0) * share;
                        }
                    }
                },
            );
        }
        Picture { width, pixels }
    }

    /// A triangle that shows in a pixel of [`Self::develop`], near its middle, and the point.
    pub fn seen_in(&self, pixel: usize, block: usize) -> Option<(u32, Vec3A)> {
        let (width, count) = (self.view.size[0] / block, block * block);
        let (left, top) = (pixel % width * block, pixel / width * block);
        (0..count).map(|k| (k + block / 2 * (block + 1)) % count).find_map(|k| {
            let (x, y) = (left + k % block, top + k / block);
            let sample = y * self.view.size[0] + x;
            let (triangle, height) = (self.nearest[sample], self.heights[sample]);
            let point = || self.view.unproject(Vec3A::new(x as f32, y as f32, height));
            (triangle != NOTHING).then(|| (triangle, point()))
        })
    }

    /// Each sample that shows a triangle: its index, the triangle, and its place.
    pub fn samples(&self) -> impl Iterator<Item = (usize, u32, Vec2)> {
        let width = self.view.size[0];
        let shown = self.nearest.iter().enumerate().filter(|&(_, &triangle)| triangle != NOTHING);
        shown.map(move |(k, &triangle)| {
            (k, triangle, Vec2::new((k % width) as f32, (k / width) as f32))
        })
    }

    /// The weights of a triangle's corners at a place, and -1 if its back is seen, else 1.
    #[inline]
    pub fn weights(&self, triangle: u32, place: Vec2) -> (Vec3A, f32) {
        let plane = self.plane(triangle);
        (plane.weights(place).clamp(Vec3A::ZERO, Vec3A::ONE), plane.doubled_area.signum())
    }

    #[inline(always)]
    fn plane(&self, triangle: u32) -> Plane {
        let [a, b, c] = self.model.outlines[triangle as usize].points;
        let projected = |point: u32| self.view.project(self.model.positions[point as usize]);
        Plane::new([projected(a), projected(b), projected(c)])
    }

    /// The material at a place on a triangle, with textures blurred over `samples` samples.
    #[inline(always)]
    pub fn look(&self, triangle: u32, place: Vec2, samples: f32) -> Look {
        let (wedges @ [a, b, c], plane) = (self.model.corners(triangle), self.plane(triangle));
        let finish = self.palette.finish(a.material);
        let weights = plane.weights(place).clamp(Vec3A::ZERO, Vec3A::ONE);
        let texel = |map: &Lookup| {
            let uvs = wedges.map(|wedge| wedge.uvs[map.uv_set]);
            self.palette.sampler(map, plane.uv_area(uvs) * samples).at(blend(uvs, weights))
        };
        let tint = match a.color == b.color && a.color == c.color {
            true => decoded(a.color),
            false => blend(wedges.map(|wedge| decoded(wedge.color)), weights),
        };
        let normal: Vec3A = blend([a.normal.into(), b.normal.into(), c.normal.into()], weights);
        let mut look = Look {
            color: finish.color * tint,
            emission: finish.emission,
            normal: normal.normalize_or(self.view.to_eye) * plane.doubled_area.signum(),
            metallic: finish.metallic,
            roughness: finish.roughness,
            occlusion: 1.0,
            is_lit: finish.is_lit,
            weights,
            side: plane.doubled_area.signum(),
        };
        if let Some(map) = &finish.color_map {
            look.color *= decoded(texel(map));
        }
        if let Some(map) = &finish.emission_map {
            look.emission *= decoded(texel(map));
        }
        if let Some([_, rough, metal, _]) = finish.gloss_map.as_ref().map(texel) {
            look.roughness *= f32::from(rough) / 255.0;
            look.metallic *= f32::from(metal) / 255.0;
        }
        if let Some([open, ..]) = finish.occlusion_map.as_ref().map(texel) {
            look.occlusion -= (1.0 - f32::from(open) / 255.0) * finish.occlusion_strength;
        }
        if finish.is_baked && finish.is_lit {
            let [gloss, glow] = [0, 1].map(|set| blend(wedges.map(|it| it.uvs[set]), weights));
            look.roughness = (look.roughness + gloss.x).clamp(0.0, 1.0);
            look.metallic = (look.metallic + gloss.y).clamp(0.0, 1.0);
            look.occlusion = (1.0 - glow.y).clamp(0.0, 1.0);
            look.emission = look.color * glow.x;
            look.color *= (1.0 - glow.x).max(0.0);
        }
        look
    }

    /// The way in which a look's normal would turn to catch more light, and how much that gives.
    #[inline]
    pub fn brighter_normal(&self, look: &Look) -> Vec3A {
        let View { to_sun, to_sky, .. } = self.view;
        let sun = if look.normal.dot(to_sun) > 0.0 { SUN * to_sun } else { Vec3A::ZERO };
        (sun + to_sky * look.occlusion * (SKY - GROUND) / 2.0) * f32::from(look.is_lit)
    }

    /// A look's light, and how that grows with its colour, its roughness and its metalness.
    #[inline]
    pub fn light_and_slopes(&self, look: &Look) -> [Vec3A; 4] {
        const STEP: f32 = 0.04;
        // Each step goes towards the middle, where it has room.
        let [rough, metal] = [look.roughness, look.metallic].map(|it| STEP.copysign(0.5 - it));
        let darker = Look { color: look.color - STEP, ..*look };
        let rougher = Look { roughness: look.roughness + rough, ..*look };
        let metallic = Look { metallic: look.metallic + metal, ..*look };
        let [own, a, b, c] = self.lights([look, &darker, &rougher, &metallic]);
        [own, (own - a) / STEP, (b - own) / rough, (c - own) / metal]
    }

    /// What reaches the eye from four looks, up to a display's white: Lambert's term and a GGX highlight (Walter et al. 2007, "Microfacet
    /// Models for Refraction through Rough Surfaces"), under the sun and a sky.
    #[inline(always)]
    fn lights(&self, [a, b, c, d]: [&Look; 4]) -> [Vec3A; 4] {
        let View { to_eye, to_sun, to_sky, .. } = self.view;
        let row = |look: &Look| look.normal.extend(look.roughness);
        let Mat4 { x_axis: x, y_axis: y, z_axis: z, w_axis: roughness } =
            Mat4::from_cols(row(a), row(b), row(c), row(d)).transpose();
        let facing = |to: Vec3A| x * to.x + y * to.y + z * to.z;
        let (sun, halfway) = (facing(to_sun).max(Vec4::ZERO), facing(self.halfway).max(Vec4::ZERO));
        let (eye, sky) = (facing(to_eye).abs().max(Vec4::splat(1e-4)), facing(to_sky));
        let held = roughness.clamp(Vec4::splat(LEAST_ROUGHNESS), Vec4::ONE);
        let width = held * held;
        let slope = 1.0 + halfway * halfway * (width * width - 1.0);
        let masking = 2.0 * sun * eye * (1.0 - width) + (sun + eye) * width;
        let highlight = width * width / (slope * slope * 2.0 * masking);

        let mirrored = 2.0 * facing(to_eye) * sky - to_eye.dot(to_sky);
        let mirrored = mirrored + (sky - mirrored) * roughness.min(Vec4::ONE);
        let open = Vec4::new(a.occlusion, b.occlusion, c.occlusion, d.occlusion);
        let ambient = |up: Vec4| open * (GROUND + (SKY - GROUND) / 2.0 * (up + 1.0));
        let (matte, gloss) = (SUN * sun + ambient(sky), SUN * sun * highlight + ambient(mirrored));
        let light = |&Look { color, emission, metallic, is_lit, .. }: &Look, lane: usize| {
            let reflected = color * ((1.0 - metallic) * matte[lane])
                + Vec3A::splat(0.04).lerp(color, metallic) * gloss[lane];
            if is_lit { emission + reflected } else { color }.min(Vec3A::ONE)
        };
        [light(a, 0), light(b, 1), light(c, 2), light(d, 3)]
    }
}
