//! Decides which pages the pool holds: a state machine from requests to loads and evictions.
//!
//! It knows no file, thread or GPU. Each [`Scheduler::step`] yields a [`Plan`], whose page table
//! changes must reach the GPU before any of its loads does.

mod demand;
mod pressure;
mod slots;
mod step;
#[cfg(test)]
mod tests;

use super::file::key_in;
use crate::stream::Retry;
use crate::stream::ranges::Ranges;
use bytemuck::{Pod, Zeroable};
use demand::Demand;
pub(crate) use demand::Request;
use pressure::Pressure;
use slots::Slots;
pub(crate) use slots::{GRANULE_BYTES, Granule, SLOT_BYTES};
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

/// A page of an open asset: its row in the page table.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub(crate) struct PageKey(pub u32);

/// What the scheduler needs to know of a page.
#[derive(Clone)]
pub(crate) struct PageShape {
    pub bytes: u32,
    pub root: bool,
    /// The pages of its asset that must be resident while it is, counted from the first.
    pub parents: Vec<u32>,
}

/// How a load ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Uploaded,
    /// The source failed, and may work next time.
    Unreadable,
    /// The bytes are wrong, and will be again.
    Corrupt,
    /// It waited so long that it was handed back, to be planned by today's priorities.
    Stale,
}

/// What one frame must do.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// Changes to the page table, in order. Together they keep the dependency rule.
    pub table: Vec<(PageKey, Option<Granule>)>,
    /// Pages to read and upload, most urgent first. Each must be [`Scheduler::finish`]ed.
    pub loads: Vec<(PageKey, Granule)>,
    /// Roots that the budget has no room for.
    pub refused: Vec<PageKey>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Life {
    /// No asset has this key, or its asset has gone and the page's load has not.
    #[default]
    Closed,
    Root,
    Streamed,
}

#[derive(Clone, Default)]
struct Page {
    life: Life,
    parents: Box<[PageKey]>,
    granules: u8,
    /// Where the page table says that it is.
    resident: Option<Granule>,
    /// Where a load is putting it, or has put it while its parents are still on their way.
    incoming: Option<Granule>,
    in_flight: bool,
    /// Children that are resident or incoming.
    dependants: u32,
    retry: Retry,
    /// The frame and time of its last upload.
    loaded: Option<(u64, Duration)>,
}

impl Page {
    fn is_present(&self) -> bool {
        self.resident.is_some() || self.incoming.is_some()
    }
}

/// Running totals and present sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub loads: u64,
    pub evictions: u64,
    pub resident_pages: u32,
    pub resident_granules: u64,
    pub pinned_granules: u64,
    pub in_flight_granules: u32,
}

pub(crate) struct Scheduler {
    pages: Vec<Page>,
    keys: Ranges,
    /// Keys of closed assets, held back until their loads have ended.
    closing: Vec<Range<u32>>,
    slots: Slots,
    demand: Demand,
    /// Roots to place, in the order in which their assets were opened.
    homeless: VecDeque<PageKey>,
    /// Uploaded pages that are not yet in the page table.
    arrived: Vec<PageKey>,
    /// Eviction candidates of this step, best last.
    victims: Option<Vec<PageKey>>,
    upload_granules: u32,
    held: Vec<Range<u32>>,
    pressure: Pressure,
    wanted: usize,
    frame: u64,
    time: Duration,
    /// The last step left nothing to do but retry hopeless reads, from this frame on.
    idle_until: Option<u64>,
    counts: Counts,
    plan: Plan,
}

/// A whole page always fits.
fn upload_granules(bytes: u64) -> u32 {
    (bytes.clamp(SLOT_BYTES, 1 << 40) / GRANULE_BYTES) as u32
}

impl Scheduler {
    /// No more than `upload_bytes` are ever in flight, so no more are uploaded in one frame.
    pub fn new(budget_slots: u32, upload_bytes: u64) -> Self {
        Self {
            pages: Vec::new(),
            keys: Ranges::default(),
            closing: Vec::new(),
            slots: Slots::new(budget_slots),
            demand: Demand::default(),
            homeless: VecDeque::new(),
            arrived: Vec::new(),
            victims: None,
            upload_granules: upload_granules(upload_bytes),
            held: Vec::new(),
            pressure: Pressure::default(),
            wanted: 0,
            frame: 0,
            time: Duration::ZERO,
            idle_until: None,
            counts: Counts::default(),
            plan: Plan::default(),
        }
    }

