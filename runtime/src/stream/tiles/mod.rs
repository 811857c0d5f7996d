//! Keeps the texture tiles that the views sample in a GPU pool, within a budget.
//!
//! Shading and the alpha test note the tiles that they want, the requests are read back, the
//! scheduler turns them into loads and evictions, and the loader reads and decodes. Any number of
//! textures of any size share one pool and one table, so they take the same few bindings.

mod journal;
mod keys;
mod pool;
mod requests;
mod room;
mod scheduler;
mod table;
#[cfg(test)]
mod tests;

use super::ranges::Ranges;
use crate::gpu::wgsl::texture::requests::STEPS_PER_MIP;
use crate::gpu::{Bind, Binding, Gpu, Resource};
use crate::io::{self, Io, Lane, Loaded, Priority, Source};
use foldhash::HashMap;
use journal::Journal;
use keys::{TextureKeys, TileKey};
use pool::{Pool, Upload};
use requests::Requests;
use room::{STRIP_BYTES, strips_of};
use scheduler::{Load, Resize, Scheduler};
use std::collections::BTreeMap;
use std::sync::Arc;
use table::Table;
use vgeo_format::{ContentHash, FormatError, StoredTexture, TileId, TileLink, TileReader};

/// Each pins a strip, and half the largest pool is left for finer mips.
const MAX_TEXTURES: usize = pool::MAX_STRIPS as usize / 2;

/// One asset's claim on a texture.
#[derive(Debug)]
pub(crate) struct TextureLease {
    handle: u32,
    root: TileKey,
    serial: u64,
}

impl TextureLease {
    /// What a material's slot holds on the GPU.
    pub fn handle(&self) -> u32 {
        self.handle
    }

    /// Whether it was this claim's file that failed.
    pub fn suffers(&self, fault: &TextureFault) -> bool {
        self.serial == fault.lease
    }
}

/// Why a texture was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TextureError {
    /// As many textures are open as there is room for: fewer, the larger they are.
    #[error("{0} different textures are open, and there is room for no more; unload some assets")]
    TooMany(usize),
}

/// A tile that could not be read. The coarser ones stay in use.
#[derive(Debug)]
pub(crate) struct TextureFault {
    lease: u64,
    pub cause: FormatError,
}

/// How much memory the textures use.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct TextureStats {
    /// Different textures that are open; one that several assets share counts once.
    pub textures: usize,
    /// The size of the tiles on the GPU.
    pub resident_bytes: u64,
    /// The size of the tiles that the views sample, and of every texture's root.
    pub wanted_bytes: u64,
    /// The GPU memory of the pool that holds the tiles.
    pub allocated_bytes: u64,
    /// The limit on that memory. Only the roots, of 16 KiB for each texture, can pass it.
    pub budget_bytes: u64,
    /// The GPU memory of the table that finds the tiles.
    pub table_bytes: u64,
    /// Everything uploaded so far.
    pub uploaded_bytes: u64,
    /// Tiles that left to make room.
    pub evictions: u64,
    /// How many times coarser than ideal the budget makes every texture; 1 when everything fits.
    pub blur: f32,
}

/// A file that holds a texture.
struct Origin {
    source: Source,
    reader: Arc<TileReader>,
    /// It is then read only if no other file is better.
    has_failed: bool,
}

struct OpenTexture {
    keys: TextureKeys,
    handle: u32,
    content: ContentHash,
    /// One for each lease, so that a texture is never read from an asset that was unloaded.
    origins: BTreeMap<u64, Origin>,
    /// The lease that opened it, which no later texture with the same keys has.
    serial: u64,
    /// A load is reading a whole mip of version 1, which spares the mip's other tiles from that.
    is_reading_mip: bool,
}

/// What is known of a load when it ends.
#[derive(Clone, Copy)]
struct Ticket {
    load: Load,
    /// [`OpenTexture::serial`].
    texture: u64,
    lease: u64,
    is_whole_mip: bool,
}

type Arrival = (Upload, Vec<(TileId, TileLink)>);

/// Loads, shares and binds textures.
pub(crate) struct Textures {
    gpu: Gpu,
    scheduler: Scheduler,
    lane: Lane<Ticket, Arrival>,
    requests: Requests,
    pool: Pool,
    table: Table,
    journal: Journal,
    sampler: wgpu::Sampler,
    /// By their root's key.
    open: HashMap<TileKey, OpenTexture>,
    by_content: HashMap<ContentHash, TileKey>,
    handles: Ranges,
    leases: u64,
    budget_bytes: u64,
    /// The largest pool that the device has had memory for, once it has refused one.
    affordable_strips: u32,
    uploaded_bytes: u64,
    frame: u64,
    /// The last frame that may request other tiles than the one before it.
    changed: u64,
}

