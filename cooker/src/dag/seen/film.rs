//! A small rasterizer: finds the nearest triangle at each sample, then shades blocks of samples.

use super::model::Model;
use super::palette::{Lookup, Palette, linear};
use super::picture::Picture;
use super::view::View;
use glam::{Vec2, Vec3A, Vec3Swizzles, Vec4};

/// No triangle.
pub(super) const NOTHING: u32 = u32::MAX;
/// Daylight, in which a white surface that faces the sun just reaches 1.
const SUN: f32 = 0.75;
const SKY: f32 = 0.27;
const GROUND: f32 = 0.07;
/// A sharper highlight lands on a sample only by chance.
const LEAST_ROUGHNESS: f32 = 0.15;

/// A model as seen in one view.
pub(super) struct Film<'a> {
    model: &'a Model,
    palette: &'a Palette,
    pub view: View,
    /// Between the eye and the sun.
    halfway: Vec3A,
    /// The nearest triangle at each sample, and its height towards the eye.
    nearest: Vec<u32>,
    heights: Vec<f32>,
    /// The area of the triangles that face the eye, and how many samples they hold.
    area: f32,
    drawn: u32,
}

impl<'a> Film<'a> {
    pub fn expose(model: &'a Model, palette: &'a Palette, view: View) -> Self {
        let projected: Vec<Vec3A> = model.positions.iter().map(|&p| view.project(p)).collect();
        let count = view.size[0] * view.size[1];
        let (nearest, heights) = (vec![NOTHING; count], vec![f32::MIN; count]);
        let halfway = (view.to_eye + view.to_sun).normalize();
        let mut film =
            Self { model, palette, view, halfway, nearest, heights, area: 0.0, drawn: 0 };
        for (outline, triangle) in model.outlines.iter().zip(0..) {
            let corners @ [a, b, c] = outline.points.map(|point| projected[point as usize]);
            let area = (b - a).xy().perp_dot((c - a).xy()) / 2.0;
            let area = if outline.is_two_sided { area.abs() } else { area.max(0.0) };
            film.area += area;
            // Most triangles face away, or fall between the samples.
            let [low, high] = [a.min(b).min(c), a.max(b).max(c)].map(whole_below);
            if (area > 0.0) & (low.cmplt(high).bitmask() & 3 == 3) {
                film.draw(triangle, corners, outline.is_solid);
            }
        }
        film
    }

    /// The area that is covered, in samples, and how many samples say so.
    ///
    /// Only the share that holes and overlap take is sampled. It multiplies the triangles' exact
    /// area, so that needles far thinner than a sample add little noise.
    pub fn coverage(&self) -> (f32, u32) {
        let seen = self.nearest.iter().filter(|&&triangle| triangle != NOTHING).count() as u32;
        (self.area * (seen + 1) as f32 / (self.drawn + 1) as f32, seen)
    }

    fn draw(&mut self, triangle: u32, corners @ [a, b, c]: [Vec3A; 3], is_solid: bool) {
        let plane = Plane::new(corners);
        if is_solid {
            return self.fill(triangle, corners, &plane, |_, _| true);
        }
        let wedges = self.model.corners(triangle);
        let (palette, material) = (self.palette, wedges[0].material);
        let finish = palette.finish(material);
        let Some(mask) = &finish.mask else {
            let exists = |sample, _| 255.0 * finish.opacity > noise(sample as u32 ^ material << 24);
            return self.fill(triangle, [a, b, c], &plane, exists);
        };
        let uvs = wedges.map(|wedge| wedge.uvs[mask.uv_set]);
        let sampler = palette.sampler(mask, plane.uv_area(uvs));
        self.fill(triangle, corners, &plane, |_, weights| {
            // The holes of a mask stay with its texels, so that equal cards look equal.
            let (texel, index) = sampler.at(blend(uvs, weights));
            f32::from(texel[3]) * finish.opacity > noise(index)
        });
    }

