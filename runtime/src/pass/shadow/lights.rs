//! The lights of a frame, and the records that the shaders read them from. See `pool.wesl`.

use super::HostCaster;
use crate::Error;
use crate::gpu::wgsl::shadow::place::{ANCHOR_PAGES, PAGE_INNER, UNIT_LEVEL};
use crate::gpu::wgsl::shadow::pool::{MOST_LIGHTS, SUN_LEVELS};
use crate::pass::hiz::Occluder;
use crate::scene::split_position;
use bytemuck::{Pod, Zeroable};
use glam::{DMat3, DVec3, Vec3};

/// What casts and receives shadows in a frame, besides the view's virtual geometry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shadows<'a> {
    /// The direction towards the sun, in world space, if there is one.
    pub to_sun: Option<Vec3>,
    /// At most [`ShadowLight::MOST`]. A light keeps its pages while it keeps its index.
    pub lights: &'a [ShadowLight],
    /// The host's own casters. A page is drawn again when an entry that touches it differs from the
    /// last frame's at that index.
    pub casters: &'a [HostCaster],
    /// The depth of the host's own surfaces, so that their pixels get pages too.
    pub receivers: Option<Occluder<'a>>,
}

impl Shadows<'_> {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.to_sun.is_some_and(|to_sun| to_sun.as_dvec3().try_normalize().is_none()) {
            Err(Error::InvalidShadows("the direction to the sun must be finite and not zero"))
        } else if self.lights.len() > ShadowLight::MOST {
            Err(Error::InvalidShadows("a view has at most 1,024 shadowed lights"))
        } else {
            self.lights.iter().try_for_each(ShadowLight::check)
        }
    }
}

/// A point or spot light. Turning a spot, or changing its cone, draws no page again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShadowLight {
    /// In world space.
    pub position: DVec3,
    /// How far it reaches.
    pub range: f32,
    /// What is nearer than this, as its own bulb, casts no shadow. By default a thousandth of the range.
    pub near: f32,
    /// Where its cone points.
    pub direction: Vec3,
    /// The cone's whole opening, in radians. From 2π it shines everywhere.
    pub angle: f32,
}

impl ShadowLight {
    /// How many a view can have.
    pub const MOST: usize = MOST_LIGHTS as usize;

    /// One that shines everywhere.
    pub fn point(position: DVec3, range: f32) -> Self {
        Self::spot(position, Vec3::NEG_Y, std::f32::consts::TAU, range)
    }

    /// One that shines within a cone.
    pub fn spot(position: DVec3, direction: Vec3, angle: f32, range: f32) -> Self {
        Self { position, range, near: range * 1e-3, direction, angle }
    }

    fn check(&self) -> Result<(), Error> {
        let Self { position, range, near, direction, angle } = *self;
        if !position.is_finite() || direction.as_dvec3().try_normalize().is_none() {
            Err(Error::InvalidShadows("a light needs a finite position, and a direction"))
        } else if !(0.0 < near && near < range && range.is_finite() && angle >= 0.0) {
            Err(Error::InvalidShadows("a light needs 0 < near < range, and an angle of 0 or more"))
        } else {
            Ok(())
        }
    }

    pub(super) fn record(&self, eye: DVec3) -> LightRecord {
        let (cell, offset) = split_position(self.position);
        let is_spot = self.angle < std::f32::consts::TAU;
        let direction = self.direction.as_dvec3().normalize_or_zero().as_vec3();
        LightRecord {
            position: (self.position - eye).as_vec3().into(),
            range: self.range,
            direction: (direction * f32::from(is_spot)).into(),
            cosine: if is_spot { (self.angle / 2.0).cos() } else { -1.0 },
            cell: cell.into(),
            near: self.near,
            offset: offset.extend(0.0).into(),
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct LightRecord {
    position: [f32; 3],
    range: f32,
    direction: [f32; 3],
    cosine: f32,
    cell: [i32; 3],
    near: f32,
    offset: [f32; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct LevelRecord {
    eye: [f32; 4],
    cell: [i32; 4],
    offset: [f32; 4],
    from_parent: [i32; 4],
}

/// Right, down and forward, as the sun looks.
pub(super) fn sun_axes(to_sun: Vec3) -> DMat3 {
    let forward = -to_sun.as_dvec3().normalize();
    let right = forward.cross(DVec3::Y).normalize_or(DVec3::X);
    DMat3::from_cols(right, forward.cross(right), forward)
}

/// The anchors depend on the eye alone, and not on where it has been, so a kept page is the very one
/// that would be drawn.
pub(super) fn sun_levels(axes: DMat3, eye: DVec3) -> [LevelRecord; SUN_LEVELS as usize] {
    let eye = axes.transpose() * eye;
    let texel = |level: usize| 2f64.powi(level as i32 - UNIT_LEVEL as i32);
    let page = |level| texel(level) * f64::from(PAGE_INNER);
    let spacing = f64::from(ANCHOR_PAGES);
    let anchor_pages = |level| (eye / (page(level) * spacing)).round() * spacing;
    std::array::from_fn(|level| {
        let anchor = anchor_pages(level) * page(level);
        let (cell, offset) = split_position(axes * anchor);
        let from_parent = anchor_pages(level) - 2.0 * anchor_pages(level + 1);
        LevelRecord {
            eye: ((eye - anchor) / texel(level)).as_vec3().extend(0.0).into(),
            cell: cell.extend(0).into(),
            offset: offset.extend(0.0).into(),
            from_parent: from_parent.as_ivec3().extend(0).into(),
        }
    })
}
