//! Checks the host's targets, and decides which of them compute can write.

use super::{ShadeError, Target};
use crate::gpu::storage_format_name;
use crate::scene::DepthOrder;
use glam::UVec2;
use wgpu::{CompareFunction, TextureFormat, TextureSampleType, TextureUsages};

/// Where a program's results go.
pub struct Destination<'a> {
    /// The target of each output, with its name in errors.
    pub colors: [Option<(&'static str, Target<'a>)>; 5],
    pub depth: Option<Target<'a>>,
    pub resolve: Option<&'a wgpu::TextureView>,
    pub origin: UVec2,
    pub clear: bool,
    /// The outputs are whole numbers.
    pub is_integer: bool,
}

/// How they get there. Colour targets come with their output's number.
#[derive(Default)]
pub struct Route<'a> {
    pub direct: Vec<(u32, Target<'a>, &'static str)>,
    pub staged: Vec<(u32, Target<'a>)>,
    pub storage_depth: Option<Target<'a>>,
    pub attached_depth: Option<Target<'a>>,
    pub resolve: Option<&'a wgpu::TextureView>,
    /// All of the above, with their names in errors.
    pub targets: Vec<(&'static str, Target<'a>)>,
    pub origin: UVec2,
    pub size: UVec2,
    pub clear: bool,
}

impl<'a> Route<'a> {
    pub fn new(destination: &Destination<'a>, size: UVec2) -> Result<Self, ShadeError> {
        let Destination { origin, clear, .. } = *destination;
        let mut route = Self { origin, size, clear, ..Self::default() };
        let end = origin.saturating_add(size);
        let mut attachments = Vec::new();
        if let Some(depth) = destination.depth {
            check_viewport("depth", depth, end)?;
            route.targets.push(("depth", depth));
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
            route.targets.push((name, target));
            let holds = target.format.sample_type(None, None);
            if destination.is_integer && !holds_ids(target.format) {
                return refuse(name, target, "needs to be R32Uint or Rg32Uint");
            } else if !destination.is_integer
                && !matches!(holds, Some(TextureSampleType::Float { .. }))
            {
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
            check_resolve(color, resolve.into())?;
            route.resolve = Some(resolve);
            route.targets.push(("resolve", resolve.into()));
        }
        Ok(route)
    }

    /// The scissor too, since that is what wgpu holds against the size of a mip.
    pub fn set_viewport(&self, pass: &mut wgpu::RenderPass) {
        let (origin, size) = (self.origin.as_vec2(), self.size.as_vec2());
        pass.set_viewport(origin.x, origin.y, size.x, size.y, 0.0, 1.0);
        pass.set_scissor_rect(self.origin.x, self.origin.y, self.size.x, self.size.y);
    }

    pub fn needs_copy(&self) -> bool {
        !self.staged.is_empty() || self.attached_depth.is_some()
    }

    /// How a pass tests and writes the attached depth.
    pub fn depth_state(&self, order: DepthOrder) -> Option<wgpu::DepthStencilState> {
        // Equal depths pass, so that a second pass writes the pixels that the first did.
        let compare = match order {
            _ if self.clear => CompareFunction::Always,
            DepthOrder::Forward => CompareFunction::LessEqual,
            DepthOrder::Reversed => CompareFunction::GreaterEqual,
        };
        self.attached_depth.map(|target| wgpu::DepthStencilState {
            format: target.format,
            depth_write_enabled: Some(true),
            depth_compare: Some(compare),
            stencil: Default::default(),
            bias: Default::default(),
        })
    }

    pub fn staging_format(&self) -> TextureFormat {
        Self::staging_format_for(self.staged.iter().map(|(_, target)| target.format))
    }

    /// Half floats, unless a target would keep more than they do.
    pub fn staging_format_for(formats: impl IntoIterator<Item = TextureFormat>) -> TextureFormat {
        use TextureFormat::*;
        let is_precise = |format| {
            matches!(format, R32Float | Rg32Float | Rgba32Float)
                || holds_ids(format)
                || format.required_features().contains(wgpu::Features::TEXTURE_FORMAT_16BIT_NORM)
        };
        if formats.into_iter().any(is_precise) { Rgba32Float } else { Rgba16Float }
    }
}

pub fn holds_ids(format: TextureFormat) -> bool {
    matches!(format, TextureFormat::R32Uint | TextureFormat::Rg32Uint)
}

fn storage_name(target: Target) -> Option<&'static str> {
    let texture = target.view.texture();
    let is_storage = texture.usage().contains(TextureUsages::STORAGE_BINDING);
    storage_format_name(target.format).filter(|_| is_storage && texture.format() == target.format)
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

fn check_resolve(color: Target, resolve: Target) -> Result<(), ShadeError> {
    let (from, to) = (color.view.texture(), resolve.view.texture());
    let cause = if from.sample_count() == 1 || to.sample_count() != 1 {
        "needs one sample, and a colour target with more"
    } else if to.format().remove_srgb_suffix() != color.format.remove_srgb_suffix() {
        "needs the colour target's format"
    } else if to.mip_level_count() == 1
        && [to.width(), to.height()] != [from.width(), from.height()]
    {
        "needs the colour target's size"
    } else {
        return Ok(());
    };
    refuse("resolve", resolve, cause)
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
