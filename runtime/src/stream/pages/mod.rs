//! Streams pages: carries out the scheduler's plans.

mod cache;
mod feedback;
mod file;
mod loader;
mod pool;
mod scheduler;
mod table;

pub use cache::PageCacheStats;
pub(crate) use file::{PageShapes, Pages};

use super::storage::{Storage, usable_bytes};
use super::{Arena, PoolKind, Retry, StreamingDescriptor, StreamingStats};
use crate::gpu::{Bind, Binding, Gpu, Resource};
use crate::io::{Io, Loaded, Priority, Source};
use feedback::Feedback;
use loader::Loader;
use pool::Pool;
use scheduler::{GRANULE_BYTES, Outcome, PageKey, SLOT_BYTES, Scheduler};
use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::Arc;
use table::PageTable;
use vgeo_format::{FormatError, Index, PageId};
use web_time::Instant;

const INITIAL_SLOTS: u32 = 8;
/// With less than this to bind, a buffer could not follow a raised budget.
const BUFFER_POOL_BINDING_BYTES: u64 = 1 << 30;

/// Whose a page is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner {
    /// The number given to [`Streamer::open`].
    pub asset: u32,
    /// See [`Pages::file`].
    pub file: u64,
}

/// Why a page will not be resident.
pub(crate) enum Trouble {
    /// It is corrupt, or has been unreadable several times running.
    Unreadable(FormatError),
    /// It is a root, and other roots fill the budget.
    NoRoom,
}

pub(crate) struct Streamer {
    pub arena: Arena,
    limits: wgpu::Limits,
    scheduler: Scheduler,
    loader: Loader,
    pool: Pool,
    page_table: PageTable,
    feedback: Feedback,
    /// The asset of each open file.
    assets: HashMap<u64, u32>,
    files_opened: u64,
    /// By key, the file of each beacon that is listened for.
    beacons: Vec<Option<NonZeroU64>>,
    started: Instant,
    frame: u64,
    /// The last frame that can have asked for other pages than the one before it.
    changed: u64,
    /// Whole reports from that frame and later ones.
    reports_since_change: u32,
    failed_loads: u64,
    feedback_overflows: u64,
}

fn budget_slots(kind: PoolKind, bytes: u64, limits: &wgpu::Limits) -> u32 {
    (usable_bytes(kind, bytes, limits) / SLOT_BYTES).max(1) as u32
}

impl Streamer {
    pub fn new(gpu: &Gpu, io: &Io, settings: &StreamingDescriptor) -> Self {
        let (device, queue) = (&gpu.device, &gpu.queue);
        let limits = device.limits();
        let bindable = usable_bytes(PoolKind::Buffer, u64::MAX, &limits);
        // Shading then takes seven storage buffers, and a host's material may take two.
        let roomy = bindable >= BUFFER_POOL_BINDING_BYTES
            && limits.max_storage_buffers_per_shader_stage >= 9;
        let kind =
            settings.pool_kind.unwrap_or(if roomy { PoolKind::Buffer } else { PoolKind::Texture });
        let budget = budget_slots(kind, settings.pool_bytes, &limits);
        let mut scheduler = Scheduler::new(budget, settings.upload_bytes_per_frame);
        scheduler.resize(budget.min(INITIAL_SLOTS));
        let bytes = u64::from(scheduler.slots()) * SLOT_BYTES;
        let pool = Pool::new(Storage::new(device, queue, "vgeo page pool", kind, bytes), io);
        Self {
            arena: Arena::new(device, queue),
            limits,
            scheduler,
            loader: Loader::new(io, pool.storage.writer().clone(), settings.cpu_cache_bytes),
            pool,
            page_table: PageTable::default(),
            feedback: Feedback::new(gpu, settings.feedback_capacity),
            assets: HashMap::new(),
            files_opened: 0,
            beacons: Vec::new(),
            started: Instant::now(),
            frame: 0,
            changed: 0,
            reports_since_change: 0,
            failed_loads: 0,
            feedback_overflows: 0,
        }
    }

