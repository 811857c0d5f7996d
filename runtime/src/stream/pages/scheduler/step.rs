//! One frame of the scheduler.

use super::{Granule, Life, Page, PageKey, Plan, Scheduler};
use std::cmp::Reverse;
use std::ops::Range;
use std::time::Duration;

/// A page that was loaded and evicted is not loaded again until both of these have passed since
/// its load, unless the view has come to rest.
const COOLDOWN: Duration = Duration::from_secs(1);
const COOLDOWN_FRAMES: u64 = 60;

impl Scheduler {
    /// Advances one frame. `time` counts from any fixed moment.
    pub fn step(&mut self, time: Duration) -> Plan {
        (self.frame, self.time) = (self.frame + 1, time);
        if self.idle_until.is_none_or(|frame| frame <= self.frame) {
            self.idle_until = Some(u64::MAX);
            self.victims = None;
            self.recycle_keys();
            self.publish_arrivals();
            self.fit_demand();
            self.clear_surplus_slots();
            if self.place_roots() {
                self.load_wanted();
            }
            if self.counts.in_flight_granules > 0 || !self.plan.table.is_empty() {
                self.idle_until = None;
            }
        }
        std::mem::take(&mut self.plan)
    }

    fn recycle_keys(&mut self) {
        let Self { closing, pages, keys, .. } = self;
        let ended = |keys: &mut Range<u32>| keys.clone().all(|key| !pages[key as usize].in_flight);
        closing.extract_if(.., ended).for_each(|range| keys.free(range));
    }

    /// Enters uploaded pages in the page table, each once its parents are.
    fn publish_arrivals(&mut self) {
        let mut arrived = std::mem::take(&mut self.arrived);
        loop {
            let waiting = arrived.len();
            arrived.retain(|&key| !self.publish_or_drop(key));
            if arrived.len() == waiting {
                break;
            }
        }
        self.arrived = arrived;
    }

    /// Returns whether the page's wait is over.
    fn publish_or_drop(&mut self, key: PageKey) -> bool {
        let page = self.page(key);
        let mut parents = page.parents.iter().map(|&parent| self.page(parent));
        if parents.clone().any(|parent| !parent.is_present()) {
            self.drop_incoming(key);
            return true;
        }
        if !parents.all(|parent| parent.resident.is_some()) {
            return false;
        }
        let place = page.incoming;
        // A page that has moved leaves its old place in the same frame.
        self.withdraw(key);
        let page = self.page_mut(key);
        (page.resident, page.incoming) = (place, None);
        let (granules, root) = (u64::from(page.granules), page.life == Life::Root);
        self.counts.resident_pages += 1;
        self.counts.resident_granules += granules;
        self.counts.pinned_granules += if root { granules } else { 0 };
        self.plan.table.push((key, place));
        if root && self.needs_place(key) {
            self.homeless.push_back(key);
        }
        true
    }

    /// Picks the threshold at which the demand fits the budget.
    fn fit_demand(&mut self) {
        let room = self.slots.budget().saturating_sub(self.slots.pinned());
        self.demand.rank(room, &self.pages);
        self.wanted = self.pressure.fit(self.demand.ranked(), room);
        self.demand.keep(self.wanted, self.frame);
    }

    /// After the budget was lowered, evicts until only wanted pages lie past it. Those move.
    fn clear_surplus_slots(&mut self) {
        if self.slots.len() <= self.slots.budget() {
            return;
        }
        let mut stranded = self.slots.surplus().filter(|&key| !self.is_wanted(key)).count();
        while stranded > 0 {
            let Some(victim) = self.next_victim(false) else { break };
            let page = self.page(victim);
            let places = [page.resident, page.incoming].into_iter().flatten();
            stranded -= places.filter(|&place| self.slots.is_surplus(place)).count();
            self.evict(victim);
        }
    }

    pub(super) fn rehome_stranded_roots(&mut self) {
        let stranded = |page: &Page| {
            page.life == Life::Root
                && page.incoming.is_none()
                && page.resident.is_some_and(|place| self.slots.is_surplus(place))
        };
        let keys = (0..).zip(&self.pages).filter(|(_, page)| stranded(page));
        let keys: Vec<_> = keys.map(|(key, _)| PageKey(key)).collect();
        // Assets that are on screen go before those that are not yet.
        self.homeless.retain(|key| self.pages[key.0 as usize].resident.is_none());
        keys.into_iter().for_each(|key| self.homeless.push_front(key));
    }