    /// Gives keys to the pages of an asset that follow those in `earlier`, and queues its roots.
    /// Dependencies must have no cycle, and a root has none.
    pub fn open(&mut self, earlier: &[Range<u32>], shapes: Vec<PageShape>) -> Range<u32> {
        let keys = self.reserve(shapes.len() as u32);
        let runs = [earlier, std::slice::from_ref(&keys)].concat();
        for (key, mut shape) in keys.clone().zip(shapes) {
            shape.parents.iter_mut().for_each(|parent| *parent = key_in(&runs, *parent));
            self.pages[key as usize] = Page {
                life: if shape.root { Life::Root } else { Life::Streamed },
                parents: bytemuck::cast_vec(shape.parents).into(),
                granules: u64::from(shape.bytes.max(1)).div_ceil(GRANULE_BYTES) as u8,
                ..Page::default()
            };
            if shape.root {
                self.homeless.push_back(PageKey(key));
            }
        }
        self.idle_until = None;
        keys
    }

    /// Keys of no page. Requests for them are ignored.
    pub fn reserve(&mut self, count: u32) -> Range<u32> {
        let keys = self.keys.allocate(count);
        self.pages.resize(self.pages.len().max(keys.end as usize), Page::default());
        self.demand.open(keys.clone());
        keys
    }

    /// Says how much more may be in flight, and which pages cannot be read for now.
    pub fn limit(&mut self, room_bytes: u64, held: Vec<Range<u32>>) {
        let in_flight = u64::from(self.counts.in_flight_granules) * GRANULE_BYTES;
        self.upload_granules = upload_granules(in_flight.saturating_add(room_bytes));
        self.held = held;
    }

    /// How urgent a planned load is; `None` for a root.
    pub fn urgency(&self, key: PageKey) -> Option<u32> {
        (self.page(key).life != Life::Root).then(|| self.demand.priority(key))
    }

    /// Frees an asset's pages at once, and its keys when no load uses them any more.
    pub fn close(&mut self, keys: Range<u32>) {
        for key in keys.clone().map(PageKey) {
            self.withdraw(key);
            if !self.page(key).in_flight {
                self.drop_incoming(key);
            }
            let page = self.page_mut(key);
            (page.life, page.parents) = (Life::Closed, Box::default());
        }
        self.homeless.retain(|key| !keys.contains(&key.0));
        self.arrived.retain(|key| !keys.contains(&key.0));
        self.demand.close(keys.clone());
        self.closing.push(keys);
        self.idle_until = None;
    }

    /// Takes in the merged requests of one frame's views. Unknown keys are ignored.
    pub fn report(&mut self, requests: &[Request]) {
        self.demand.report(requests, &self.pages);
        self.idle_until = None;
    }

    /// Takes in a report that equals the last, at no cost once the view is at rest.
    pub fn repeat(&mut self, requests: &[Request]) {
        if self.demand.repeat(requests, &self.pages) {
            self.idle_until = None;
        }
    }

    /// Notes that the views or the scene have changed, so the threshold may fall again.
    pub fn note_change(&mut self) {
        self.pressure.note_change();
        self.idle_until = None;
    }

    /// Ends a load. Returns whether the page has been given up, or will be retried only rarely.
    pub fn finish(&mut self, key: PageKey, outcome: Outcome) -> bool {
        let (frame, time) = (self.frame, self.time);
        self.idle_until = None;
        self.counts.loads += u64::from(outcome == Outcome::Uploaded);
        self.counts.in_flight_granules -= u32::from(self.page(key).granules);
        let page = self.page_mut(key);
        page.in_flight = false;
        if page.life == Life::Closed {
            self.drop_incoming(key);
            return false;
        }
        if outcome == Outcome::Uploaded {
            page.retry.succeed();
            page.loaded = Some((frame, time));
            self.arrived.push(key);
            return false;
        }
        match outcome {
            Outcome::Unreadable => page.retry.back_off(frame),
            Outcome::Corrupt => page.retry.give_up(),
            Outcome::Uploaded | Outcome::Stale => {}
        }
        let hopeless = outcome != Outcome::Stale && page.retry.is_hopeless();
        if page.life == Life::Root && !hopeless {
            self.homeless.push_back(key);
        }
        self.drop_incoming(key);
        hopeless
    }

