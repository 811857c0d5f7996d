//! Values under handles, stored so that those which keep changing lie together.
//!
//! Among a million instances, each access to one is a miss in the cache and in the TLB. The ones that
//! move in a frame mostly moved in the last, so they are gathered at the front, in the order in which
//! they are asked for.

/// The front is begun again once it is this many times longer than a frame needs.
const SLACK: usize = 4;

#[derive(Clone, Copy)]
struct Slot {
    generation: u32,
    /// Of its value, or past the end while it has none.
    position: u32,
}

pub(super) struct Slots<T> {
    slots: Vec<Slot>,
    free: Vec<u32>,
    /// Each with its slot.
    values: Vec<(u32, T)>,
    /// How many values lie at the front because they changed.
    front: usize,
    changes_this_frame: usize,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            values: Vec::new(),
            front: 0,
            changes_this_frame: 0,
        }
    }
}

impl<T> Slots<T> {
    /// Adds the value that `make` gives for its index and generation, and returns that index.
    pub fn insert_with(&mut self, make: impl FnOnce(u32, u32) -> T) -> u32 {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot { generation: 0, position: 0 });
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        slot.position = self.values.len() as u32;
        self.values.push((index, make(index, slot.generation)));
        index
    }

    pub fn remove(&mut self, index: u32) -> Option<T> {
        self.get(index)?;
        self.swap(self.slots[index as usize].position as usize, self.values.len() - 1);
        let slot = &mut self.slots[index as usize];
        *slot = Slot { generation: slot.generation.wrapping_add(1), position: u32::MAX };
        self.free.push(index);
        self.front = self.front.min(self.values.len() - 1);
        self.values.pop().map(|(_, value)| value)
    }

    /// It changes whenever the slot's value is removed.
    pub fn generation(&self, index: u32) -> Option<u32> {
        Some(self.slots.get(index as usize)?.generation)
    }

    pub fn get(&self, index: u32) -> Option<&T> {
        Some(&self.values.get(self.slots.get(index as usize)?.position as usize)?.1)
    }

    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        Some(&mut self.values.get_mut(self.slots.get(index as usize)?.position as usize)?.1)
    }

    /// For a value that will probably change in the next frame too.
    pub fn get_changing(&mut self, index: u32) -> Option<&mut T> {
        let position = self.slots.get(index as usize)?.position as usize;
        if (self.front..self.values.len()).contains(&position) {
            self.swap(position, self.front);
            self.front += 1;
        }
        self.changes_this_frame += 1;
        self.get_mut(index)
    }

    pub fn end_frame(&mut self) {
        if self.front > SLACK * std::mem::take(&mut self.changes_this_frame) {
            self.front = 0;
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.values.iter().map(|(_, value)| value)
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.values.swap(a, b);
        for position in [a, b] {
            self.slots[self.values[position].0 as usize].position = position as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::HashMap;

    proptest! {
        #[test]
        fn every_index_keeps_its_value(steps in prop::collection::vec((0..4, 0..12u32), 0..200)) {
            let (mut slots, mut expected) = (Slots::default(), HashMap::new());
            for (value, (step, index)) in steps.into_iter().enumerate() {
                match step {
                    0 => prop_assert!(expected.insert(slots.insert_with(|_, _| value), value).is_none()),
                    1 => prop_assert_eq!(slots.remove(index), expected.remove(&index)),
                    2 => prop_assert_eq!(slots.get_changing(index), expected.get_mut(&index)),
                    _ => slots.end_frame(),
                }
                prop_assert!((0..12).all(|index| slots.get(index) == expected.get(&index)));
            }
        }
    }

    #[test]
    fn values_that_change_come_to_lie_together_in_order() {
        let mut slots = Slots::default();
        for value in 0..1000 {
            slots.insert_with(|_, _| value);
        }
        let moving = [900, 17, 450];
        for index in moving {
            slots.get_changing(index);
        }
        assert_eq!(moving.map(|index| slots.slots[index as usize].position), [0, 1, 2]);
    }
}
