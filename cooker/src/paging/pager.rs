//! Turns paging on for one cook, and watches the process's memory meanwhile.

use super::{LARGE_BYTES, backing, pace};
use indicatif::HumanBytes;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// An array is large from this share of the budget, so that each thread can have a few that are not.
const LARGE_ARRAYS_A_BUDGET: u64 = 2048;
const LARGE_ARRAYS: std::ops::RangeInclusive<u64> = 768 << 10..=8 << 20;
const PAUSE: Duration = Duration::from_micros(500);
/// Pages are released at this share of the budget. The rest is for those that come in meanwhile.
const FULL: f64 = 0.5;
/// At least this share comes in between two releases, however much else the process holds.
const LEAST_ROOM: f64 = 0.1;

/// Glances may bring in this share between two looks at the memory.
const GLANCED_SHARE: f64 = 0.2;
/// An array that takes no more than this share stays in memory while it is used.
const RESIDENT_SHARE: f64 = 0.3;

/// There is one allocator, so cooks that page take turns.
static TURN: Mutex<()> = Mutex::new(());
static BUDGET: AtomicU64 = AtomicU64::new(u64::MAX);

/// Whether this many bytes can be touched in any order, without being read again and again.
pub(crate) fn stays_resident(bytes: usize) -> bool {
    bytes as f64 <= RESIDENT_SHARE * BUDGET.load(Relaxed) as f64
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PagingError {
    #[error("this program cannot keep the rest in temporary files")]
    Unavailable,
    #[error("its temporary files take at least {}, and the disk has {} free", HumanBytes(*.0), HumanBytes(*.1))]
    Room(u64, u64),
    #[error("its temporary files cannot be written: {0}")]
    Disk(io::Error),
}

/// Paging is on for the whole process until this is dropped.
pub(crate) struct Pager {
    /// The watcher ends when its channel closes.
    watcher: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    _turn: MutexGuard<'static, ()>,
}

impl Pager {
    /// `least_disk` is what the files will take for certain. A thread brings pages in about as fast as
    /// one sends them out, so as many release them as the cook has `threads`.
    pub fn start(
        folder: &Path,
        budget: u64,
        least_disk: u64,
        threads: usize,
    ) -> Result<Self, PagingError> {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut pager = Self { watcher: None, _turn };
        backing::open(folder).map_err(|_| PagingError::Unavailable)?;
        let large =
            (budget / LARGE_ARRAYS_A_BUDGET).clamp(*LARGE_ARRAYS.start(), *LARGE_ARRAYS.end());
        LARGE_BYTES.store(large as usize, Relaxed);
        BUDGET.store(budget, Relaxed);

        let probe = std::hint::black_box(Vec::<u8>::with_capacity(large as usize));
        Self::check()?;
        if !backing::holds(probe.as_ptr()) {
            return Err(PagingError::Unavailable);
        }
        if let Some(free) = backing::free_bytes(folder).filter(|&free| free < least_disk) {
            return Err(PagingError::Room(least_disk, free));
        }
        let (stop, stopped) = mpsc::channel();
        let releasers = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let releasers = releasers.map_err(|_| PagingError::Unavailable)?;
        let watch = move || {
            releasers.install(move || watch(budget as f64, &stopped));
            pace::allow(i64::MAX);
        };
        let watcher = std::thread::Builder::new().spawn(watch);
        pager.watcher = Some((stop, watcher.map_err(|_| PagingError::Unavailable)?));
        Ok(pager)
    }

    /// Fails once a file could not be made. Memory stands in for it, so the cook should stop.
    pub fn check() -> Result<(), PagingError> {
        backing::failure().map_or(Ok(()), |cause| Err(PagingError::Disk(cause)))
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        LARGE_BYTES.store(usize::MAX, Relaxed);
        BUDGET.store(u64::MAX, Relaxed);
        backing::close();
        if let Some((stop, watcher)) = self.watcher.take() {
            drop(stop);
            let _has_nothing_to_tell = watcher.join();
        }
    }
}

fn watch(budget: f64, stopped: &mpsc::Receiver<()>) -> Option<()> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let mut resident = || {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        Some(system.process(pid)?.memory() as f64)
    };
    let mut held = 0.0;
    while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
        let now = resident()?;
        held = now.min(held);
        if now > (FULL * budget).max(held + LEAST_ROOM * budget) {
            pace::allow(0);
            backing::release_pages();
            held = resident()?;
        }
        pace::allow((GLANCED_SHARE * budget) as i64);
    }
    Some(())
}
