//! Which instance and node each pixel shows, for outlines and selection.

use super::route::Destination;
use super::settings::{Settings, flag};
use super::{Job, Program, Target};
use glam::UVec2;

/// Where ids go.
#[derive(Clone, Copy, Debug)]
pub struct IdTarget<'a> {
    /// `R32Uint` or `Rg32Uint`. Red gets the instance's [`number`](crate::InstanceId::number), which is
    /// never 0. Green gets the index of the node in its asset, plus 1.
    pub ids: Target<'a>,
    /// As [`Targets::depth`](super::Targets::depth).
    pub depth: Option<Target<'a>>,
    /// The viewport's top left corner. Its size is the camera's.
    pub origin: UVec2,
    /// First fills the viewport with zeros and the farthest depth.
    pub clear: bool,
    /// Counts blended surfaces as opaque, in the depth too. Otherwise they are left out.
    pub with_blended: bool,
}

impl<'a> IdTarget<'a> {
    /// Replaces what the target holds, with no depth test.
    pub fn cleared(ids: impl Into<Target<'a>>) -> Self {
        Self { ids: ids.into(), depth: None, origin: UVec2::ZERO, clear: true, with_blended: false }
    }
}

impl<'a> Job<'a> {
    pub fn ids(target: &IdTarget<'a>) -> Self {
        let IdTarget { ids, depth, origin, clear, with_blended } = *target;
        let colors = [Some(("ids", ids)), None, None, None, None];
        let destination =
            Destination { colors, depth, resolve: None, origin, clear, is_integer: true };
        let mut settings = Settings::default();
        settings.set(flag::SHADE_PICK_NEAREST, with_blended);
        Self { program: Program::Ids, destination, settings, shader: None }
    }
}