    /// Takes in the reports that have come back, and asks for that of the frame before. Returns the
    /// files whose next band is wanted.
    pub fn begin_frame(&mut self, encoder: &mut wgpu::CommandEncoder) -> Vec<Owner> {
        self.frame += 1;
        self.page_table.begin_frame(&mut self.arena);
        let mut wanting = Vec::new();
        self.feedback.receive(|report| {
            if report.repeated {
                self.scheduler.repeat(report.requests);
            } else {
                self.scheduler.report(report.requests);
                let beacons = report
                    .requests
                    .iter()
                    .map(|it| self.beacons.get_mut(it.key.0 as usize)?.take());
                wanting.extend(beacons.flatten());
            }
            self.feedback_overflows += u64::from(report.overflowed);
            let telling = report.gathered > self.changed && !report.overflowed;
            self.reports_since_change = self.reports_since_change.saturating_add(telling.into());
        });
        if self.scheduler.key_count() > 0 {
            self.feedback.gather(encoder, self.frame);
        }
        wanting.into_iter().filter_map(|file| self.owner(file.get())).collect()
    }

    /// Begins a file, which has no page until it gets its first band.
    pub fn open(&mut self, asset: u32, roots: u32) -> Pages {
        self.files_opened += 1;
        self.assets.insert(self.files_opened, asset);
        Pages { file: self.files_opened, runs: Vec::new(), beacons: Vec::new(), roots }
    }

    /// Gives keys to the pages of the last band of `index`, and starts loading those that are roots.
    /// Returns `None` if the arena has no room to list them.
    pub fn add_band(
        &mut self,
        pages: &mut Pages,
        source: &Source,
        index: &Arc<Index>,
        shapes: PageShapes,
    ) -> Option<()> {
        let most_keys = self.scheduler.key_count().checked_add(shapes.0.len() as u32 + 1)?;
        self.page_table.reserve(most_keys, &mut self.arena)?;
        let keys = self.scheduler.open(&pages.runs, shapes.0);
        self.loader.add(pages.file, source, index, keys.clone());
        pages.runs.push(keys);
        pages.beacons.extend(index.next_band().map(|_| self.scheduler.reserve(1).start));
        self.feedback.reserve(self.scheduler.key_count());
        Some(())
    }

    /// Has [`Self::begin_frame`] tell, once, when a view asks for the band after the file's last.
    pub fn listen(&mut self, pages: &Pages) {
        let Some(beacon) = pages.beacon() else { return };
        self.beacons.resize(self.beacons.len().max(beacon as usize + 1), None);
        self.beacons[beacon as usize] = NonZeroU64::new(pages.file);
        // A report that the next repeats may have asked already.
        self.feedback.forget_last();
    }

    /// The GPU's page table keeps them until the next frame.
    pub fn close(&mut self, pages: Pages, io: &Io) {
        self.assets.remove(&pages.file);
        self.loader.close(pages.file, io);
        for &beacon in &pages.beacons {
            self.beacons.get_mut(beacon as usize).map(Option::take);
        }
        let beacons = pages.beacons.into_iter().map(|beacon| beacon..beacon + 1);
        for keys in pages.runs.into_iter().rev().chain(beacons).filter(|keys| !keys.is_empty()) {
            self.scheduler.close(keys);
        }
    }

    fn owner(&self, file: u64) -> Option<Owner> {
        Some(Owner { asset: *self.assets.get(&file)?, file })
    }

    pub fn has_roots(&self, pages: &Pages) -> bool {
        pages.roots().all(|key| self.scheduler.resident_bytes(key) > 0)
    }

    pub fn resident_pages(&self, pages: &Pages) -> Vec<(PageId, u32)> {
        let place = |(page, key)| Some((PageId(page), self.page_table.address(key)?));
        (0..).zip(pages.keys()).filter_map(place).collect()
    }

    /// What the file's roots add to [`StreamingStats::pinned_bytes`] so far.
    pub fn resident_root_bytes(&self, pages: &Pages) -> u64 {
        pages.roots().map(|key| self.scheduler.resident_bytes(key)).sum()
    }

