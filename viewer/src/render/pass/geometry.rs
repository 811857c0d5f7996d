//! The runtime's part of the frame: streaming, visibility and the G-buffer.

use anyhow::Result;
use glam::UVec2;
use vgeo::asset::AssetEvent;
use vgeo::shade;
use vgeo::wgpu::{CommandEncoder, TextureFormat};

use crate::render::{Frame, Pass};

/// The pass that culls, rasterizes and builds Hi-Z for the main view.
pub const VISIBILITY: &str = "visibility";

/// What both kinds of geometry write. They fill the 32 bytes that a render pass may have.
pub const SURFACE_TARGETS: [(&str, TextureFormat); 4] = [
    ("albedo", TextureFormat::Rgba16Float),
    ("normal", TextureFormat::Rgba16Float),
    ("orm", TextureFormat::Rgba8Unorm),
    ("emissive", TextureFormat::Rgba16Float),
];

pub struct Streaming;

impl Pass for Streaming {
    fn name(&self) -> &'static str {
        "prepare"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        let events = frame.stage.vgeo.prepare(encoder);
        if events.iter().any(|event| matches!(event, AssetEvent::Reloaded(_))) {
            frame.stage.measure();
        }
        frame.stage.events.extend(events);
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}

pub struct Visibility {
    /// Whether `mesh depth` hides clusters.
    pub behind_meshes: bool,
}

impl Pass for Visibility {
    fn name(&self) -> &'static str {
        VISIBILITY
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        let Frame { stage, view, camera, .. } = frame;
        if self.behind_meshes && !stage.meshes.is_empty() && frame.settings.frozen.is_none() {
            let depth = frame.resources.texture("mesh depth");
            let occluder = vgeo::Occluder { depth, origin: UVec2::ZERO };
            return Ok(stage.vgeo.rasterize_behind(encoder, view, camera, &occluder)?);
        }
        Ok(stage.vgeo.rasterize(encoder, view, camera)?)
    }

    fn streams(&self) -> bool {
        true
    }
}

/// Every target is a storage texture, depth too, so that the runtime needs no render pass.
pub struct GBuffer;

impl Pass for GBuffer {
    fn name(&self) -> &'static str {
        "gbuffer"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let others = [("motion", TextureFormat::Rgba16Float), ("depth", TextureFormat::R32Float)];
        for (name, format) in SURFACE_TARGETS.into_iter().chain(others) {
            frame.resources.declare_texture(name, frame.size(), format);
        }
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        let target = |name| Some(frame.resources.texture(name).into());
        let gbuffer = shade::GBuffer {
            albedo: target("albedo"),
            normal: target("normal"),
            orm: target("orm"),
            emissive: target("emissive"),
            motion: target("motion"),
            depth: target("depth"),
            clear: true,
            jitter: frame.jitter,
            ..Default::default()
        };
        Ok(frame.stage.vgeo.write_gbuffer(encoder, frame.view, &gbuffer)?)
    }

    fn streams(&self) -> bool {
        true
    }
}
