//! Works through the queue, on threads or in time that the host gives.

use super::queue::{Finish, Input, Priority, Queue, Rank, Work};
use super::{Lane, Reply, lock};
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;
use web_time::Instant;

/// What [`Executor::Frames`] takes of a frame.
const WORK_A_FRAME: Duration = Duration::from_millis(4);
/// A thread that hangs in a read is replaced, up to this many.
const MAX_STUCK_THREADS: usize = 64;
/// How long dropping waits for reads that have begun.
const LAST_READS: Duration = Duration::from_millis(200);

/// Who reads and decodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Executor {
    /// Threads of the renderer's own, which end with it. The default, except on WebAssembly.
    #[cfg_attr(not(target_family = "wasm"), default)]
    Threads,
    /// [`Renderer::prepare`](crate::Renderer::prepare), for about 4 ms a frame. The default on
    /// WebAssembly. A source that blocks then holds up the frame.
    #[cfg_attr(target_family = "wasm", default)]
    Frames,
    /// The host alone, through a [`Worker`].
    Host,
}

pub(crate) struct IoSettings {
    pub executor: Executor,
    pub workers: Option<NonZeroUsize>,
    /// For the cost of all loads in flight.
    pub budget_bytes: u64,
    /// A read that takes longer than this, and the time for its bytes, fails.
    pub timeout: Duration,
}

/// Owns the queue and its threads.
///
/// Dropping it drops every task, and waits for those that are running: tasks hold GPU objects, which
/// must not be freed while the process exits. Only a thread that hangs in a host's source is left
/// behind, and that holds nothing else.
pub(crate) struct Io(Arc<Shared>);

pub(super) struct Shared {
    state: Mutex<State>,
    /// There may be work.
    woken: Condvar,
    /// Some work has ended, and the executor is closed.
    quieter: Condvar,
    pub executor: Executor,
    pub budget_bytes: u64,
    pub in_flight_bytes: AtomicU64,
    /// The part of that which overdue reads held up when they were last watched.
    pub overdue_bytes: AtomicU64,
    serials: AtomicU64,
    workers: usize,
    started: Instant,
}

#[derive(Default)]
struct State {
    queue: Queue,
    threads: Vec<JoinHandle<()>>,
    /// Those that have not left their loop.
    live_threads: usize,
    /// The threads that are in a source's code.
    reading: HashSet<ThreadId>,
    finishing: usize,
    is_closed: bool,
}

impl Io {
    pub fn new(settings: &IoSettings) -> Self {
        let spare_cores = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        let workers = settings.workers.map_or(spare_cores.clamp(2, 12), NonZeroUsize::get);
        let queue = Queue::new(workers, settings.timeout);
        let shared = Arc::new(Shared {
            state: Mutex::new(State { queue, ..State::default() }),
            woken: Condvar::new(),
            quieter: Condvar::new(),
            executor: settings.executor,
            budget_bytes: settings.budget_bytes,
            in_flight_bytes: AtomicU64::new(0),
            overdue_bytes: AtomicU64::new(0),
            serials: AtomicU64::new(0),
            workers,
            started: Instant::now(),
        });
        shared.watch();
        Self(shared)
    }

    pub fn lane<K, T: Send + 'static>(&self) -> Lane<K, T> {
        Lane::new(self.0.clone())
    }

    pub fn spawner(&self) -> Spawner {
        Spawner(self.0.clone())
    }

    /// See [`Spawner::spawn`].
    pub fn spawn(&self, chore: impl FnOnce() + Send + 'static) {
        self.spawner().spawn(chore);
    }

    pub fn worker(&self) -> Worker {
        Worker(self.0.clone())
    }

    /// Lets the loads so far begin, without waiting for the end of a frame.
    pub fn flush(&self) {
        self.0.flush();
    }

    /// Call it once a frame, when all loads have been asked for.
    pub fn end_frame(&self) {
        self.0.state().queue.end_frame();
        self.0.flush();
        self.0.watch();
        if self.0.works_in_frames() {
            self.worker().work(WORK_A_FRAME);
        }
    }
}

