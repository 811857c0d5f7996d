//! Keeps the pool at the size that the scheduler wants. Allocating takes a driver milliseconds, so
//! the executor does it.

use super::scheduler::{SLOT_BYTES, Scheduler};
use crate::gpu::OutOfMemory;
use crate::io::{Io, Lane, Loaded, Priority};
use crate::stream::storage::{Resource, Storage};

pub(super) struct Pool {
    pub storage: Storage,
    /// Under the slots of each.
    allocations: Lane<u32, Result<Resource, OutOfMemory>>,
    allocated: Option<(u32, Resource)>,
}

impl Pool {
    pub fn new(storage: Storage, io: &Io) -> Self {
        Self { storage, allocations: io.lane(), allocated: None }
    }

    pub fn ask(&mut self, scheduler: &Scheduler) {
        let slots = scheduler.desired_slots();
        if slots != scheduler.slots() && self.allocations.is_idle() && self.allocated.is_none() {
            let allocate = self.storage.allocator(u64::from(slots) * SLOT_BYTES);
            self.allocations.run(slots, Priority::TABLES, 0, move || Ok(allocate()));
        }
    }

    /// Moves into a pool that has been allocated, if that is still wanted.
    pub fn follow(&mut self, scheduler: &mut Scheduler) {
        for (slots, loaded) in self.allocations.finished() {
            if let Loaded::Done(Ok(resource)) = loaded {
                self.allocated = Some((slots, resource));
            } else if scheduler.set_budget(scheduler.slots()).is_ok() {
                let bytes = u64::from(slots) * SLOT_BYTES;
                tracing::warn!(
                    "no GPU memory for a pool of {bytes} bytes; it keeps its present size"
                );
            }
        }
        let Some((slots, resource)) = self.allocated.take() else { return };
        let is_growth = (scheduler.slots() + 1..=scheduler.budget_slots()).contains(&slots);
        if !is_growth && slots != scheduler.desired_slots() {
            return self.storage.discard(resource);
        }
        match self.storage.adopt(resource) {
            Ok(()) => scheduler.resize(slots),
            Err(resource) => self.allocated = Some((slots, resource)),
        }
    }
}
