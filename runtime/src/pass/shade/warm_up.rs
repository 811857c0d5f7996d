//! What a host says of the calls that it will make.

use super::{DepthTarget, GBuffer, Job, Lighting, Program, Settings, Targets};

/// The targets that the host will shade, for [`Renderer::warm_up`](crate::Renderer::warm_up). Only
/// their formats, usages and sample counts matter, and whether they are cleared.
#[derive(Clone, Copy, Debug, Default)]
pub struct WarmUp<'a> {
    /// For `draw_lit` and `shade_lit`.
    pub lit: &'a [Targets<'a>],
    /// For `shade_blended`.
    pub blended: &'a [Targets<'a>],
    /// For `write_gbuffer`.
    pub gbuffers: &'a [GBuffer<'a>],
    /// For `write_depth` and `write_shadow`.
    pub depths: &'a [DepthTarget<'a>],
    /// Whether the views have [`shadows`](crate::View::shadows).
    pub shadows: bool,
}

impl<'a> WarmUp<'a> {
    pub(crate) fn jobs(self) -> impl Iterator<Item = Job<'a>> {
        let lit = self.lit.iter().map(|it| Job::lit(it, &Lighting::default()));
        let blended = self.blended.iter().map(|it| Job::blended(it, &Lighting::default(), None));
        let gbuffers = self.gbuffers.iter().map(|it| Job {
            program: Program::GBuffer,
            destination: it.destination(),
            settings: Settings::default(),
            shader: None,
        });
        lit.chain(blended).chain(gbuffers).chain(self.depths.iter().map(Job::depth))
    }
}
