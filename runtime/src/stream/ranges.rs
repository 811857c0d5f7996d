//! Hands out ranges of an address space that grows at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Ranges {
    /// The free ranges below `end`: the length at each start, and the same by length.
    by_start: BTreeMap<u32, u32>,
    by_length: BTreeSet<(u32, u32)>,
    end: u32,
}

impl Ranges {
    /// One past the last address in use.
    pub fn end(&self) -> u32 {
        self.end
    }

    /// Takes from the free range that fits best, or else from the end, which the caller must
    /// keep from overflowing.
    pub fn allocate(&mut self, length: u32) -> Range<u32> {
        let Some(&(free, start)) = self.by_length.range((length, 0)..).next() else {
            self.end += length;
            return self.end - length..self.end;
        };
        self.remove(start, free);
        self.insert(start + length..start + free);
        start..start + length
    }

    pub fn free(&mut self, mut range: Range<u32>) {
        if range.is_empty() {
            return;
        }
        if let Some((&start, &length)) = self.by_start.range(..range.start).next_back()
            && start + length == range.start
        {
            self.remove(start, length);
            range.start = start;
        }
        if let Some(&length) = self.by_start.get(&range.end) {
            self.remove(range.end, length);
            range.end += length;
        }
        if range.end == self.end {
            self.end = range.start;
        } else {
            self.insert(range);
        }
    }

    fn insert(&mut self, range: Range<u32>) {
        if !range.is_empty() {
            self.by_start.insert(range.start, range.end - range.start);
            self.by_length.insert((range.end - range.start, range.start));
        }
    }

    fn remove(&mut self, start: u32, length: u32) {
        self.by_start.remove(&start);
        self.by_length.remove(&(length, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ranges_never_overlap_and_all_space_comes_back(
            steps in prop::collection::vec((0..40u32, any::<prop::sample::Index>()), 0..60),
        ) {
            let (mut ranges, mut held) = (Ranges::default(), Vec::<Range<u32>>::new());
            for (length, index) in steps {
                if length >= 25 && !held.is_empty() {
                    ranges.free(held.swap_remove(index.index(held.len())));
                    continue;
                }
                let new = ranges.allocate(length);
                prop_assert_eq!(new.len(), length as usize);
                prop_assert!(held.iter().all(|old| !new.clone().any(|at| old.contains(&at))));
                held.push(new);
            }
            held.into_iter().for_each(|range| ranges.free(range));
            prop_assert_eq!(ranges.end(), 0);
        }
    }
}
