//! A frame's copies, kept until it is clear that the host did not drop their encoder.

use crate::gpu::{Gpu, Receipt, catch};
use wgpu::{CommandEncoder, Extent3d, Origin3d, TexelCopyTextureInfo, TextureView};

/// A corner of a box in a texture.
pub type Place = (TextureView, Origin3d);

/// Rows of texels, ready to be copied.
pub struct Staged {
    buffer: wgpu::Buffer,
    pitch: u32,
}

impl Staged {
    /// `None` if the device is lost or has no memory.
    pub fn new(gpu: &Gpu, rows: &[u8], pitch: u32) -> Option<Self> {
        let (buffer, error) = catch(&gpu.device, || {
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("vgeo tile upload"),
                size: rows.len() as u64,
                usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: true,
            })
        });
        error.is_none().then(|| buffer.get_mapped_range_mut(..).ok())??.copy_from_slice(rows);
        buffer.unmap();
        Some(Self { buffer, pitch })
    }
}

pub enum Source {
    Staged(Staged),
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
                Source::Staged(Staged { ref buffer, pitch }) => {
                    let bytes_per_row = Some(pitch);
                    let layout =
                        wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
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
