//! Drives the scheduler against a model of the GPU and the workers, which checks every step.

use super::pressure::{RELAXED, STEPS_PER_OCTAVE};
use super::*;
use std::collections::HashMap;

/// SplitMix64: a million steps need something quicker than a strategy.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % u64::from(bound)) as u32
    }

    fn one_in(&mut self, count: u32) -> bool {
        count > 0 && self.below(count) == 0
    }
}

struct Asset {
    keys: Range<u32>,
    shapes: Vec<PageShape>,
}

struct Flight {
    key: PageKey,
    granules: Range<u32>,
    lands: u64,
}

struct World {
    scheduler: Scheduler,
    random: Random,
    assets: Vec<Asset>,
    table: Vec<Option<Granule>>,
    /// The uploads that lie intact in the pool.
    contents: Vec<(PageKey, Range<u32>)>,
    flights: Vec<Flight>,
    upload_bytes: u64,
    frame_time: Duration,
    max_delay: u32,
    /// One load in this many fails; none if 0.
    failure_odds: u32,
    corrupt: Option<PageKey>,
    last_report: Vec<Request>,
    loads: Vec<PageKey>,
    refusals: u32,
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

impl World {
    fn new(seed: u64, budget: u32, upload_slots: u64) -> Self {
        Self {
            scheduler: Scheduler::new(budget, upload_slots * SLOT_BYTES),
            random: Random(seed),
            assets: Vec::new(),
            table: Vec::new(),
            contents: Vec::new(),
            flights: Vec::new(),
            upload_bytes: upload_slots * SLOT_BYTES,
            frame_time: Duration::from_millis(20),
            max_delay: 1,
            failure_odds: 0,
            corrupt: None,
            last_report: Vec::new(),
            loads: Vec::new(),
            refusals: 0,
        }
    }

    fn open(&mut self, shapes: Vec<PageShape>) {
        let keys = self.scheduler.open(&[], shapes.clone());
        assert!(self.assets.iter().all(|asset| !overlap(&asset.keys, &keys)));
        assert!(self.flights.iter().all(|flight| !keys.contains(&flight.key.0)));
        self.table.resize(self.table.len().max(keys.end as usize), None);
        self.contents.retain(|(key, _)| !keys.contains(&key.0));
        self.assets.push(Asset { keys, shapes });
    }

    fn open_random(&mut self) {
        let random = &mut self.random;
        let roots = 1 + random.below(2);
        let shapes = (0..roots + random.below(20)).map(|page| PageShape {
            bytes: 1 + (random.below(SLOT_BYTES as u32) >> random.below(3)),
            root: page < roots,
            parents: match page < roots {
                true => Vec::new(),
                false => (0..=random.below(3)).map(|_| random.below(page)).collect(),
            },
        });
        let shapes = shapes.collect();
        self.open(shapes);
    }

    fn close(&mut self, index: usize) {
        self.scheduler.close(self.assets.swap_remove(index).keys);
    }

    fn asset_of(&self, key: PageKey) -> Option<usize> {
        self.assets.iter().position(|asset| asset.keys.contains(&key.0))
    }

    fn shape(&self, key: PageKey) -> &PageShape {
        let asset = &self.assets[self.asset_of(key).expect("the page's asset is open")];
        &asset.shapes[(key.0 - asset.keys.start) as usize]
    }

    /// Some keys are past the end, or of closed assets, as those of a late report are.
    fn random_requests(&mut self) -> Vec<Request> {
        let (random, keys) = (&mut self.random, self.table.len() as u32 + 2);
        let octaves = 1 + random.below(12);
        let requests = (0..random.below(16)).map(|_| Request {
            key: PageKey(random.below(keys)),
            urgency: RELAXED + random.below(octaves * STEPS_PER_OCTAVE),
        });
        requests.collect()
    }

    fn report(&mut self, requests: &[Request]) {
        if requests == self.last_report {
            self.scheduler.repeat(requests);
        } else {
            self.scheduler.report(requests);
            self.last_report = requests.to_vec();
        }
    }

