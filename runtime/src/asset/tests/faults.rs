use super::*;
use crate::gpu::{Bind, Binding, Resource};
use crate::stream::PoolKind;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU32;
use std::time::Duration;
use vgeo_format::{FormatError, MAGIC, PageId};
use vgeo_testdata::Random;

/// Delays page reads at random, and fails one in five of those that are not roots.
fn unreliable(sample: &'static Sample, seed: u64) -> impl PageSource {
    let random = Mutex::new(Random::new(seed));
    serve(sample, move |read| {
        let dice = random.lock().unwrap().bits();
        std::thread::sleep(Duration::from_micros(dice % 3000));
        let fails = pages_in(sample, read).first() > Some(&0) && dice.is_multiple_of(5);
        if fails { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
    })
}

#[test]
fn every_frame_is_sound_through_delays_failures_resizes_and_dropped_or_late_encoders() {
    for (seed, kind) in (1..).zip(PoolKind::ALL) {
        let mut probe = Probe::new(&StreamingDescriptor {
            pool_kind: Some(kind),
            feedback_capacity: 2,
            upload_bytes_per_frame: 12 * SLOT,
            cpu_cache_bytes: 6 * SLOT,
            workers: NonZeroUsize::new(6),
            ..with_pool(8 << 20)
        });
        let mut random = Random::new(seed);
        let mut below = |bound: u64| random.bits() % bound;
        let (mut held, mut sizes) = (None, BTreeSet::new());
        for frame in 0..900 {
            let ids: Vec<_> = probe.assets.ids().collect();
            match below(50) {
                _ if ids.len() < 7 => {
                    let sample: &Sample = if below(4) == 0 { &SMALL } else { &LARGE };
                    probe.assets.open_source("sculpt", unreliable(sample, below(1000)));
                }
                0 => probe.assets.unload(ids[below(7) as usize]),
                1 => probe.assets.reload(ids[below(7) as usize]),
                2 => {
                    let salt = below(1000);
                    probe.want = Arc::new(move |id, page| {
                        let mut random =
                            Random::new(salt + id.index() as u64 * 77 + u64::from(page));
                        (random.unit() * 12.0 - 2.0).max(0.0)
                    });
                }
                _ => {}
            }
            if frame % 100 == 99 {
                let slots = [1, 64, 3, 20, 96][frame / 100 % 5];
                // Roots that have just been loaded can lie in two slots.
                let _ = probe.assets.set_pool_budget(slots * SLOT);
            }
            let recorded = probe.record();
            if let Some(late) = held.take() {
                probe.submit(late);
            }
            match below(6) {
                0 => drop(recorded),
                1 => held = Some(recorded),
                _ => probe.submit(recorded),
            }
            sizes.insert(probe.assets.stats().pool_bytes);
        }
        drop(held);

        probe.assets.set_pool_budget(32 << 20).unwrap();
        probe.want = Arc::new(|_, _| 2.0);
        probe.run_until("had every page", |probe| {
            let mut ids = probe.assets.ids();
            ids.all(|id| {
                probe.resident.get(&id).map(Vec::len)
                    == probe.assets.tables(id).map(|it| it.pages.len())
            })
        });
        let stats = probe.assets.stats();
        assert!(sizes.len() >= 4 && stats.pool_bytes > 4 << 20, "{sizes:?} {stats:?}");
        assert!(stats.evictions > 0 && stats.failed_loads > 0 && stats.feedback_overflows > 0);
        assert!(stats.cpu_cache.bytes <= stats.cpu_cache.budget_bytes);
    }
}

#[test]
fn a_late_frame_survives_the_growth_of_the_tables() {
    let mut probe = Probe::new(&Default::default());
    probe.assets.open_source("first", SMALL.bytes.clone());
    probe.settle();
    probe.want = Arc::new(|_, _| 0.0);
    let shared: Arc<[u8]> = LARGE.bytes.clone().into();
    let mut held = probe.record();
    for _ in 0..30 {
        for _ in 0..16 {
            let id = probe.assets.open_source("more", shared.clone());
            probe.assets.wait(id).unwrap();
        }
        let late = std::mem::replace(&mut held, probe.record());
        probe.submit(late);
    }
    let Some(Resource::Buffer(tables)) = probe.assets.resource(Binding::Tables) else { panic!() };
    assert!(tables.size() >= 1 << 20, "the tables grew only to {}", tables.size());
}

#[test]
fn a_page_that_fails_its_checksum_is_reported_once_and_its_parents_stay() {
    let damaged = LARGE.pages() - 1;
    let mut bytes = LARGE.bytes.clone();
    bytes[LARGE.reader.tables().pages[damaged as usize].stored.offset as usize + 9] ^= 1;
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_source("statue.vgeo", bytes);
    probe.settle();
    (0..40).for_each(|_| probe.frame());
    let message = format!("statue.vgeo: page {damaged} fails its checksum; cook it again");
    assert_eq!(probe.complaints(), [message]);
    assert_eq!(probe.resident[&id], Vec::from_iter(0..damaged));
    assert_eq!(probe.assets.stats().failed_loads, 1);
}

#[test]
fn a_source_that_fails_for_long_is_reported_once_and_recovers_by_itself() {
    let failures = AtomicU32::new(0);
    let source = serve(&SMALL, move |read| {
        let last = pages_in(&SMALL, read).contains(&(SMALL.pages() - 1));
        let fails = last && failures.fetch_add(1, Ordering::Relaxed) < 7;
        if fails { Err(io::Error::other("the disc is out")) } else { Ok(()) }
    });
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_source("disc", source);
    probe.settle();
    assert_eq!(probe.resident[&id].len() as u32, SMALL.pages() - 1);
    probe.run_until("recovered", |probe| probe.resident[&id] == all_pages(&SMALL));
    assert_eq!(probe.complaints(), ["disc: the disc is out"]);
}

#[test]
fn files_that_cannot_be_drawn_fail_with_their_cause_and_leave_nothing_behind() {
    let changed = |at: usize| {
        let mut bytes = SMALL.bytes.clone();
        bytes[at] += 1;
        bytes
    };
    let root = SMALL.reader.tables().pages[0].stored.offset as usize;
    let mut probe = Probe::new(&Default::default());
    let assets = &mut probe.assets;
    let ids = [
        assets.open_source("short", SMALL.bytes[..SMALL.bytes.len() / 2].to_vec()),
        assets.open_source("newer", changed(MAGIC.len())),
        assets.open_source("other", b"VGEO of another product".to_vec()),
        assets.open_source("rootless", changed(root)),
        assets.open_source(
            "panicky",
            serve(&SMALL, |read| match read.start {
                0 => Ok(()),
                _ => std::panic::resume_unwind(Box::new(())),
            }),
        ),
    ];
    assert!(assets.wait(ids[0]).unwrap_err().to_string().starts_with("short: truncated"));
    probe.settle();
    let causes = ids.map(|id| match probe.assets.status(id) {
        AssetStatus::Failed(AssetError::File { cause, .. }) => cause,
        other => panic!("{other:?}"),
    });
    use FormatError::*;
    let causes = causes.each_ref().map(|cause| &**cause);
    assert!(
        matches!(
            causes,
            [Truncated { .. }, Version { .. }, Foreign, PageChecksum(PageId(0)), Io(_)]
        ),
        "{causes:?}"
    );
    assert_eq!((probe.complaints().len(), probe.assets.stats().resident_pages), (5, 0));
}

#[test]
fn frames_go_on_and_the_renderer_can_be_dropped_while_a_source_blocks() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let source = serve(&SMALL, move |read| {
        if pages_in(&SMALL, read).first() > Some(&0) {
            let _ = released.lock().unwrap().recv();
        }
        Ok(())
    });
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_source("slow", source);
    let asked = |probe: &Probe| probe.assets.is_ready(id) && probe.assets.stats().loading_bytes > 0;
    probe.run_until("asked for a page", asked);
    (0..20).for_each(|_| probe.frame());
    assert_eq!(probe.resident[&id], [0]);
    assert!(!probe.assets.is_settled());
    drop(probe);
    drop(release);
}
