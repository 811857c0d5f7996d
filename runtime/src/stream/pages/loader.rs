//! Reads, decodes and uploads pages on the executor.

use super::cache::{PageCache, PageCacheStats};
use super::scheduler::{GRANULE_BYTES, Granule, PageKey};
use crate::io::{Io, Lane, Load, Loaded, Priority, Source};
use crate::stream::storage::Writer;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;
use vgeo_format::{Index, PageId};

struct File {
    source: Source,
    index: Arc<Index>,
    shelf: Arc<Shelf>,
    runs: Vec<Range<u32>>,
}

/// A file's part of the cache, which is emptied when the last load that uses it has ended.
struct Shelf {
    file: u64,
    cache: Arc<PageCache>,
}

impl Drop for Shelf {
    fn drop(&mut self) {
        self.cache.forget(self.file);
    }
}

pub(super) struct Loader {
    lane: Lane<PageKey, ()>,
    files: HashMap<u64, File>,
    /// The file and the first page of each run of keys, by its first key.
    runs: BTreeMap<u32, (u64, u32)>,
    /// Files whose reads hang.
    stalled: BTreeSet<u64>,
    cache: Arc<PageCache>,
    pool: Writer,
}

impl Loader {
    pub fn new(io: &Io, pool: Writer, cache_bytes: u64) -> Self {
        let (files, runs, stalled) = Default::default();
        let cache = Arc::new(PageCache::new(cache_bytes));
        Self { lane: io.lane(), files, runs, stalled, cache, pool }
    }

    /// Adds the last pages of `index`, under these keys.
    pub fn add(&mut self, file: u64, source: &Source, index: &Arc<Index>, keys: Range<u32>) {
        let entry = self.files.entry(file).or_insert_with(|| File {
            source: source.clone(),
            index: index.clone(),
            shelf: Arc::new(Shelf { file, cache: self.cache.clone() }),
            runs: Vec::new(),
        });
        entry.index = index.clone();
        if !keys.is_empty() {
            self.runs.insert(keys.start, (file, (index.tables().pages.len() - keys.len()) as u32));
            entry.runs.push(keys);
        }
    }

    pub fn close(&mut self, file: u64, io: &Io) {
        let Some(closed) = self.files.remove(&file) else { return };
        self.lane.cancel(|key| closed.runs.iter().any(|run| run.contains(&key.0)));
        closed.runs.iter().for_each(|run| _ = self.runs.remove(&run.start));
        self.stalled.remove(&file);
        io.spawn(move || drop(closed));
    }

    /// The file that a key belongs to, and its page there.
    pub fn find(&self, PageKey(key): PageKey) -> Option<(u64, PageId)> {
        let (first_key, &(file, first_page)) = self.runs.range(..=key).next_back()?;
        let is_its_own = self.files.get(&file)?.runs.iter().any(|run| run.contains(&key));
        is_its_own.then(|| (file, PageId(first_page + (key - first_key))))
    }

    /// No frame that is yet to be submitted may read anything at `place`.
    pub fn load(&mut self, key: PageKey, place: Granule, priority: Priority) {
        let Some((file, page)) = self.find(key) else { return };
        let File { source, index, shelf, .. } = &self.files[&file];
        let record = &index.tables().pages[page.0 as usize];
        let cost_bytes = u64::from(record.decoded_bytes).next_multiple_of(GRANULE_BYTES);
        let pool = self.pool.clone();
        let upload = move |bytes: &[u8]| {
            pool.write(u64::from(place.0) * GRANULE_BYTES, bytes);
            Ok(())
        };
        if let Some(bytes) = self.cache.get((file, page)) {
            return self.lane.run(key, priority, cost_bytes, move || upload(&bytes));
        }
        let load = Load { source, range: record.stored.range(), priority, cost_bytes };
        let (index, shelf) = (index.clone(), shelf.clone());
        self.lane.load(key, load, move |stored| {
            let mut bytes = Vec::with_capacity(cost_bytes as usize);
            bytes.extend_from_slice(index.decode_page(page, stored)?.bytes());
            bytes.resize(cost_bytes as usize, 0);
            upload(&bytes)?;
            // A root never leaves the pool, so it never comes back.
            if page.0 >= index.tables().root_pages {
                shelf.cache.put((file, page), Arc::new(bytes));
            }
            Ok(())
        });
    }

    pub fn finished(&mut self) -> Vec<(PageKey, Loaded<()>)> {
        let finished = self.lane.finished();
        let undone = finished.iter().filter(|(_, loaded)| !matches!(loaded, Loaded::Done(())));
        let suspects = Vec::from_iter(undone.filter_map(|&(key, _)| Some(self.find(key)?.0)));
        self.stalled.extend(suspects);
        self.stalled.retain(|file| self.files[file].source.is_stalled());
        finished
    }

    /// The keys of the files whose reads hang.
    pub fn stalled_keys(&self) -> Vec<Range<u32>> {
        self.stalled.iter().flat_map(|file| self.files[file].runs.clone()).collect()
    }

    pub fn room_bytes(&self) -> u64 {
        self.lane.room_bytes()
    }

    pub fn cache_stats(&self) -> PageCacheStats {
        self.cache.stats()
    }
}
