//! Tiles: their codings and their tree.

use crate::fixture::file_with_texture;
use proptest::prelude::*;
use vgeo_format::*;

/// Says which mip and texel it is.
fn signature(mip: u32, x: u32, y: u32) -> [u8; 3] {
    [(x + 7 * y + 50 * mip) as u8, (x / 3 + mip) as u8, (y / 3) as u8]
}

pub fn signed(shape: TextureShape) -> Texture {
    let channels = shape.kind.channels();
    let paint = |tile: TileId| {
        let mut texels = TileTexels::new(shape.tile_size(tile), channels);
        let is_root = tile == shape.root();
        for mip in tile.mip..if is_root { shape.mip_count() } else { tile.mip + 1 } {
            let left = if is_root { shape.column_in_root(mip) } else { 0 };
            let [width, height] = if is_root { shape.mip_size(mip) } else { texels.size };
            for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
                let at = (y * texels.size[0] + left + x) as usize * channels;
                let texel = signature(mip, tile.x * TILE_SIDE + x, tile.y * TILE_SIDE + y);
                texels.bytes[at..][..channels].copy_from_slice(&texel[..channels]);
            }
        }
        texels.encode_exact()
    };
    let mips = (0..=shape.root().mip).map(|mip| shape.tiles(mip).map(paint).collect());
    Texture::from_tiles(shape, mips.collect())
}

#[test]
fn every_mip_of_any_shape_is_read_back() {
    let sizes = [[1, 1], [2, 1], [32, 32], [33, 5], [1, 300], [257, 130], [65536, 1]];
    for (kind, [width, height]) in TextureKind::ALL.into_iter().cycle().zip(sizes) {
        let shape = TextureShape { kind, width, height };
        let reader = Reader::new(file_with_texture(&signed(shape))).unwrap();
        assert_eq!(shape.mip_size(shape.mip_count() - 1), [1, 1]);
        for mip in 0..shape.mip_count() {
            let texels = reader.read_texels(0, mip).unwrap();
            assert_eq!([texels.width, texels.height], shape.mip_size(mip));
            for (at, texel) in (0..).zip(texels.rgba.chunks(4)) {
                let [red, green, blue] = signature(mip, at % texels.width, at / texels.width);
                let color = if kind == TextureKind::Mask { [red; 3] } else { [red, green, blue] };
                assert_eq!((&texel[..3], texel[3]), (&color[..], 255), "{shape:?}, mip {mip}");
            }
        }
        assert!(matches!(reader.read_texels(0, shape.mip_count()), Err(FormatError::Missing(_))));
    }
}

#[test]
fn damage_is_found_in_its_own_tile_and_spares_the_coarser_mips() {
    let shape = TextureShape { kind: TextureKind::Color, width: 300, height: 200 };
    let mut file = file_with_texture(&signed(shape));
    let tiles = Reader::new(file.clone()).unwrap().tables().textures[0].blobs()[1];
    file[tiles.offset as usize + 9] ^= 1;
    let reader = Reader::new(file).unwrap();
    assert!(matches!(
        reader.check_texture(0),
        Err(FormatError::MipChecksum { texture: 0, mip: 0 })
    ));
    assert!(reader.read_texels(0, 1).is_ok());
}

#[test]
fn a_link_that_leaves_the_texture_or_a_size_that_its_bytes_cannot_hold_is_refused() {
    let sound = signed(TextureShape { kind: TextureKind::Data, width: 64, height: 64 });
    let mut astray = sound.clone();
    astray.root[0] = 1;
    let reader = Reader::new(file_with_texture(&astray)).unwrap();
    assert!(matches!(reader.check_texture(0), Err(FormatError::InvalidTile { mip: 1, .. })));
    for [width, height] in [[65536, 65536], [65537, 1], [0, 64]] {
        let shape = TextureShape { width, height, ..sound.shape };
        let opened = Reader::new(file_with_texture(&Texture { shape, ..sound.clone() }));
        assert!(matches!(opened, Err(FormatError::InvalidTables(_))), "{width}×{height}");
    }
}

