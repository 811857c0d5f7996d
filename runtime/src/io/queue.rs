//! Decides what is read and decoded next. It knows no thread, lock or clock.

use super::{Load, Source};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Ranges this near are read together: a request costs more than the bytes between them.
const NEAR_BYTES: u64 = 4 << 10;
/// A longer read would keep its most urgent range waiting for the others.
const JOINED_BYTES: u64 = 256 << 10;

/// A load of detail that has waited this long, by both measures, is handed back. Behind a slow
/// source the queue would otherwise hold seconds of loads for views that are gone.
const STALE_AFTER: Duration = Duration::from_millis(100);
const STALE_AFTER_FRAMES: u64 = 6;

/// A read that has taken this long no longer counts as one of its source's reads at once.
pub(super) const OVERDUE_AFTER: Duration = Duration::from_millis(500);
/// A source may have this many more reads than its limit while some are overdue.
const SPARE_READS: usize = 2;
/// A read has time for this rate on top of the time-out.
const SLOWEST_BYTES_A_SECOND: u64 = 8 << 10;

/// Greater goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority(u32);

impl Priority {
    /// The head of a file.
    pub const TABLES: Self = Self(u32::MAX);
    /// What an asset needs before it is drawn.
    pub const FIRST_PICTURE: Self = Self(u32::MAX - 1);
    /// What further detail waits for, such as finer tables or a larger pool.
    pub const GROUNDWORK: Self = Self(u32::MAX - 2);

    /// What no view waits for.
    pub const BACKGROUND: Self = Self(0);

    /// Detail that a view has asked for. Only such a load goes stale.
    pub fn detail(urgency: u32) -> Self {
        Self(urgency.min(Self::GROUNDWORK.0 - 1))
    }
}

/// A task's place in the queue, and its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(Reverse<Priority>, u64);

impl Rank {
    const FIRST: Self = Self(Reverse(Priority::TABLES), 0);

    pub fn new(priority: Priority, serial: u64) -> Self {
        Self(Reverse(priority), serial)
    }
}

/// What a task is finished with.
pub(super) enum Input {
    /// A part of a read. It is short where the file ends.
    Bytes(Arc<Vec<u8>>, Range<usize>),
    Nothing,
    Failed(io::Error),
    Withdrawn,
}

pub(super) type Finish = Box<dyn FnOnce(Input) + Send>;

/// A task that needs bytes.
struct Read {
    source: Source,
    range: Range<u64>,
    cost_bytes: u64,
    finish: Finish,
    /// The frame and time in which it was queued.
    queued: (u64, Duration),
    /// It was part of a read that failed, perhaps for another's sake.
    goes_alone: bool,
}

/// One request to a source, for one or more tasks.
struct Request {
    source: Source,
    range: Range<u64>,
    /// Empty once it has timed out.
    reads: Vec<(Rank, Read)>,
    began: Duration,
    is_overdue: bool,
    holds_thread: bool,
}

/// The requests of a source that have not been answered.
#[derive(Clone, Copy, Default)]
struct Traffic {
    limit: usize,
    prompt: usize,
    overdue: usize,
}

impl Traffic {
    fn is_full(self) -> bool {
        self.prompt >= self.limit || self.prompt + self.overdue >= self.limit + SPARE_READS
    }

    fn is_stalled(self) -> bool {
        self.overdue >= self.limit + SPARE_READS
    }
}

pub(super) enum Work {
    /// To be [answered](Queue::answer) under this number.
    Request(u64, Source, Range<u64>),
    Finish(Finish, Input),
}

#[derive(Default)]
pub(super) struct Queue {
    /// Reads wait here for the end of their frame, by when their neighbours have been asked for.
    staged: BTreeMap<Rank, Read>,
    waiting: BTreeMap<Rank, Read>,
    /// The same by source and offset.
    places: BTreeSet<(u64, u64, Rank)>,
    requests: HashMap<u64, Request>,
    traffic: HashMap<u64, Traffic>,
    ready: BTreeMap<Rank, (Finish, Input)>,
    /// The reads at once of a source that blocks.
    blocking_reads: usize,
    timeout: Duration,
    request_serials: u64,
    frame: u64,
}

impl Queue {
    pub fn new(blocking_reads: usize, timeout: Duration) -> Self {
        Self { blocking_reads, timeout, ..Self::default() }
    }