    /// Publishes finished loads, evicts, and starts more. Returns the pages in trouble.
    pub fn end_frame(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        io: &Io,
    ) -> Vec<(Owner, PageId, Trouble)> {
        let mut troubles = self.finish_loads();
        self.pool.follow(&mut self.scheduler);
        for storage in [&mut self.pool.storage, &mut self.arena.storage] {
            storage.carry_over(encoder, io);
        }

        let tau_scale = self.tau_scale();
        self.scheduler.limit(self.loader.room_bytes(), self.loader.stalled_keys());
        let plan = self.scheduler.step(self.started.elapsed());
        // The queue keeps this order, so no frame sees an evicted page's entry over new bytes.
        self.page_table.apply(&plan.table, &self.arena);
        for &(key, place) in &plan.loads {
            let urgency = self.scheduler.urgency(key);
            self.loader.load(key, place, urgency.map_or(Priority::FIRST_PICTURE, Priority::detail));
        }
        self.pool.ask(&self.scheduler);
        if !plan.table.is_empty() || tau_scale != self.tau_scale() {
            self.await_reports();
        }
        troubles.extend(plan.refused.iter().map(|&key| (key, Trouble::NoRoom)));
        let owned = troubles.into_iter().filter_map(|(key, trouble)| {
            let (file, page) = self.loader.find(key)?;
            Some((self.owner(file)?, page, trouble))
        });
        owned.collect()
    }

    fn finish_loads(&mut self) -> Vec<(PageKey, Trouble)> {
        let mut troubles = Vec::new();
        for (key, loaded) in self.loader.finished() {
            let outcome = match &loaded {
                Loaded::Done(()) => Outcome::Uploaded,
                Loaded::Withdrawn => Outcome::Stale,
                Loaded::Failed(error) if Retry::may_pass(error) => Outcome::Unreadable,
                Loaded::Failed(_) => Outcome::Corrupt,
            };
            let is_hopeless = self.scheduler.finish(key, outcome);
            if let Loaded::Failed(error) = loaded {
                self.failed_loads += 1;
                troubles.extend(is_hopeless.then_some((key, Trouble::Unreadable(error))));
            }
        }
        troubles
    }

    /// Fails with the bytes that the roots take, if those are more.
    pub fn set_budget(&mut self, bytes: u64) -> Result<(), u64> {
        let slots = budget_slots(self.pool.storage.kind(), bytes, &self.limits);
        self.scheduler.set_budget(slots).map_err(|pinned| u64::from(pinned) * SLOT_BYTES)?;
        self.note_change();
        Ok(())
    }

    /// Notes that this frame's views or scene differ from the last one's.
    pub fn note_change(&mut self) {
        self.scheduler.note_change();
        self.await_reports();
    }

    /// This frame may ask for other pages than the last did.
    fn await_reports(&mut self) {
        (self.changed, self.reports_since_change) = (self.frame, 0);
    }

    pub fn is_idle(&self) -> bool {
        self.scheduler.is_idle()
    }

    pub fn is_settled(&self) -> bool {
        let scheduler = &self.scheduler;
        let informed = self.reports_since_change >= scheduler.reports_to_settle();
        (informed || scheduler.key_count() == 0)
            && scheduler.is_idle()
            && scheduler.desired_slots() == scheduler.slots()
    }

    pub fn tau_scale(&self) -> f32 {
        self.scheduler.tau_scale()
    }

    pub fn pool_kind(&self) -> PoolKind {
        self.pool.storage.kind()
    }

    pub fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        match binding {
            Binding::Tables => Some(self.arena.storage.resource()),
            Binding::Pool => Some(self.pool.storage.resource()),
            _ => self.feedback.resource(binding),
        }
    }

    /// All but the figures of textures.
    pub fn stats(&self) -> StreamingStats {
        let counts = self.scheduler.counts();
        StreamingStats {
            pool_bytes: self.pool.storage.bytes(),
            pool_budget_bytes: u64::from(self.scheduler.budget_slots()) * SLOT_BYTES,
            resident_bytes: counts.resident_granules * GRANULE_BYTES,
            pinned_bytes: counts.pinned_granules * GRANULE_BYTES,
            resident_pages: counts.resident_pages,
            wanted_pages: self.scheduler.wanted_pages(),
            wanted_bytes: u64::from(self.scheduler.wanted_slots()) * SLOT_BYTES,
            loading_bytes: u64::from(counts.in_flight_granules) * GRANULE_BYTES,
            table_bytes: self.arena.used_bytes(),
            loads: counts.loads,
            failed_loads: self.failed_loads,
            evictions: counts.evictions,
            feedback_overflows: self.feedback_overflows,
            tau_scale: self.tau_scale(),
            cpu_cache: self.loader.cache_stats(),
            textures: Default::default(),
        }
    }
}
