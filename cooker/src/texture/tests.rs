use super::picture::Picture;
use super::*;
use crate::ImageData;
use std::sync::Mutex;
use vgeo_format::{MaterialRecord, TextureEncoding};

fn raw(picture: &Picture) -> Image {
    let (width, height) = (picture.width as u32, picture.height as u32);
    let texels = picture.texels.as_flattened().to_vec();
    Image { name: "raw".into(), data: ImageData::Rgba8 { width, height, texels } }
}

fn material(flags: u32, slots: &[(TextureRole, u32)]) -> Material {
    let mut record = MaterialRecord { flags, ..Default::default() };
    slots.iter().for_each(|&(role, image)| record.textures[role as usize].texture = image);
    Material { name: "paint".into(), record }
}

/// The decoded mips of each role of one material; empty for an empty slot.
fn cook_one(mut material: Material, images: Vec<Image>) -> [Vec<Picture>; 6] {
    let materials = std::slice::from_mut(&mut material);
    let textures = cook(materials, images, &Settings::default(), &()).unwrap();
    let of = |slot: TextureSlot| textures.get(slot.texture as usize).map(expand);
    material.record.textures.map(|slot| of(slot).unwrap_or_default())
}

fn expand(texture: &Texture) -> Vec<Picture> {
    assert_eq!(texture.mips.len() as u32, texture.side.ilog2() + 1);
    let expand_mip = |(mip, blocks): (usize, &Vec<u8>)| {
        let side = texture.side as usize >> mip;
        Picture::from_fn(side, side, |x, y| {
            let (block, at) = (y / 4 * side.div_ceil(4) + x / 4, y % 4 * 4 + x % 4);
            let mut texels = [[0; 4]; 16];
            if texture.encoding == TextureEncoding::Bc4Mask {
                bcdec_rs::bc4(&blocks[8 * block..][..8], texels.as_flattened_mut(), 4, false);
                return [texels.as_flattened()[at]; 4];
            }
            bcdec_rs::bc7(&blocks[16 * block..][..16], texels.as_flattened_mut(), 16);
            texels[at]
        })
    };
    texture.mips.iter().enumerate().map(expand_mip).collect()
}

fn distance(a: [u8; 4], b: [u8; 4]) -> u8 {
    (0..3).map(|channel| a[channel].abs_diff(b[channel])).max().unwrap()
}

fn psnr(a: &Picture, b: &Picture) -> f64 {
    let pairs = a.texels.iter().zip(&b.texels).flat_map(|(a, b)| a.iter().zip(b).take(3));
    let squares: f64 = pairs.map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * 3.0 * a.texels.len() as f64 / squares).log10()
}

/// Smooth colour, crossed by hard edges.
fn painting(width: usize, height: usize) -> Picture {
    Picture::from_fn(width, height, |x, y| {
        let (u, v) = ((x as f32 + 0.5) / width as f32, (y as f32 + 0.5) / height as f32);
        let wave = |phase: f32| (128.0 + 100.0 * (phase * std::f32::consts::TAU).sin()) as u8;
        let is_stripe = (u * 3.0 + v * 2.0).fract() < 0.3;
        [wave(u), wave(v + u), if is_stripe { 220 } else { 30 }, 255]
    })
}

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Monitor for Warnings {
    fn warn(&self, message: String) {
        self.0.lock().unwrap().push(message);
    }
}

#[test]
fn bc7_keeps_a_painting_above_42_decibels() {
    let source = painting(128, 128);
    let [color, ..] = cook_one(material(0, &[(TextureRole::BaseColor, 0)]), vec![raw(&source)]);
    assert!(psnr(&source, &color[0]) > 42.0, "{}", psnr(&source, &color[0]));
}

