//! One picture, warm above cool, in every way that a file can hold it.

use super::*;
use crate::texture::picture::Picture;
use crate::texture::tests::distance;
use image::ImageEncoder;

const SIZE: [u32; 2] = [24, 32];
const COLORS: [[u8; 3]; 2] = [[200, 100, 50], [20, 120, 220]];

fn rows<T>(texel: impl Fn([u8; 3]) -> Vec<T>) -> Vec<T> {
    (0..SIZE[0] * SIZE[1]).flat_map(|at| texel(COLORS[(at / SIZE[0] / 16) as usize])).collect()
}

fn upside_down<T>(texel: impl Fn([u8; 3]) -> Vec<T>) -> Vec<T> {
    rows(|color| texel(COLORS[usize::from(color == COLORS[0])]))
}

fn linear(color: [u8; 3]) -> [f32; 3] {
    color.map(|byte| Transfer::srgb().decode(byte))
}

fn read(bytes: Vec<u8>, meaning: Meaning) -> Picture {
    let image = Image { name: "misnamed.png".into(), data: ImageData::Encoded(bytes) };
    let picture = Picture::from(decode_as(&image, meaning).unwrap());
    assert_eq!((dimensions(&image), picture.size()), (Some(SIZE), SIZE));
    picture
}

#[track_caller]
fn assert_shows(bytes: Vec<u8>, colors: [[u8; 3]; 2], tolerance: u8) {
    let picture = read(bytes, Meaning::Color);
    for (y, [red, green, blue]) in
        [(0, colors[0]), (7, colors[0]), (24, colors[1]), (31, colors[1])]
    {
        for found in [picture.at(0, y), picture.at(23, y)] {
            assert!(distance(found, [red, green, blue, 255]) <= tolerance, "{found:?} in row {y}");
        }
    }
}

/// A TIFF file of uncompressed strips, whose `tags` of 16-bit values come on top of the usual ones.
fn tiff(tags: &[(u16, &[u16])], chunks: &[Vec<u8>]) -> Vec<u8> {
    let mut file = [&b"II*\0\0\0\0\0"[..], &chunks.concat()].concat();
    let lengths: Vec<u16> = chunks.iter().map(|chunk| chunk.len() as u16).collect();
    let offsets: Vec<u16> =
        (0..chunks.len()).map(|at| 8 + lengths[..at].iter().sum::<u16>()).collect();
    let is_tiled = tags.iter().any(|tag| tag.0 == 322);
    let [at, long] = if is_tiled { [324, 325] } else { [273, 279] };
    let usual = [
        (256, &[24][..]),
        (257, &[32]),
        (258, &[8; 3]),
        (262, &[2]),
        (277, &[3]),
        (at, &offsets),
        (long, &lengths),
    ];
    let tags = std::collections::BTreeMap::from_iter(usual.into_iter().chain(tags.iter().copied()));
    let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
    for (tag, values) in tags {
        let mut value = bytemuck::cast_slice(values).to_vec();
        if value.len() > 4 {
            let offset = (file.len() as u32).to_le_bytes().to_vec();
            file.extend(std::mem::replace(&mut value, offset));
        }
        value.resize(4, 0);
        directory
            .extend([bytemuck::cast_slice(&[tag, 3, values.len() as u16, 0]), &value[..]].concat());
    }
    let offset = (file.len() as u32).to_le_bytes();
    file[4..8].copy_from_slice(&offset);
    [file, directory, vec![0; 4]].concat()
}

