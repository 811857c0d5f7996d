//! Small copies of textures, for the simplifier.

/// A texture's first mip of at most 256 texels a side.
pub(crate) struct Swatch {
    pub width: u32,
    pub height: u32,
    /// Colour is sRGB. The last byte is a texel's weight in coarser mips; in a mask, the share of its texels that exist.
    pub texels: Vec<[u8; 4]>,
}
