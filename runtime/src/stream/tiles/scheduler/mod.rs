//! Decides which tiles are resident, and where. It knows no file, thread or GPU.
//!
//! A tile is resident only while its parent is, so a shader always finds a coarser one to stand in.
//! Shaders request the tiles of the ideal picture, whatever is resident. So the *blur* that makes
//! them fit the budget, in quarters of a mip, follows in one step, and the same view gives the
//! same blur.

mod demand;
#[cfg(test)]
mod tests;

use super::keys::{KEY_COUNT, TextureKeys, TileKey, key_count};
use super::room::{Room, strips_of};
use crate::stream::Retry;
use crate::stream::ranges::Ranges;
use demand::{Demand, Want};
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use vgeo_format::{FormatError, TextureShape, TileId, TileLink};

/// The picture sharpens only after this many reports in a row have had room for it, so that a view
/// that is not drawn in every frame does not make it flicker.
const CALM_REPORTS: u32 = 8;

/// A tile that can be loaded now.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub texture: TextureKeys,
    pub tile: TileId,
    pub link: TileLink,
    /// The blur at which it would not be sampled; `None` for a root.
    pub need: Option<u32>,
}

/// A tile's way from an old pool to a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: u32,
    pub to: u32,
    pub strips: u32,
}

/// The pool must be replaced by one of another capacity, in strips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    /// Every tile keeps its strip.
    Grow(u32),
    /// Every tile moves.
    Repack(u32),
}

struct Resident {
    mip: u32,
    strip: u32,
    strips: u32,
    /// The last plan that wanted it; for a root, the last there will ever be.
    wanted_in: u64,
    children: Vec<(TileId, TileLink)>,
}

pub struct Scheduler {
    keys: Ranges,
    /// By their root's key.
    textures: BTreeMap<TileKey, TextureShape>,
    resident: BTreeMap<TileKey, Resident>,
    room: Room,
    /// In strips. Roots are resident whatever it is.
    budget: u32,
    /// The least capacity that a pool can have and that holds so many strips.
    capacity_for: fn(u32) -> u32,

    requests: Vec<u32>,
    demand: Demand,
    needs_plan: bool,
    plan: u64,
    blur: u32,
    /// The blur that there is ample room for, and the reports in a row in which that was less.
    relaxed: (u32, u32),
    missing_roots: BTreeSet<TileKey>,
    /// The other wanted tiles that were not resident when planned, the most needed first.
    missing: Vec<(TileKey, Want)>,
    loading: HashSet<TileKey>,
    failures: HashMap<TileKey, Retry>,
    /// Tiles to evict, each with its `wanted_in`: from the last on, and children before parents.
    victims: Vec<(u64, u32, TileKey)>,
    /// Free strips lie among used ones, or far more is free than will be needed.
    needs_repack: bool,

    /// Where tiles have come to lie, or that they have left, in the order in which it happened.
    pub changes: Vec<(TileKey, Option<u32>)>,
    pub evictions: u64,
}

impl Scheduler {
    pub fn new(capacity_for: fn(u32) -> u32) -> Self {
        Self {
            keys: Ranges::default(),
            textures: BTreeMap::new(),
            resident: BTreeMap::new(),
            room: Room::default(),
            budget: 0,
            capacity_for,
            requests: Vec::new(),
            demand: Demand::default(),
            needs_plan: false,
            plan: 0,
            blur: 0,
            relaxed: (0, 0),
            missing_roots: BTreeSet::new(),
            missing: Vec::new(),
            loading: HashSet::default(),
            failures: HashMap::default(),
            victims: Vec::new(),
            needs_repack: false,
            changes: Vec::new(),
            evictions: 0,
        }
    }

    pub fn set_budget(&mut self, strips: u32) {
        self.needs_plan |= std::mem::replace(&mut self.budget, strips) != strips;
    }

    /// `None` if there are too few keys left.
    pub fn open(&mut self, shape: TextureShape) -> Option<TextureKeys> {
        let keys = self.keys.allocate(key_count(shape));
        if keys.end > KEY_COUNT {
            self.keys.free(keys);
            return None;
        }
        let root = TileKey(keys.start);
        self.textures.insert(root, shape);
        self.missing_roots.insert(root);
        self.needs_plan = true;
        Some(TextureKeys { root, shape })
    }

    /// The loads of its tiles must not be reported any more.
    pub fn close(&mut self, texture: TextureKeys) {
        let keys = texture.root..TileKey(texture.root.0 + key_count(texture.shape));
        for key in Vec::from_iter(self.resident.range(keys.clone()).map(|(&key, _)| key)) {
            self.remove(key);
        }
        self.forgive(texture);
        self.loading.retain(|key| !keys.contains(key));
        self.missing_roots.remove(&texture.root);
        self.textures.remove(&texture.root);
        self.keys.free(keys.start.0..keys.end.0);
        // With no texture open, no further report comes to replace the last, or to relax the blur.
        if self.textures.is_empty() {
            (self.requests, self.blur) = (Vec::new(), 0);
        }
        self.needs_plan = true;
        self.needs_repack |= (self.capacity_for)(4 * self.room.used()) < self.room.capacity();
    }

