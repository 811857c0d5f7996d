use super::queue::OVERDUE_AFTER;
use super::*;
use std::borrow::Cow;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use vgeo_format::{FormatError, PageSource};

const LONG: Duration = Duration::from_secs(100);
const BUDGET_BYTES: u64 = 1000;

fn io(executor: Executor, timeout: Duration) -> Io {
    let workers = NonZeroUsize::new(2);
    Io::new(&IoSettings { executor, workers, budget_bytes: BUDGET_BYTES, timeout })
}

/// A file of a mebibyte whose requests the test answers.
#[derive(Clone, Default)]
struct Desk(Arc<Mutex<Vec<Asked>>>);
type Asked = (Range<u64>, Reply);

impl AsyncSource for Desk {
    fn request(&self, range: Range<u64>, reply: Reply) {
        lock(&self.0).push((range, reply));
    }

    fn requests_at_once(&self) -> usize {
        3
    }
}

impl Desk {
    fn take(&self, io: &Io) -> Vec<Asked> {
        io.end_frame();
        io.worker().work(LONG);
        std::mem::take(&mut lock(&self.0))
    }
}

fn content(range: Range<u64>) -> Vec<u8> {
    (range.start..range.end.min(1 << 20)).map(|at| (at % 251) as u8).collect()
}

type Bytes = Lane<Range<u64>, Vec<u8>>;

fn ask(lane: &mut Bytes, source: &Source, range: Range<u64>, priority: Priority) {
    let load = Load { source, range: range.clone(), priority, cost_bytes: 100 };
    lane.load(range, load, |bytes| Ok(bytes.to_vec()));
}

/// The starts of the loads that are done, those that failed, and those withdrawn.
fn sort(lane: &mut Bytes) -> [Vec<u64>; 3] {
    let mut sorted: [Vec<u64>; 3] = Default::default();
    for (range, loaded) in lane.finished() {
        match loaded {
            Loaded::Done(bytes) if bytes == content(range.clone()) => sorted[0].push(range.start),
            Loaded::Done(_) => panic!("{range:?} got other bytes"),
            Loaded::Failed(_) => sorted[1].push(range.start),
            Loaded::Withdrawn => sorted[2].push(range.start),
        }
    }
    sorted
}

fn answer_all(asked: Vec<Asked>) -> Vec<Range<u64>> {
    let answer = |(range, reply): Asked| {
        reply.send(Ok(content(range.clone())));
        range
    };
    asked.into_iter().map(answer).collect()
}

#[test]
fn near_ranges_are_read_together_and_the_most_urgent_first() {
    let (io, desk) = (io(Executor::Host, LONG), Desk::default());
    let (source, mut lane) = (Source::answering_later(desk.clone()), io.lane());
    let end = 1 << 20;
    let loads = [
        (100..200, 1),
        (900_000..900_010, 2),
        (1000..2000, 9),
        (1500..1600, 1),
        (300_000..500_000, 7),
        (500_000..600_000, 8),
        (end - 5..end + 5, 0),
    ];
    for (range, urgency) in loads {
        ask(&mut lane, &source, range, Priority::detail(urgency));
    }
    assert_eq!(answer_all(desk.take(&io)), [100..2000, 500_000..600_000, 300_000..500_000]);
    assert_eq!(answer_all(desk.take(&io)), [900_000..900_010, end - 5..end + 5]);
    desk.take(&io);
    assert_eq!(sort(&mut lane)[0], [1000, 500_000, 300_000, 100, 1500, 900_000, end - 5]);
    assert!(lane.is_idle());
}

#[test]
fn a_bad_range_does_not_fail_its_neighbours() {
    let (io, desk) = (io(Executor::Host, LONG), Desk::default());
    let (source, mut lane) = (Source::answering_later(desk.clone()), io.lane());
    [0..10, 10..20, 20..30]
        .into_iter()
        .for_each(|it| ask(&mut lane, &source, it, Priority::TABLES));
    for _ in 0..3 {
        answer_all(desk.take(&io).into_iter().filter(|(range, _)| !range.contains(&15)).collect());
    }
    assert_eq!(sort(&mut lane), [vec![0, 20], vec![10], vec![]]);
}

#[test]
fn a_cancelled_or_timed_out_load_is_never_decoded_however_late_its_answer() {
    let (io, desk) = (io(Executor::Host, Duration::from_millis(20)), Desk::default());
    let (source, mut lane) = (Source::answering_later(desk.clone()), io.lane::<u64, ()>());
    let decoded = Arc::new(AtomicBool::new(false));
    for start in (0..4).map(|load| load * 10_000) {
        let (range, decoded) = (start..start + 1, decoded.clone());
        let load = Load { source: &source, range, priority: Priority::TABLES, cost_bytes: 1 };
        lane.load(start, load, move |_| {
            decoded.store(true, SeqCst);
            Ok(())
        });
    }
    let asked = desk.take(&io);
    lane.cancel(|&start| start >= 20_000);
    std::thread::sleep(Duration::from_millis(30));
    io.end_frame();
    answer_all(asked);
    desk.take(&io);
    let answers = lane.finished();
    let timed_out = |loaded: &Loaded<()>| matches!(loaded, Loaded::Failed(FormatError::Io(it)) if it.kind() == io::ErrorKind::TimedOut);
    assert!(answers.iter().all(|(start, loaded)| timed_out(loaded) == (*start < 20_000)));
    assert!(answers.len() == 4 && !decoded.load(SeqCst) && lane.room_bytes() == BUDGET_BYTES);
}

