//! Surfaces for the host's own lighting.

use super::route::Destination;
use super::settings::{Settings, flag};
use super::{Job, Picture, Program, ShadeState, Target};
use glam::{DMat3, UVec2, Vec2};

/// How a G-buffer stores unit normals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NormalEncoding {
    /// x, y and z as they are; in a target that cannot hold negative values, as [`Self::Unsigned`].
    #[default]
    Signed,
    /// x, y and z times 0.5, plus 0.5.
    Unsigned,
    /// Two octahedral coordinates from -1 to 1, folded about z; in a target that cannot hold
    /// negative values, times 0.5, plus 0.5.
    Octahedral,
}

/// The host's G-buffer. Any target may be left out, and have any float, normalized or sRGB format.
///
/// Alpha is 1 wherever we write. An unlit material is a black metal that emits its colour.
#[derive(Clone, Copy, Debug)]
pub struct GBuffer<'a> {
    /// The base colour, linear.
    pub albedo: Option<Target<'a>>,
    /// The normal, with any normal map applied.
    pub normal: Option<Target<'a>>,
    /// Occlusion, perceptual roughness and metalness, in red, green and blue.
    pub orm: Option<Target<'a>>,
    /// Emitted light, linear.
    pub emissive: Option<Target<'a>>,
    /// The point's UV in the viewport minus its UV in the view's last frame, with v down, times
    /// `motion_scale`. It follows the camera and the instances, and leaves out `jitter`.
    pub motion: Option<Target<'a>>,
    /// As [`Targets::depth`](super::Targets::depth).
    pub depth: Option<Target<'a>>,
    /// The viewport's top left corner. Its size is the camera's.
    pub origin: UVec2,
    /// First fills the viewport with zeros and the farthest depth.
    pub clear: bool,
    /// How `normal` is stored.
    pub normals: NormalEncoding,
    /// Stores normals in the camera's space in place of the world's.
    pub view_space_normals: bool,
    /// Turns motion into the host's units: the size for pixels, `(2, -2)` for NDC, negative to
    /// point backwards.
    pub motion_scale: Vec2,
    /// The pixels, right and down, by which this frame's projection shifts the picture.
    pub jitter: Vec2,
}

impl Default for GBuffer<'_> {
    fn default() -> Self {
        Self {
            albedo: None,
            normal: None,
            orm: None,
            emissive: None,
            motion: None,
            depth: None,
            origin: UVec2::ZERO,
            clear: false,
            normals: NormalEncoding::default(),
            view_space_normals: false,
            motion_scale: Vec2::ONE,
            jitter: Vec2::ZERO,
        }
    }
}

impl<'a> GBuffer<'a> {
    pub(super) fn destination(&self) -> Destination<'a> {
        let GBuffer { albedo, normal, orm, emissive, motion, depth, origin, clear, .. } = *self;
        let colors = [
            ("albedo", albedo),
            ("normal", normal),
            ("orm", orm),
            ("emissive", emissive),
            ("motion", motion),
        ];
        let colors = colors.map(|(name, target)| Some((name, target?)));
        Destination { colors, depth, resolve: None, origin, clear, is_integer: false }
    }
}

fn is_unsigned(format: wgpu::TextureFormat) -> bool {
    use wgpu::TextureFormat::*;
    matches!(
        format.remove_srgb_suffix(),
        Rg8Unorm | Rgba8Unorm | Bgra8Unorm | Rg16Unorm | Rgba16Unorm | Rgb10a2Unorm | Rg11b10Ufloat
    )
}

/// The frame of a view's last G-buffer, its jitter, and that of the one before.
#[derive(Default)]
pub(super) struct Jitters(Option<(u64, Vec2, Vec2)>);

impl Jitters {
    fn change(&mut self, frame: u64, jitter: Vec2) -> Vec2 {
        let last = match self.0 {
            Some((then, _, before)) if then == frame => before,
            Some((_, last, _)) => last,
            None => jitter,
        };
        self.0 = Some((frame, jitter, last));
        jitter - last
    }
}

impl<'a> Job<'a> {
    pub fn gbuffer(gbuffer: &GBuffer<'a>, picture: &Picture, state: &mut ShadeState) -> Self {
        let view_axes = picture.camera.world_from_view.matrix3;
        let axes = if gbuffer.view_space_normals { view_axes.transpose() } else { DMat3::IDENTITY };
        let mut settings = Settings {
            normal_axes: [0, 1, 2].map(|axis| axes.col(axis).as_vec3().extend(0.0).into()),
            motion_scale: gbuffer.motion_scale,
            jitter_change: state.jitters.change(picture.frame, gbuffer.jitter),
            ..Settings::default()
        };
        let needs_bias = gbuffer.normal.is_some_and(|target| is_unsigned(target.format));
        settings.set(
            flag::SHADE_UNSIGNED_NORMALS,
            needs_bias || gbuffer.normals == NormalEncoding::Unsigned,
        );
        settings.set(flag::SHADE_OCTAHEDRAL_NORMALS, gbuffer.normals == NormalEncoding::Octahedral);

        Self {
            program: Program::GBuffer,
            destination: gbuffer.destination(),
            settings,
            shader: None,
        }
    }
}
