//! The threads that keep reads, page faults and decompression off the render thread.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::{io, thread};
use vgeo_format::FormatError;

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs in order. Dropping it cancels those not yet begun, and waits for none: a source may
/// block for as long as it likes.
pub(crate) struct Workers {
    jobs: mpsc::Sender<Job>,
    cancelled: Arc<AtomicBool>,
}

impl Workers {
    pub fn new(count: Option<NonZeroUsize>) -> Self {
        let spare_cores = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        let (jobs, queue) = mpsc::channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        let cancelled = Arc::new(AtomicBool::new(false));
        for _ in 0..count.map_or(spare_cores.clamp(2, 12), NonZeroUsize::get) {
            let (queue, cancelled) = (queue.clone(), cancelled.clone());
            let spawned = thread::Builder::new().name("vgeo loader".into()).spawn(move || {
                while let Some(job) = queue.lock().ok().and_then(|queue| queue.recv().ok()) {
                    if !cancelled.load(Ordering::Relaxed) {
                        job();
                    }
                }
            });
            if let Err(error) = spawned {
                tracing::warn!("cannot start a loader thread: {error}");
            }
        }
        Self { jobs, cancelled }
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        // Only a process that could start no thread at all gets its job back.
        if let Err(mpsc::SendError(job)) = self.jobs.send(Box::new(job)) {
            job();
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}

/// Turns a panic in the host's page source into a failed read, so that no load is left hanging.
pub(crate) fn catching_panics<T>(
    read: impl FnOnce() -> Result<T, FormatError>,
) -> Result<T, FormatError> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(io::Error::other("the page source panicked").into()))
}