#[test]
fn detail_that_queues_behind_slow_reads_is_handed_back_and_they_give_up_their_budget() {
    let (io, desk) = (io(Executor::Host, LONG), Desk::default());
    let (source, mut lane) = (Source::answering_later(desk.clone()), io.lane());
    for load in 0..6 {
        let priority = if load < 4 { Priority::FIRST_PICTURE } else { Priority::detail(1) };
        ask(&mut lane, &source, load * 9000..load * 9000 + 1, priority);
    }
    let slow = desk.take(&io);
    assert_eq!((slow.len(), lane.room_bytes()), (3, BUDGET_BYTES - 600));
    std::thread::sleep(OVERDUE_AFTER);
    (0..7).for_each(|_| io.end_frame());
    assert_eq!(sort(&mut lane), [vec![], vec![], vec![36_000, 45_000]]);
    assert_eq!(lane.room_bytes(), BUDGET_BYTES - 100);
}

#[test]
fn lanes_share_the_budget() {
    let io = io(Executor::Host, LONG);
    let source = Source::answering_later(Desk::default());
    let [mut pages, mut tiles]: [Bytes; 2] = [io.lane(), io.lane()];
    (0..5).for_each(|_| ask(&mut pages, &source, 0..1, Priority::TABLES));
    assert_eq!([pages.room_bytes(), tiles.room_bytes()], [500, 500]);
    ask(&mut tiles, &source, 0..1, Priority::TABLES);
    assert_eq!([pages.room_bytes(), tiles.room_bytes()], [250, 400]);
}

/// Every read blocks until the sender is dropped.
struct Hung(Mutex<mpsc::Receiver<()>>, Arc<AtomicBool>);

impl PageSource for Hung {
    fn size(&self) -> u64 {
        1 << 20
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        self.1.store(true, SeqCst);
        let _ = lock(&self.0).recv();
        Ok(content(offset..offset + length as u64).into())
    }
}

fn hung() -> (Source, mpsc::Sender<()>, Arc<AtomicBool>) {
    let ((release, released), began) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
    (Source::blocking(Hung(Mutex::new(released), began.clone())), release, began)
}

fn frames_until(io: &Io, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < LONG);
        io.end_frame();
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_source_that_hangs_on_every_thread_keeps_no_other_waiting() {
    let io = io(Executor::Threads, 4 * OVERDUE_AFTER);
    let (hung, release, _) = hung();
    let (mut stuck, mut flowing) = (io.lane(), io.lane());
    (0..9).for_each(|at| ask(&mut stuck, &hung, at * 9000..at * 9000 + 1, Priority::TABLES));
    ask(&mut flowing, &Source::blocking(content(0..100)), 5..50, Priority::FIRST_PICTURE);
    frames_until(&io, || sort(&mut flowing)[0] == [5]);
    frames_until(&io, || hung.is_stalled());

    let mut failed = 0;
    frames_until(&io, || {
        failed += sort(&mut stuck)[1].len();
        failed == 9
    });
    drop(release);
    frames_until(&io, || !hung.is_stalled());
    ask(&mut stuck, &hung, 7..9, Priority::TABLES);
    stuck.wait().unwrap();
    assert_eq!(sort(&mut stuck)[0], [7]);
}

#[test]
fn nothing_that_a_task_holds_outlives_the_executor() {
    let io = io(Executor::Threads, LONG);
    let (device, (hung, release, began)) = (Arc::new(()), hung());
    let mut lane = io.lane::<(), Arc<()>>();
    let load = Load { source: &hung, range: 0..1, priority: Priority::TABLES, cost_bytes: 0 };
    let held = device.clone();
    lane.load((), load, |_| Ok(held));
    frames_until(&io, || began.load(SeqCst));

    let (started, running) = mpsc::channel();
    for _ in 0..3 {
        let (held, started) = (device.clone(), started.clone());
        io.spawn(move || {
            started.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(400));
            drop(held);
        });
    }
    running.recv().unwrap();
    drop(io);
    assert_eq!(Arc::strong_count(&device), 1);
    drop(release);
}

#[test]
fn waiting_does_the_work_where_there_is_no_thread() {
    for executor in [Executor::Frames, Executor::Host] {
        let io = io(executor, LONG);
        let (mut lane, own) = (io.lane(), std::thread::current().id());
        let source = Source::blocking(content(0..9));
        let load = Load { source: &source, range: 0..1, priority: Priority::TABLES, cost_bytes: 0 };
        lane.load((), load, |_| Ok(std::thread::current().id()));
        lane.wait().unwrap();
        assert!(matches!(lane.finished()[..], [((), Loaded::Done(thread))] if thread == own));
    }
}
