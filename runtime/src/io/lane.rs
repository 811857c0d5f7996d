//! One owner's loads, and their answers.

use super::executor::Shared;
use super::queue::{Finish, Input, Priority, Rank};
use super::source::cannot_wait;
use super::{Executor, Source, lock};
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;
use vgeo_format::FormatError;

/// How often a thread that waits looks for reads that hang, or for work that it could do itself.
const WATCH_INTERVAL: Duration = Duration::from_millis(2);

/// What to read.
pub(crate) struct Load<'a> {
    pub source: &'a Source,
    pub range: Range<u64>,
    pub priority: Priority,
    /// What it takes of the budget until its answer has been collected: its decoded size.
    pub cost_bytes: u64,
}

/// How a load ended.
#[derive(Debug)]
pub(crate) enum Loaded<T> {
    Done(T),
    Failed(FormatError),
    /// It was cancelled or went stale, and was not decoded.
    Withdrawn,
}

/// Asks for loads that yield a `T`, each under a key. Every load gets exactly one answer.
pub(crate) struct Lane<K, T> {
    shared: Arc<Shared>,
    inbox: Arc<Inbox<T>>,
    /// With the cost of each.
    pending: BTreeMap<Rank, (K, u64)>,
    in_flight_bytes: u64,
}

struct Inbox<T> {
    answers: Mutex<Vec<(Rank, Loaded<T>)>>,
    filled: Condvar,
}

impl<K, T: Send + 'static> Lane<K, T> {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let inbox = Arc::new(Inbox { answers: Mutex::default(), filled: Condvar::new() });
        Self { shared, inbox, pending: BTreeMap::new(), in_flight_bytes: 0 }
    }

    /// Reads from the end of this frame on, and decodes on the executor. `decode` gets fewer bytes
    /// than were asked for if the file ends first.
    pub fn load(
        &mut self,
        key: K,
        load: Load,
        decode: impl FnOnce(&[u8]) -> Result<T, FormatError> + Send + 'static,
    ) {
        // The task keeps its source, so that the queue never drops a host's code under its lock.
        let kept = load.source.clone();
        let (rank, finish) = self.task(key, load.priority, load.cost_bytes, move |bytes| {
            let _kept = kept;
            decode(bytes)
        });
        self.shared.with_queue(|queue| queue.read(rank, load, finish));
    }

    /// Runs a job that needs no bytes.
    pub fn run(
        &mut self,
        key: K,
        priority: Priority,
        cost_bytes: u64,
        job: impl FnOnce() -> Result<T, FormatError> + Send + 'static,
    ) {
        let (rank, finish) = self.task(key, priority, cost_bytes, |_| job());
        self.shared.run(rank, finish);
    }

    fn task(
        &mut self,
        key: K,
        priority: Priority,
        cost_bytes: u64,
        decode: impl FnOnce(&[u8]) -> Result<T, FormatError> + Send + 'static,
    ) -> (Rank, Finish) {
        let (rank, inbox) = (self.shared.rank(priority), self.inbox.clone());
        self.pending.insert(rank, (key, cost_bytes));
        self.in_flight_bytes += cost_bytes;
        self.shared.in_flight_bytes.fetch_add(cost_bytes, Relaxed);
        let decode = |bytes: &[u8]| match catch_unwind(AssertUnwindSafe(|| decode(bytes))) {
            Ok(result) => result.map_or_else(Loaded::Failed, Loaded::Done),
            Err(_) => Loaded::Failed(io::Error::other("decoding panicked").into()),
        };
        let finish = move |input| {
            let loaded = match input {
                Input::Bytes(read, part) => decode(&read[part]),
                Input::Nothing => decode(&[]),
                Input::Failed(error) => Loaded::Failed(error.into()),
                Input::Withdrawn => Loaded::Withdrawn,
            };
            lock(&inbox.answers).push((rank, loaded));
            inbox.filled.notify_one();
        };
        (rank, Box::new(finish))
    }

    /// The answers since the last call.
    pub fn finished(&mut self) -> Vec<(K, Loaded<T>)> {
        let answers = std::mem::take(&mut *lock(&self.inbox.answers));
        let answers = answers.into_iter().filter_map(|(rank, loaded)| {
            let (key, cost_bytes) = self.pending.remove(&rank)?;
            self.in_flight_bytes -= cost_bytes;
            self.shared.in_flight_bytes.fetch_sub(cost_bytes, Relaxed);
            Some((key, loaded))
        });
        answers.collect()
    }

    /// Withdraws the loads that have not reached their decoding.
    pub fn cancel(&mut self, is_unwanted: impl Fn(&K) -> bool) {
        let ranks = self.pending.iter().filter(|(_, (key, _))| is_unwanted(key));
        let tasks = self
            .shared
            .with_queue(|queue| Vec::from_iter(ranks.filter_map(|(&rank, _)| queue.cancel(rank))));
        tasks.into_iter().flatten().for_each(|finish| finish(Input::Withdrawn));
    }

    /// The cost that this lane may add. It leaves a quarter of the budget to the others while they are
    /// at work, and an idle lane may start one load whatever this says, so that none starves.
    pub fn room_bytes(&self) -> u64 {
        // A read that hangs must not keep its share.
        let budget =
            self.shared.budget_bytes.saturating_add(self.shared.overdue_bytes.load(Relaxed));
        let others = self.shared.in_flight_bytes.load(Relaxed) - self.in_flight_bytes;
        let kept = if others > 0 { others.max(budget / 4) } else { 0 };
        budget.saturating_sub(kept + self.in_flight_bytes)
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Blocks until [`Self::finished`] has an answer, if any load is pending. It does the work itself
    /// where the executor has no threads.
    pub fn wait(&self) -> io::Result<()> {
        self.shared.flush();
        let works = self.shared.executor == Executor::Host || self.shared.works_in_frames();
        while !self.is_idle() && lock(&self.inbox.answers).is_empty() {
            if works && self.shared.work_once() {
                continue;
            }
            if cfg!(target_family = "wasm") {
                return Err(cannot_wait());
            }
            let answers = lock(&self.inbox.answers);
            drop(self.inbox.filled.wait_timeout_while(answers, WATCH_INTERVAL, |it| it.is_empty()));
            self.shared.watch();
        }
        Ok(())
    }
}
