//! Small copies of textures, for the simplifier.

/// A texture's first mip of at most 256 texels a side.
pub(crate) struct Swatch {
    pub width: u32,
    pub height: u32,
    /// Colour is sRGB. A mask has, in the last byte, the share of its texels that exist.
    pub texels: Vec<[u8; 4]>,
}
