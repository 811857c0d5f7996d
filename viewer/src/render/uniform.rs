//! The `frame` uniform of `frame.wgsl`, and what it needs from the frames before.

use bytemuck::{Pod, Zeroable};
use glam::{DVec2, Mat4, UVec2, Vec2, Vec3, Vec4};

use super::Settings;
use crate::camera::clip_from_relative;
use crate::scene::{Passes, Stage};

pub const JITTER_PHASES: u32 = 64;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct FrameUniform {
    clip_from_world: Mat4,
    previous_clip_from_world: Mat4,
    rays: [Vec4; 3],
    to_sun: Vec3,
    pub near: f32,
    size: UVec2,
    output_size: UVec2,
    pub jitter: Vec2,
    age: u32,
    rest: u32,
    exposure: f32,
    sharpness: f32,
    haze: f32,
    light_count: u32,
}

/// The default is an empty history, after which the same frames give the same picture.
#[derive(Default)]
pub struct History {
    /// The last frame's settings, and its stage's revision, page loads and time.
    last: Option<(Settings, [u64; 3])>,
    passes: Passes,
    age: u32,
    /// Frames for which nothing has changed.
    pub rest: u32,
}

impl History {
    /// The next frame's camera and uniform.
    pub fn advance(&mut self, settings: &Settings, stage: &Stage) -> (vgeo::Camera, FrameUniform) {
        let assets = stage.vgeo.assets();
        let now = (*settings, [stage.revision, assets.stats().loads, stage.time.to_bits()]);
        let before = self.last.replace(now).filter(|(before, _)| {
            before.is_deferred() == settings.is_deferred()
                && before.size == settings.size
                && before.render_size() == settings.render_size()
        });
        self.age = if before.is_some() { self.age.saturating_add(1) } else { 0 };
        let has_same_passes =
            std::mem::replace(&mut self.passes, stage.passes.clone()) == stage.passes;
        self.rest = if before == Some(now) && has_same_passes && assets.is_settled() {
            self.rest.saturating_add(1)
        } else {
            0
        };

        let (pose, size) = (settings.pose, settings.render_size());
        let near = settings.near.unwrap_or(pose.near(stage.bounds()));
        let jitter = settings.shift
            + if settings.is_deferred() { halton(self.age % JITTER_PHASES) } else { Vec2::ZERO };
        let camera = pose.camera(size, near, jitter);
        let previous =
            before.map_or(pose, |(before, _)| before.pose).camera(size, near, Vec2::ZERO);
        let half = pose.slopes(size) * DVec2::new(1.0, -1.0);
        let rays = [
            (half * DVec2::X * 2.0).extend(0.0),
            (half * DVec2::Y * 2.0).extend(0.0),
            (-half).extend(-1.0),
        ];
        let uniform = FrameUniform {
            clip_from_world: clip_from_relative(&camera, pose.eye),
            previous_clip_from_world: clip_from_relative(&previous, pose.eye),
            rays: rays.map(|ray| (pose.axes() * ray).as_vec3().extend(0.0)),
            to_sun: settings.sun.direction().as_vec3(),
            near,
            size,
            output_size: settings.size,
            jitter,
            age: self.age,
            rest: self.rest,
            exposure: settings.exposure,
            sharpness: settings.sharpness,
            haze: stage.haze,
            light_count: stage.lights.len() as u32,
        };
        (camera, uniform)
    }
}

/// Points that spread evenly over a pixel, about its centre.
pub fn halton(index: u32) -> Vec2 {
    let mirrored = |base: u32| {
        let (mut digits, mut place, mut sum) = (index + 1, 1.0, 0.0);
        while digits > 0 {
            place /= base as f32;
            sum += (digits % base) as f32 * place;
            digits /= base;
        }
        sum
    };
    Vec2::new(mirrored(2), mirrored(3)) - 0.5
}