    /// `exists` is given a sample's index, and the weights of the corners there.
    #[inline(always)]
    fn fill(
        &mut self,
        triangle: u32,
        [a, b, c]: [Vec3A; 3],
        plane: &Plane,
        exists: impl Fn(usize, Vec3A) -> bool,
    ) {
        let (heights, width) = (Vec3A::new(a.z, b.z, c.z), self.view.size[0]);
        let (least, most) = (heights.min_element(), heights.max_element());
        let slope =
            Vec2::new(plane.per_column.dot(heights - a.z), plane.per_row.dot(heights - a.z));
        for_each_span([a.xy(), b.xy(), c.xy()], self.view.size, |row, columns| {
            self.drawn += columns.len() as u32;
            let samples = row * width + columns.start..row * width + columns.end;
            let held = self.nearest[samples.clone()].iter_mut().zip(&mut self.heights[samples]);
            let of_row = a.z + slope.y * (row as f32 - a.y);
            for ((nearest, held), column) in held.zip(columns.start as i32..) {
                // A sliver's slope is not to be trusted.
                let height = of_row + slope.x * (column as f32 - a.x);
                let height = if height > most { most } else { height };
                let height = if height > least { height } else { least };
                let weights = || plane.weights(Vec2::new(column as f32, row as f32));
                let shows = height > *held && exists(row * width + column as usize, weights());
                *nearest = if shows { triangle } else { *nearest };
                *held = if shows { height } else { *held };
            }
        });
    }