#[test]
fn colour_mips_average_light_and_data_mips_average_values() {
    let checks = Picture::from_fn(64, 64, |x, y| [255 * ((x + y) % 2) as u8; 4]);
    let slots = [(TextureRole::BaseColor, 0), (TextureRole::MetallicRoughness, 0)];
    let [color, data, ..] = cook_one(material(0, &slots), vec![raw(&checks)]);
    for mip in 1..7 {
        assert!(distance(color[mip].texels[0], [188; 4]) <= 1);
        assert!(distance(data[mip].texels[0], [128; 4]) <= 1);
    }
}

#[test]
fn an_odd_size_becomes_a_square_of_the_same_picture() {
    let slots = [(TextureRole::Normal, 0)];
    let [_, _, normal, ..] = cook_one(material(0, &slots), vec![raw(&painting(200, 110))]);
    assert_eq!(normal[0].width, 256);
    assert!(psnr(&painting(256, 256), &normal[0]) > 26.0);
    assert_eq!(resample::cooked_side(16384, 1), 1024);
    assert_eq!(resample::cooked_side(4100, 4100), 4096);
}

#[test]
fn a_palette_keeps_its_colours() {
    let palette =
        Picture::from_fn(8, 8, |x, y| [x * 97 + y, y * 151 + x, x * y * 61, 255].map(|v| v as u8));
    for (nearest, tolerance) in [(1, 1), (0, 10)] {
        let mut material = material(0, &[(TextureRole::BaseColor, 0)]);
        material.record.textures[0].nearest = nearest;
        let [color, ..] = cook_one(material, vec![raw(&palette)]);
        let centre = |texel: usize| (2 * texel + 1) * color[0].width / 16;
        for (at, &expected) in palette.texels.iter().enumerate() {
            let found = color[0].at(centre(at % 8), centre(at / 8));
            assert!(distance(found, expected) <= tolerance, "{found:?} for {expected:?}");
        }
    }
}

#[test]
fn thin_strokes_and_solid_leaves_each_keep_their_coverage_and_colour() {
    let is_leaf = |x: usize, y: usize| if x < 128 { (x + y).is_multiple_of(8) } else { y < 154 };
    let atlas =
        Picture::from_fn(256, 256, |x, y| if is_leaf(x, y) { [40, 160, 30, 255] } else { [0; 4] });
    let opacity = Picture::from_fn(256, 256, |x, y| [255 * u8::from(is_leaf(x, y)), 0, 0, 255]);
    let flat =
        Picture::from_fn(
            256,
            256,
            |x, y| if is_leaf(x, y) { [40, 160, 30, 255] } else { [255; 4] },
        );
    let (base, mask) = (TextureRole::BaseColor, TextureRole::Mask);
    for (slots, images) in [
        (&[(base, 0)][..], vec![raw(&atlas)]),
        (&[(base, 0), (mask, 1)], vec![raw(&flat), raw(&opacity)]),
    ] {
        let [color, .., mask] = cook_one(material(MaterialRecord::MASKED, slots), images);
        for mip in &mask[..5] {
            for (half, expected) in [(0, 0.125), (1, 154.0 / 256.0)] {
                let texels = mip.texels.chunks(mip.width / 2).skip(half).step_by(2).flatten();
                let passing = texels.filter(|texel| texel[0] >= 128).count();
                let coverage = 2.0 * passing as f64 / mip.texels.len() as f64;
                assert!((coverage / expected - 1.0).abs() < 0.02, "{coverage} at {}", mip.width);
            }
        }
        let mut texels = color.iter().flat_map(|mip| &mip.texels);
        assert!(texels.all(|&texel| distance(texel, [40, 160, 30, 0]) <= 1));
    }
}

#[test]
fn a_mask_that_hides_nothing_or_is_not_used_is_dropped() {
    let holed = Picture::from_fn(64, 64, |x, _| [9, 9, 9, x as u8]);
    for (flags, picture) in [(MaterialRecord::MASKED, painting(64, 64)), (0, holed)] {
        let slots = [(TextureRole::BaseColor, 0)];
        let [color, .., mask] = cook_one(material(flags, &slots), vec![raw(&picture)]);
        assert!(!color.is_empty() && mask.is_empty());
    }
}

