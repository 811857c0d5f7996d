//! The texels of one tile, and the ways to store them.

use super::jpeg::{self, JpegSteps};
use crate::FormatError;

const FLAT: u8 = 0;
const EXACT: u8 = 1;
const JPEG: u8 = 2;
/// Higher levels take several times as long on tiles, to save about a fiftieth.
const DEFLATE_LEVEL: u8 = 3;

/// The rows of a tile from the top down, with no padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileTexels {
    /// Its width and height, each from 1 to [`TILE_SIDE`](super::TILE_SIDE).
    pub size: [u32; 2],
    /// The bytes of a texel: 1 or 3.
    pub channels: usize,
    /// The texels.
    pub bytes: Vec<u8>,
}

impl TileTexels {
    /// A black tile.
    pub fn new(size: [u32; 2], channels: usize) -> Self {
        Self { size, channels, bytes: vec![0; size[0] as usize * size[1] as usize * channels] }
    }

    /// The length of a row.
    pub fn row_bytes(&self) -> usize {
        self.size[0] as usize * self.channels
    }

    /// Whether all its texels are the same.
    pub fn is_flat(&self) -> bool {
        self.bytes[self.channels..] == self.bytes[..self.bytes.len() - self.channels]
    }

    /// Stores every value as it is.
    pub fn encode_exact(&self) -> Vec<u8> {
        if self.is_flat() {
            return [&[FLAT], &self.bytes[..self.channels]].concat();
        }
        let mut differences = self.bytes.clone();
        for row in differences.chunks_mut(self.row_bytes()) {
            for at in (self.channels..row.len()).rev() {
                row[at] = row[at].wrapping_sub(row[at - self.channels]);
            }
        }
        [vec![EXACT], miniz_oxide::deflate::compress_to_vec(&differences, DEFLATE_LEVEL)].concat()
    }

    /// Stores a tile of three channels as a photograph.
    pub fn encode_jpeg(&self, steps: JpegSteps) -> Result<Vec<u8>, FormatError> {
        let mut stored = vec![JPEG];
        jpeg::encode(self, steps, &mut stored).map_err(std::io::Error::other)?;
        Ok(stored)
    }

    /// Reads what either encoder wrote for a tile of this size. `None` if it is something else.
    pub fn decode(size: [u32; 2], channels: usize, stored: &[u8]) -> Option<Self> {
        let mut tile = Self::new(size, channels);
        match stored.split_first()? {
            (&FLAT, texel) if texel.len() == channels => {
                tile.bytes = texel.repeat(tile.bytes.len() / channels);
            }
            (&EXACT, deflated) => tile.inflate(deflated)?,
            (&JPEG, scan) if channels == 3 => jpeg::decode(scan, &mut tile)?,
            _ => return None,
        }
        Some(tile)
    }

    fn inflate(&mut self, deflated: &[u8]) -> Option<()> {
        use miniz_oxide::inflate::decompress_slice_iter_to_slice as inflate;
        let length = inflate(&mut self.bytes, std::iter::once(deflated), false, true).ok()?;
        let row_bytes = self.row_bytes();
        for row in self.bytes.chunks_mut(row_bytes) {
            for at in self.channels..row.len() {
                row[at] = row[at].wrapping_add(row[at - self.channels]);
            }
        }
        (length == self.bytes.len()).then_some(())
    }
}
