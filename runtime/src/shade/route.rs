//! Checks the host's targets, and decides which of them compute can write.

use super::{ShadeError, Target};
use glam::UVec2;
use wgpu::{TextureFormat, TextureSampleType, TextureUsages};

/// The formats that a kernel can store, with their names in WGSL.
const STORAGE_FORMATS: [(TextureFormat, &str); 15] = [
    (TextureFormat::Rgba16Float, "rgba16float"),
    (TextureFormat::Rgba8Unorm, "rgba8unorm"),
    (TextureFormat::R32Float, "r32float"),
    (TextureFormat::Rg32Float, "rg32float"),
    (TextureFormat::Rgba32Float, "rgba32float"),
    (TextureFormat::Rgba8Snorm, "rgba8snorm"),
    (TextureFormat::Bgra8Unorm, "bgra8unorm"),
    (TextureFormat::Rg16Float, "rg16float"),
    (TextureFormat::Rgb10a2Unorm, "rgb10a2unorm"),
    (TextureFormat::Rg11b10Ufloat, "rg11b10ufloat"),
    (TextureFormat::Rg8Unorm, "rg8unorm"),
    (TextureFormat::Rg16Unorm, "rg16unorm"),
    (TextureFormat::Rg16Snorm, "rg16snorm"),
    (TextureFormat::Rgba16Unorm, "rgba16unorm"),
    (TextureFormat::Rgba16Snorm, "rgba16snorm"),
];

pub fn wgsl_name(format: TextureFormat) -> Option<&'static str> {
    STORAGE_FORMATS.iter().find(|entry| entry.0 == format).map(|entry| entry.1)
}

pub fn format_named(name: &str) -> Option<TextureFormat> {
    STORAGE_FORMATS.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

/// Where a program's results go.
pub struct Destination<'a> {
    /// The target of each output, with its name in errors.
    pub colors: [Option<(&'static str, Target<'a>)>; 5],
    pub depth: Option<Target<'a>>,
    pub resolve: Option<&'a wgpu::TextureView>,
    pub origin: UVec2,
    pub clear: bool,
}

/// How they get there. Colour targets come with their output's number.
#[derive(Default)]
pub struct Route<'a> {
    pub direct: Vec<(u32, Target<'a>, &'static str)>,
    pub staged: Vec<(u32, Target<'a>)>,
    pub storage_depth: Option<Target<'a>>,
    pub attached_depth: Option<Target<'a>>,
}

impl<'a> Route<'a> {
    pub fn new(destination: &Destination<'a>, size: UVec2) -> Result<Self, ShadeError> {
        let mut route = Self::default();
        let end = destination.origin.saturating_add(size);
        let mut attachments = Vec::new();
        if let Some(depth) = destination.depth {
            check_viewport("depth", depth, end)?;
            if depth.format.has_depth_aspect() {
                route.attached_depth = Some(depth);
                attachments.push(("depth", depth));
            } else if depth.format == TextureFormat::R32Float && storage_name(depth).is_some() {
                route.storage_depth = Some(depth);
            } else {
                return refuse(
                    "depth",
                    depth,
                    "needs a depth format, or R32Float with STORAGE_BINDING",
                );
            }
        }
        // Only a render pass can test against a depth attachment, so colour must go through it too.
        let needs_pass = route.attached_depth.is_some() && !destination.clear;
        for (output, color) in (0..).zip(destination.colors) {
            let Some((name, target)) = color else { continue };
            check_viewport(name, target, end)?;
            if !matches!(
                target.format.sample_type(None, None),
                Some(TextureSampleType::Float { .. })
            ) {
                return refuse(name, target, "needs a float, normalized or sRGB colour format");
            }
            match storage_name(target).filter(|_| !needs_pass) {
                Some(format) => route.direct.push((output, target, format)),
                None => {
                    route.staged.push((output, target));
                    attachments.push((name, target));
                }
            }
        }
        check_attachments(&attachments)?;
        if let (Some(resolve), Some((_, color))) = (destination.resolve, destination.colors[0]) {
            let (from, to) = (color.view.texture(), resolve.texture());
            if from.sample_count() == 1 || to.sample_count() != 1 {
                return refuse(
                    "resolve",
                    resolve.into(),
                    "needs one sample, and a colour target with more",
                );
            }
        }
        Ok(route)
    }

    pub fn needs_copy(&self) -> bool {
        !self.staged.is_empty() || self.attached_depth.is_some()
    }

    /// Half floats, unless a target would keep more than they do.
    pub fn staging_format(&self) -> TextureFormat {
        use TextureFormat::*;
        let is_precise = |format| {
            matches!(format, R32Float | Rg32Float | Rgba32Float)
                || format.required_features().contains(wgpu::Features::TEXTURE_FORMAT_16BIT_NORM)
        };
        if self.staged.iter().any(|(_, target)| is_precise(target.format)) {
            Rgba32Float
        } else {
            Rgba16Float
        }
    }
}

fn storage_name(target: Target) -> Option<&'static str> {
    let texture = target.view.texture();
    let is_storage = texture.usage().contains(TextureUsages::STORAGE_BINDING);
    wgsl_name(target.format).filter(|_| is_storage && texture.format() == target.format)
}

fn refuse<T>(name: &'static str, target: Target, cause: &'static str) -> Result<T, ShadeError> {
    Err(ShadeError::Target { target: name, format: target.format, cause })
}

fn check_viewport(name: &'static str, target: Target, end: UVec2) -> Result<(), ShadeError> {
    let size = UVec2::new(target.view.texture().width(), target.view.texture().height());
    if end.cmpgt(size).any() {
        return Err(ShadeError::ViewportOutside { target: name, size, end });
    }
    Ok(())
}

fn check_attachments(attachments: &[(&'static str, Target)]) -> Result<(), ShadeError> {
    let shape = |target: Target| {
        let texture = target.view.texture();
        // A view does not say which mip it shows, so only a texture without mips has a known size.
        let size = (texture.mip_level_count() == 1).then(|| (texture.width(), texture.height()));
        (texture.sample_count(), size)
    };
    for &(name, target) in attachments {
        let ((samples, size), (first_samples, first_size)) =
            (shape(target), shape(attachments[0].1));
        if !target.view.texture().usage().contains(TextureUsages::RENDER_ATTACHMENT) {
            return refuse(
                name,
                target,
                "cannot be written by compute here, so it needs RENDER_ATTACHMENT",
            );
        }
        if samples != first_samples || size.zip(first_size).is_some_and(|(a, b)| a != b) {
            return refuse(name, target, "differs from the other targets in size or sample count");
        }
    }
    Ok(())
}
