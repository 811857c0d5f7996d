//! Files that vgeo 0.1.0 cooked.

use crate::hostile::{follow_file, reseal};
use proptest::prelude::*;
use vgeo_format::*;

fn file(source: &str) -> Vec<u8> {
    let folder = vgeo_testdata::version1_folder().join("cooked");
    std::fs::read(folder.join(&Manifest::load(&folder).unwrap().assets[source].file)).unwrap()
}

#[test]
fn version_1_pages_decode_to_the_same_bytes() {
    let digests = ["sculpt.ply", "yard.glb"].map(|source| {
        let reader = Reader::new(file(source)).unwrap();
        let pages = (0..reader.tables().pages.len() as u32).map(PageId);
        let bytes = pages.flat_map(|page| reader.read_page(page).unwrap().bytes().to_vec());
        format!("{:.16}", ContentHash::of(&Vec::from_iter(bytes)))
    });
    assert_eq!(digests, ["8b5f0c789cb3e8b0", "a033a5b84a5f1dca"]);
}

#[test]
fn damage_to_a_version_1_file_is_found_wherever_it_lies() {
    let sound = file("yard.glb");
    for at in (0..sound.len()).step_by(1009).chain(0..264) {
        let mut damaged = sound.clone();
        damaged[at] ^= 4;
        assert!(Reader::new(damaged).and_then(|reader| reader.check_integrity()).is_err(), "{at}");
    }
    let mut resealed = sound.clone();
    reseal(&mut resealed);
    assert!(resealed == sound && follow_file(resealed));
}

proptest! {
    #![proptest_config(crate::codec::seeded(300))]

    #[test]
    fn no_absurd_word_misleads_a_reader_of_version_1(
        at in prop_oneof![12..264usize, 264..52_000usize, 52_000..54_660usize],
        word in prop_oneof![0..70u32, any::<u32>(), Just(u32::MAX)],
    ) {
        let mut file = file("sculpt.ply");
        file[at..at + 4].copy_from_slice(&word.to_le_bytes());
        reseal(&mut file);
        follow_file(file);
    }
}

#[test]
fn each_mip_of_a_version_1_texture_is_the_one_before_at_half_its_size() {
    let reader = Reader::new(file("yard.glb")).unwrap();
    let mean = |texels: &Texels, channel: usize, rows: std::ops::Range<usize>| {
        let row_bytes = 4 * texels.width as usize;
        let values = texels.rgba[rows.start * row_bytes..rows.end * row_bytes].chunks(4);
        values.clone().map(|texel| f64::from(texel[channel])).sum::<f64>() / values.len() as f64
    };
    for (index, texture) in (0..).zip(&reader.tables().textures) {
        let top = reader.read_texels(index, 0).unwrap();
        assert!(top.rgba.chunks(4).any(|texel| texel != &top.rgba[..4]));
        for mip in 1..texture.shape.mip_count() - 3 {
            let texels = reader.read_texels(index, mip).unwrap();
            for channel in 0..3 {
                let [whole, reduced] =
                    [&top, &texels].map(|it| mean(it, channel, 0..it.height as usize / 2));
                assert!((whole - reduced).abs() < 12.0, "{whole}, {reduced}: mip {mip} of {index}");
            }
        }
    }
}
