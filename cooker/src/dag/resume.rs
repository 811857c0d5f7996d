//! Looks each group up in the cook's journal before it is replaced, and enters it after.

use super::fences::Fences;
use super::replace::{Loose, Replacement, put_cluster};
use crate::journal::{Journal, put};
use glam::IVec3;
use rayon::prelude::*;
use std::collections::HashSet;

/// The journal of the levels over one lot of clusters.
#[derive(Clone, Copy)]
pub(super) struct Resume<'a> {
    journal: &'a Journal,
    /// A hash of all that sets this lot apart from the cook's others.
    lot: u64,
}

impl<'a> Resume<'a> {
    pub fn new(
        journal: &'a Journal,
        lot: &[Loose],
        (fences, pinned, snap_error): (&Fences, &HashSet<IVec3>, f32),
    ) -> Self {
        let hash_of = |loose: &Loose| {
            let mut bytes = loose.errors.lod.to_ne_bytes().to_vec();
            put_cluster(&mut bytes, &loose.cluster);
            short_hash(&bytes)
        };
        let mut pinned = Vec::from_iter(pinned.iter().map(IVec3::to_array));
        pinned.sort_unstable();
        let mut bytes = snap_error.to_ne_bytes().to_vec();
        put(&mut bytes, &lot.par_iter().map(hash_of).collect::<Vec<_>>());
        put(&mut bytes, &pinned);
        put(&mut bytes, &Vec::from_iter(fences.points()));
        Self { journal, lot: short_hash(&bytes) }
    }

    /// What `replace` gives, or gave an earlier cook, for a group of a level.
    pub fn replacement(
        self,
        [level, group]: [usize; 2],
        replace: impl FnOnce() -> Option<Replacement>,
    ) -> Option<Replacement> {
        let key = [self.lot, level as u64, group as u64];
        if let Some(entry) = self.journal.recall(key) {
            return Replacement::from_entry(&entry);
        }
        let replacement = replace();
        self.journal.add(key, &replacement.as_ref().map_or(Vec::new(), Replacement::to_entry));
        replacement
    }
}

fn short_hash(bytes: &[u8]) -> u64 {
    bytemuck::cast::<[u8; 32], [u64; 4]>(blake3::hash(bytes).into())[0]
}
