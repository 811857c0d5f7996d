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
