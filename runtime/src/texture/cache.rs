//! Keeps the textures of one tile format resident, coarsest mips first.

use super::journal::Journal;
use super::loader::{Job, Loader, Upload};
use super::store::{self, Store};
use super::table::Table;
use super::tiling::{self, TileFormat};
use super::{ReadMip, TextureError, TextureFault, TextureLease, TextureSource, TextureStats, plan};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Each needs a tile, and half the largest store is left for finer mips.
const MAX_TEXTURES: usize = store::MAX_TILES as usize / 2;
/// A handle addresses one table entry for each level.
const HEADER_WORDS: usize = 15;
const HANDLE_ADDRESS: u32 = (1 << 28) - 1;
/// Uploads a frame: single tiles of coarsest mips, and rows of 16 tiles of the rest.
const UPLOADS_PER_FRAME: [usize; 2] = [64, 32];

struct Texture {
    key: ([u8; 16], u32, u32),
    side: u32,
    /// One for each lease, so that a texture never reads from an asset that was unloaded.
    sources: BTreeMap<u64, ReadMip>,
    /// The stages that can be read, which falls when one fails.
    available: usize,
    granted: usize,
    /// The table address and the slots of each resident stage.
    resident: Vec<(u32, Vec<u32>)>,
    /// The next stage, and the slots that it has filled so far.
    loading: Option<(Arc<Job>, Vec<u32>)>,
}

pub struct Cache {
    device: wgpu::Device,
    pub store: Store,
    pub table: Table,
    /// Counts the replacements of the store's and the table's views.
    textures: BTreeMap<u32, Texture>,
    handles: HashMap<([u8; 16], u32, u32), u32>,
    next_source: u64,
    budget_tiles: u32,
    needs_plan: bool,
    /// The next stage and the handle of each texture that lacks some of its grant.
    wanted: BTreeSet<(usize, u32)>,
    /// Stage 0 has a loader to itself, so that a new asset never waits behind a huge mip.
    loaders: [Loader; 2],
    in_flight: [usize; 2],
    uploaded_tiles: u64,
}

impl Cache {
    pub fn new(device: &wgpu::Device, format: TileFormat) -> Self {
        Self {
            device: device.clone(),
            store: Store::new(device, format, 0),
            table: Table::new(device),
            textures: BTreeMap::new(),
            handles: HashMap::new(),
            next_source: 0,
            budget_tiles: 0,
            needs_plan: false,
            wanted: BTreeSet::new(),
            loaders: UPLOADS_PER_FRAME.map(|uploads| Loader::new(device, format, uploads)),
            in_flight: [0; 2],
            uploaded_tiles: 0,
        }
    }

    pub fn set_budget(&mut self, bytes: u64) {
        self.budget_tiles = store::capacity_within(bytes / self.store.format.tile_bytes());
        self.needs_plan |= !self.textures.is_empty();
    }

    pub fn acquire(
        &mut self,
        source: TextureSource,
        handle_flags: u32,
    ) -> Result<TextureLease, TextureError> {
        let key = (source.key, source.side, handle_flags);
        if !self.handles.contains_key(&key) && self.textures.len() == MAX_TEXTURES {
            return Err(TextureError::TooMany(MAX_TEXTURES));
        }
        let allocate = || self.table.insert(&[0; HEADER_WORDS]) | handle_flags;
        let handle = *self.handles.entry(key).or_insert_with(allocate);
        let texture = self.textures.entry(handle).or_insert_with(|| Texture {
            key,
            side: source.side,
            sources: BTreeMap::new(),
            available: 0,
            granted: 0,
            resident: Vec::new(),
            loading: None,
        });
        // A new source may be able to read a mip that was damaged in the last.
        let stages = tiling::stage_count(source.side);
        self.needs_plan |= std::mem::replace(&mut texture.available, stages) != stages;
        self.next_source += 1;
        texture.sources.insert(self.next_source, source.read_mip);
        Ok(TextureLease { handle, source: self.next_source })
    }

    pub fn release(&mut self, lease: TextureLease) {
        let Some(texture) = self.textures.get_mut(&lease.handle) else { return };
        texture.sources.remove(&lease.source);
        if texture.sources.is_empty() {
            self.handles.remove(&texture.key);
            self.truncate(lease.handle, 0);
            self.textures.remove(&lease.handle);
            self.table.remove(lease.handle & HANDLE_ADDRESS, HEADER_WORDS as u32);
            self.needs_plan = true;
        }
    }

    pub fn is_drawable(&self, handle: u32) -> bool {
        self.textures.get(&handle).is_none_or(|t| !t.resident.is_empty() || t.available == 0)
    }

    pub fn is_settled(&self) -> bool {
        !self.needs_plan && self.wanted.is_empty() && self.in_flight == [0; 2]
    }

    pub fn add_stats(&self, stats: &mut TextureStats) {
        let tile_bytes = self.store.format.tile_bytes();
        stats.textures += self.textures.len();
        stats.resident_bytes += u64::from(self.store.used()) * tile_bytes;
        stats.allocated_bytes += u64::from(self.store.capacity) * tile_bytes;
        stats.uploaded_bytes += self.uploaded_tiles * tile_bytes;
    }

    pub fn prepare(&mut self, journal: &mut Journal, faults: &mut Vec<TextureFault>) {
        if std::mem::take(&mut self.needs_plan) {
            self.replan(journal);
        }
        for (job, result) in self.loaders.each_mut().map(Loader::deliveries).into_iter().flatten() {
            match result {
                _ if job.cancelled.load(Ordering::Relaxed) => {}
                Ok(upload) => self.receive(journal, &job, &upload),
                Err(message) => faults.push(self.fail(&job, message)),
            }
        }
        self.request(faults);
        self.table.flush(&self.device, journal);
    }

