//! Sources that time out, hang, answer late, or change under the renderer.

use super::*;
use crate::stream::Executor;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// Times out on its first reads of the head.
fn slow_to_start(failures: u32) -> impl PageSource {
    let reads = AtomicU32::new(0);
    serve(&SMALL, move |read| {
        match read.start == 0 && reads.fetch_add(1, Ordering::Relaxed) < failures {
            true => Err(io::ErrorKind::TimedOut.into()),
            false => Ok(()),
        }
    })
}

#[test]
fn a_head_that_times_out_is_read_again_with_or_without_frames() {
    let mut probe = Probe::new(&Default::default());
    let waited = probe.assets.open_source("waited", slow_to_start(3));
    probe.assets.wait(waited).unwrap();
    let drawn = probe.assets.open_source("drawn", slow_to_start(3));
    probe.settle();
    assert_eq!((probe.resident[&drawn].clone(), probe.complaints()), (all_pages(&SMALL), vec![]));
}

#[test]
fn an_asset_whose_source_is_down_fails_once_and_comes_back_with_it() {
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_source("disc", slow_to_start(9));
    probe.settle();
    assert!(matches!(probe.assets.status(id), AssetStatus::Failed(_)));
    probe.run_until("came back", |probe| probe.assets.is_ready(id));
    assert!(matches!(probe.events[..], [AssetEvent::Failed(..), AssetEvent::Ready(_)]));
}

#[test]
fn a_source_that_hangs_leaves_the_threads_and_the_budget_to_the_others() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let hung = serve(&LARGE, move |read| {
        if pages_in(&LARGE, read).first() > Some(&0) {
            let _ = released.lock().unwrap().recv();
        }
        Ok(())
    });
    let mut probe = Probe::new(&StreamingDescriptor {
        workers: NonZeroUsize::new(1),
        upload_bytes_per_frame: 8 * SLOT,
        read_timeout: std::time::Duration::MAX,
        ..Default::default()
    });
    let stuck = probe.assets.open_source("hung", hung);
    probe.want = Arc::new(move |id, _| if id == stuck { 1000.0 } else { 2.0 });
    probe.run_until("hung", |probe| {
        probe.assets.is_ready(stuck) && probe.assets.stats().loading_bytes > 0
    });
    let other = probe.assets.open_source("other", LARGE.bytes.clone());
    probe.run_until("loaded the other", |probe| {
        probe.resident.get(&other) == Some(&all_pages(&LARGE))
    });
    assert_eq!(probe.resident[&stuck], [0]);
    drop(release);
    probe.settle();
    assert_eq!(probe.resident[&stuck], all_pages(&LARGE));
}

#[test]
fn a_source_that_answers_later_needs_no_thread_and_two_round_trips_to_be_drawn() {
    struct Post(mpsc::Sender<(Range<u64>, Reply)>);
    impl AsyncSource for Post {
        fn request(&self, range: Range<u64>, reply: Reply) {
            self.0.send((range, reply)).unwrap();
        }
    }
    let (sender, requests) = mpsc::channel();
    let mut probe =
        Probe::new(&StreamingDescriptor { executor: Executor::Frames, ..Default::default() });
    let id = probe.assets.open_async("far", Post(sender));
    let round_trip = |probe: &mut Probe| {
        let answer = |(range, reply): (Range<u64>, Reply)| {
            let end = LARGE.bytes.len().min(range.end as usize);
            reply.send(Ok(LARGE.bytes[range.start as usize..end].to_vec()));
        };
        let answered = requests.try_iter().map(answer).count();
        (0..5).for_each(|_| probe.frame());
        answered
    };
    probe.frame();
    assert_eq!([round_trip(&mut probe), round_trip(&mut probe)], [1, 1]);
    assert!(probe.assets.is_ready(id));
    let mut reads = 0;
    while !probe.assets.is_settled() {
        reads += round_trip(&mut probe);
    }
    assert_eq!(probe.resident[&id], all_pages(&LARGE));
    assert!(reads < LARGE.pages() as usize / 2, "{reads} reads for {} pages", LARGE.pages());
}

#[cfg(unix)]
#[test]
fn copying_over_an_open_file_is_a_fault_and_a_reload_takes_up_the_new_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &LARGE.bytes).unwrap();
    let mut probe = Probe::new(&Default::default());
    probe.want = Arc::new(|_, _| 0.0);
    let id = probe.assets.open(&file).unwrap();
    probe.settle();

    std::fs::write(&file, &TINY.bytes).unwrap();
    probe.want = Arc::new(|_, _| 2.0);
    probe.settle();
    assert!(!probe.complaints().is_empty() && probe.resident[&id] == [0]);
    assert!(probe.assets.cut(id, Detail::Full).is_err());
    probe.assets.reload(id);
    probe.settle();
    assert_eq!(probe.resident[&id], all_pages(&TINY));
}

#[test]
fn dropping_the_assets_ends_their_threads_and_frees_their_sources() {
    struct Flag(Arc<AtomicBool>);
    impl Drop for Flag {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    for frames in 0..6 {
        let is_freed = Arc::new(AtomicBool::new(false));
        let flag = Flag(is_freed.clone());
        let mut probe = Probe::new(&Default::default());
        probe.assets.open_source(
            "sculpt",
            serve(&LARGE, move |_| {
                let _held = &flag;
                Ok(())
            }),
        );
        (0..frames).for_each(|_| probe.frame());
        drop(probe);
        assert!(is_freed.load(Ordering::Relaxed), "after {frames} frames");
    }
}

#[test]
fn assets_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<Assets>();
}