fn encoded(picture: &Picture, name: &str) -> Image {
    let (width, height) = (picture.width as u32, picture.height as u32);
    let rgba = image::RgbaImage::from_raw(width, height, picture.texels.as_flattened().to_vec());
    let rgb = image::DynamicImage::from(rgba.unwrap()).into_rgb8();
    let mut file = std::io::Cursor::new(Vec::new());
    rgb.write_to(&mut file, image::ImageFormat::from_path(name).unwrap()).unwrap();
    Image { name: name.into(), data: ImageData::Encoded(file.into_inner()) }
}

#[test]
fn the_same_picture_in_any_lossless_format_is_one_texture() {
    let picture = painting(64, 64);
    let mut images =
        Vec::from(["a.png", "a.webp", "a.TGA", "a.tif", "a.bmp"].map(|n| encoded(&picture, n)));
    images.push(Image { name: "misnamed.jpg".into(), ..images[0].clone() });
    images.push(encoded(&picture, "a.jpg"));
    let mut materials: Vec<_> =
        (0..7).map(|i| material(0, &[(TextureRole::BaseColor, i)])).collect();
    let textures = cook(&mut materials, images, &Settings::default(), &()).unwrap();
    let slots: Vec<_> =
        materials.iter().map(|material| material.record.textures[0].texture).collect();
    assert_eq!(slots, [0, 0, 0, 0, 0, 0, 1]);
    assert!(psnr(&picture, &expand(&textures[1])[0]) > 24.0);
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
    let picture = Picture::from(decode::decode(&image).unwrap());
    assert!(picture.texels.iter().any(|&texel| distance(texel, picture.texels[0]) > 60));
}

#[test]
fn a_damaged_image_is_named_and_left_out() {
    let ImageData::Encoded(png) = encoded(&painting(64, 64), "a.png").data else { unreachable!() };
    let lfs = b"version https://git-lfs.github.com/spec/v1".to_vec();
    for bytes in [png[..200].to_vec(), b"\xabKTX 20\xbb\r\n".to_vec(), Vec::new(), lfs] {
        let image = Image { name: "bark.png".into(), data: ImageData::Encoded(bytes) };
        let mut materials = [material(MaterialRecord::MASKED, &[(TextureRole::BaseColor, 0)])];
        let warnings = Warnings::default();
        let textures = cook(&mut materials, vec![image], &Settings::default(), &warnings).unwrap();
        assert!(textures.is_empty());
        assert_eq!(materials[0].record.textures, <[TextureSlot; 6]>::default());
        let warnings = warnings.0.into_inner().unwrap();
        assert!(matches!(&warnings[..], [one] if one.contains("bark.png")), "{warnings:?}");
    }
}

#[test]
fn an_oversized_or_absent_image_is_refused_unless_textures_are_off() {
    let data = ImageData::Rgba8 { width: 40_000, height: 8, texels: Vec::new() };
    let images = vec![Image { name: "huge".into(), data }];
    let run = |image, textures| {
        let mut materials = [material(0, &[(TextureRole::Emissive, image)])];
        cook(&mut materials, images.clone(), &Settings { textures, ..Default::default() }, &())
    };
    assert!(matches!(run(0, true), Err(TextureError::TooLarge { width: 40_000, .. })));
    assert!(matches!(run(1, true), Err(TextureError::NoSuchImage { image: 1, .. })));
    assert!(run(0, false).unwrap().is_empty());
}

#[test]
fn one_thread_and_many_cook_the_same_textures() {
    let mut leaves = painting(100, 70);
    leaves.map_alpha(|texel| texel[0]);
    let run = |threads| {
        let mut materials = [material(MaterialRecord::MASKED, &[(TextureRole::BaseColor, 0)])];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| cook(&mut materials, vec![raw(&leaves)], &Settings::default(), &()))
            .unwrap()
    };
    assert_eq!(run(1), run(5));
}