#[test]
fn tiff_in_any_layout_depth_and_colour_model() {
    let plain = || rows(Vec::from);
    assert_shows(tiff(&[], &[plain()]), COLORS, 0);
    assert_shows(tiff(&[(274, &[4])], &[upside_down(Vec::from)]), COLORS, 0);
    let planes = [0, 1, 2].map(|channel| rows(|color| vec![color[channel]]));
    assert_shows(tiff(&[(284, &[2])], &planes), COLORS, 0);
    let tiles = [0, 0, 1, 1].map(|half| COLORS[half].repeat(16 * 16));
    assert_shows(tiff(&[(322, &[16]), (323, &[16])], &tiles), COLORS, 0);
    let wide = rows(|color| color.map(|byte| [byte; 2]).concat());
    assert_shows(tiff(&[(258, &[16; 3])], &[wide]), COLORS, 0);

    let floats = rows(|color| linear(color).map(f32::to_le_bytes).concat());
    assert_shows(tiff(&[(258, &[32; 3]), (339, &[3; 3])], &[floats]), COLORS, 0);
    let halves = rows(|color| {
        linear(color).map(|it| ::exr::prelude::f16::from_f32(it).to_le_bytes()).concat()
    });
    assert_shows(tiff(&[(258, &[16; 3]), (339, &[3; 3])], &[halves]), COLORS, 0);

    let palette: Vec<u16> = (0..48).map(|at| 257 * u16::from(COLORS[at % 2][at / 16])).collect();
    let nibbles = [[0x42; 12 * 16], [0x3f; 12 * 16]].concat();
    assert_shows(
        tiff(&[(258, &[4]), (262, &[3]), (277, &[1]), (320, &palette)], &[nibbles]),
        COLORS,
        0,
    );
    let inks = rows(|[red, green, blue]| vec![!red, !green, !blue, 0]);
    assert_shows(tiff(&[(258, &[8; 4]), (262, &[5]), (277, &[4])], &[inks]), COLORS, 0);
    let luma_chroma =
        rows(|color| if color == COLORS[0] { vec![124, 86, 182] } else { vec![102, 195, 70] });
    assert_shows(tiff(&[(262, &[6]), (530, &[1, 1])], &[luma_chroma]), COLORS, 1);

    let grey = tiff(
        &[(258, &[8; 2]), (262, &[1]), (277, &[2]), (338, &[2])],
        &[rows(|it| vec![it[0], 77])],
    );
    assert_eq!(read(grey, Meaning::Color).at(3, 3), [200, 200, 200, 77]);
    let multiplied =
        tiff(&[(258, &[8; 4]), (277, &[4]), (338, &[1])], &[rows(|_| vec![20, 10, 0, 51])]);
    assert_eq!(read(multiplied, Meaning::Color).at(3, 3), [100, 50, 0, 51]);
}

