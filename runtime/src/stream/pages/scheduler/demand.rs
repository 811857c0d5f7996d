//! What the views have asked for lately, ranked so that every prefix is a valid pool content.

use super::pressure::{RELAXED, STEPS_PER_OCTAVE};
use super::slots::Tally;
use super::{Life, Page, PageKey};
use bytemuck::{Pod, Zeroable};
use std::cmp::Reverse;
use std::ops::Range;

/// A request stands for this many reports, so a view that is drawn only now and then, such as a
/// far shadow cascade, keeps its pages. Any longer, and a teleport waits for the old view to go.
pub(super) const GRACE: u32 = 6;

/// One page that a frame used or wanted.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub(crate) struct Request {
    pub key: PageKey,
    /// The logarithm of projected error over threshold; see [`super::Pressure::scale`].
    pub urgency: u32,
}

/// A page that is asked for, or that such a page depends on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ranked {
    pub key: PageKey,
    pub urgency: u32,
    /// The slots that it and all that rank before it need.
    pub slots: u32,
}

#[derive(Clone, Copy, Default)]
struct Interest {
    /// The greatest urgency of the standing requests, or 0.
    urgency: u32,
    /// The reports that last asked that urgently, and that last asked at all.
    peaked: u32,
    asked: u32,
    /// How many reports have asked since the page was last forgotten.
    requests: u32,
    /// The ranking that last visited it.
    visited: u32,
    /// The frame in which it was last wanted, and its rank then.
    kept: u64,
    rank: u32,
    priority: u32,
}

#[derive(Default)]
pub(super) struct Demand {
    interests: Vec<Interest>,
    /// Every page with a standing request.
    standing: Vec<Request>,
    /// The standing requests and their ancestors: by falling urgency, parents first.
    ranked: Vec<Ranked>,
    /// The room that `ranked` was made for, while the requests have not changed.
    ranked_for: Option<u32>,
    reports: u32,
    rankings: u32,
    repeats: u32,
}

impl Demand {
    pub fn open(&mut self, keys: Range<u32>) {
        let keys = keys.start as usize..keys.end as usize;
        self.interests.resize(self.interests.len().max(keys.end), Interest::default());
        self.interests[keys].fill(Interest::default());
        self.repeats = 0;
    }

    pub fn close(&mut self, keys: Range<u32>) {
        self.standing.retain(|request| !keys.contains(&request.key.0));
        // A load that outlives its asset must not look wanted.
        self.interests[keys.start as usize..keys.end as usize].fill(Interest::default());
        self.ranked.clear();
        self.ranked_for = None;
    }

    pub fn report(&mut self, requests: &[Request], pages: &[Page]) {
        self.repeats = 0;
        self.merge(requests, pages);
    }

    /// Returns whether the repeat made any difference.
    pub fn repeat(&mut self, requests: &[Request], pages: &[Page]) -> bool {
        if self.is_at_rest() {
            return false;
        }
        self.repeats += 1;
        self.merge(requests, pages);
        true
    }

    /// Whether all standing requests come from one and the same report.
    pub fn is_at_rest(&self) -> bool {
        self.repeats >= GRACE
    }

    fn merge(&mut self, requests: &[Request], pages: &[Page]) {
        self.reports = self.reports.wrapping_add(1);
        let now = self.reports;
        for &Request { key, urgency } in requests {
            if pages.get(key.0 as usize).is_none_or(|page| page.life != Life::Streamed) {
                continue;
            }
            let interest = &mut self.interests[key.0 as usize];
            let urgency = urgency.max(RELAXED);
            if interest.urgency == 0 {
                self.standing.push(Request { key, urgency });
            }
            if urgency >= interest.urgency || now.wrapping_sub(interest.peaked) >= GRACE {
                (interest.urgency, interest.peaked) = (urgency, now);
            }
            interest.asked = now;
            interest.requests = interest.requests.saturating_add(1);
        }
        self.standing.retain_mut(|request| {
            let interest = &mut self.interests[request.key.0 as usize];
            if now.wrapping_sub(interest.asked) >= GRACE {
                (interest.urgency, interest.requests) = (0, 0);
            }
            request.urgency = interest.urgency;
            request.urgency > 0
        });
        self.ranked_for = None;
    }