impl Textures {
    pub fn new(gpu: &Gpu, io: &Io, budget_bytes: u64) -> Self {
        Self {
            gpu: gpu.clone(),
            scheduler: Scheduler::new(pool::capacity_for),
            lane: io.lane(),
            requests: Requests::new(gpu),
            pool: Pool::new(gpu, 0),
            table: Table::new(gpu),
            journal: Journal::default(),
            sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                label: Some("vgeo tiles"),
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                ..Default::default()
            }),
            open: HashMap::default(),
            by_content: HashMap::default(),
            handles: Ranges::default(),
            leases: 0,
            budget_bytes,
            affordable_strips: u32::MAX,
            uploaded_bytes: 0,
            frame: 0,
            changed: 0,
        }
    }

    /// Memory is taken only as the views need it.
    pub fn set_budget(&mut self, bytes: u64) {
        (self.budget_bytes, self.affordable_strips) = (bytes, u32::MAX);
        self.note_change();
    }

    /// Starts loading the root of a file's texture number `index`, unless an equal one is open.
    pub fn acquire(
        &mut self,
        source: &Source,
        index: u32,
        stored: &StoredTexture,
    ) -> Result<TextureLease, TextureError> {
        self.leases += 1;
        let (serial, content, count) = (self.leases, stored.content_hash(), self.open.len());
        let texture = match self.by_content.get(&content).and_then(|root| self.open.get_mut(root)) {
            Some(texture) => texture,
            None => {
                let keys = (count < MAX_TEXTURES).then(|| self.scheduler.open(stored.shape));
                let keys = keys.flatten().ok_or(TextureError::TooMany(count))?;
                let (handle, origins) = (self.handles.allocate(1).start, BTreeMap::new());
                self.table.set_texture(handle, keys, None);
                self.by_content.insert(content, keys.root);
                let texture =
                    OpenTexture { keys, handle, content, origins, serial, is_reading_mip: false };
                self.open.entry(keys.root).or_insert(texture)
            }
        };
        let reader = Arc::new(TileReader::new(index, stored));
        texture
            .origins
            .insert(serial, Origin { source: source.clone(), reader, has_failed: false });
        self.scheduler.forgive(texture.keys);
        Ok(TextureLease { handle: texture.handle, root: texture.keys.root, serial })
    }

    /// The texture's memory is freed with its last lease.
    pub fn release(&mut self, lease: TextureLease) {
        let Some(texture) = self.open.get_mut(&lease.root) else { return };
        texture.origins.remove(&lease.serial);
        self.lane.cancel(|ticket| ticket.lease == lease.serial);
        self.scheduler.forgive(texture.keys);
        if texture.origins.is_empty() {
            self.by_content.remove(&texture.content);
            self.handles.free(lease.handle..lease.handle + 1);
            self.scheduler.close(texture.keys);
            // Before another texture can get the same keys.
            self.update_table();
            self.open.remove(&lease.root);
            // Nothing is read back now, so what waits would be taken for the next texture's requests.
            if self.open.is_empty() {
                self.requests = Requests::new(&self.gpu);
            }
        }
    }

    /// Its root is on the GPU, or not worth waiting for.
    pub fn is_drawable(&self, lease: &TextureLease) -> bool {
        self.scheduler.is_decided(lease.root)
    }

    /// Whether any texture is open.
    pub fn is_in_use(&self) -> bool {
        !self.open.is_empty()
    }

    /// Notes that this frame's views or scene differ from the last one's.
    pub fn note_change(&mut self) {
        self.changed = self.frame;
    }

    /// Whether more frames of the same views would load nothing.
    pub fn is_settled(&self) -> bool {
        self.scheduler.is_settled()
            && (!self.is_in_use() || self.requests.are_known_since(self.changed))
    }

    /// Takes in the requests that have come back, starts loads, and records this frame's uploads.
    pub fn prepare(&mut self, encoder: &mut wgpu::CommandEncoder) -> Vec<TextureFault> {
        self.frame += 1;
        let mut faults = Vec::new();
        if self.is_in_use() {
            let observe = |requests| self.scheduler.observe(requests);
            self.requests.exchange(&self.gpu, encoder, self.frame, observe);
        }
        // Nothing is added to lost copies, so that they do not pile up while a window is hidden.
        if self.journal.begin() {
            self.note_change();
        } else {
            self.fit_pool();
            for (ticket, loaded) in self.lane.finished() {
                faults.extend(self.finish_load(ticket, loaded));
            }
            self.start_loads();
            self.update_table();
            self.table.flush(
                &self.gpu,
                &mut self.journal,
                self.handles.end(),
                self.scheduler.blur(),
            );
        }
        self.journal.record(encoder);
        faults
    }

    pub fn stats(&self) -> TextureStats {
        TextureStats {
            textures: self.open.len(),
            resident_bytes: u64::from(self.scheduler.resident_strips()) * STRIP_BYTES,
            wanted_bytes: u64::from(self.scheduler.wanted_strips()) * STRIP_BYTES,
            allocated_bytes: u64::from(self.pool.capacity) * STRIP_BYTES,
            budget_bytes: self.budget_bytes,
            table_bytes: self.table.bytes(),
            uploaded_bytes: self.uploaded_bytes,
            evictions: self.scheduler.evictions,
            blur: (self.scheduler.blur() as f32 / STEPS_PER_MIP as f32).exp2(),
        }
    }

    fn fit_pool(&mut self) {
        let blur = self.scheduler.blur();
        self.scheduler
            .set_budget(pool::strips_within(self.budget_bytes).min(self.affordable_strips));
        let resize = self.scheduler.plan();
        if self.scheduler.blur() != blur {
            self.note_change();
        }
        let Some(resize @ (Resize::Grow(capacity) | Resize::Repack(capacity))) = resize else {
            return;
        };
        let Ok(old) = self.pool.replace(&self.gpu, capacity) else {
            self.affordable_strips = self.pool.capacity;
            return self.scheduler.keep_pool();
        };
        if let Resize::Grow(_) = resize {
            self.pool.copy_all(&mut self.journal, &old);
        }
        for tile in self.scheduler.resize(resize) {
            self.pool.copy_tile(&mut self.journal, &old, tile);
        }
    }

    fn start_loads(&mut self) {
        let (mut started, mut room_bytes) = (Vec::new(), self.lane.room_bytes());
        for load in self.scheduler.loads(self.frame) {
            let cost_bytes = u64::from(strips_of(load.texture.shape, load.tile)) * STRIP_BYTES;
            if cost_bytes > room_bytes && !self.lane.is_idle() {
                break;
            }
            let Some(texture) = self.open.get_mut(&load.texture.root) else { continue };
            let origins = texture.origins.iter().filter(|(_, it)| !it.source.is_stalled());
            let Some((&lease, origin)) = origins.max_by_key(|(_, it)| !it.has_failed) else {
                continue;
            };
            let is_whole_mip = origin.reader.needs_whole_mip(load.tile);
            if is_whole_mip && std::mem::replace(&mut texture.is_reading_mip, true) {
                continue;
            }
            let (reader, gpu) = (Arc::clone(&origin.reader), self.gpu.clone());
            let range = reader.range(load.tile, load.link);
            let priority = load.need.map_or(Priority::FIRST_PICTURE, priority_of);
            let decode = move |bytes: &[u8]| {
                let tile = reader.decode(load.tile, load.link, bytes)?;
                Ok((Upload::new(&gpu, &tile.texels).ok_or_else(out_of_memory)?, tile.children))
            };
            let ticket = Ticket { load, texture: texture.serial, lease, is_whole_mip };
            self.lane.load(
                ticket,
                io::Load { source: &origin.source, range, priority, cost_bytes },
                decode,
            );
            room_bytes = room_bytes.saturating_sub(cost_bytes);
            started.push(load.texture.key(load.tile));
        }
        started.into_iter().for_each(|key| self.scheduler.start(key));
    }

    fn finish_load(&mut self, ticket: Ticket, loaded: Loaded<Arrival>) -> Option<TextureFault> {
        let Ticket { load, lease, .. } = ticket;
        let texture =
            self.open.get_mut(&load.texture.root).filter(|it| it.serial == ticket.texture)?;
        texture.is_reading_mip &= !ticket.is_whole_mip;
        let key = load.texture.key(load.tile);
        let cause = match loaded {
            Loaded::Done((upload, children)) => match self.scheduler.arrive(load, children) {
                Some(strip) => {
                    self.pool.upload(&mut self.journal, upload, strip);
                    self.uploaded_bytes +=
                        u64::from(strips_of(load.texture.shape, load.tile)) * STRIP_BYTES;
                    // A mask decides which surfaces are seen.
                    self.note_change();
                    return None;
                }
                None if load.need.is_some() => return None,
                None => out_of_memory(),
            },
            Loaded::Failed(cause) if texture.origins.contains_key(&lease) => cause,
            Loaded::Failed(_) | Loaded::Withdrawn => {
                self.scheduler.withdraw(key);
                return None;
            }
        };
        if !self.scheduler.fail(key, self.frame, &cause) {
            return None;
        }
        texture.origins.entry(lease).and_modify(|origin| origin.has_failed = true);
        if texture.origins.values().any(|origin| !origin.has_failed) {
            self.scheduler.forgive(load.texture);
        }
        Some(TextureFault { lease, cause })
    }

    fn update_table(&mut self) {
        for (key, strip) in self.scheduler.changes.drain(..) {
            match self.open.get(&key) {
                Some(texture) => self.table.set_texture(texture.handle, texture.keys, strip),
                None => self.table.set_tile(key, strip),
            }
        }
    }
}

impl Bind for Textures {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        Some(match binding {
            Binding::TilePool => (&self.pool.linear_view).into(),
            Binding::SrgbTilePool => (&self.pool.srgb_view).into(),
            Binding::TileTable => (&self.table.view).into(),
            Binding::TileSampler => (&self.sampler).into(),
            Binding::TileRequests => (&self.requests.buffer).into(),
            _ => return None,
        })
    }
}

/// Ranks a tile among the pages, by how many times too coarse its parent is.
fn priority_of(need: u32) -> Priority {
    Priority::detail((need as f32 / STEPS_PER_MIP as f32).exp2().to_bits() >> 19)
}

fn out_of_memory() -> FormatError {
    std::io::Error::new(std::io::ErrorKind::OutOfMemory, "the device has no memory for a texture")
        .into()
}
