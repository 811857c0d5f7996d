use super::*;
use crate::stream::tiles::room::STRIPS_PER_SLOT;
use proptest::prelude::*;
use vgeo_format::TextureKind;
use vgeo_shaders::wgsl::texture::requests::{NEED_BITS, STEPS_PER_MIP};

/// A scheduler, with a pool that remembers what was copied to each strip, and a table.
struct Model {
    scheduler: Scheduler,
    pool: Vec<Option<TileKey>>,
    table: BTreeMap<TileKey, u32>,
    in_flight: Vec<Load>,
    loads: usize,
    frame: u64,
}

impl Model {
    fn new(budget: u32) -> Self {
        let mut scheduler = Scheduler::new(|strips| strips.next_multiple_of(2 * STRIPS_PER_SLOT));
        scheduler.set_budget(budget);
        let (pool, table, in_flight) = Default::default();
        Self { scheduler, pool, table, in_flight, loads: 0, frame: 0 }
    }

    fn open(&mut self, kind: TextureKind, width: u32, height: u32) -> TextureKeys {
        self.scheduler.open(TextureShape { kind, width, height }).unwrap()
    }

    fn close(&mut self, texture: TextureKeys) {
        self.in_flight.retain(|load| load.texture.root != texture.root);
        self.scheduler.close(texture);
    }

    /// A frame in which the first `arrivals` loads in flight end.
    fn step(&mut self, requests: Option<Vec<u32>>, arrivals: usize) {
        self.frame += 1;
        self.scheduler.observe(requests);
        if let Some(resize) = self.scheduler.plan() {
            let (Resize::Grow(capacity) | Resize::Repack(capacity)) = resize;
            let old = self.pool.clone();
            self.pool.resize(capacity as usize, None);
            for Move { from, to, strips } in self.scheduler.resize(resize) {
                let strips = strips as usize;
                self.pool[to as usize..][..strips].copy_from_slice(&old[from as usize..][..strips]);
            }
        }
        for load in Vec::from_iter(self.in_flight.drain(..arrivals.min(self.in_flight.len()))) {
            let shape = load.texture.shape;
            let children = shape.children(load.tile).map(|child| (child, TileLink::default()));
            if let Some(strip) = self.scheduler.arrive(load, children.collect()) {
                let strips = strips_of(shape, load.tile) as usize;
                self.pool[strip as usize..][..strips].fill(Some(load.texture.key(load.tile)));
            }
        }
        for load in Vec::from_iter(self.scheduler.loads(self.frame)) {
            self.scheduler.start(load.texture.key(load.tile));
            self.in_flight.push(load);
            self.loads += 1;
        }
        for (key, strip) in self.scheduler.changes.drain(..) {
            match strip {
                Some(strip) => self.table.insert(key, strip),
                None => self.table.remove(&key),
            };
        }
        self.check();
    }

    fn check(&self) {
        assert!(self.scheduler.resident_strips() <= self.scheduler.limit());
        assert!(self.pool.len() as u32 <= self.scheduler.capacity_limit());
        for (&key, &strip) in &self.table {
            let texture = self.scheduler.texture_of(key).unwrap();
            let tile = texture.tile(key).unwrap();
            let held = &self.pool[strip as usize..][..strips_of(texture.shape, tile) as usize];
            assert!(held.iter().all(|&it| it == Some(key)), "{tile:?} was overwritten");
            assert!(key == texture.root || self.table.contains_key(&texture.key(tile.parent())));
        }
    }

    fn settle(&mut self, requests: Vec<u32>) {
        self.step(Some(requests), usize::MAX);
        for _ in 0..60 {
            if self.scheduler.is_settled() {
                return;
            }
            self.step(None, usize::MAX);
        }
        panic!("it never settles");
    }
}

/// Requests for a square of tiles, cut to the texture.
fn square(texture: TextureKeys, mip: u32, corner: u32, side: u32, need: u32) -> Vec<u32> {
    let tile = |at: u32| TileId { mip, x: corner + at % side, y: corner + at / side };
    let tiles = (0..side * side).map(tile).filter(|&tile| texture.shape.contains(tile));
    tiles.map(|tile| texture.key(tile).0 << NEED_BITS | need).collect()
}

#[test]
fn a_hundred_16k_atlases_cost_their_roots_and_what_is_seen() {
    let mut model = Model::new(8192);
    let atlases: Vec<_> = (0..100).map(|_| model.open(TextureKind::Color, 16384, 16384)).collect();
    model.settle(Vec::new());
    assert_eq!(model.scheduler.resident_strips(), 100);
    model.settle(square(atlases[57], 0, 32, 16, 4));
    // Squares of 16, 8, 4 and 2, and then one tile for each mip up to that of 64 texels.
    assert_eq!(model.scheduler.resident_strips(), 100 + 4 * (256 + 64 + 16 + 4 + 5));
    assert_eq!((model.scheduler.blur(), model.loads), (0, 100 + 345));
}