    /// Ranks the demand, or at least more of it than fits `room` slots.
    pub fn rank(&mut self, room: u32, pages: &[Page]) {
        if self.ranked_for.replace(room) == Some(room) {
            return;
        }
        self.rankings = self.rankings.wrapping_add(1).max(1);
        self.ranked.clear();
        self.standing.sort_unstable_by_key(|request| {
            u64::from(!request.urgency) << 32 | u64::from(request.key.0)
        });
        // A file can chain its pages as deep as it likes, so the walk keeps its own stack.
        let mut path: Vec<(PageKey, usize)> = Vec::new();
        let mut tally = Tally::default();
        for &Request { key, urgency } in &self.standing {
            let mut is_new = |key: PageKey| {
                let visited = &mut self.interests[key.0 as usize].visited;
                std::mem::replace(visited, self.rankings) != self.rankings
                    && pages[key.0 as usize].life == Life::Streamed
            };
            if tally.slots > room {
                break;
            }
            if is_new(key) {
                path.push((key, 0));
            }
            while let Some((key, next)) = path.pop() {
                let parents = &pages[key.0 as usize].parents[next..];
                match parents.iter().position(|&parent| is_new(parent)) {
                    Some(index) => path.extend([(key, next + index + 1), (parents[index], 0)]),
                    None => {
                        tally.add(pages[key.0 as usize].granules);
                        self.ranked.push(Ranked { key, urgency, slots: tally.slots });
                    }
                }
            }
        }
    }

    pub fn ranked(&self) -> &[Ranked] {
        &self.ranked
    }

    /// Marks the first `count` ranked pages as wanted in this frame.
    pub fn keep(&mut self, count: usize, frame: u64) {
        for (rank, page) in (0..).zip(&self.ranked[..count]) {
            let interest = &mut self.interests[page.key.0 as usize];
            (interest.kept, interest.rank, interest.priority) = (frame, rank, page.urgency);
        }
    }

    /// As [`Self::prioritize`] last left it.
    pub fn priority(&self, key: PageKey) -> u32 {
        self.interests[key.0 as usize].priority
    }

    pub fn was_kept(&self, key: PageKey, frame: u64) -> bool {
        self.interests[key.0 as usize].kept == frame
    }

    /// Least for the page to evict first. Children come before their parents.
    pub fn eviction_order(&self, key: PageKey) -> (u64, Reverse<u32>) {
        let interest = &self.interests[key.0 as usize];
        (interest.kept, Reverse(interest.rank))
    }

    /// Orders wanted pages, given by rank, for loading: by projected error, raised by up to an
    /// octave for many requests and lowered by one for each report that has not asked again.
    pub fn prioritize(&mut self, mut missing: Vec<PageKey>, pages: &[Page]) -> Vec<PageKey> {
        for key in &missing {
            let interest = &mut self.interests[key.0 as usize];
            let silent = self.reports.wrapping_sub(interest.asked).min(GRACE);
            interest.priority += interest.requests.min(STEPS_PER_OCTAVE);
            interest.priority -= silent * STEPS_PER_OCTAVE;
        }
        for key in missing.iter().rev() {
            let priority = self.interests[key.0 as usize].priority;
            for parent in &pages[key.0 as usize].parents {
                let inherited = &mut self.interests[parent.0 as usize].priority;
                *inherited = priority.max(*inherited);
            }
        }
        // Stable, so a parent stays before a child whose priority it has inherited.
        missing.sort_by_key(|key| Reverse(self.interests[key.0 as usize].priority));
        missing
    }
}
