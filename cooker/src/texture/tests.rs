use super::picture::Picture;
use super::*;
use crate::{ImageData, Scene, TextureQuality, cook_to_vec};
use glam::{Vec2, Vec3};
use std::sync::Mutex;
use vgeo_format::{MaterialRecord, Reader};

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

/// Rectangles of a texture, each a quad of its own.
fn charts(rectangles: impl IntoIterator<Item = [Vec2; 2]>) -> Mesh {
    let mut mesh = Mesh::default();
    for (index, [min, max]) in (0..).zip(rectangles) {
        let corners = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
        mesh.positions.extend(corners.map(|corner| corner.extend(index as f32)));
        mesh.uvs[0].extend(corners.map(|corner| min + (max - min) * corner));
        mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|it| it.map(|at| 4 * index + at)));
    }
    mesh
}

/// One material on one mesh, cooked to a file.
struct Trial {
    material: Material,
    images: Vec<Image>,
    mesh: Mesh,
    settings: Settings,
}

impl Trial {
    fn new(material: Material, images: Vec<Image>) -> Self {
        let mesh = charts([[Vec2::ZERO, Vec2::ONE]]);
        Self { material, images, mesh, settings: Settings::default() }
    }

    fn of(role: TextureRole, image: Image) -> Self {
        Self::new(material(0, &[(role, 0)]), vec![image])
    }

    fn file(&self, monitor: &dyn Monitor) -> Reader {
        let (materials, images) = (vec![self.material.clone()], self.images.clone());
        let scene = Scene { materials, images, ..self.mesh.clone().into() };
        Reader::new(cook_to_vec(scene, &self.settings, monitor).unwrap()).unwrap()
    }

    /// The decoded mips of each role; none for an empty slot.
    fn mips(&self) -> [Vec<Picture>; 6] {
        let file = self.file(&());
        let mips_of = |texture: u32| {
            let stored = file.tables().textures.get(texture as usize);
            let mip = |mip| {
                let texels = file.read_texels(texture, mip).unwrap();
                image::RgbaImage::from_raw(texels.width, texels.height, texels.rgba).unwrap().into()
            };
            (0..stored.map_or(0, |it| it.shape.mip_count())).map(mip).collect()
        };
        file.tables().materials[0].textures.map(|slot| mips_of(slot.texture))
    }

    fn bytes(&self) -> u64 {
        self.file(&()).tables().texture_bytes()
    }
}

fn cook_one(material: Material, images: Vec<Image>) -> [Vec<Picture>; 6] {
    Trial::new(material, images).mips()
}

