//! Measures how finely the hardware rasterizer snaps vertices, so that compute can meet it without a seam.

use super::raster::{canvas_attachment, canvas_shape, canvas_state};
use crate::gpu::wgsl::raster::precision::{NOTE_SNAPPED, TRIANGLES};
use crate::gpu::{Binding, Gpu, Readback, Render, STORAGE, Variants};
use glam::UVec2;
use std::task::Poll;

/// What Direct3D demands, and nearly every device has.
pub(crate) const USUAL_BITS: u32 = 8;
/// Vulkan demands the first. Past the second, a vertex's own rounding is the greater error.
const BITS: [u32; 2] = [4, 12];

pub(crate) struct Precision {
    pipeline: Variants<Render>,
    asked: Option<Readback>,
    bits: Option<u32>,
}

impl Precision {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            pipeline: gpu.render_pipeline(&NOTE_SNAPPED, canvas_state(None)),
            asked: None,
            bits: None,
        }
    }

    /// The sub-pixel bits. The answer comes a frame or two after the first call, before any asset.
    pub fn bits(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> u32 {
        if self.bits.is_none() {
            match self.asked.as_ref().map(Readback::poll) {
                Some(Poll::Pending) => {}
                Some(Poll::Ready(Some(bytes))) => {
                    let first_snapped = TRIANGLES - bytemuck::pod_read_unaligned::<u32>(&bytes);
                    self.bits = Some(first_snapped.clamp(BITS[0], BITS[1]));
                }
                _ => self.asked = self.ask(gpu, encoder),
            }
        }
        self.bits.unwrap_or(USUAL_BITS)
    }

    fn ask(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Option<Readback> {
        let canvas = gpu.try_texture("precision", canvas_shape(UVec2::new(TRIANGLES, 1))).ok()?;
        let answer = gpu.buffer("precision", 4, STORAGE);
        let mut recorder = gpu.record(encoder, &[]);
        let mut pass = recorder.render_pass("precision", &[canvas_attachment(&canvas)], None);
        let own = [(Binding::FirstSnapped, (&answer).into())];
        recorder.bind_render(&mut pass, self.pipeline.variant(recorder.features).get(), &own);
        pass.draw(0..3 * TRIANGLES, 0..1);
        drop(pass);
        Some(Readback::new(gpu, recorder.encoder(), &answer, 4))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_probe_finds_the_eight_bits_of_the_devices_that_run_these_tests() {
        let plain = &*vgeo_rig::PLAIN;
        let gpu = Gpu::new(&plain.device, &plain.queue, None);
        let mut precision = Precision::new(&gpu);
        // A host may drop its first encoder.
        precision.bits(&gpu, &mut gpu.device.create_command_encoder(&Default::default()));
        let bits = plain.wait_for(|| {
            plain.run(|encoder| precision.bits(&gpu, encoder));
            precision.bits
        });
        assert_eq!(bits, 8);
    }
}