    pub fn read(
        &mut self,
        rank: Rank,
        Load { source, range, cost_bytes, .. }: Load,
        finish: Finish,
    ) {
        let (source, queued) = (source.clone(), Default::default());
        self.staged
            .insert(rank, Read { source, range, cost_bytes, finish, queued, goes_alone: false });
    }

    pub fn run(&mut self, rank: Rank, finish: Finish) {
        self.ready.insert(rank, (finish, Input::Nothing));
    }

    /// Lets the reads so far begin. Returns whether there were any.
    pub fn flush(&mut self, now: Duration) -> bool {
        let staged = std::mem::take(&mut self.staged);
        let any = !staged.is_empty();
        for (rank, read) in staged {
            self.enqueue(rank, Read { queued: (self.frame, now), ..read });
        }
        any
    }

    fn enqueue(&mut self, rank: Rank, read: Read) {
        self.places.insert((read.source.serial(), read.range.start, rank));
        self.waiting.insert(rank, read);
    }

    fn dequeue(&mut self, rank: Rank) -> Option<Read> {
        let read = self.waiting.remove(&rank)?;
        self.places.remove(&(read.source.serial(), read.range.start, rank));
        Some(read)
    }

    /// Takes a task out, unless it is being finished.
    pub fn cancel(&mut self, rank: Rank) -> Option<Finish> {
        let read = self.staged.remove(&rank).or_else(|| self.dequeue(rank)).or_else(|| {
            let mut requests = self.requests.values_mut();
            requests
                .find_map(|it| it.reads.extract_if(.., |read| read.0 == rank).next())
                .map(|it| it.1)
        });
        read.map(|read| read.finish).or_else(|| Some(self.ready.remove(&rank)?.0))
    }

    /// The most urgent thing that can be done now.
    pub fn next(&mut self, now: Duration) -> Option<Work> {
        let ready = self.ready.first_key_value().map(|(&rank, _)| rank);
        let sooner = self.waiting.iter().take_while(|(rank, _)| ready.is_none_or(|it| **rank < it));
        let is_full =
            |read: &Read| self.traffic.get(&read.source.serial()).is_some_and(|it| it.is_full());
        match sooner.filter(|(_, read)| !is_full(read)).map(|(&rank, _)| rank).next() {
            Some(rank) => self.begin(rank, now),
            None => self.ready.pop_first().map(|(_, (finish, input))| Work::Finish(finish, input)),
        }
    }

    fn begin(&mut self, rank: Rank, now: Duration) -> Option<Work> {
        let first = self.dequeue(rank)?;
        let (source, mut range) = (first.source.clone(), first.range.clone());
        let mut reads = Vec::new();
        while let Some((rank, joined)) =
            self.neighbour(&source, &range).filter(|_| !first.goes_alone)
        {
            reads.extend(self.dequeue(rank).map(|read| (rank, read)));
            range = joined;
        }
        reads.push((rank, first));

        let at_once = source.requests_at_once();
        let limit = at_once.unwrap_or(self.blocking_reads);
        let fresh = Traffic { limit, ..Traffic::default() };
        self.traffic.entry(source.serial()).or_insert(fresh).prompt += 1;
        self.request_serials += 1;
        let request = Request {
            source: source.clone(),
            range: range.clone(),
            reads,
            began: now,
            is_overdue: false,
            holds_thread: at_once.is_none(),
        };
        self.requests.insert(self.request_serials, request);
        Some(Work::Request(self.request_serials, source, range))
    }

    /// A waiting read that can join a range, and the range that holds both.
    fn neighbour(&self, source: &Source, range: &Range<u64>) -> Option<(Rank, Range<u64>)> {
        let start = (source.serial(), range.start, Rank::FIRST);
        let sides = [self.places.range(start..).next(), self.places.range(..start).next_back()];
        sides.into_iter().flatten().filter(|place| place.0 == start.0).find_map(|&(_, _, rank)| {
            let Read { range: other, goes_alone, .. } = &self.waiting[&rank];
            let gap = range.start.max(other.start).saturating_sub(range.end.min(other.end));
            let joined = range.start.min(other.start)..range.end.max(other.end);
            let joins =
                !goes_alone && gap <= NEAR_BYTES && joined.end - joined.start <= JOINED_BYTES;
            joins.then_some((rank, joined))
        })
    }