    /// Starts the loads of roots. Returns false if other pages must leave them the way clear.
    fn place_roots(&mut self) -> bool {
        for _ in 0..self.homeless.len() {
            let Some(&key) = self.homeless.front() else { break };
            let &Page { granules, retry, resident, .. } = self.page(key);
            self.idle_until = None;
            if !retry.is_due(self.frame) || self.is_held(key) {
                self.homeless.rotate_left(1);
                continue;
            }
            if !self.may_upload(key) {
                return false;
            }
            let mut place = self.slots.pin(granules);
            while place.is_none() && !self.slots.can_grow() {
                let Some(victim) = self.next_victim(true) else { break };
                self.evict(victim);
                place = self.slots.pin(granules);
            }
            match place {
                Some(place) => self.start_load(key, place),
                None if !self.slots.is_all_pinned() => return false,
                // Roots that were packed in another order can need one slot more.
                None if resident.is_some() => {
                    self.slots.set_budget(self.slots.budget() + 1);
                    self.rehome_stranded_roots();
                    return false;
                }
                None => self.plan.refused.push(key),
            }
            self.homeless.pop_front();
            if place.is_none() {
                // Closing that asset may make room for the next.
                return false;
            }
        }
        true
    }

    fn load_wanted(&mut self) {
        let wanted = self.demand.ranked()[..self.wanted].iter().map(|page| page.key);
        let missing = wanted.filter(|&key| self.needs_place(key)).collect();
        let mut cramped = false;
        for key in self.demand.prioritize(missing, &self.pages) {
            let page = self.page(key);
            if !page.parents.iter().all(|&parent| self.page(parent).is_present()) {
                continue;
            }
            if !page.retry.is_due(self.frame) && page.retry.is_hopeless() {
                let due = page.retry.due();
                self.idle_until = self.idle_until.map(|frame| frame.min(due));
                continue;
            }
            let deferred =
                !page.retry.is_due(self.frame) || self.is_cooling(page) || self.is_held(key);
            self.idle_until = None;
            if deferred {
                continue;
            }
            if !self.may_upload(key) {
                return;
            }
            match self.claim_place(key) {
                Some(place) => self.start_load(key, place),
                None => cramped = true,
            }
        }
        // All that is left is wanted, and fits: only small pages scattered over slots are in the way.
        if cramped && self.counts.in_flight_granules == 0 && !self.slots.can_grow() {
            self.slots.choose_drain();
        }
    }

    /// The pool grows before anything is evicted.
    fn claim_place(&mut self, key: PageKey) -> Option<Granule> {
        loop {
            if let Some(place) = self.slots.claim(key, self.page(key).granules) {
                return Some(place);
            }
            if self.slots.can_grow() {
                return None;
            }
            let victim = self.next_victim(false)?;
            self.evict(victim);
        }
    }

    /// The least recently wanted page that nothing depends on.
    fn next_victim(&mut self, even_wanted: bool) -> Option<PageKey> {
        let mut victims = self.victims.take().unwrap_or_else(|| {
            // Parents are wanted whenever their children are, and rank before them.
            let mut keys: Vec<_> = self.slots.streamed().collect();
            keys.sort_by_cached_key(|&key| Reverse(self.demand.eviction_order(key)));
            keys
        });
        let mut victim = None;
        while let Some(key) = victims.pop_if(|&mut key| even_wanted || !self.is_wanted(key)) {
            let page = self.page(key);
            if page.is_present() && !page.in_flight && page.dependants == 0 {
                victim = Some(key);
                break;
            }
            self.idle_until = None;
        }
        self.victims = Some(victims);
        victim
    }

    fn evict(&mut self, key: PageKey) {
        self.counts.evictions += u64::from(self.page(key).resident.is_some());
        self.withdraw(key);
        if self.page(key).incoming.is_some() {
            self.arrived.retain(|&arrived| arrived != key);
            self.drop_incoming(key);
        }
    }

    fn start_load(&mut self, key: PageKey, place: Granule) {
        if !self.page(key).is_present() {
            self.count_as_dependant(key, 1);
        }
        let page = self.page_mut(key);
        (page.incoming, page.in_flight) = (Some(place), true);
        self.counts.in_flight_granules += u32::from(page.granules);
        self.plan.loads.push((key, place));
    }

    fn needs_place(&self, key: PageKey) -> bool {
        let page = self.page(key);
        page.incoming.is_none() && page.resident.is_none_or(|place| self.slots.must_vacate(place))
    }

    fn is_cooling(&self, page: &Page) -> bool {
        let recent =
            |(frame, time)| self.frame < frame + COOLDOWN_FRAMES || self.time < time + COOLDOWN;
        page.resident.is_none() && page.loaded.is_some_and(recent) && !self.demand.is_at_rest()
    }

    fn is_held(&self, key: PageKey) -> bool {
        self.held.iter().any(|keys| keys.contains(&key.0))
    }

    fn may_upload(&self, key: PageKey) -> bool {
        self.counts.in_flight_granules + u32::from(self.page(key).granules) <= self.upload_granules
    }

    fn is_wanted(&self, key: PageKey) -> bool {
        self.demand.was_kept(key, self.frame)
    }
}
