//! Opens cooked files in the background, and keeps what drawing them needs on the GPU.

mod bands;
mod error;
mod frame;
mod layout;
mod opening;
mod origin;
#[cfg(test)]
mod tests;
mod version;

#[cfg(feature = "http")]
pub use crate::io::HttpSource;
pub use crate::io::{AsyncSource, Reply};
pub use error::AssetError;
pub use version::ReadyAsset;
pub use vgeo_format::PageSource;
pub use vgeo_format::cut::{Detail, PlainMesh};
pub use vgeo_format::ray::{Ray, RayCaster, RayHit};

use crate::gpu::{Bind, Binding, Features, Gpu, Resource};
use crate::io::{Io, Source, Spawner};
use crate::stream::Textures;
use crate::stream::{Retry, Streamer, StreamingDescriptor, StreamingStats, Worker};
use bands::Bands;
use opening::{Band, Opened, Openings, Reading};
use origin::{Located, Manifests, Origin};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use vgeo_format::cut::SceneCut;
use vgeo_format::{PageId, Reader, Tables};

/// An asset of one renderer. It stays the same through reloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssetId {
    /// Never given out twice in a process, so a stale or foreign id finds nothing.
    serial: u64,
    index: u32,
}

impl AssetId {
    /// A small number for the host's own tables. A later asset may get it once this is unloaded.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// How far an asset has come.
#[derive(Clone, Debug)]
pub enum AssetStatus {
    /// It is not drawn yet.
    Loading,
    /// It is drawn, at first coarsely.
    Ready,
    /// It is not drawn, unless a reload succeeds. If its source failed, that is tried again now and
    /// then, and the asset may still become ready.
    Failed(AssetError),
    /// It has been unloaded, or belongs to another renderer.
    Unloaded,
}

/// What happened to an asset in this frame.
#[derive(Clone, Debug)]
pub enum AssetEvent {
    /// It is drawn from this frame on.
    Ready(AssetId),
    /// A new version is drawn from this frame on. Its meshes, nodes and materials may differ.
    Reloaded(AssetId),
    /// It is gone.
    Unloaded(AssetId),
    /// It is not drawn.
    Failed(AssetId, AssetError),
    /// A page, a tile, some finer tables or a reload has failed, and what there was before stays on screen.
    Fault(AssetId, AssetError),
}

/// The assets of a renderer, and the streaming that serves them.
///
/// Opening returns at once, and an asset can be placed at once. It is drawn from the frame in which
/// it becomes ready. Errors that turn up in the background come as an [`AssetEvent`], stay in the
/// asset's [`AssetStatus`], and are logged through `tracing`.
///
/// ```no_run
/// use vgeo::asset::{AssetError, Assets, Detail};
///
/// fn open_statue(assets: &mut Assets) -> Result<(), AssetError> {
///     let statue = assets.open_cooked("cache", "props/statue.ply")?;
///     let [min, max] = assets.wait(statue)?.bounds;
///     let collider = assets.cut(statue, Detail::Triangles(2_000))?;
///     if !assets.is_ready(statue) {
///         // Draw a stand-in of your own in this frame.
///     }
///     Ok(())
/// }
/// ```
pub struct Assets {
    /// Dropped first, so that no load runs while the rest goes.
    io: Io,
    entries: Vec<Option<Entry>>,
    vacant: Vec<u32>,
    /// The entries that a frame must look at.
    busy: BTreeSet<AssetId>,
    /// Those with a read to try again in some later frame, which rest does not wait for.
    sleeping: BTreeSet<(u64, AssetId)>,
    manifests: Arc<Manifests>,
    openings: Openings,
    bands: Bands,
    streamer: Streamer,
    textures: Textures,
    frame: u64,
}

struct Entry {
    id: AssetId,
    origin: Origin,
    /// The version that is drawn.
    live: Option<ReadyAsset>,
    /// The version on its way.
    next: Option<Next>,
    /// Counts the reads begun. Only the last one matters.
    attempt: u32,
    failure: Option<AssetError>,
    /// When a failure of its source is put to the test again.
    comeback: Option<Retry>,
    unloading: bool,
}

enum Next {
    Reading(Reading),
    Opened(Opened, Band),
    Admitted(Box<ReadyAsset>),
    Failed(AssetError),
}

impl std::fmt::Debug for Assets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assets").field("stats", &self.stats()).finish_non_exhaustive()
    }
}