    fn land_flights(&mut self) {
        let now = self.scheduler.frame;
        let landed: Vec<_> = self.flights.extract_if(.., |flight| flight.lands <= now).collect();
        for Flight { key, granules, .. } in landed {
            let outcome = if self.corrupt == Some(key) {
                Outcome::Corrupt
            } else if self.random.one_in(self.failure_odds) {
                if self.random.one_in(3) { Outcome::Stale } else { Outcome::Unreadable }
            } else {
                self.contents.push((key, granules));
                Outcome::Uploaded
            };
            if self.scheduler.finish(key, outcome) && self.shape(key).root {
                self.close(self.asset_of(key).unwrap());
            }
        }
    }

    fn step(&mut self) {
        self.land_flights();
        let desired = self.scheduler.desired_slots();
        if desired != self.scheduler.slots() {
            assert!(desired <= self.scheduler.budget_slots(), "the pool outgrew its budget");
            self.contents.retain(|(_, granules)| granules.end <= desired * 128);
            assert!(self.flights.iter().all(|flight| flight.granules.end <= desired * 128));
            self.scheduler.resize(desired);
        }
        let plan = self.scheduler.step(self.frame_time * self.scheduler.frame as u32);
        for &(key, place) in &plan.table {
            self.table[key.0 as usize] = place;
        }
        for &(key, place) in &plan.table {
            let root = self.asset_of(key).is_some() && self.shape(key).root;
            assert!(
                !root || place.is_some() || self.table[key.0 as usize].is_some(),
                "a root left"
            );
        }
        for &(key, place) in &plan.loads {
            let granules = place.0..place.0 + self.shape(key).bytes.div_ceil(1024);
            assert!(granules.end <= self.scheduler.slots() * 128);
            assert!(self.flights.iter().all(|flight| !overlap(&flight.granules, &granules)));
            self.contents.retain(|(_, old)| !overlap(old, &granules));
            let lands = self.scheduler.frame + u64::from(self.random.below(self.max_delay));
            self.flights.push(Flight { key, granules, lands });
            self.loads.push(key);
        }
        let in_flight: usize = self.flights.iter().map(|flight| flight.granules.len()).sum();
        assert!(in_flight as u64 * GRANULE_BYTES <= self.upload_bytes, "over the upload budget");
        self.check_table();
        for key in plan.refused {
            self.refusals += 1;
            self.close(self.asset_of(key).unwrap());
        }
    }

    fn check_table(&self) {
        let mut resident = 0;
        for Asset { keys, shapes } in &self.assets {
            let table = &self.table[keys.start as usize..keys.end as usize];
            for (page, place) in table.iter().enumerate() {
                let Some(place) = place else { continue };
                let key = PageKey(keys.start + page as u32);
                let intact =
                    |(held, at): &(PageKey, Range<u32>)| *held == key && at.start == place.0;
                assert!(self.contents.iter().any(intact), "the table names other bytes");
                let mut parents = shapes[page].parents.iter();
                assert!(parents.all(|&parent| table[parent as usize].is_some()), "an orphan");
                resident += 1;
            }
        }
        assert_eq!(self.table.iter().flatten().count(), resident, "a closed asset's page stayed");
        assert_eq!(self.scheduler.counts().resident_pages as usize, resident);
    }

    /// Holds the view still until nothing moves, and returns the frames that took.
    fn settle(&mut self, requests: &[Request]) -> u32 {
        let mut quiet = 0;
        for frame in 0..2000 {
            self.report(requests);
            self.step();
            let sized = self.scheduler.desired_slots() == self.scheduler.slots();
            quiet = if self.scheduler.is_idle() && sized { quiet + 1 } else { 0 };
            if quiet > demand::GRACE {
                return frame;
            }
        }
        panic!("a still view never settled");
    }