    /// Shares the budget again, evicts what lost its share, and fits the store to the rest.
    fn replan(&mut self, journal: &mut Journal) {
        let (handles, available): (Vec<u32>, Vec<usize>) =
            self.textures.iter().map(|(&handle, texture)| (handle, texture.available)).unzip();
        let grants = plan::grant_stages(&available, self.budget_tiles);
        self.wanted.clear();
        for (&handle, &granted) in handles.iter().zip(&grants) {
            self.truncate(handle, granted);
        }
        let needed = store::capacity_for(grants.into_iter().map(plan::tiles_of).sum());
        let limit = if needed == 0 { 0 } else { self.budget_tiles.max(needed) };
        if !(needed..=limit).contains(&self.store.capacity) {
            // Doubling keeps the copying linear while many assets open one by one.
            let capacity = store::capacity_for(2 * self.store.capacity).clamp(needed, limit);
            let moves = HashMap::from_iter(self.store.resize(&self.device, journal, capacity));
            if !moves.is_empty() {
                self.follow(&moves);
            }
        }
    }

    /// Sets a texture's grant, and frees whatever it holds or is loading beyond that.
    fn truncate(&mut self, handle: u32, granted: usize) {
        let Some(texture) = self.textures.get_mut(&handle) else { return };
        texture.granted = granted;
        if let Some((job, slots)) = texture.loading.take_if(|(job, _)| job.stage >= granted) {
            job.cancelled.store(true, Ordering::Relaxed);
            self.in_flight[job.stage.min(1)] -= 1;
            slots.into_iter().for_each(|slot| self.store.release(slot));
        }
        if texture.resident.len() > granted {
            for (address, slots) in texture.resident.drain(granted..) {
                self.table.remove(address, slots.len() as u32);
                slots.into_iter().for_each(|slot| self.store.release(slot));
            }
            self.table.write(handle & HANDLE_ADDRESS, &texture.header());
        } else if texture.resident.len() < granted && texture.loading.is_none() {
            self.wanted.insert((texture.resident.len(), handle));
        }
    }

    fn follow(&mut self, moves: &HashMap<u32, u32>) {
        let relocate = |slots: &mut [u32]| {
            slots.iter_mut().for_each(|slot| *slot = *moves.get(slot).unwrap_or(slot));
        };
        for texture in self.textures.values_mut() {
            texture.loading.iter_mut().for_each(|(_, slots)| relocate(slots));
            for (address, slots) in &mut texture.resident {
                relocate(slots);
                self.table.write(*address, slots);
            }
        }
    }

    fn receive(&mut self, journal: &mut Journal, job: &Job, upload: &Upload) {
        let Some(texture) = self.textures.get_mut(&job.handle) else { return };
        let Some((_, slots)) = &mut texture.loading else { return };
        slots.extend(self.store.upload(journal, upload));
        self.uploaded_tiles += u64::from(upload.tiles);
        let tiles = tiling::stage_tiles(job.stage) as usize;
        if let Some((_, slots)) = texture.loading.take_if(|(_, slots)| slots.len() == tiles) {
            self.in_flight[job.stage.min(1)] -= 1;
            texture.resident.push((self.table.insert(&slots), slots));
            self.table.write(job.handle & HANDLE_ADDRESS, &texture.header());
            if job.stage + 1 < texture.granted {
                self.wanted.insert((job.stage + 1, job.handle));
            }
        }
    }

    fn fail(&mut self, job: &Job, message: String) -> TextureFault {
        self.truncate(job.handle, job.stage);
        self.textures.entry(job.handle).and_modify(|texture| texture.available = job.stage);
        self.needs_plan = true;
        TextureFault { handle: job.handle, message }
    }

    /// Starts the coarsest wanted stages. Few are queued at once, so that the order stays current.
    fn request(&mut self, faults: &mut Vec<TextureFault>) {
        for (lane, stages) in [(0, 0)..(1, 0), (1, 0)..(usize::MAX, 0)].into_iter().enumerate() {
            while self.in_flight[lane] < UPLOADS_PER_FRAME[lane]
                && let Some(&(stage, handle)) = self.wanted.range(stages.clone()).next()
            {
                self.wanted.remove(&(stage, handle));
                let Some(texture) = self.textures.get_mut(&handle) else { continue };
                let Some(read_mip) = texture.sources.values().next_back().cloned() else {
                    continue;
                };
                let (side, cancelled) = (texture.side, false.into());
                let job = Arc::new(Job { handle, stage, side, read_mip, cancelled });
                texture.loading = Some((job.clone(), Vec::new()));
                self.in_flight[lane] += 1;
                if let Err(message) = self.loaders[lane].request(job.clone()) {
                    faults.push(self.fail(&job, message));
                }
            }
        }
    }
}

impl Texture {
    /// For each level, the nearest resident one, as `unpack_tile_level` reads it.
    fn header(&self) -> [u32; HEADER_WORDS] {
        let Some(stage) = self.resident.len().checked_sub(1) else { return [0; HEADER_WORDS] };
        let finest = *tiling::stage_levels(stage, self.side).end();
        std::array::from_fn(|level| {
            let level = finest.min(level as u32);
            self.resident[tiling::stage_of(level)].0 << 5 | u32::from(level == finest) << 4 | level
        })
    }
}