impl Assets {
    pub(crate) fn new(gpu: &Gpu, settings: &StreamingDescriptor) -> Self {
        let io = Io::new(&settings.io_settings());
        Self {
            entries: Vec::new(),
            vacant: Vec::new(),
            busy: BTreeSet::new(),
            sleeping: BTreeSet::new(),
            manifests: Arc::default(),
            openings: io.lane(),
            bands: io.lane(),
            streamer: Streamer::new(gpu, &io, settings),
            textures: Textures::new(gpu, &io, settings.texture_bytes),
            frame: 0,
            io,
        }
    }

    /// Maps a `.vgeo` file, and reads it in the background. Fails at once only if it is not there.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<AssetId, AssetError> {
        let origin = Origin::File(path.as_ref().to_owned());
        let located = origin.locate(&self.manifests)?;
        Ok(self.insert(origin, located))
    }

    /// Opens what `vgeo-cook build -o folder` made of a source, by the source's path as the
    /// folder's manifest lists it: relative to the input folder.
    pub fn open_cooked(
        &mut self,
        folder: impl AsRef<Path>,
        source: impl AsRef<Path>,
    ) -> Result<AssetId, AssetError> {
        let source = source.as_ref().to_string_lossy().into_owned();
        let origin = Origin::Cooked { folder: folder.as_ref().to_owned(), source };
        let located = origin.locate(&self.manifests)?;
        Ok(self.insert(origin, located))
    }

    /// Opens a `.vgeo` file that the host serves: a `Vec<u8>`, say, or a part of an archive.
    /// Errors call it `name`. The source may block: only the [executor](crate::stream::Executor)
    /// and [`Self::cut`] read it.
    pub fn open_source(&mut self, name: &str, source: impl PageSource) -> AssetId {
        self.open_served(name, Source::blocking(source))
    }

    /// Opens a `.vgeo` file from a source that answers later. Errors call it `name`.
    pub fn open_async(&mut self, name: &str, source: impl AsyncSource) -> AssetId {
        self.open_served(name, Source::answering_later(source))
    }

    fn open_served(&mut self, name: &str, source: Source) -> AssetId {
        let located = Located { name: name.into(), source };
        self.insert(Origin::Host(located.clone()), located)
    }

    /// Frees the asset and stops drawing it, from the next frame on.
    pub fn unload(&mut self, id: AssetId) {
        if let Some(entry) = entry_mut(&mut self.entries, id) {
            entry.unloading = true;
            self.busy.insert(id);
        }
    }

    /// Looks at the asset's file or manifest entry again, in the background. If its content has
    /// changed, the new version takes the old one's place in a single frame, once it is ready.
    pub fn reload(&mut self, id: AssetId) {
        // A file's date can be too coarse to tell two manifests apart.
        self.manifests = Arc::default();
        self.read_again(id);
    }

    /// [Reloads](Self::reload) every asset. Call it after a cook.
    pub fn reload_all(&mut self) {
        self.manifests = Arc::default();
        for id in self.ids().collect::<Vec<_>>() {
            self.read_again(id);
        }
    }

    /// Every asset that has not been unloaded.
    pub fn ids(&self) -> impl Iterator<Item = AssetId> {
        self.entries.iter().flatten().map(|entry| entry.id)
    }

    /// Blocks until the asset's [tables](Self::tables) have been read, which needs no frame.
    pub fn wait(&mut self, id: AssetId) -> Result<&Tables, AssetError> {
        Ok(self.wait_for_file(id)?.index.tables())
    }

    /// The asset's meshes, nodes, materials and bounds, once they have been read. Of its groups and
    /// pages, these have only those that views have needed so far.
    pub fn tables(&self, id: AssetId) -> Option<&Tables> {
        Some(self.entry(id)?.opened()?.index.tables())
    }

    /// A cut of uniform error through the asset's whole scene, as a plain mesh in the asset's own
    /// space, for collision or ray tracing. It reads the file on this thread, not the pool.
    pub fn cut(&mut self, id: AssetId, detail: Detail) -> Result<PlainMesh, AssetError> {
        self.with_reader(id, |reader| SceneCut::new(reader.tables(), detail).to_mesh(&reader))
    }

    /// Casts rays at the asset on the CPU, at any error and whatever is in view. It belongs to the
    /// caller, can go to any thread, and keeps to this version of the file: ask again after a reload.
    ///
    /// In a browser, this fails with [`AssetError::CannotWait`], and a cast with `WouldBlock`, while
    /// the bytes that it needs are on their way. Call it again in a later frame.
    pub fn ray_caster(&mut self, id: AssetId) -> Result<RayCaster, AssetError> {
        self.with_reader(id, |reader| Ok(RayCaster::new(reader)))
    }

    /// Reads all of the asset's tables on this thread.
    fn with_reader<T>(
        &mut self,
        id: AssetId,
        read: impl FnOnce(Reader) -> Result<T, vgeo_format::FormatError>,
    ) -> Result<T, AssetError> {
        let Opened { name, source, index } = self.wait_for_file(id)?;
        let reader = Reader::resume(source.to_page_source(index.file_bytes()), (**index).clone());
        reader.and_then(read).map_err(|cause| match cause {
            vgeo_format::FormatError::Io(it) if it.kind() == std::io::ErrorKind::WouldBlock => {
                AssetError::CannotWait
            }
            cause => AssetError::file(name, cause),
        })
    }

    /// How far the asset has come. Only [`Renderer::prepare`](crate::Renderer::prepare) changes it.
    pub fn status(&self, id: AssetId) -> AssetStatus {
        match self.entry(id) {
            None => AssetStatus::Unloaded,
            Some(Entry { live: Some(_), .. }) => AssetStatus::Ready,
            Some(Entry { failure: Some(error), .. }) => AssetStatus::Failed(error.clone()),
            Some(_) => AssetStatus::Loading,
        }
    }

    /// Whether this frame draws the asset. Ask after [`Renderer::prepare`](crate::Renderer::prepare)
    /// and draw a stand-in if not: then no frame has both or neither.
    pub fn is_ready(&self, id: AssetId) -> bool {
        self.ready(id).is_some()
    }

    /// The version of the asset that this frame draws.
    pub fn ready(&self, id: AssetId) -> Option<&ReadyAsset> {
        self.entry(id)?.live.as_ref()
    }

    /// The asset's pages that this frame can draw.
    pub fn resident_pages(&self, id: AssetId) -> Vec<PageId> {
        self.page_addresses(id).into_iter().map(|(page, _)| page).collect()
    }

    /// The same, each with the quad at which it starts in the pool.
    pub(crate) fn page_addresses(&self, id: AssetId) -> Vec<(PageId, u32)> {
        self.ready(id).map_or_else(Vec::new, |asset| self.streamer.resident_pages(&asset.pages))
    }

    /// What every view's threshold is multiplied by, so that the pages in use fit the pool.
    pub fn tau_scale(&self) -> f32 {
        self.streamer.tau_scale()
    }

    /// Whether nothing is loading, and more frames of the same views would load nothing.
    pub fn is_settled(&self) -> bool {
        self.busy.is_empty() && self.streamer.is_settled() && self.textures.is_settled()
    }

    /// Whether pages or tables are on their way.
    pub(crate) fn is_loading(&self) -> bool {
        !(self.busy.is_empty() && self.streamer.is_idle())
    }

    /// Sizes and totals.
    pub fn stats(&self) -> StreamingStats {
        StreamingStats { textures: self.textures.stats(), ..self.streamer.stats() }
    }

    /// Changes [`StreamingDescriptor::pool_bytes`]. A pool that is now too large shrinks over the
    /// next frames, as the pages in use move down. Fails if the roots would not fit.
    pub fn set_pool_budget(&mut self, bytes: u64) -> Result<(), AssetError> {
        let refusal =
            |pinned_bytes| AssetError::BudgetBelowRoots { budget_bytes: bytes, pinned_bytes };
        self.streamer.set_budget(bytes).map_err(refusal)
    }

    /// Changes [`StreamingDescriptor::texture_bytes`].
    pub fn set_texture_budget(&mut self, bytes: u64) {
        self.textures.set_budget(bytes);
    }

    /// Whether it is this renderer's, and has not been unloaded.
    pub(crate) fn is_open(&self, id: AssetId) -> bool {
        self.entry(id).is_some_and(|entry| !entry.unloading)
    }

    /// Lets the host read and decode on threads or in time of its own, as it must with
    /// [`Executor::Host`](crate::stream::Executor::Host).
    pub fn worker(&self) -> Worker {
        self.io.worker()
    }

    pub(crate) fn lane<K, T: Send + 'static>(&self) -> crate::io::Lane<K, T> {
        self.io.lane()
    }

    pub(crate) fn spawner(&self) -> Spawner {
        self.io.spawner()
    }

    /// Notes that this frame's views or scene differ from the last one's.
    pub(crate) fn note_change(&mut self) {
        self.streamer.note_change();
        self.textures.note_change();
    }

    pub(crate) fn has_textures(&self) -> bool {
        self.textures.is_in_use()
    }

    fn entry(&self, id: AssetId) -> Option<&Entry> {
        self.entries.get(id.index())?.as_ref().filter(|entry| entry.id == id)
    }

    fn insert(&mut self, origin: Origin, located: Located) -> AssetId {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() as u32 - 1
        });
        let id = AssetId { serial: SERIALS.fetch_add(1, Ordering::Relaxed), index };
        let (live, next, failure, comeback) = Default::default();
        self.entries[id.index()] =
            Some(Entry { id, origin, live, next, attempt: 0, failure, comeback, unloading: false });
        self.read(id, Some(located));
        id
    }

    /// The host asked for this, so it is told the outcome even if that is the same failure.
    fn read_again(&mut self, id: AssetId) {
        if let Some(entry) = entry_mut(&mut self.entries, id) {
            entry.comeback = None;
        }
        self.read(id, None);
    }

    /// Starts reading the head. This supersedes any version that is on its way.
    fn read(&mut self, id: AssetId, located: Option<Located>) {
        let Some(entry) = entry_mut(&mut self.entries, id) else { return };
        let reading = Next::Reading(Reading::new(located));
        if let Some(Next::Admitted(superseded)) = entry.next.replace(reading) {
            superseded.retire(&mut self.streamer, &mut self.textures, &self.io);
        }
        entry.attempt += 1;
        entry.ask(&mut self.openings, &self.manifests, self.frame);
        self.busy.insert(id);
        self.io.flush();
    }

    fn accept_openings(&mut self) {
        for ((id, attempt), loaded) in self.openings.finished() {
            let entry = entry_mut(&mut self.entries, id).filter(|entry| entry.attempt == attempt);
            let Some(Entry { next, live, .. }) = entry else { continue };
            let Some(Next::Reading(reading)) = next else { continue };
            let live_hash = live.as_ref().and_then(ReadyAsset::sound_hash);
            *next = match reading.accept(loaded, self.frame) {
                None => continue,
                Some(Ok(same)) if Some(same.0.index.content_hash()) == live_hash => {
                    self.io.spawn(move || drop(same));
                    None
                }
                Some(Ok((opened, band))) => Some(Next::Opened(opened, band)),
                Some(Err(error)) => Some(Next::Failed(error)),
            };
        }
    }

    fn wait_for_file(&mut self, id: AssetId) -> Result<&Opened, AssetError> {
        while let Some(entry @ Entry { live: None, next: Some(Next::Reading(_)), .. }) =
            entry_mut(&mut self.entries, id)
        {
            // No frame passes here, so a read that fails is tried again at once.
            entry.ask(&mut self.openings, &self.manifests, u64::MAX);
            self.openings.wait().map_err(|_| AssetError::CannotWait)?;
            self.accept_openings();
        }
        let entry = self.entry(id).ok_or(AssetError::NotOpen)?;
        entry.opened().ok_or_else(|| match (&entry.next, &entry.failure) {
            (Some(Next::Failed(error)), _) | (_, Some(error)) => error.clone(),
            _ => AssetError::NotOpen,
        })
    }
}

/// The tables, the pool, the feedback and the textures. They are replaced only in `prepare`.
impl Bind for Assets {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        self.streamer.resource(binding).or_else(|| self.textures.resource(binding))
    }

    fn features(&self) -> Features {
        self.streamer.pool_kind().into()
    }
}

impl Entry {
    /// The version that is drawn, or else the one that will be.
    fn opened(&self) -> Option<&Opened> {
        match (&self.live, &self.next) {
            (Some(asset), _) => Some(&asset.opened),
            (_, Some(Next::Admitted(asset))) => Some(&asset.opened),
            (_, Some(Next::Opened(opened, _))) => Some(opened),
            _ => None,
        }
    }

    /// Asks for the next step of a file that is being opened.
    fn ask(&mut self, openings: &mut Openings, manifests: &Arc<Manifests>, frame: u64) {
        if let Some(Next::Reading(reading)) = &mut self.next {
            reading.ask(openings, (self.id, self.attempt), (&self.origin, manifests), frame);
        }
    }
}

fn entry_mut(entries: &mut [Option<Entry>], id: AssetId) -> Option<&mut Entry> {
    entries.get_mut(id.index())?.as_mut().filter(|entry| entry.id == id)
}
