//! Carries out the scheduler's plans.

use super::feedback::Feedback;
use super::loader::Loader;
use super::page_table::PageTable;
use super::scheduler::{GRANULE_BYTES, Outcome, PageKey, PageShape, SLOT_BYTES, Scheduler};
use super::storage::{Storage, usable_bytes};
use super::{Arena, PoolKind, StreamingDescriptor, StreamingStats, Workers};
use crate::gpu::{Bind, Binding, Gpu, Resource};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;
use vgeo_format::{FormatError, PageId, Reader, Tables};

const INITIAL_SLOTS: u32 = 8;
/// With less than this to bind, a buffer could not follow a raised budget.
const BUFFER_POOL_BINDING_BYTES: u64 = 1 << 30;

/// What the scheduler needs to know of a file's pages.
#[derive(Default)]
pub(crate) struct PageShapes(Vec<PageShape>);

impl PageShapes {
    /// Allocates for every page, so it belongs on a worker.
    pub fn new(tables: &Tables) -> Self {
        let shapes = (0..).zip(&tables.pages).map(|(page, record)| PageShape {
            bytes: record.decoded_bytes,
            root: page < tables.root_pages,
            parents: tables.dependencies_of(PageId(page)).iter().map(|parent| parent.0).collect(),
        });
        Self(shapes.collect())
    }
}

/// The pages of an open file.
#[derive(Debug)]
pub(crate) struct Pages {
    keys: Range<u32>,
    roots: u32,
}

impl Pages {
    /// Where they start in the page table.
    pub fn first_key(&self) -> u32 {
        self.keys.start
    }

    pub fn page_of(&self, key: u32) -> Option<PageId> {
        self.keys.contains(&key).then(|| PageId(key - self.keys.start))
    }

    fn roots(&self) -> impl Iterator<Item = PageKey> {
        self.keys.clone().take(self.roots as usize).map(PageKey)
    }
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
    pub workers: Workers,
    limits: wgpu::Limits,
    scheduler: Scheduler,
    loader: Loader,
    pool: Storage,
    page_table: PageTable,
    feedback: Feedback,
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
    pub fn new(gpu: &Gpu, settings: &StreamingDescriptor) -> Self {
        let (device, queue) = (&gpu.device, &gpu.queue);
        let limits = device.limits();
        let bindable = usable_bytes(PoolKind::Buffer, u64::MAX, &limits);
        let roomy = bindable >= BUFFER_POOL_BINDING_BYTES;
        let kind =
            settings.pool_kind.unwrap_or(if roomy { PoolKind::Buffer } else { PoolKind::Texture });
        let budget = budget_slots(kind, settings.pool_bytes, &limits);
        let mut scheduler = Scheduler::new(budget, settings.upload_bytes_per_frame);
        scheduler.resize(budget.min(INITIAL_SLOTS));
        let bytes = u64::from(scheduler.slots()) * SLOT_BYTES;
        let pool = Storage::new(device, queue, "vgeo page pool", kind, bytes);
        Self {
            arena: Arena::new(device, queue),
            workers: Workers::new(settings.workers),
            limits,
            scheduler,
            loader: Loader::new(pool.writer().clone(), settings.cpu_cache_bytes),
            pool,
            page_table: PageTable::default(),
            feedback: Feedback::new(gpu, settings.feedback_capacity),
            started: Instant::now(),
            frame: 0,
            changed: 0,
            reports_since_change: 0,
            failed_loads: 0,
            feedback_overflows: 0,
        }
    }