pub(super) fn distance(a: [u8; 4], b: [u8; 4]) -> u8 {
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

/// Detail at every scale, as a photograph has.
fn photograph(width: u32, height: u32) -> Picture {
    let layer = |step: u32| {
        let mut random = vgeo_testdata::Random::for_item(1, step.into());
        let noise = |_, _| image::Rgba((random.bits() as u32 | 255 << 24).to_le_bytes());
        let small = image::RgbaImage::from_fn(width.div_ceil(step), height.div_ceil(step), noise);
        Picture::from(image::imageops::resize(&small, width, height, image::imageops::Triangle))
    };
    let layers = [(0.6, layer(256)), (0.25, layer(24)), (0.15, layer(3))];
    Picture::from_fn(width as usize, height as usize, |x, y| {
        let mix = |at: usize| {
            layers.iter().map(|(share, it)| share * f32::from(it.at(x, y)[at])).sum::<f32>()
        };
        [mix(0) as u8, mix(1) as u8, mix(2) as u8, 255]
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
fn a_jpeg_stays_above_40_decibels_in_twice_its_bytes() {
    let source = photograph(1024, 256);
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::F_2_2);
    encoder.encode(source.texels.as_flattened(), 1024, 256, jpeg_encoder::ColorType::Rgba).unwrap();
    let jpeg_bytes = file.len() as u64;
    let image = Image { name: "trim.jpg".into(), data: ImageData::Encoded(file) };
    let source = Picture::from(decode(&image).unwrap());
    let trial = Trial::of(TextureRole::BaseColor, image);
    let (decibels, bytes) = (psnr(&source, &trial.mips()[0][0]), trial.bytes());
    assert!(decibels >= 40.0 && bytes <= 2 * jpeg_bytes, "{decibels} dB, {bytes} for {jpeg_bytes}");
}

#[test]
fn each_quality_keeps_its_bound_and_costs_more_than_the_one_below() {
    use TextureQuality::*;
    let source = photograph(300, 260);
    let mut trial = Trial::of(TextureRole::BaseColor, raw(&source));
    let mut bytes = 0;
    for (quality, least) in [(Low, 35.0), (Standard, 41.0), (High, 46.0), (Lossless, f64::INFINITY)]
    {
        trial.settings.texture_quality = quality;
        assert!(psnr(&source, &trial.mips()[0][0]) >= least, "{quality:?}");
        assert!(std::mem::replace(&mut bytes, trial.bytes()) < bytes, "{quality:?}");
    }
}

#[test]
fn normals_stay_within_a_degree_on_average() {
    let heights = photograph(301, 261);
    let normal =
        |texel: [u8; 4]| (Vec3::from([0, 1, 2].map(|at| f32::from(texel[at]))) - 127.5).normalize();
    let source = Picture::from_fn(300, 260, |x, y| {
        let slope =
            |dx, dy| f32::from(heights.at(x + dx, y + dy)[0]) - f32::from(heights.at(x, y)[0]);
        let stored = Vec3::new(slope(1, 0), slope(0, 1), 12.0).normalize() * 127.5 + 128.0;
        [stored.x as u8, stored.y as u8, stored.z as u8, 255]
    });
    let cooked = &Trial::of(TextureRole::Normal, raw(&source)).mips()[2][0];
    let pairs = source.texels.iter().zip(&cooked.texels);
    let angles: Vec<_> =
        pairs.map(|(&a, &b)| normal(a).angle_between(normal(b)).to_degrees()).collect();
    let mean = angles.iter().sum::<f32>() / angles.len() as f32;
    assert!(mean < 1.0 && angles.iter().all(|&angle| angle < 5.0), "{mean}");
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
fn every_mip_of_an_odd_size_is_the_same_picture() {
    let [_, data, ..] = Trial::of(TextureRole::MetallicRoughness, raw(&painting(401, 223))).mips();
    assert_eq!(
        Vec::from_iter(data.iter().map(Picture::size))[..3],
        [[401, 223], [201, 112], [101, 56]]
    );
    for mip in &data[..4] {
        let pairs = mip.texels.iter().zip(painting(mip.width, mip.height).texels);
        // Blue has hard edges, which the smaller painting does not filter.
        let worst = pairs.map(|(a, b)| a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1]))).max();
        assert!(worst < Some(16), "{worst:?} at {}", mip.width);
    }
    assert!(data[9].texels[0][0].abs_diff(128) <= 2);
}

#[test]
fn long_strips_keep_every_texel_in_bytes_that_follow_their_texels() {
    let stripes =
        Picture::from_fn(20_000, 4, |x, _| if x / 4 % 2 == 0 { [0, 0, 0, 255] } else { [255; 4] });
    for source in [stripes, photograph(1024, 1)] {
        let trial = Trial::of(TextureRole::BaseColor, raw(&source));
        assert!(trial.mips()[0][0].texels == source.texels);
        assert!(trial.bytes() < 7 * source.texels.len() as u64, "{}", trial.bytes());
    }
}

#[test]
fn a_texture_is_scaled_down_in_proportion_to_the_setting_or_the_limit() {
    let mut trial = Trial::of(TextureRole::BaseColor, raw(&painting(400, 100)));
    for (most, size) in [(400, [400, 100]), (150, [150, 38]), (1, [1, 1])] {
        trial.settings.max_texture_size = Some(most);
        assert_eq!(trial.mips()[0][0].size(), size);
    }
    let trial = Trial::of(TextureRole::BaseColor, raw(&painting(1, 70_000)));
    assert_eq!(trial.file(&()).tables().textures[0].shape.mip_size(0), [1, 65536]);
}

#[test]
fn palettes_keep_their_exact_colours() {
    let color =
        |x: usize, y: usize| [x * 97 + y, y * 151 + x * x, x * y * 61, 255].map(|v| v as u8);
    let small = Trial::of(TextureRole::BaseColor, raw(&Picture::from_fn(256, 1, color)));
    let swatches = Picture::from_fn(512, 256, |x, y| color(x / 20, y / 20));
    let drawn = Trial::of(TextureRole::BaseColor, raw(&swatches));
    let gradients = || Trial::of(TextureRole::BaseColor, raw(&painting(512, 256)));
    let on_points = Trial { mesh: charts([[Vec2::splat(0.3); 2]]), ..gradients() };
    let mut unfiltered = gradients();
    unfiltered.material.record.textures[0].nearest = 1;
    for (index, trial) in [small, drawn, on_points, unfiltered].iter().enumerate() {
        let source = Picture::from(decode(&trial.images[0]).unwrap());
        assert!(trial.mips()[0][0].texels == source.texels, "palette {index}");
    }
}

#[test]
fn mips_leave_out_the_texels_between_charts_at_any_wrap_mode() {
    let clay = [200, 120, 80, 255];
    // Charts of 40 texels with no padding, every 64.
    let is_chart = |x: usize, y: usize| x % 64 < 40 && y % 64 < 40;
    let atlas = Picture::from_fn(256, 256, |x, y| if is_chart(x, y) { clay } else { [0; 4] });
    let rectangles = (0..16).map(|at| Vec2::new((at % 4) as f32, (at / 4) as f32) / 4.0);
    let rectangles = rectangles.map(|min| [min, min + 40.0 / 256.0]);
    let moves = [
        (TextureSlot::CLAMP, std::convert::identity as fn(Vec2) -> Vec2),
        (TextureSlot::REPEAT, |uv| uv + Vec2::new(-3.0, 1.0)),
        (TextureSlot::MIRROR, |uv| 2.0 - uv),
    ];
    for (wrap, moved) in moves {
        for flags in [0, MaterialRecord::MASKED] {
            let mut trial =
                Trial::new(material(flags, &[(TextureRole::BaseColor, 0)]), vec![raw(&atlas)]);
            trial.material.record.textures[0].wrap = [wrap; 2];
            trial.mesh = charts(rectangles.clone().map(|corners| corners.map(moved)));
            let [color, .., mask] = trial.mips();
            // From mip 2 on, filtering reaches every texel of the gutters.
            assert!(
                color.iter().skip(2).flat_map(|mip| &mip.texels).all(|&it| distance(it, clay) <= 1)
            );
            assert!(mask.iter().skip(2).flat_map(|mip| &mip.texels).all(|it| it[0] == 255));
            if flags == 0 {
                assert_eq!(
                    (color[0].at(50, 50), color[1].at(26, 26)[0] < 9),
                    ([0, 0, 0, 255], true)
                );
            }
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
fn a_mask_of_an_odd_size_keeps_its_coverage_when_it_is_scaled_down() {
    let wires = Picture::from_fn(333, 190, |x, y| [255 * u8::from((x + y) % 5 == 0); 4]);
    let mut trial = Trial::new(
        material(MaterialRecord::MASKED, &[(TextureRole::BaseColor, 0)]),
        vec![raw(&wires)],
    );
    trial.settings.max_texture_size = Some(101);
    for mip in &trial.mips()[5][..3] {
        let coverage = mip.texels.iter().filter(|texel| texel[0] >= 128).count() as f64
            / mip.texels.len() as f64;
        assert!((coverage - 0.2).abs() < 0.005, "{coverage} at {}", mip.width);
    }
}

#[test]
fn a_blended_material_gets_its_alpha_averaged() {
    let veil = Picture::from_fn(64, 64, |x, _| [200, 0, 0, if x % 2 == 0 { 20 } else { 100 }]);
    let [color, .., alpha] = cook_one(
        material(MaterialRecord::BLENDED, &[(TextureRole::BaseColor, 0)]),
        vec![raw(&veil)],
    );
    assert_eq!((alpha[0].at(1, 0)[0], alpha[2].at(1, 0)[0], color[0].at(0, 0)[0]), (100, 60, 200));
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
    let textures = cook(&mut materials, images, &[], &Settings::default(), &()).unwrap();
    let slots: Vec<_> =
        materials.iter().map(|material| material.record.textures[0].texture).collect();
    assert_eq!(slots, [0, 0, 0, 0, 0, 0, 1]);
    assert_eq!(textures.len(), 2);
}

#[test]
fn a_damaged_image_is_named_once_and_acts_as_a_missing_one() {
    let ImageData::Encoded(png) = encoded(&painting(64, 64), "a.png").data else { unreachable!() };
    let lfs = b"version https://git-lfs.github.com/spec/v1".to_vec();
    let starts = [&b"\xabKTX 20\xbb\r\n"[..], b"DDS |", b"v/1\x01\x02", b"II*\0\x08", b""];
    for bytes in [png[..200].to_vec(), lfs].into_iter().chain(starts.map(Vec::from)) {
        let image = Image { name: "bark.png".into(), data: ImageData::Encoded(bytes) };
        let slots = TextureRole::ALL.map(|role| (role, 0));
        let mut trial = Trial::new(material(MaterialRecord::MASKED, &slots), vec![image]);
        (trial.material.record.emissive, trial.material.record.metallic) = ([1.0; 3], 1.0);
        let warnings = Warnings::default();
        let file = trial.file(&warnings);
        let record = file.tables().materials[0];
        assert_eq!(
            (record.textures, record.emissive, record.metallic),
            (Default::default(), [0.0; 3], 0.0)
        );
        let warnings = warnings.0.into_inner().unwrap();
        assert!(matches!(&warnings[..], [one] if one.contains("bark.png")), "{warnings:?}");
    }
}

#[test]
fn an_oversized_or_absent_image_is_refused_unless_textures_are_off() {
    let data = ImageData::Rgba8 { width: 70_000, height: 70_000, texels: Vec::new() };
    let images = vec![Image { name: "huge".into(), data }];
    let run = |image, textures| {
        let mut materials = [material(0, &[(TextureRole::Emissive, image)])];
        cook(&mut materials, images.clone(), &[], &Settings { textures, ..Default::default() }, &())
    };
    assert!(matches!(run(0, true), Err(TextureError::TooLarge { width: 70_000, .. })));
    assert!(matches!(run(1, true), Err(TextureError::NoSuchImage { image: 1, .. })));
    assert!(run(0, false).unwrap().is_empty());
}

#[test]
fn one_thread_and_many_cook_the_same_textures() {
    let mut leaves = painting(300, 270);
    leaves.map_alpha(|texel| texel[0]);
    let run = |threads| {
        let mut materials = [material(MaterialRecord::MASKED, &[(TextureRole::BaseColor, 0)])];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| cook(&mut materials, vec![raw(&leaves)], &[], &Settings::default(), &()))
            .map(|cooked| Vec::from_iter(cooked.into_iter().map(|it| it.texture)))
            .unwrap()
    };
    assert_eq!(run(1), run(5));
}