#[test]
fn pressure_blurs_every_texture_by_one_factor_until_it_ends() {
    let mut model = Model::new(100);
    let [near, far] = [(); 2].map(|()| model.open(TextureKind::Color, 4096, 4096));
    let requests = [square(near, 0, 0, 8, 2), square(far, 2, 0, 8, 2)].concat();
    model.settle(requests.clone());
    assert_eq!(model.scheduler.blur(), 2 + STEPS_PER_MIP);
    let finest = |model: &Model, texture: TextureKeys| {
        model.table.keys().filter_map(|&key| texture.tile(key)).map(|tile| tile.mip).min()
    };
    assert_eq!([near, far].map(|texture| finest(&model, texture)), [Some(2), Some(4)]);

    // A frame that shades nothing is no reason to sharpen.
    for _ in 0..20 {
        model.step(Some(Vec::new()), 0);
        model.step(Some(requests.clone()), 0);
        assert_eq!(model.scheduler.blur(), 2 + STEPS_PER_MIP);
    }
    model.scheduler.set_budget(1000);
    model.settle(requests.clone());
    assert_eq!([near, far].map(|texture| finest(&model, texture)), [Some(0), Some(2)]);

    model.scheduler.set_budget(100);
    model.settle(requests);
    [near, far].into_iter().for_each(|texture| model.close(texture));
    model.step(None, 0);
    assert!(model.scheduler.is_settled() && model.scheduler.blur() == 0 && model.pool.is_empty());
}

#[test]
fn a_damaged_tile_is_reported_once_and_does_not_hold_up_settling() {
    let mut model = Model::new(200);
    let texture = model.open(TextureKind::Data, 256, 256);
    model.settle(Vec::new());
    model.step(Some(square(texture, 0, 0, 2, 4)), 0);
    let load = model.in_flight.pop().unwrap();
    let error = FormatError::MipChecksum { texture: 0, mip: load.tile.mip };
    assert!(model.scheduler.fail(texture.key(load.tile), model.frame, &error));
    model.settle(square(texture, 0, 0, 2, 4));
    assert_eq!((model.table.len(), model.loads), (1, 2));
    model.scheduler.forgive(texture);
    model.settle(square(texture, 0, 0, 2, 4));
    assert_eq!(model.table.len(), 7);
}

#[test]
fn keys_run_out_with_a_refusal_and_come_back() {
    let mut model = Model::new(0);
    let shape = TextureShape { kind: TextureKind::Color, width: 65536, height: 65536 };
    let opened = Vec::from_iter(std::iter::from_fn(|| model.scheduler.open(shape)));
    assert_eq!(opened.len(), 767);
    let last = TileId { mip: 0, x: 511, y: 511 };
    assert_eq!(opened[766].tile(opened[766].key(last)), Some(last));
    model.close(opened[3]);
    assert!(model.scheduler.open(shape).is_some());
}

#[derive(Clone, Debug)]
enum Event {
    Replace(usize, TextureKind, u32, u32),
    Budget(u32),
    View(Vec<(usize, u32, u32, u32, u32)>, usize),
}

fn event() -> impl Strategy<Value = Event> {
    let kind = prop::sample::select(&TextureKind::ALL[..]);
    let patch = (0..6usize, 0..5u32, 0..4u32, 1..5u32, 1..16u32);
    prop_oneof![
        2 => (0..6usize, kind, 1..3000u32, 1..3000u32).prop_map(|(at, k, w, h)| Event::Replace(at, k, w, h)),
        1 => (0..300u32).prop_map(Event::Budget),
        12 => (prop::collection::vec(patch, 0..6), 0..40usize).prop_map(|(view, n)| Event::View(view, n)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_history_keeps_parents_and_the_budget_and_comes_to_rest(
        budget in 0..200u32,
        events in prop::collection::vec(event(), 1..80),
    ) {
        let mut model = Model::new(budget);
        let mut textures: Vec<_> =
            (0..6).map(|at| model.open(TextureKind::ALL[at % 3], 2000, 1100)).collect();
        let mut requests = Vec::new();
        for event in events {
            match event {
                Event::Replace(at, kind, width, height) => {
                    model.close(textures[at]);
                    textures[at] = model.open(kind, width, height);
                }
                Event::Budget(strips) => model.scheduler.set_budget(strips),
                Event::View(view, arrivals) => {
                    let patch = |(at, mip, corner, side, need)| square(textures[at], mip, corner, side, need);
                    requests = view.into_iter().flat_map(patch).collect();
                    model.step(Some(requests.clone()), arrivals);
                }
            }
        }
        model.settle(requests.clone());
        let scheduler = &model.scheduler;
        let mut wanted = scheduler.demand.wants.keys().filter(|&&key| scheduler.is_wanted(key));
        prop_assert!(wanted.all(|key| model.table.contains_key(key)));
        prop_assert!(textures.iter().all(|texture| model.table.contains_key(&texture.root)));
        let at_rest = (model.loads, scheduler.evictions, scheduler.blur());
        for _ in 0..2 * CALM_REPORTS {
            model.step(Some(requests.clone()), usize::MAX);
        }
        prop_assert_eq!(at_rest, (model.loads, model.scheduler.evictions, model.scheduler.blur()));
    }
}