    /// Returns the request's source, which is to be dropped outside any lock.
    pub fn answer(&mut self, request: u64, answer: io::Result<Vec<u8>>) -> Option<Source> {
        let Request { source, range, reads, .. } = self.retire(request)?;
        match answer.map(Arc::new) {
            Ok(bytes) => self.ready.extend(reads.into_iter().map(|(rank, read)| {
                let within = |at: u64| (at - range.start).min(bytes.len() as u64) as usize;
                let part = within(read.range.start)..within(read.range.end);
                (rank, (read.finish, Input::Bytes(bytes.clone(), part)))
            })),
            Err(_) if reads.len() > 1 => {
                for (rank, read) in reads {
                    self.enqueue(rank, Read { goes_alone: true, ..read });
                }
            }
            Err(error) => {
                let failed = reads.into_iter().zip([Input::Failed(error)]);
                self.ready.extend(failed.map(|((rank, read), input)| (rank, (read.finish, input))));
            }
        }
        Some(source)
    }

    fn retire(&mut self, request: u64) -> Option<Request> {
        let request = self.requests.remove(&request)?;
        let traffic = self.traffic.get_mut(&request.source.serial())?;
        *if request.is_overdue { &mut traffic.overdue } else { &mut traffic.prompt } -= 1;
        request.source.set_stalled(traffic.is_stalled());
        if traffic.prompt + traffic.overdue == 0 {
            self.traffic.remove(&request.source.serial());
        }
        Some(request)
    }

    pub fn end_frame(&mut self) {
        self.frame += 1;
    }

    /// Notes which requests are overdue, and takes out the tasks that have waited too long.
    pub fn watch(&mut self, now: Duration) -> Vec<(Finish, Input)> {
        let timed_out =
            || Input::Failed(io::Error::new(io::ErrorKind::TimedOut, "a read timed out"));
        let (mut ended, mut abandoned) = (Vec::<(Finish, Input)>::new(), Vec::new());
        for (&serial, request) in &mut self.requests {
            let age = now.saturating_sub(request.began);
            if age > OVERDUE_AFTER
                && !std::mem::replace(&mut request.is_overdue, true)
                && let Some(traffic) = self.traffic.get_mut(&request.source.serial())
            {
                (traffic.prompt, traffic.overdue) = (traffic.prompt - 1, traffic.overdue + 1);
                request.source.set_stalled(traffic.is_stalled());
            }
            let seconds = (request.range.end - request.range.start) / SLOWEST_BYTES_A_SECOND;
            if age > self.timeout.saturating_add(Duration::from_secs(seconds)) {
                ended.extend(request.reads.drain(..).map(|(_, read)| (read.finish, timed_out())));
                // A thread stays in its read, so a source that hangs for good must not get more.
                abandoned.extend((!request.holds_thread).then_some(serial));
            }
        }
        for request in abandoned {
            let retired = self.retire(request);
            ended.push((Box::new(move |_| drop(retired)), Input::Nothing));
        }

        let verdict = |(&rank, read): (&Rank, &Read)| {
            let (frames, age) = (self.frame - read.queued.0, now.saturating_sub(read.queued.1));
            if rank.0.0 < Priority::GROUNDWORK {
                (frames > STALE_AFTER_FRAMES && age > STALE_AFTER)
                    .then_some((rank, Input::Withdrawn))
            } else {
                (read.source.is_stalled() && age > self.timeout).then(|| (rank, timed_out()))
            }
        };
        for (rank, input) in Vec::from_iter(self.waiting.iter().filter_map(verdict)) {
            ended.extend(self.dequeue(rank).map(|read| (read.finish, input)));
        }
        ended
    }

    /// The threads that are in overdue reads.
    pub fn stuck_threads(&self) -> usize {
        self.requests.values().filter(|it| it.holds_thread && it.is_overdue).count()
    }

    /// The cost of the tasks that wait for overdue reads.
    pub fn overdue_bytes(&self) -> u64 {
        let overdue = self.requests.values().filter(|request| request.is_overdue);
        overdue.flat_map(|request| &request.reads).map(|(_, read)| read.cost_bytes).sum()
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty() || !self.ready.is_empty()
    }
}