impl Drop for Io {
    fn drop(&mut self) {
        let shared = &self.0;
        let mut state = shared.state();
        state.is_closed = true;
        let (tasks, mut threads) =
            (std::mem::take(&mut state.queue), std::mem::take(&mut state.threads));
        shared.woken.notify_all();
        if state.finishing > 0 {
            let waited = shared.quieter.wait_while(state, |state| state.finishing > 0);
            state = waited.unwrap_or_else(PoisonError::into_inner);
        }
        if !state.reading.is_empty() {
            let waited =
                shared.quieter.wait_timeout_while(state, LAST_READS, |it| !it.reading.is_empty());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        threads.retain(|thread| !state.reading.contains(&thread.thread().id()));
        drop(state);
        drop(tasks);
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Also for a process that can start no thread.
    pub fn works_in_frames(&self) -> bool {
        match self.executor {
            Executor::Threads => self.state().live_threads == 0,
            Executor::Frames => true,
            Executor::Host => false,
        }
    }

    pub fn rank(&self, priority: Priority) -> Rank {
        Rank::new(priority, self.serials.fetch_add(1, Relaxed))
    }

    /// Changes the queue, unless the executor is closed.
    pub fn with_queue<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> Option<T> {
        let mut state = self.state();
        if state.is_closed {
            // What `change` owns may lock again as it is dropped.
            drop(state);
            return None;
        }
        Some(change(&mut state.queue))
    }

    pub fn run(&self, rank: Rank, finish: Finish) {
        self.with_queue(|queue| queue.run(rank, finish));
        self.woken.notify_one();
    }

    pub fn flush(&self) {
        if self.with_queue(|queue| queue.flush(self.started.elapsed())) == Some(true) {
            self.woken.notify_one();
        }
    }

    /// Ends what has waited too long, and replaces threads that hang.
    pub fn watch(self: &Arc<Self>) {
        let mut state = self.state();
        let ended = state.queue.watch(self.started.elapsed());
        self.overdue_bytes.store(state.queue.overdue_bytes(), Relaxed);
        while self.executor == Executor::Threads
            && !state.is_closed
            && state.live_threads < self.wanted_threads(&state)
        {
            let shared = self.clone();
            match thread::Builder::new().name("vgeo loader".into()).spawn(move || shared.serve()) {
                Ok(thread) => {
                    state.threads.retain(|thread| !thread.is_finished());
                    state.threads.push(thread);
                    state.live_threads += 1;
                }
                Err(_) => break,
            }
        }
        // An overdue read has made way for another.
        if state.queue.has_waiting() {
            self.woken.notify_one();
        }
        drop(state);
        ended.into_iter().for_each(|(finish, input)| finish(input));
    }

    fn wanted_threads(&self, state: &State) -> usize {
        self.workers + state.queue.stuck_threads().min(MAX_STUCK_THREADS)
    }

    fn serve(self: Arc<Self>) {
        let mut state = self.state();
        let is_spare = |state: &State| {
            state.live_threads > self.workers && state.live_threads > self.wanted_threads(state)
        };
        while !state.is_closed && !is_spare(&state) {
            state = match state.queue.next(self.started.elapsed()) {
                Some(work) => self.perform(state, work),
                None => self.woken.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
        state.live_threads -= 1;
        self.woken.notify_one();
    }

    /// Returns whether there was anything to do.
    pub fn work_once(self: &Arc<Self>) -> bool {
        let mut state = self.state();
        let work = state.queue.next(self.started.elapsed());
        work.map(|work| drop(self.perform(state, work))).is_some()
    }

    fn perform<'a>(
        self: &'a Arc<Self>,
        mut state: MutexGuard<'a, State>,
        work: Work,
    ) -> MutexGuard<'a, State> {
        // Each thread wakes the next, so the render thread pays for one wake-up at most.
        if state.queue.has_waiting() {
            self.woken.notify_one();
        }
        match work {
            Work::Request(request, source, range) => {
                state.reading.insert(thread::current().id());
                drop(state);
                let shared = self.clone();
                let reply = Reply::new(move |bytes| {
                    shared.with_queue(|queue| queue.answer(request, bytes));
                    shared.woken.notify_one();
                });
                source.request(range, reply);
                drop(source);
                state = self.state();
                state.reading.remove(&thread::current().id());
            }
            Work::Finish(finish, input) => {
                state.finishing += 1;
                drop(state);
                drop(catch_unwind(AssertUnwindSafe(|| finish(input))));
                state = self.state();
                state.finishing -= 1;
            }
        }
        if state.is_closed {
            self.quieter.notify_all();
        }
        state
    }
}

/// Runs chores on the executor.
#[derive(Clone)]
pub(crate) struct Spawner(Arc<Shared>);

impl Spawner {
    /// Runs something slow that nobody waits for. If the renderer is dropped first, so is the chore.
    pub fn spawn(&self, chore: impl FnOnce() + Send + 'static) {
        self.0.run(self.0.rank(Priority::GROUNDWORK), Box::new(|_: Input| chore()));
    }
}

/// Lets the host lend time to loading, from any threads at once. See [`Executor::Host`].
#[derive(Clone)]
pub struct Worker(Arc<Shared>);

impl Worker {
    /// Reads and decodes until nothing can be done or the time is up, and returns whether the time
    /// ran out first. It may run over by one decode, or by one read of a source that blocks.
    pub fn work(&self, time: Duration) -> bool {
        let start = Instant::now();
        while self.0.work_once() {
            if start.elapsed() >= time {
                return true;
            }
        }
        false
    }
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}