    fn has(&self, key: u32) -> bool {
        self.table[key as usize].is_some()
    }
}

/// A root and a binary tree of full pages below it.
fn tree(pages: u32) -> Vec<PageShape> {
    let shape = |page: u32| PageShape {
        bytes: SLOT_BYTES as u32,
        root: page == 0,
        parents: page.checked_sub(1).map(|before| before / 2).into_iter().collect(),
    };
    (0..pages).map(shape).collect()
}

/// A root with every other page directly below it.
fn fan(pages: u32) -> Vec<PageShape> {
    let mut shapes = tree(pages);
    shapes.iter_mut().skip(1).for_each(|shape| shape.parents = vec![0]);
    shapes
}

fn ask(keys: Range<u32>, urgency: impl Fn(u32) -> u32) -> Vec<Request> {
    keys.map(|key| Request { key: PageKey(key), urgency: RELAXED + urgency(key) }).collect()
}

#[test]
fn two_million_random_steps_keep_the_dependency_rule_the_budgets_and_progress() {
    let (mut steps, mut evictions, mut refusals, mut pressed) = (0, 0, 0, 0);
    for seed in 0.. {
        let mut random = Random(!seed);
        let mut world = World::new(seed, 1 + random.below(20), u64::from(1 + random.below(6)));
        world.max_delay = 1 + random.below(8);
        world.failure_odds = [0, 3, 20][random.below(3) as usize];
        let mut requests = Vec::new();
        for _ in 0..1000 {
            match random.below(150) {
                0..3 if world.assets.len() < 3 => world.open_random(),
                3 if !world.assets.is_empty() => world.close(0),
                4 => drop(world.scheduler.set_budget(1 + random.below(20))),
                5..25 => requests = world.random_requests(),
                _ => {}
            }
            if !random.one_in(5) {
                world.report(&requests);
            }
            world.step();
        }

        world.failure_odds = 0;
        world.settle(&requests);
        // Reads that had been all but given up are tried again by now.
        while world.scheduler.idle_until != Some(u64::MAX) {
            world.step();
        }
        let scheduler = &world.scheduler;
        assert!(scheduler.slots() <= scheduler.budget_slots(), "seed {seed}: no shrinking");
        let wanted = &scheduler.demand.ranked()[..scheduler.wanted];
        assert!(wanted.iter().all(|request| world.has(request.key.0)), "seed {seed}: no progress");
        for Asset { keys, shapes } in &world.assets {
            assert!(keys.clone().zip(shapes).all(|(key, shape)| !shape.root || world.has(key)));
        }
        pressed += u32::from(scheduler.tau_scale() > 1.0);

        while !world.assets.is_empty() {
            world.close(0);
        }
        world.settle(&[]);
        let Counts { loads, evictions: evicted, .. } = world.scheduler.counts();
        let empty = Counts { loads, evictions: evicted, ..Counts::default() };
        assert_eq!(world.scheduler.counts(), empty, "seed {seed}: a leak");
        assert_eq!((world.scheduler.key_count(), world.scheduler.slots.pinned()), (0, 0));
        assert_eq!(world.scheduler.slots.streamed().count(), 0);

        (evictions, refusals) = (evictions + evicted, refusals + world.refusals);
        steps += world.scheduler.frame;
        if steps >= 2_000_000 {
            break;
        }
    }
    assert!(evictions > 10_000 && refusals > 100 && pressed > 100, "the runs were too gentle");
}

#[test]
fn a_demand_of_four_pools_gets_coarser_evenly_and_stays_still() {
    let mut world = World::new(1, 101, 16);
    world.open(fan(401));
    let urgency = |key| key * 7 % 100;
    world.settle(&ask(1..401, urgency));
    assert_eq!(world.scheduler.wanted_pages(), 80);
    let threshold = world.scheduler.pressure.threshold;
    assert!((1..401).all(|key| world.has(key) == (RELAXED + urgency(key) >= threshold)));

    // Jitter and occlusion make each report differ a little from the last.
    let mut noise = Random(2);
    for _ in 0..500 {
        let mut requests = ask(1..401, urgency);
        requests.iter_mut().for_each(|request| request.urgency += noise.below(2));
        requests.retain(|_| !noise.one_in(50));
        world.report(&requests);
        world.step();
        assert_eq!(world.scheduler.pressure.threshold, threshold);
    }
    assert_eq!(world.scheduler.counts().evictions, 0);

    world.settle(&ask(1..60, urgency));
    assert_eq!(world.scheduler.tau_scale(), 1.0);
}

#[test]
fn a_demand_that_grows_when_the_threshold_falls_does_not_swing_for_ever() {
    let mut world = World::new(1, 21, 8);
    world.open(fan(40));
    let mut moves = 0;
    for _ in 0..300 {
        let before = world.scheduler.tau_scale();
        // Drawing page 10 brings many more into sight.
        let visible = if before <= 2.0 { 1..40 } else { 1..11 };
        world.report(&ask(visible, |key| if key < 10 { 64 } else { 16 }));
        world.step();
        moves += u32::from(world.scheduler.tau_scale() != before);
    }
    assert!((3..=5).contains(&moves), "{moves} moves");

    world.scheduler.note_change();
    world.settle(&ask(1..11, |_| 16));
    assert_eq!(world.scheduler.tau_scale(), 1.0);
}

#[test]
fn a_threshold_of_zero_fills_the_pool_once() {
    let mut world = World::new(1, 21, 4);
    world.open(tree(200));
    world.settle(&ask(1..200, |_| 20 * STEPS_PER_OCTAVE));
    let counts = world.scheduler.counts();
    assert_eq!((counts.resident_pages, counts.loads, counts.evictions), (18, 18, 0));
}

#[test]
fn asking_for_a_leaf_loads_its_ancestors_first() {
    let mut world = World::new(1, 64, 1);
    world.open(tree(63));
    world.settle(&ask(62..63, |_| 0));
    assert_eq!(world.loads, [0, 2, 6, 14, 30, 62].map(PageKey));
}

#[test]
fn error_request_count_and_recency_each_raise_a_page() {
    let first_loaded = |reports: &[Vec<Request>]| {
        let mut world = World::new(1, 8, 1);
        world.open(fan(3));
        world.settle(&[]);
        reports.iter().for_each(|requests| world.scheduler.report(requests));
        while world.loads.len() < 2 {
            world.step();
        }
        world.loads[1].0
    };
    assert_eq!(first_loaded(&[ask(1..3, |_| 0)]), 1);
    assert_eq!(first_loaded(&[ask(1..3, |key| key)]), 2);
    assert_eq!(first_loaded(&[ask(2..3, |_| 0), ask(1..3, |_| 0)]), 2);
    assert_eq!(first_loaded(&[ask(1..2, |_| 4), ask(2..3, |_| 0)]), 2);
}

#[test]
fn the_least_recently_wanted_page_leaves_first() {
    let mut world = World::new(1, 5, 4);
    world.open(fan(7));
    for key in [1, 2, 3, 4, 1, 5, 6] {
        world.settle(&ask(key..key + 1, |_| 0));
    }
    assert_eq!((1..7).filter(|&key| world.has(key)).collect::<Vec<_>>(), [1, 4, 5, 6]);
}

#[test]
fn views_that_take_turns_share_the_pool_without_evicting_each_other() {
    let mut world = World::new(1, 41, 8);
    world.open(fan(121));
    for frame in 0..400 {
        let first = 1 + frame % 4 * 30;
        world.report(&ask(first..first + 30, |key| key % 30));
        world.step();
        if frame == 100 {
            world.loads.clear();
        }
    }
    assert_eq!(world.loads, []);
    assert!([29, 59, 89, 119].into_iter().all(|key| world.has(key)));
}

#[test]
fn a_view_that_sweeps_to_and_fro_loads_no_page_twice_within_a_second() {
    for (frame_ms, least_frames) in [(5, 200), (100, 60)] {
        let mut world = World::new(1, 21, 8);
        world.frame_time = Duration::from_millis(frame_ms);
        world.open(fan(61));
        let (mut loaded_at, mut reloads) = (HashMap::new(), 0);
        for frame in 0..2000u32 {
            let first = 1 + (frame * 2 % 100).abs_diff(50);
            world.report(&ask(first..first + 6, |key| key - first));
            world.step();
            for key in world.loads.drain(..) {
                if let Some(before) = loaded_at.insert(key, frame) {
                    assert!(frame - before >= least_frames);
                    reloads += 1;
                }
            }
        }
        assert!(reloads > 100, "the pool was not under strain");
    }
}

#[test]
fn a_teleport_in_a_full_pool_is_served_within_twelve_frames() {
    let mut world = World::new(1, 101, 32);
    world.open(fan(801));
    world.settle(&ask(1..401, |key| key % 100));
    for _ in 0..12 {
        world.report(&ask(401..801, |key| key % 100));
        world.step();
    }
    assert_eq!((401..801).filter(|&key| world.has(key)).count(), 80);
}

#[test]
fn a_thousand_tiny_roots_share_eight_slots() {
    let mut world = World::new(1, 4096, 64);
    for _ in 0..1000 {
        world.open(vec![PageShape { bytes: 700, root: true, parents: Vec::new() }]);
    }
    world.settle(&[]);
    assert_eq!((world.scheduler.counts().resident_pages, world.scheduler.slots()), (1000, 8));
}

#[test]
fn small_pages_share_slots_and_close_ranks_to_make_room() {
    let mut world = World::new(1, 21, 8);
    let mut shapes = fan(141);
    shapes[1..129].iter_mut().for_each(|shape| shape.bytes = 10_000);
    world.open(shapes);
    world.settle(&ask(1..129, |_| 0));
    assert_eq!((world.scheduler.counts().resident_pages, world.scheduler.tau_scale()), (129, 1.0));

    // One small page stays in each of sixteen slots, and twelve full ones need room.
    let mut requests = ask(1..141, |_| 0);
    requests.retain(|request| request.key.0 % 8 == 0 || request.key.0 > 128);
    world.settle(&requests);
    assert!(requests.iter().all(|request| world.has(request.key.0)));
}

#[test]
fn roots_displace_wanted_pages_and_are_refused_only_by_other_roots() {
    let mut world = World::new(1, 3, 4);
    world.open(tree(9));
    let requests = ask(1..9, |key| 9 - key);
    world.settle(&requests);
    assert_eq!(world.scheduler.counts().resident_pages, 3);
    for refusals in [0, 0, 1] {
        world.open(tree(1));
        world.settle(&requests);
        assert_eq!(world.refusals, refusals);
    }
    assert_eq!(world.scheduler.set_budget(2), Err(3));
}

#[test]
fn shrinking_moves_wanted_pages_without_ever_dropping_them() {
    let mut world = World::new(1, 64, 4);
    world.open(fan(60));
    world.settle(&ask(1..60, |key| 60 - key));
    world.open(tree(1));
    let requests = ask(40..45, |_| 0);
    world.settle(&requests);
    world.scheduler.set_budget(12).unwrap();
    for _ in 0..20 {
        world.report(&requests);
        world.step();
        assert!((40..45).all(|key| world.has(key)));
    }
    assert_eq!(world.scheduler.slots(), 12);
}

#[test]
fn a_corrupt_page_is_read_once_and_keeps_only_its_descendants_out() {
    let mut world = World::new(1, 32, 8);
    world.open(tree(15));
    world.corrupt = Some(PageKey(1));
    world.settle(&ask(1..15, |_| 0));
    assert_eq!(world.loads.iter().filter(|key| key.0 == 1).count(), 1);
    let resident: Vec<_> = (0..15).filter(|&key| world.has(key)).collect();
    assert_eq!(resident, [0, 2, 5, 6, 11, 12, 13, 14]);
}
