//! Damaged files whose checksums are valid.

use crate::fixture;
use crate::hostile::{follow_file, reseal};
use proptest::prelude::*;

#[test]
fn resealing_by_the_specification_changes_no_sound_file() {
    let mut file = fixture::banded_file();
    reseal(&mut file);
    assert_eq!(file, fixture::banded_file());
    assert!(follow_file(file));
}

#[test]
fn no_value_of_any_one_byte_misleads_a_reader() {
    let sound = fixture::banded_file();
    let mut accepted = 0;
    for at in 0..sound.len() {
        for value in [0, 255, sound[at] ^ 1, sound[at] ^ 128] {
            let mut file = sound.clone();
            file[at] = value;
            reseal(&mut file);
            accepted += usize::from(follow_file(file));
        }
    }
    // Both outcomes are common, so the damage does get past the checksums.
    assert!(
        (sound.len()..3 * sound.len()).contains(&accepted),
        "{accepted} of {}",
        4 * sound.len()
    );
}

proptest! {
    #![proptest_config(crate::codec::seeded(2000))]

    #[test]
    fn no_mix_of_absurd_words_misleads_a_reader(
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), prop_oneof![0..70u32, any::<u32>(), Just(u32::MAX)]),
            1..4,
        ),
    ) {
        let mut file = fixture::banded_file();
        for (at, word) in edits {
            let at = at.index(file.len() - 4);
            file[at..at + 4].copy_from_slice(&word.to_le_bytes());
        }
        reseal(&mut file);
        follow_file(file);
    }
}
