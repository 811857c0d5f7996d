//! The pool's space, in slots of one full page.
//!
//! Roots never leave, so they are packed by their size. Streamed pages come and go, so a slot of
//! theirs is cut into equal cells, a power of two long: the slots that a set of pages needs are then
//! known exactly, whatever the order in which they came.

use super::PageKey;
use std::collections::BTreeSet;

/// Roots are placed to this many bytes.
pub(crate) const GRANULE_BYTES: u64 = crate::stream::storage::ROW_BYTES;
pub(crate) const SLOT_BYTES: u64 = vgeo_format::MAX_PAGE_BYTES as u64;
const SLOT_GRANULES: u32 = (SLOT_BYTES / GRANULE_BYTES) as u32;
const _: () = assert!(SLOT_GRANULES == u128::BITS);

/// A place in the pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Granule(pub u32);

impl Granule {
    fn slot(self) -> u32 {
        self.0 / SLOT_GRANULES
    }
}

/// Counts the slots that streamed pages need.
#[derive(Default)]
pub(super) struct Tally {
    /// By the logarithm of the cells a slot.
    pages: [u32; 1 + SLOT_GRANULES.ilog2() as usize],
    pub slots: u32,
}

impl Tally {
    pub fn add(&mut self, granules: u8) {
        let cells = cells_a_slot(granules);
        let pages = &mut self.pages[cells.ilog2() as usize];
        self.slots += u32::from(pages.is_multiple_of(cells));
        *pages += 1;
    }
}

#[derive(Clone)]
enum Slot {
    Free,
    /// The page in each cell.
    Streamed(Box<[Option<PageKey>]>),
    /// A bit for each granule in use.
    Pinned(u128),
}

pub(super) struct Slots {
    slots: Vec<Slot>,
    free: BTreeSet<u32>,
    /// The longest free run of each pinned slot, and that slot.
    gaps: BTreeSet<(u32, u32)>,
    /// The number of cells of each streamed slot that has an empty one, and that slot.
    vacancies: BTreeSet<(u32, u32)>,
    /// A streamed slot whose pages should move to the empty cells of others.
    draining: Option<u32>,
    budget: u32,
    /// Something found no room since the last resize.
    cramped: bool,
}

impl Slots {
    pub fn new(budget: u32) -> Self {
        let (slots, free, gaps, vacancies) = Default::default();
        Self { slots, free, gaps, vacancies, draining: None, budget, cramped: false }
    }