    /// Gives a texture's failed tiles another try, because they will be read from another file.
    pub fn forgive(&mut self, texture: TextureKeys) {
        self.failures.retain(|&key, _| texture.tile(key).is_none());
    }

    /// The texture whose keys a key may be among.
    pub fn texture_of(&self, key: TileKey) -> Option<TextureKeys> {
        let (&root, &shape) = self.textures.range(..=key).next_back()?;
        Some(TextureKeys { root, shape })
    }

    /// Takes a frame's requests, or `None` if they are those of the frame before.
    pub fn observe(&mut self, requests: Option<Vec<u32>>) {
        if let Some(requests) = requests {
            (self.requests, self.needs_plan) = (requests, true);
        }
        let (blur, reports) = &mut self.relaxed;
        *reports = if *blur < self.blur { *reports + 1 } else { 0 };
        self.needs_plan |= *reports >= CALM_REPORTS;
    }

    /// Brings the wanted tiles up to date. What it returns must be done before any tile arrives.
    pub fn plan(&mut self) -> Option<Resize> {
        if std::mem::take(&mut self.needs_plan) {
            self.choose_tiles();
        }
        let (capacity, limit) = (self.room.capacity(), self.capacity_limit());
        self.missing.retain(|(key, _)| !self.resident.contains_key(key));
        let coming = self.missing.iter().map(|(_, want)| strips_of(want.texture.shape, want.tile));
        let needed = self.room.used() + self.missing_roots.len() as u32 + coming.sum::<u32>();
        let needed = (self.capacity_for)(needed.min(limit));
        if self.needs_repack || capacity > limit {
            return Some(Resize::Repack(needed));
        }
        // Growing by a share keeps the copying linear.
        let ample = (self.capacity_for)((capacity + capacity / 4).min(limit));
        (needed > capacity).then_some(Resize::Grow(needed.max(ample)))
    }

    /// Takes on the capacity that [`Self::plan`] asked for, and returns what to copy there.
    pub fn resize(&mut self, resize: Resize) -> Vec<Move> {
        let capacity = match resize {
            Resize::Grow(capacity) => {
                self.room.grow(capacity);
                return Vec::new();
            }
            Resize::Repack(capacity) => capacity,
        };
        while self.room.used() > capacity && self.evict() {}
        (self.room, self.needs_repack) = (Room::default(), false);
        self.room.grow(capacity);
        let place = |(&key, tile): (&TileKey, &mut Resident)| {
            let to = self.room.take(tile.strips)?;
            self.changes.push((key, Some(to)));
            Some(Move { from: std::mem::replace(&mut tile.strip, to), to, strips: tile.strips })
        };
        self.resident.iter_mut().filter_map(place).collect()
    }

    /// The pool that [`Self::plan`] asked for cannot be had.
    pub fn keep_pool(&mut self) {
        self.needs_repack = false;
    }

    /// The tiles that are worth loading in a frame, the most needed first.
    pub fn loads(&self, frame: u64) -> impl Iterator<Item = Load> {
        let is_due = move |key| self.failures.get(&key).is_none_or(|retry| retry.is_due(frame));
        self.loadable().filter(move |load| is_due(load.texture.key(load.tile)))
    }

    pub fn start(&mut self, key: TileKey) {
        self.loading.insert(key);
    }

    /// A load has ended with no result.
    pub fn withdraw(&mut self, key: TileKey) {
        self.loading.remove(&key);
    }

    /// Returns whether to report the failure.
    pub fn fail(&mut self, key: TileKey, frame: u64, error: &FormatError) -> bool {
        self.loading.remove(&key);
        self.failures.entry(key).or_default().fail(frame, error)
    }

    /// Returns the strip to copy a loaded tile to, or `None` to drop it.
    pub fn arrive(&mut self, load: Load, children: Vec<(TileId, TileLink)>) -> Option<u32> {
        let Load { texture, tile, need, .. } = load;
        let key = texture.key(tile);
        self.loading.remove(&key);
        self.failures.remove(&key);
        let has_parent = || self.resident.contains_key(&texture.key(tile.parent()));
        if need.is_some() && !(self.is_wanted(key) && has_parent()) {
            return None;
        }
        let strips = strips_of(texture.shape, tile);
        while self.room.used() + strips > self.limit() && self.evict() {}
        let strip = loop {
            match self.room.take(strips) {
                Some(strip) => break strip,
                None if self.evict() => {}
                None => {
                    self.needs_repack = true;
                    return None;
                }
            }
        };
        let wanted_in = if self.missing_roots.remove(&key) { u64::MAX } else { self.plan };
        self.resident.insert(key, Resident { mip: tile.mip, strip, strips, wanted_in, children });
        self.changes.push((key, Some(strip)));
        Some(strip)
    }

