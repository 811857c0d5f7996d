//! Any bytes as the texels of a tile, whose size and channels are the first two.

#![no_main]

use vgeo_format::{TILE_SIDE, TileTexels};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [width, height, stored @ ..] = bytes else { return };
    let size = [width, height].map(|&side| u32::from(side) % TILE_SIDE + 1);
    let channels = if *width < 128 { 3 } else { 1 };
    if let Some(tile) = TileTexels::decode(size, channels, stored) {
        assert_eq!(tile.bytes.len(), (size[0] * size[1]) as usize * channels);
    }
});
