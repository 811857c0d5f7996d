//! Keeps each placement's cut as fine as the cameras need, and no finer.
//!
//! The processor does this, a frame behind the cameras, as it streams pages. So every pass sees plain
//! rows that last from frame to frame, with exact places, motion and cached shadows, and a scene at
//! rest costs nothing.

use super::cut::Viewed;
use super::placement::Placement;
use super::reaches::{Reach, Reaches};
use super::rows::{Owner, Rows};
use super::sights::Sights;
use super::slots::Slots;
use std::collections::VecDeque;

/// The placements that a frame's search tests, and finds. A longer one goes on in the next.
const SEARCH_A_FRAME: [usize; 2] = [1 << 14, 1 << 13];
/// A frame opens no more bundles once it has added this many rows.
const ROWS_A_FRAME: usize = 1 << 15;
/// Before any view has been drawn, placements show their parts while the scene has fewer rows.
const ROWS_UNSEEN: usize = 4096;
/// New rows wait this many frames for their pages: the first in any case, the second while any load.
const WAIT_FRAMES: [u64; 2] = [6, 30];
/// They do not wait while what is drawn is this many times too coarse.
const MOST_FAULT: f64 = 2.0;

/// What the device holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Room {
    pub rows: u64,
    pub root_clusters: u64,
}

#[derive(Default)]
pub(super) struct Opener {
    pub sights: Sights,
    reaches: Reaches,
    /// Slots whose cut is to be chosen in the next frame.
    due: Vec<u32>,
    /// The placements whose new rows wait, and since when.
    changing: VecDeque<(Owner, u64)>,
    frame: u64,
}

impl Opener {
    /// For a placement that is new, or whose model, options or nodes have changed.
    pub fn note_change(&mut self, slot: u32, placement: &Placement) {
        self.reaches.set(slot, Reach::FIXED);
        self.due.extend(placement.model.has_stand_ins().then_some(slot));
    }

    pub fn note_removal(&mut self, slot: u32) {
        self.reaches.set(slot, Reach::FIXED);
    }

    pub fn note_move(&mut self, slot: u32, placement: &Placement) {
        if placement.model.has_stand_ins() {
            let ball =
                Viewed::new(placement, &self.sights).ball(&placement.model.assembly.bundles[0]);
            let last = self.reaches.get(slot);
            let reach = Reach { center: ball.center, ..last };
            self.reaches.set(slot, reach);
            let has_grown = (ball.radius - last.radius).abs() > 1e-5 * last.radius;
            self.due.extend((has_grown || reach.is_outgrown(&self.sights)).then_some(slot));
        }
    }

    /// Returns whether later frames have more to do.
    pub fn update(
        &mut self,
        slots: &mut Slots<Placement>,
        rows: &mut Rows,
        room: Room,
        is_loading: bool,
    ) -> bool {
        self.frame += 1;
        let wait = WAIT_FRAMES[usize::from(is_loading)];
        while let Some(&(owner, _)) = self.changing.front().filter(|it| it.1 + wait <= self.frame) {
            self.changing.pop_front();
            if let Some(placement) = slots.get_mut(owner.slot).filter(|it| it.owner == owner) {
                placement.finish_change(rows);
                self.due.push(owner.slot);
            }
        }

        let mut due = std::mem::take(&mut self.due);
        if self.sights.begin_frame() {
            self.reaches.search_again();
        }
        if !self.sights.is_empty() {
            let most_found = due.len() + SEARCH_A_FRAME[1];
            self.reaches.search(&self.sights, [SEARCH_A_FRAME[0], most_found], &mut due);
        }
        due.sort_unstable();
        due.dedup();
        // A tenth is left for what the host places later.
        let room = Room { rows: room.rows * 9 / 10, ..room };
        rows.reuse_retired(self.frame, room.rows);
        let most_added = rows.added + ROWS_A_FRAME as u64;
        for slot in due {
            if let Some(placement) = slots.get_mut(slot).filter(|it| it.model.has_stand_ins()) {
                let allowance = most_added.saturating_sub(rows.added) as usize;
                self.choose(placement, rows, room, allowance);
            }
        }
        let is_searching = self.reaches.is_searching() && !self.sights.is_empty();
        is_searching || !self.changing.is_empty() || !self.due.is_empty()
    }

    /// `allowance` is the rows that this frame may still add.
    fn choose(&mut self, placement: &mut Placement, rows: &mut Rows, room: Room, allowance: usize) {
        let owner = placement.owner;
        let spare_roots = room.root_clusters.saturating_sub(rows.totals.root_clusters);
        let spare = room
            .rows
            .saturating_sub(rows.in_use())
            .min(spare_roots / u64::from(placement.model.root_clusters.max(1)));
        let (spare, own) = (spare as usize, placement.row_count());

        let mut viewed = Viewed::new(placement, &self.sights);
        viewed.may_be_near = self.sights.is_empty()
            && rows.in_use() as usize - own + placement.model.parts().len() <= ROWS_UNSEEN;
        let cut = viewed.cut(spare, allowance);
        self.due.extend(cut.goes_on.then_some(owner.slot));
        let is_urgent = placement.shown().any(|choice| viewed.fault(choice) > MOST_FAULT);
        self.reaches.set(owner.slot, cut.reach);
        if placement.is_changing() && !is_urgent {
            return;
        }
        // The old rows and the new ones must fit side by side.
        let needed: usize = cut.choices.iter().map(|it| it.row_count(&placement.model)).sum();
        let gently = !is_urgent && !cut.is_short && needed <= spare;
        placement.show(&cut.choices, gently, rows);
        if placement.is_changing() {
            self.changing.push_back((owner, self.frame));
        }
    }
}
