//! What a baked vertex holds in place of a material.

use crate::dag::patch::Wedge;
use crate::dag::seen::film::Look;
use crate::dag::seen::palette::{Finish, encoded};
use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use std::ops::{Add, Mul};

/// Gloss is rounded to this, so that a mesh whose gloss is all zero stores none.
const GLOSS_STEP: f32 = 1.0 / 32.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Paint {
    /// Linear.
    pub color: Vec3,
    /// The roughness and the metalness above the material's, the share of the colour that is
    /// emitted, and the share of ambient light that is kept off.
    pub gloss: Vec4,
    /// A mean of unlike normals is shorter than 1.
    pub normal: Vec3,
}

impl Paint {
    /// What gives this look with a baked material.
    pub fn of(look: &Look, baked: &Finish) -> Self {
        let emission = if look.is_lit || !baked.is_lit { look.emission } else { look.color };
        let color = if look.is_lit { look.color + emission } else { look.color };
        let color = color / color.max_element().max(1.0);
        let glow = emission.element_sum() / color.element_sum().max(1e-6);
        let above = [look.roughness - baked.roughness, look.metallic - baked.metallic];
        let gloss = Vec4::new(above[0], above[1], glow, 1.0 - look.occlusion);
        Self { color: color.into(), gloss, normal: look.normal.into() }
    }

    /// Spreads a highlight as widely as the normals that it is the mean of did (Toksvig 2005,
    /// "Mipmapping Normal Maps").
    pub fn roughen(&mut self, baked: &Finish) {
        let length = self.normal.length().clamp(0.1, 1.0);
        let width = (baked.roughness + self.gloss.x).clamp(0.0, 1.0).powi(2);
        let squared = (width * width + (1.0 - length) / length).min(1.0);
        self.gloss.x = squared.sqrt().sqrt() - baked.roughness;
    }

    pub fn wedge(&self, point: u32, material: u32) -> Wedge {
        let gloss = (self.gloss / GLOSS_STEP).round() * GLOSS_STEP + 0.0;
        Wedge {
            point,
            material,
            normal: self.normal.normalize_or(Vec3::Y),
            uvs: [gloss.xy(), gloss.zw().max(Vec2::ZERO)],
            color: encoded(self.color),
            ..Wedge::default()
        }
    }
}

impl Add for Paint {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (color, gloss) = (self.color + other.color, self.gloss + other.gloss);
        Self { color, gloss, normal: self.normal + other.normal }
    }
}

impl Mul<f32> for Paint {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f32) -> Self {
        Self {
            color: self.color * factor,
            gloss: self.gloss * factor,
            normal: self.normal * factor,
        }
    }
}