#[test]
fn a_version_1_mip_is_read_whole_once_and_then_tile_by_tile() {
    let shape = TextureShape { kind: TextureKind::Mask, width: 512, height: 512 };
    let (mut file, mut mips) = (Vec::new(), Vec::new());
    for mip in 0..10 {
        let across = shape.mip_size(mip)[0].div_ceil(4);
        let solid = |at| [signature(mip, at % across, at / across)[0], 0, 0, 0, 0, 0, 0, 0];
        let blocks = Vec::from_iter((0..across * across).flat_map(solid));
        let (offset, bytes) = (file.len() as u64, blocks.len() as u64);
        mips.push(Blob { offset, bytes, checksum: ContentHash::of(&blocks) });
        file.extend(blocks);
    }
    let stored = StoredTexture { shape, storage: TextureStorage::Blocks(mips) };
    let read = |reader: &TileReader, file: &[u8], tile| {
        let range = reader.range(tile, TileLink::default());
        let bytes = &file[range.start as usize..range.end as usize];
        reader.decode(tile, TileLink::default(), bytes).map(|it| (it.texels.bytes, bytes.len()))
    };
    let reader = TileReader::new(0, &stored);
    for (index, tile) in shape.tiles(0).enumerate() {
        let (texels, bytes_read) = read(&reader, &file, tile).unwrap();
        assert_eq!(bytes_read > 128 * 32 * 8, index == 0);
        for (at, texel) in (0..).zip(texels) {
            assert_eq!(texel, signature(0, 32 * tile.x + at % 128 / 4, 32 * tile.y + at / 512)[0]);
        }
    }
    file[0] ^= 1;
    let [first, second] = [0, 1].map(|x| TileId { mip: 0, x, y: 0 });
    assert!(read(&reader, &file, first).is_err() && read(&reader, &file, second).is_ok());
    assert!(read(&TileReader::new(0, &stored), &file, second).is_err());
}

fn waves(size: [u32; 2]) -> TileTexels {
    let mut tile = TileTexels::new(size, 3);
    for (at, value) in (0..).zip(&mut tile.bytes) {
        let (x, y, channel) = (at / 3 % size[0], at / 3 / size[0], at % 3);
        *value = (128.0 + 100.0 * ((x + 2 * y) as f32 / 23.0 + channel as f32).sin()) as u8;
    }
    tile
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_photograph_of_any_size_comes_back_close_and_survives_damage(
        size in [prop_oneof![1..20u32, 1..=128u32], prop_oneof![1..20u32, 1..=128u32]],
        channels in prop::sample::select(
            &[JpegChannels::Separate, JpegChannels::LumaChroma, JpegChannels::LumaHalfChroma][..]
        ),
        (at, byte) in (any::<prop::sample::Index>(), any::<u8>()),
    ) {
        let tile = waves(size);
        let mut stored = tile.encode_jpeg(JpegSteps { channels, steps: [2, 3] }).unwrap();
        let decoded = TileTexels::decode(size, 3, &stored).unwrap();
        let worst = tile.bytes.iter().zip(&decoded.bytes).map(|(a, b)| a.abs_diff(*b)).max();
        let allowed = if channels == JpegChannels::LumaHalfChroma { 12 } else { 6 };
        prop_assert!(worst <= Some(allowed), "{worst:?}");

        *at.get_mut(&mut stored) = byte;
        let damaged = TileTexels::decode(size, 3, &stored);
        prop_assert!(damaged.is_none_or(|it| it.bytes.len() == tile.bytes.len()));
    }

    #[test]
    fn exact_tiles_come_back_the_same_and_only_at_their_own_size(
        width in 1..20u32,
        texels in prop::collection::vec(prop_oneof![Just(9), any::<u8>()], 60..600),
        channels in prop::sample::select(&[1usize, 3][..]),
    ) {
        let height = (texels.len() / channels / width as usize).min(128) as u32;
        let mut tile = TileTexels::new([width, height], channels);
        tile.bytes = texels[..tile.bytes.len()].to_vec();
        let stored = tile.encode_exact();
        prop_assert!(tile.is_flat() || TileTexels::decode([width + 1, height], channels, &stored).is_none());
        prop_assert_eq!(TileTexels::decode(tile.size, channels, &stored), Some(tile));
    }
}