    /// Whether a tile is resident, or not worth waiting for.
    pub fn is_decided(&self, key: TileKey) -> bool {
        self.resident.contains_key(&key) || self.is_hopeless(key)
    }

    /// Whether the same requests again would change nothing.
    pub fn is_settled(&self) -> bool {
        !self.needs_plan
            && !self.needs_repack
            && self.relaxed.0 >= self.blur
            && self.loading.iter().all(|&key| self.is_hopeless(key))
            && self.loadable().all(|load| self.is_hopeless(load.texture.key(load.tile)))
    }

    pub fn is_wanted(&self, key: TileKey) -> bool {
        self.demand.wants.get(&key).is_some_and(|want| want.need > self.blur)
    }

    /// In quarters of a mip.
    pub fn blur(&self) -> u32 {
        self.blur
    }

    pub fn resident_strips(&self) -> u32 {
        self.room.used()
    }

    /// What the roots and the tiles in view take.
    pub fn wanted_strips(&self) -> u32 {
        self.textures.len() as u32 + self.demand.strips_at(self.blur)
    }

    fn limit(&self) -> u32 {
        self.budget.max(self.textures.len() as u32)
    }

    fn capacity_limit(&self) -> u32 {
        (self.capacity_for)(self.limit())
    }

    fn is_hopeless(&self, key: TileKey) -> bool {
        self.failures.get(&key).is_some_and(|retry| retry.is_hopeless())
    }

    fn choose_tiles(&mut self) {
        self.demand = Demand::new(&self.requests, |key| self.texture_of(key));
        let spare = self.limit() - self.textures.len() as u32;
        // The margin keeps a trembling camera from crossing between two blurs.
        self.relaxed.0 = self.demand.least_blur_within(spare - spare / 16);
        if self.relaxed.1 >= CALM_REPORTS {
            (self.blur, self.relaxed.1) = (self.blur.min(self.relaxed.0), 0);
        }
        self.blur = self.blur.max(self.demand.least_blur_within(spare));

        self.plan += 1;
        self.missing.clear();
        for (&key, &want) in self.demand.wants.iter().filter(|(_, want)| want.need > self.blur) {
            match self.resident.get_mut(&key) {
                Some(resident) => resident.wanted_in = self.plan,
                None => self.missing.push((key, want)),
            }
        }
        self.missing.sort_unstable_by_key(|&(key, want)| (std::cmp::Reverse(want.need), key));
        while self.room.used() > self.limit() && self.evict() {}
    }

    fn loadable(&self) -> impl Iterator<Item = Load> {
        let roots = self.missing_roots.iter().filter_map(|&key| {
            let texture = self.texture_of(key)?;
            Some(Load {
                texture,
                tile: texture.shape.root(),
                link: TileLink::default(),
                need: None,
            })
        });
        let others = self.missing.iter().filter_map(|&(key, Want { texture, tile, need })| {
            let parent = self.resident.get(&texture.key(tile.parent()))?;
            let &(_, link) = parent.children.iter().find(|(child, _)| *child == tile)?;
            let load = Load { texture, tile, link, need: Some(need) };
            (!self.resident.contains_key(&key)).then_some(load)
        });
        roots.chain(others).filter(|load| !self.loading.contains(&load.texture.key(load.tile)))
    }

    /// Removes the tile that has not been wanted for longest. False if every tile is wanted.
    fn evict(&mut self) -> bool {
        for is_fresh in [false, true] {
            if is_fresh {
                let unwanted = self.resident.iter().filter(|(_, tile)| tile.wanted_in < self.plan);
                self.victims.extend(unwanted.map(|(&key, tile)| (tile.wanted_in, tile.mip, key)));
                self.victims.sort_unstable_by(|a, b| b.cmp(a));
            }
            // A parent has been wanted whenever its child was, so an old list is still in order.
            while let Some((wanted_in, _, key)) = self.victims.pop() {
                if self.resident.get(&key).is_some_and(|tile| tile.wanted_in == wanted_in) {
                    self.remove(key);
                    self.evictions += 1;
                    return true;
                }
            }
        }
        false
    }

    fn remove(&mut self, key: TileKey) {
        if let Some(tile) = self.resident.remove(&key) {
            self.room.free(tile.strip, tile.strips);
            self.changes.push((key, None));
        }
    }
}