    /// Sets the most slots that the pool may have. Fails, with the slots that roots take, if
    /// those are more.
    pub fn set_budget(&mut self, slots: u32) -> Result<(), u32> {
        if slots < self.slots.pinned() {
            return Err(self.slots.pinned());
        }
        self.slots.set_budget(slots);
        self.rehome_stranded_roots();
        self.idle_until = None;
        Ok(())
    }

    /// The slots that the pool should have: more when it is full, and fewer once a lowered
    /// budget has been cleared.
    pub fn desired_slots(&self) -> u32 {
        let roots: u64 = self.homeless.iter().map(|&key| u64::from(self.page(key).granules)).sum();
        let root_slots = (roots * GRANULE_BYTES).div_ceil(SLOT_BYTES) as u32;
        self.slots.desired(root_slots + self.wanted_slots())
    }

    /// Notes that the pool now has [`Self::desired_slots`].
    pub fn resize(&mut self, slots: u32) {
        self.slots.resize(slots);
        self.idle_until = None;
    }

    /// The slots that the pool has.
    pub fn slots(&self) -> u32 {
        self.slots.len()
    }

    pub fn budget_slots(&self) -> u32 {
        self.slots.budget()
    }

    /// One past the greatest key in use.
    pub fn key_count(&self) -> u32 {
        self.keys.end()
    }

    /// The page's size in whole granules, or 0 unless it is resident.
    pub fn resident_bytes(&self, key: PageKey) -> u64 {
        let page = self.page(key);
        page.resident.map_or(0, |_| u64::from(page.granules) * GRANULE_BYTES)
    }

    /// What every view must multiply its threshold by.
    pub fn tau_scale(&self) -> f32 {
        self.pressure.scale()
    }

    /// How many pages the views need at [`Self::tau_scale`], roots aside.
    pub fn wanted_pages(&self) -> u32 {
        self.wanted as u32
    }

    /// The slots that those take.
    pub fn wanted_slots(&self) -> u32 {
        self.demand.ranked().iter().take(self.wanted).next_back().map_or(0, |page| page.slots)
    }

    /// Whether every wanted page that can be had is resident.
    pub fn is_idle(&self) -> bool {
        self.idle_until.is_some()
    }

    /// How many reports must follow a change before the threshold can be trusted to stay.
    pub fn reports_to_settle(&self) -> u32 {
        let pressed = self.pressure.threshold > pressure::RELAXED;
        if pressed { demand::GRACE + 1 } else { 1 }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Takes a page out of the page table, and frees its place there.
    fn withdraw(&mut self, key: PageKey) {
        let page = self.page_mut(key);
        let Some(place) = page.resident.take() else { return };
        let (granules, root) = (u64::from(page.granules), page.life == Life::Root);
        self.counts.resident_pages -= 1;
        self.counts.resident_granules -= granules;
        self.counts.pinned_granules -= if root { granules } else { 0 };
        self.plan.table.push((key, None));
        self.release(key, place);
    }

    fn drop_incoming(&mut self, key: PageKey) {
        if let Some(place) = self.page_mut(key).incoming.take() {
            self.release(key, place);
        }
    }

    fn release(&mut self, key: PageKey, place: Granule) {
        self.slots.release(place, self.page(key).granules);
        if !self.page(key).is_present() {
            self.count_as_dependant(key, -1);
        }
    }

    fn count_as_dependant(&mut self, key: PageKey, change: i32) {
        for index in 0..self.page(key).parents.len() {
            let parent = self.page_mut(self.page(key).parents[index]);
            parent.dependants = parent.dependants.saturating_add_signed(change);
        }
    }

    fn page(&self, key: PageKey) -> &Page {
        &self.pages[key.0 as usize]
    }

    fn page_mut(&mut self, key: PageKey) -> &mut Page {
        &mut self.pages[key.0 as usize]
    }
}
