//! Numbers distinct keys in the order of their first appearance.

use bytemuck::Pod;

const EMPTY: u32 = u32::MAX;

/// An open-addressing table that compares keys by their bytes.
pub(super) struct Interner<K> {
    pub keys: Vec<K>,
    slots: Vec<u32>,
    shift: u32,
}

impl<K: Pod> Interner<K> {
    /// It cannot take more than `most` keys.
    pub fn new(most: usize) -> Self {
        let slots = (most + most / 4 + 2).next_power_of_two();
        Self { keys: Vec::new(), slots: vec![EMPTY; slots], shift: 64 - slots.ilog2() }
    }

    /// The key's number, and whether it is new.
    #[inline]
    pub fn insert(&mut self, key: K) -> (u32, bool) {
        let slot = self.slot_of(&key);
        let is_new = self.slots[slot] == EMPTY;
        if is_new {
            self.slots[slot] = self.keys.len() as u32;
            self.keys.push(key);
        }
        (self.slots[slot], is_new)
    }

    #[inline]
    fn slot_of(&self, key: &K) -> usize {
        let bytes = bytemuck::bytes_of(key);
        let mix = |hash: u64, word: &[u8; 4]| {
            (hash.rotate_left(23) ^ u64::from(u32::from_le_bytes(*word)))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let mut slot = (bytes.as_chunks().0.iter().fold(0, mix) >> self.shift) as usize;
        while let Some(held) = self.keys.get(self.slots[slot] as usize) {
            if bytemuck::bytes_of(held) == bytes {
                break;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }
}
