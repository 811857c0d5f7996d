//! A frame's copies, kept until it is clear that the host did not drop their encoder.

use crate::gpu::Receipt;
use wgpu::{CommandEncoder, Extent3d, Origin3d, TexelCopyTextureInfo, TextureView};

/// A corner of a box in a texture.
pub type Place = (TextureView, Origin3d);

pub enum Source {
    Buffer { buffer: wgpu::Buffer, offset: u64, pitch: u32 },
    Texture(Place),
}

#[derive(Default)]
pub struct Journal {
    copies: Vec<(Source, Place, Extent3d)>,
    receipt: Option<Receipt>,
}

impl Journal {
    /// Starts a frame. Returns whether the last one's copies were lost, and so stay to be repeated.
    pub fn begin(&mut self) -> bool {
        let was_lost = self.receipt.take().is_some_and(|receipt| receipt.was_dropped());
        if !was_lost {
            self.copies.clear();
        }
        was_lost
    }

    pub fn copy(&mut self, from: Source, to: Place, size: Extent3d) {
        self.copies.push((from, to, size));
    }

    pub fn record(&mut self, encoder: &mut CommandEncoder) {
        for (from, to, size) in &self.copies {
            match *from {
                Source::Buffer { ref buffer, offset, pitch } => {
                    let bytes_per_row = Some(pitch);
                    let layout =
                        wgpu::TexelCopyBufferLayout { offset, bytes_per_row, rows_per_image: None };
                    let from = wgpu::TexelCopyBufferInfo { buffer, layout };
                    encoder.copy_buffer_to_texture(from, copy_info(to), *size);
                }
                Source::Texture(ref from) => {
                    encoder.copy_texture_to_texture(copy_info(from), copy_info(to), *size)
                }
            }
        }
        self.receipt = (!self.copies.is_empty()).then(|| Receipt::of(encoder));
    }
}

fn copy_info((view, origin): &Place) -> TexelCopyTextureInfo<'_> {
    TexelCopyTextureInfo { origin: *origin, ..view.texture().as_image_copy() }
}