    /// A picture whose pixels are blocks of samples. A triangle is shaded once in each.
    pub fn develop(&self, block: usize) -> Picture {
        let [width, height] = self.view.size.map(|side| side / block);
        let mut pixels = vec![Vec4::ZERO; width * height];
        // Each triangle in a block, with the sum of its samples' places, and their count.
        let mut parts: Vec<(u32, Vec3A)> = Vec::with_capacity(block * block);
        let (stride, samples) = (self.view.size[0], (block * block) as f32);
        let bands = self.nearest.chunks(stride * block).zip((0i32..).step_by(block));
        for (pixels, (band, top)) in pixels.chunks_mut(width.max(1)).zip(bands) {
            for (pixel, left) in pixels.iter_mut().zip((0..).step_by(block)) {
                parts.clear();
                for y in 0..block {
                    let row = band[y * stride + left..][..block].iter().zip(left as i32..);
                    for (&triangle, x) in row.filter(|&(&triangle, _)| triangle != NOTHING) {
                        let place = Vec3A::new(x as f32, (top + y as i32) as f32, 1.0);
                        match parts.iter_mut().rfind(|part| part.0 == triangle) {
                            Some(part) => part.1 += place,
                            None => parts.push((triangle, place)),
                        }
                    }
                }
                for &(triangle, sum) in &parts {
                    let light = self.shade(triangle, sum.xy() / sum.z, samples);
                    *pixel += light.min(Vec3A::ONE).extend(1.0) * (sum.z / samples);
                }
            }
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

    /// The light from a place on a triangle, with textures blurred over `samples` samples.
    #[inline]
    fn shade(&self, triangle: u32, place: Vec2, samples: f32) -> Vec3A {
        let wedges @ [a, b, c] = self.model.corners(triangle);
        let plane =
            Plane::new(wedges.map(|w| self.view.project(self.model.positions[w.point as usize])));
        let finish = self.palette.finish(a.material);
        let weights = plane.weights(place).clamp(Vec3A::ZERO, Vec3A::ONE);
        let texel = |map: &Option<Lookup>| {
            map.as_ref().map_or([u8::MAX; 4], |map| {
                let uvs = wedges.map(|wedge| wedge.uvs[map.uv_set]);
                self.palette.sampler(map, plane.uv_area(uvs) * samples).at(blend(uvs, weights)).0
            })
        };
        let tint = match a.color == b.color && a.color == c.color {
            true => linear(a.color),
            false => blend(wedges.map(|wedge| linear(wedge.color)), weights),
        };
        let color = finish.color * Vec3A::from_vec4(tint * linear(texel(&finish.color_map)));
        if !finish.is_lit {
            return color;
        }
        let normal = blend(wedges.map(|wedge| Vec3A::from(wedge.normal)), weights);
        let normal = normal.normalize_or(self.view.to_eye) * plane.doubled_area.signum();
        let [_, rough, metal, _] = texel(&finish.gloss_map).map(|value| f32::from(value) / 255.0);
        let emission = finish.emission * Vec3A::from_vec4(linear(texel(&finish.emission_map)));
        emission + self.reflected(color, normal, finish.metallic * metal, finish.roughness * rough)
    }

    /// Lambert's term and a GGX highlight (Walter et al. 2007, "Microfacet Models for Refraction
    /// through Rough Surfaces"), under the sun and a sky.
    #[inline]
    fn reflected(&self, color: Vec3A, normal: Vec3A, metallic: f32, roughness: f32) -> Vec3A {
        let View { to_eye, to_sun, to_sky, .. } = self.view;
        let (facing_sun, facing_eye) = (normal.dot(to_sun).max(0.0), normal.dot(to_eye));
        let halfway = normal.dot(self.halfway).max(0.0);
        let width = roughness.clamp(LEAST_ROUGHNESS, 1.0).powi(2);
        let slope = 1.0 + halfway * halfway * (width * width - 1.0);
        let (sun, eye) = (facing_sun, facing_eye.abs().max(1e-4));
        let masking = 2.0 * sun * eye * (1.0 - width) + (sun + eye) * width;
        let highlight = width * width / (slope * slope * 2.0 * masking);

        let mirrored = (2.0 * facing_eye * normal - to_eye).lerp(normal, roughness.min(1.0));
        let ambient = |to: Vec3A| GROUND + (SKY - GROUND) * (to.dot(to_sky) + 1.0) / 2.0;
        color * (1.0 - metallic) * (SUN * sun + ambient(normal))
            + Vec3A::splat(0.04).lerp(color, metallic) * (SUN * sun * highlight + ambient(mirrored))
    }
}

/// The weights of a projected triangle's corners, across the picture.
struct Plane {
    first: Vec2,
    per_column: Vec3A,
    per_row: Vec3A,
    doubled_area: f32,
}

impl Plane {
    #[inline]
    fn new([a, b, c]: [Vec3A; 3]) -> Self {
        let doubled_area = (b - a).xy().perp_dot((c - a).xy());
        let per_column = Vec3A::new(b.y - c.y, c.y - a.y, a.y - b.y) / doubled_area;
        let per_row = Vec3A::new(c.x - b.x, a.x - c.x, b.x - a.x) / doubled_area;
        Self { first: a.xy(), per_column, per_row, doubled_area }
    }

    #[inline]
    fn weights(&self, place: Vec2) -> Vec3A {
        let offset = place - self.first;
        Vec3A::X + self.per_column * offset.x + self.per_row * offset.y
    }

    /// The area of a sample among these UVs.
    #[inline]
    fn uv_area(&self, [a, b, c]: [Vec2; 3]) -> f32 {
        ((b - a).perp_dot(c - a) / self.doubled_area).abs()
    }
}

#[inline]
fn blend<T>([a, b, c]: [T; 3], weights: Vec3A) -> T
where
    T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>,
{
    a * weights.x + b * weights.y + c * weights.z
}

/// Rounds down, near enough, with no call to the C library.
#[inline(always)]
fn whole_below(value: Vec3A) -> Vec3A {
    const ROUNDER: f32 = (3 << 22) as f32;
    (value - 0.5 + ROUNDER) - ROUNDER
}

/// From 0 up to 255.
#[inline]
fn noise(key: u32) -> f32 {
    let mixed = key.wrapping_add(1).wrapping_mul(0x9e37_79b9);
    ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 16) as f32 * (255.0 / 65536.0)
}

/// Visits the rows of a triangle, each with the whole points inside. Triangles that share an edge
/// share no point and miss none.
#[inline]
fn for_each_span(
    mut corners: [Vec2; 3],
    [width, height]: [usize; 2],
    mut visit: impl FnMut(usize, std::ops::Range<usize>),
) {
    for (i, j) in [(0, 1), (1, 2), (0, 1)] {
        if corners[j].y < corners[i].y {
            corners.swap(i, j);
        }
    }
    let [top, middle, bottom] = corners;
    let next_whole =
        |value: f32, most: usize| ((value + 1.0) as i32).clamp(0, most as i32) as usize;
    let slope = |from: Vec2, to: Vec2| (to.x - from.x) / (to.y - from.y);
    let (long, upper, lower) = (slope(top, bottom), slope(top, middle), slope(middle, bottom));
    for row in next_whole(top.y, height)..next_whole(bottom.y, height) {
        let y = row as f32;
        let (from, short) = if y <= middle.y { (top, upper) } else { (middle, lower) };
        let one = next_whole(from.x + short * (y - from.y), width);
        let other = next_whole(top.x + long * (y - top.y), width);
        if one != other {
            visit(row, one.min(other)..one.max(other));
        }
    }
}