fn exr(channels: &[(&str, usize)]) -> Vec<u8> {
    use ::exr::prelude::*;
    let channel = |&(name, index): &(&str, usize)| {
        AnyChannel::new(name, FlatSamples::F32(rows(|color| vec![linear(color)[index]])))
    };
    let channels = AnyChannels::sort(channels.iter().map(channel).collect());
    let mut file = Cursor::new(Vec::new());
    Image::from_channels((24, 32), channels).write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

#[test]
fn openexr_is_linear_light_unless_it_holds_values() {
    assert_shows(exr(&[("R", 0), ("G", 1), ("B", 2)]), COLORS, 0);
    assert_shows(exr(&[("bake.R", 0), ("bake.G", 1), ("bake.B", 2)]), COLORS, 0);
    assert_shows(exr(&[("Y", 0)]), COLORS.map(|color| [color[0]; 3]), 0);
    assert_eq!(read(exr(&[("Y", 0)]), Meaning::Values).at(0, 0), [147, 147, 147, 255]);
}

fn dds(format: dds::Format, texel: impl Fn([u8; 3]) -> [f32; 3]) -> Vec<u8> {
    let texels = rows(|color| texel(color).to_vec());
    let (size, mut file) = (dds::Size::new(SIZE[0], SIZE[1]), Vec::new());
    let view = dds::ImageView::new(bytemuck::cast_slice(&texels), size, dds::ColorFormat::RGB_F32);
    dds::header::Header::new_image(SIZE[0], SIZE[1], format).write(&mut file).unwrap();
    dds::encode(&mut file, view.unwrap(), format, None, &Default::default()).unwrap();
    file
}

#[test]
fn dds_in_blocks_bytes_and_floats() {
    let stored = |color: [u8; 3]| color.map(|byte| f32::from(byte) / 255.0);
    assert_shows(dds(dds::Format::B8G8R8A8_UNORM, stored), COLORS, 0);
    assert_shows(dds(dds::Format::BC1_UNORM, stored), COLORS, 3);
    assert_shows(dds(dds::Format::R16G16B16A16_FLOAT, linear), COLORS, 0);
    let normal = read(dds(dds::Format::BC5_UNORM, |_| [0.8, 0.5, 0.0]), Meaning::Values).at(0, 0);
    assert!(distance(normal, [204, 128, 230, 255]) <= 1, "{normal:?}");
}

/// A KTX2 file of RGB bytes, with an orientation of two letters.
fn ktx2(is_linear: bool, orientation: &str, texels: Vec<u8>) -> Vec<u8> {
    let (format, transfer) = if is_linear { (23, 1) } else { (29, 2) };
    let length = texels.len() as u32;
    let header = [format, 1, SIZE[0], SIZE[1], 0, 0, 1, 1, 0, 104, 28, 132, 24, 0, 0, 0, 0];
    let level = [160, 0, length, 0, length, 0];
    let descriptor = [28, 0, 24 << 16 | 2, transfer << 16 | 0x101, 0, 0, 0];
    let words = [&header[..], &level, &descriptor, &[18]].concat();
    let pair = format!("KTXorientation\0{orientation}\0\0\0\0\0\0\0");
    [b"\xabKTX 20\xbb\r\n\x1a\n", bytemuck::cast_slice(&words), pair.as_bytes(), &texels].concat()
}

#[test]
fn ktx2_follows_its_transfer_function_and_orientation() {
    assert_shows(ktx2(false, "rd", rows(Vec::from)), COLORS, 0);
    assert_shows(ktx2(false, "ru", upside_down(Vec::from)), COLORS, 0);
    let bytes = || rows(|color| linear(color).map(|it| Transfer::linear().encode(it)).to_vec());
    assert_shows(ktx2(true, "rd", bytes()), COLORS, 2);
    assert_eq!(read(ktx2(true, "rd", bytes()), Meaning::Values).at(0, 0)[0], 147);
}

#[test]
fn png_of_any_depth_and_jpeg_with_an_orientation() {
    use image::ExtendedColorType::{L8, La16, Rgb8, Rgb16};
    let png = |color, texels: Vec<u8>| {
        let mut file = Vec::new();
        image::codecs::png::PngEncoder::new(&mut file).write_image(&texels, 24, 32, color).unwrap();
        file
    };
    assert_shows(png(Rgb16, rows(|color| color.map(|byte| [byte; 2]).concat())), COLORS, 0);
    assert_shows(png(L8, rows(|color| vec![color[0]])), COLORS.map(|color| [color[0]; 3]), 0);
    assert_eq!(
        read(png(La16, rows(|_| vec![9, 9, 70, 70])), Meaning::Color).at(5, 5),
        [9, 9, 9, 70]
    );

    let mut file = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new_with_quality(&mut file, 98);
    let half_turn = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x03\0\0\0\0\0\0\0";
    encoder.set_exif_metadata(half_turn.to_vec()).unwrap();
    encoder.write_image(&upside_down(Vec::from), 24, 32, Rgb8).unwrap();
    assert_shows(file, COLORS, 3);
}

#[test]
fn a_basis_texture_of_the_corpus_decodes() {
    let Some(corpus) = std::env::var_os("VGEO_CORPUS") else {
        return eprintln!("skipped: VGEO_CORPUS is not set");
    };
    let glb =
        std::fs::read(std::path::Path::new(&corpus).join("scenes/CesiumBalloonKTX2.glb")).unwrap();
    let start = glb.windows(7).position(|bytes| bytes == b"\xabKTX 20").unwrap();
    let image = Image { name: "balloon".into(), data: ImageData::Encoded(glb[start..].to_vec()) };
    let picture = Picture::from(decode(&image).unwrap());
    assert!(picture.texels.iter().any(|&texel| distance(texel, picture.texels[0]) > 60));
}