    pub fn len(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn budget(&self) -> u32 {
        self.budget
    }

    pub fn set_budget(&mut self, budget: u32) {
        (self.budget, self.cramped) = (budget, false);
    }

    pub fn pinned(&self) -> u32 {
        self.gaps.len() as u32
    }

    pub fn can_grow(&self) -> bool {
        self.len() < self.budget
    }

    /// Whether no growth or eviction could make room for another root.
    pub fn is_all_pinned(&self) -> bool {
        self.gaps.iter().filter(|&&(_, slot)| slot < self.budget).count() >= self.budget as usize
    }

    pub fn is_surplus(&self, place: Granule) -> bool {
        place.slot() >= self.budget
    }

    /// Whether a page that lies there should move.
    pub fn must_vacate(&self, place: Granule) -> bool {
        self.is_surplus(place) || self.draining == Some(place.slot())
    }

    /// Picks a slot that can be freed by moving its pages to the empty cells of others.
    pub fn choose_drain(&mut self) {
        let vacancies = self.vacancies.iter().filter(|&&(_, slot)| slot < self.budget);
        let empty_cells = |&(cells, slot): &(u32, u32)| {
            (cells, cells - self.slots[slot as usize].pages().count() as u32, slot)
        };
        let vacancies: Vec<_> = vacancies.map(empty_cells).collect();
        let mut sizes = vacancies.chunk_by(|a, b| a.0 == b.0);
        let sparse = sizes.find(|size| size.iter().map(|it| it.1).sum::<u32>() >= size[0].0);
        self.draining = sparse.and_then(|size| size.iter().max()).map(|&(_, _, slot)| slot);
    }

    /// The length to resize to, given how many slots are needed besides the pinned ones.
    pub fn desired(&self, needed: u32) -> u32 {
        if self.can_grow() && self.cramped {
            let needed = (self.pinned() + needed).max(self.len() + 1);
            return needed.next_power_of_two().min(self.budget);
        }
        let surplus = self.slots.get(self.budget as usize..).unwrap_or_default();
        let cleared = surplus.iter().all(|slot| matches!(slot, Slot::Free));
        if cleared { self.len().min(self.budget) } else { self.len() }
    }

    pub fn resize(&mut self, len: u32) {
        self.free.extend(self.len()..len);
        self.free.split_off(&len);
        self.slots.resize(len as usize, Slot::Free);
        self.cramped = false;
    }

    /// The streamed page of each cell that has one.
    pub fn streamed(&self) -> impl Iterator<Item = PageKey> {
        self.slots.iter().flat_map(Slot::pages)
    }

    /// The streamed pages past the budget.
    pub fn surplus(&self) -> impl Iterator<Item = PageKey> {
        self.slots.iter().skip(self.budget as usize).flat_map(Slot::pages)
    }

    /// Places a streamed page.
    pub fn claim(&mut self, key: PageKey, granules: u8) -> Option<Granule> {
        let count = cells_a_slot(granules);
        let mut vacant = self.vacancies.range((count, 0)..(count, self.budget)).map(|it| it.1);
        let slot = vacant.find(|&slot| self.draining != Some(slot)).or_else(|| {
            let slot = self.take_free()?;
            self.slots[slot as usize] = Slot::Streamed(vec![None; count as usize].into());
            Some(slot)
        })?;
        let Slot::Streamed(cells) = &mut self.slots[slot as usize] else { return None };
        let cell = cells.iter().position(Option::is_none)?;
        cells[cell] = Some(key);
        if cells.contains(&None) {
            self.vacancies.insert((count, slot));
        } else {
            self.vacancies.remove(&(count, slot));
        }
        Some(Granule(slot * SLOT_GRANULES + cell as u32 * (SLOT_GRANULES / count)))
    }

    /// Places a root in the pinned slot that it fits best, or else in a free one.
    pub fn pin(&mut self, granules: u8) -> Option<Granule> {
        let mut fitting = self.gaps.range((u32::from(granules), 0)..).map(|&(_, slot)| slot);
        let slot = fitting.find(|&slot| slot < self.budget).or_else(|| self.take_free())?;
        let used = self.used(slot);
        let run = run_of(granules);
        let offset = (0..=SLOT_GRANULES - u32::from(granules)).find(|at| used & run << at == 0)?;
        self.set_used(slot, used | run << offset);
        Some(Granule(slot * SLOT_GRANULES + offset))
    }

    pub fn release(&mut self, place: Granule, granules: u8) {
        let (slot, offset) = (place.slot(), place.0 % SLOT_GRANULES);
        if let Slot::Streamed(cells) = &mut self.slots[slot as usize] {
            let count = cells.len() as u32;
            cells[(offset * count / SLOT_GRANULES) as usize] = None;
            if cells.iter().any(Option::is_some) {
                self.vacancies.insert((count, slot));
                return;
            }
            self.vacancies.remove(&(count, slot));
            self.draining.take_if(|&mut draining| draining == slot);
        }
        self.set_used(slot, self.used(slot) & !(run_of(granules) << offset));
    }

    fn take_free(&mut self) -> Option<u32> {
        if self.free.first().is_some_and(|&slot| slot < self.budget) {
            return self.free.pop_first();
        }
        self.cramped = true;
        None
    }

    fn used(&self, slot: u32) -> u128 {
        match self.slots[slot as usize] {
            Slot::Pinned(used) => used,
            Slot::Free | Slot::Streamed(_) => 0,
        }
    }

    fn set_used(&mut self, slot: u32, used: u128) {
        if let Slot::Pinned(before) = self.slots[slot as usize] {
            self.gaps.remove(&(longest_gap(before), slot));
        }
        self.slots[slot as usize] = if used == 0 {
            self.free.insert(slot);
            Slot::Free
        } else {
            self.gaps.insert((longest_gap(used), slot));
            Slot::Pinned(used)
        };
    }
}

impl Slot {
    fn pages(&self) -> impl Iterator<Item = PageKey> {
        let cells = if let Self::Streamed(cells) = self { &cells[..] } else { &[] };
        cells.iter().flatten().copied()
    }
}

fn cells_a_slot(granules: u8) -> u32 {
    SLOT_GRANULES / u32::from(granules).next_power_of_two()
}

fn run_of(granules: u8) -> u128 {
    u128::MAX >> (SLOT_GRANULES - u32::from(granules))
}

fn longest_gap(used: u128) -> u32 {
    let (mut free, mut longest) = (!used, 0);
    while free != 0 {
        free >>= free.trailing_zeros();
        let run = free.trailing_ones();
        longest = longest.max(run);
        free = free.unbounded_shr(run);
    }
    longest
}
