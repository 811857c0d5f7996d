//! Turns a view's visibility buffer into what the host asks for.
//!
//! | The host wants | It calls |
//! | --- | --- |
//! | Lit colour among its own meshes | [`Renderer::draw_lit`], or [`Renderer::shade_lit`] |
//! | Its G-buffer filled | [`Renderer::write_gbuffer`] |
//! | A material of its own, in either | [`Renderer::create_shader`] |
//! | Depth, or a shadow map | [`Renderer::write_depth`], [`Renderer::write_shadow`] |
//! | What is under the cursor | [`Renderer::pick`] |
//! | To see what is wrong | [`Renderer::shade_debug`] |
//!
//! All but `draw_lit` follow a [`Renderer::rasterize`] of the same view in the same frame, and any
//! number of them may. Shading runs in compute. It writes a target directly if that has
//! `STORAGE_BINDING`; otherwise a full-screen pass copies the result.

mod bins;
mod copy;
mod debug;
mod depth;
mod error;
mod gbuffer;
mod host;
mod kernel;
mod lit;
mod pick;
mod resources;
mod route;
mod settings;
mod target;

pub use debug::{DebugView, LegendEntry, UnknownDebugView};
pub use depth::DepthTarget;
pub use error::ShadeError;
pub use gbuffer::{GBuffer, NormalEncoding};
pub use host::{ShaderDescriptor, ShaderId};
pub use lit::Lighting;
pub use pick::{Hit, Pick};
pub(crate) use resources::ViewShading;
pub use target::{Target, Targets};

use crate::view::Drawn;
use crate::{Renderer, View, ViewKind};
use route::{Destination, Route};
use settings::Settings;
use std::collections::HashMap;
use vgeo_shaders::shading::Program;

/// The pipelines of shading, each compiled when it is first needed, and the host's shaders.
#[derive(Default)]
pub(crate) struct Shading {
    kernels: HashMap<kernel::Key, kernel::Kernel>,
    copies: HashMap<copy::Key, copy::Copier>,
    sorter: Option<bins::Sorter>,
    picker: Option<pick::Picker>,
    host_shaders: Vec<host::HostShader>,
    /// How many a kernel may write.
    storage_textures: usize,
}

impl Shading {
    pub fn new(device: &wgpu::Device) -> Self {
        let storage_textures = device.limits().max_storage_textures_per_shader_stage as usize;
        Self { storage_textures, ..Self::default() }
    }
}

impl Renderer {
    /// What the view's visibility buffer holds, if `program` can run on it; `None` if it has no pixels.
    fn drawn_for(&self, view: &View, program: Program) -> Result<Option<Drawn>, ShadeError> {
        let label = || view.label().to_owned();
        match view.drawn {
            _ if view.kind == ViewKind::Shadow && program != Program::Depth => {
                Err(ShadeError::DepthOnlyView(label()))
            }
            Some(drawn) if drawn.frame != self.frame => Err(ShadeError::NotRasterized(label())),
            Some(drawn) if program == Program::DebugCounters && !drawn.diagnostics => {
                Err(ShadeError::NoCounters(label()))
            }
            drawn => Ok(drawn),
        }
    }

    /// Runs a program over a view, and brings its results to their destination.
    fn shade(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        view: &mut View,
        program: Program,
        destination: &Destination,
        mut settings: Settings,
    ) -> Result<(), ShadeError> {
        let Some(drawn) = self.drawn_for(view, program)? else { return Ok(()) };
        let route = Route::new(destination, drawn.camera.size)?;
        let has_materials = matches!(program, Program::Lit | Program::GBuffer);
        let host_shaders = if has_materials { self.shading.host_shaders.len() as u8 } else { 0 };
        settings.host_shaders = host_shaders.into();
        settings.origin = destination.origin;
        settings.set(settings::CLEAR, destination.clear);

        let mut call = resources::Call::begin(self, encoder, view, &drawn, &settings);
        if host_shaders > 0 {
            bins::sort(&mut call);
        }
        kernel::dispatch(&mut call, program, &route, host_shaders);
        copy::record(&mut call, destination, &route);
        Ok(())
    }
}
