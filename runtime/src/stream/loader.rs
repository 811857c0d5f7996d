//! Reads, decodes and uploads pages on the workers.

use super::page_cache::PageCache;
use super::scheduler::{GRANULE_BYTES, Granule, PageKey};
use super::storage::Writer;
use super::{PageCacheStats, Workers, catching_panics};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use vgeo_format::{FormatError, PageId, Reader};

/// A load that has waited for a worker this long, by both measures, is handed back. Behind a slow
/// source the queue would otherwise hold seconds of pages for views that are gone.
const STALE_AFTER: Duration = Duration::from_millis(100);
const STALE_AFTER_FRAMES: u64 = 6;

/// An open file. Its pages leave the cache with the last load that uses it.
struct File {
    reader: Arc<Reader>,
    serial: u64,
    cache: Arc<PageCache>,
}

impl Drop for File {
    fn drop(&mut self) {
        self.cache.forget(self.serial);
    }
}

/// How the load of a page ended; `None` if it went stale.
pub(super) type Loaded = (PageKey, Option<Result<(), FormatError>>);

pub(super) struct Loader {
    /// By the key of their first page.
    files: BTreeMap<u32, Arc<File>>,
    serials: u64,
    frame: Arc<AtomicU64>,
    cache: Arc<PageCache>,
    pool: Writer,
    sender: mpsc::Sender<Loaded>,
    loaded: mpsc::Receiver<Loaded>,
}

impl Loader {
    pub fn new(pool: Writer, cache_bytes: u64) -> Self {
        let (sender, loaded) = mpsc::channel();
        let cache = Arc::new(PageCache::new(cache_bytes));
        Self {
            files: BTreeMap::new(),
            serials: 0,
            frame: Arc::default(),
            cache,
            pool,
            sender,
            loaded,
        }
    }

    pub fn open(&mut self, first_key: u32, reader: Arc<Reader>) {
        self.serials += 1;
        let file = File { reader, serial: self.serials, cache: self.cache.clone() };
        self.files.insert(first_key, Arc::new(file));
    }

    pub fn close(&mut self, first_key: u32, workers: &Workers) {
        let file = self.files.remove(&first_key);
        workers.run(move || drop(file));
    }

    /// No frame that is yet to be submitted may read anything at `place`.
    pub fn load(&self, key: PageKey, place: Granule, workers: &Workers) {
        let Some((first_key, file)) = self.files.range(..=key.0).next_back() else { return };
        let page = PageId(key.0 - first_key);
        let (file, pool, sender) = (file.clone(), self.pool.clone(), self.sender.clone());
        let (frame, queued) = (self.frame.clone(), (self.frame.load(Relaxed), Instant::now()));
        workers.run(move || {
            let stale = frame.load(Relaxed) > queued.0 + STALE_AFTER_FRAMES
                && queued.1.elapsed() > STALE_AFTER;
            let upload =
                |bytes: Arc<Vec<u8>>| pool.write(u64::from(place.0) * GRANULE_BYTES, &bytes);
            let result = (!stale).then(|| file.decoded(page).map(upload));
            // Nobody listens once the renderer has been dropped.
            let _ = sender.send((key, result));
        });
    }

    /// Call it once a frame.
    pub fn finished(&self) -> impl Iterator<Item = Loaded> {
        self.frame.fetch_add(1, Relaxed);
        self.loaded.try_iter()
    }

    pub fn cache_stats(&self) -> PageCacheStats {
        self.cache.stats()
    }
}

impl File {
    /// The page, padded to whole granules.
    fn decoded(&self, page: PageId) -> Result<Arc<Vec<u8>>, FormatError> {
        let read = || {
            let page = catching_panics(|| self.reader.read_page(page))?;
            let mut padded = vec![0; page.bytes().len().next_multiple_of(GRANULE_BYTES as usize)];
            padded[..page.bytes().len()].copy_from_slice(page.bytes());
            Ok(padded)
        };
        // A root never leaves the pool, so it never comes back.
        if page.0 < self.reader.tables().root_pages {
            return read().map(Arc::new);
        }
        self.cache.get_or_read((self.serial, page), read)
    }
}