    /// Takes in the reports that have come back, and asks for that of the frame before.
    pub fn begin_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.frame += 1;
        self.page_table.begin_frame(&mut self.arena);
        self.feedback.receive(|report| {
            match report.repeated {
                true => self.scheduler.repeat(report.requests),
                false => self.scheduler.report(report.requests),
            }
            self.feedback_overflows += u64::from(report.overflowed);
            let telling = report.gathered > self.changed && !report.overflowed;
            self.reports_since_change = self.reports_since_change.saturating_add(telling.into());
        });
        if self.scheduler.key_count() > 0 {
            self.feedback.gather(encoder, self.frame);
        }
    }

    /// Starts loading a file's roots. Returns `None` if the arena has no room to list its pages.
    pub fn open(&mut self, reader: &Arc<Reader>, shapes: PageShapes) -> Option<Pages> {
        let tables = reader.tables();
        let most_keys = self.scheduler.key_count().checked_add(tables.pages.len() as u32)?;
        self.page_table.reserve(most_keys, &mut self.arena)?;
        let keys = self.scheduler.open(shapes.0);
        self.feedback.reserve(self.scheduler.key_count());
        if !keys.is_empty() {
            self.loader.open(keys.start, reader.clone());
        }
        Some(Pages { keys, roots: tables.root_pages })
    }

    /// The GPU's page table keeps them until the next frame.
    pub fn close(&mut self, pages: Pages) {
        if !pages.keys.is_empty() {
            self.loader.close(pages.keys.start, &self.workers);
            self.scheduler.close(pages.keys);
        }
    }

    pub fn has_roots(&self, pages: &Pages) -> bool {
        pages.roots().all(|key| self.scheduler.resident_bytes(key) > 0)
    }

    pub fn resident_pages(&self, pages: &Pages) -> Vec<(PageId, u32)> {
        let place = |(page, key)| Some((PageId(page), self.page_table.address(PageKey(key))?));
        (0..).zip(pages.keys.clone()).filter_map(place).collect()
    }

    /// What the file's roots add to [`StreamingStats::pinned_bytes`] so far.
    pub fn resident_root_bytes(&self, pages: &Pages) -> u64 {
        pages.roots().map(|key| self.scheduler.resident_bytes(key)).sum()
    }

    /// Publishes finished loads, evicts, and starts more. Returns the keys of pages in trouble.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) -> Vec<(u32, Trouble)> {
        let mut troubles = self.finish_loads();
        self.fit_pool();
        self.pool.carry_over(encoder);
        self.arena.storage.carry_over(encoder);

        let tau_scale = self.tau_scale();
        let plan = self.scheduler.step(self.started.elapsed());
        // The queue keeps this order, so no frame sees an evicted page's entry over new bytes.
        self.page_table.apply(&plan.table, &self.arena);
        for &(key, place) in &plan.loads {
            self.loader.load(key, place, &self.workers);
        }
        if !plan.table.is_empty() || tau_scale != self.tau_scale() {
            self.await_reports();
        }
        troubles.extend(plan.refused.iter().map(|key| (key.0, Trouble::NoRoom)));
        troubles
    }

    fn finish_loads(&mut self) -> Vec<(u32, Trouble)> {
        let mut troubles = Vec::new();
        for (key, result) in self.loader.finished() {
            let outcome = match result {
                None => Outcome::Stale,
                Some(Ok(())) => Outcome::Uploaded,
                Some(Err(FormatError::Io(_))) => Outcome::Unreadable,
                Some(Err(_)) => Outcome::Corrupt,
            };
            let error = result.and_then(Result::err);
            self.failed_loads += u64::from(error.is_some());
            if let (true, Some(error)) = (self.scheduler.finish(key, outcome), error) {
                troubles.push((key.0, Trouble::Unreadable(error)));
            }
        }
        troubles
    }

    fn fit_pool(&mut self) {
        let (slots, desired) = (self.scheduler.slots(), self.scheduler.desired_slots());
        if desired == slots {
            return;
        }
        let bytes = u64::from(desired) * SLOT_BYTES;
        if self.pool.resize(bytes).is_ok() {
            self.scheduler.resize(desired);
        } else if self.scheduler.set_budget(slots).is_ok() {
            tracing::warn!("no GPU memory for a pool of {bytes} bytes; it keeps its present size");
        }
    }

    /// Fails with the bytes that the roots take, if those are more.
    pub fn set_budget(&mut self, bytes: u64) -> Result<(), u64> {
        let slots = budget_slots(self.pool.kind(), bytes, &self.limits);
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
        self.pool.kind()
    }

    pub fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        match binding {
            Binding::Tables => Some(self.arena.storage.resource()),
            Binding::Pool => Some(self.pool.resource()),
            _ => self.feedback.resource(binding),
        }
    }

    /// All but the figures of textures.
    pub fn stats(&self) -> StreamingStats {
        let counts = self.scheduler.counts();
        StreamingStats {
            pool_bytes: self.pool.bytes(),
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
