//! A priority queue that takes constant time by sorting only roughly.

/// Dropping all but three bits of a key's mantissa leaves eight buckets an octave.
const DROPPED_BITS: u32 = 20;
const BUCKETS: usize = 1 << (31 - DROPPED_BITS);
const END: u32 = u32::MAX;

pub(super) struct Queue<T> {
    /// Each item, and the next in its bucket or in the free list.
    items: Vec<(T, u32)>,
    heads: Vec<u32>,
    occupied: [u64; BUCKETS / 64],
    first_word: usize,
    free: u32,
}

impl<T: Copy> Queue<T> {
    pub fn new(capacity: usize) -> Self {
        Self {
            items: Vec::with_capacity(capacity),
            heads: vec![END; BUCKETS],
            occupied: [0; BUCKETS / 64],
            first_word: BUCKETS / 64,
            free: END,
        }
    }

    /// `key` is not negative.
    #[inline]
    pub fn push(&mut self, key: f32, item: T) {
        let bucket = (key.to_bits() >> DROPPED_BITS) as usize % BUCKETS;
        let entry = (item, self.heads[bucket]);
        if let Some(slot) = self.items.get_mut(self.free as usize) {
            self.heads[bucket] = self.free;
            self.free = std::mem::replace(slot, entry).1;
        } else {
            self.heads[bucket] = self.items.len() as u32;
            self.items.push(entry);
        }
        self.occupied[bucket / 64] |= 1 << (bucket % 64);
        self.first_word = self.first_word.min(bucket / 64);
    }

    /// An item of the lowest bucket, and a key just above all in that bucket.
    #[inline]
    pub fn pop(&mut self) -> Option<(f32, T)> {
        while *self.occupied.get(self.first_word)? == 0 {
            self.first_word += 1;
        }
        let bucket =
            64 * self.first_word + self.occupied[self.first_word].trailing_zeros() as usize;
        let index = self.heads[bucket];
        let (item, next) = self.items[index as usize];
        self.items[index as usize].1 = std::mem::replace(&mut self.free, index);
        self.heads[bucket] = next;
        if next == END {
            self.occupied[bucket / 64] &= !(1 << (bucket % 64));
        }
        Some((f32::from_bits((bucket as u32 + 1) << DROPPED_BITS), item))
    }
}
