//! Decoded pages kept in memory, so that one that returns to the pool need not be read again.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use vgeo_format::PageId;

/// The accounts of the CPU's cache of decoded pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct PageCacheStats {
    /// The size of the pages that it holds.
    pub bytes: u64,
    /// The limit on that size.
    pub budget_bytes: u64,
    /// The pages that it holds.
    pub pages: u64,
    /// Loads that it has served.
    pub hits: u64,
    /// Loads that went to the source.
    pub misses: u64,
}

/// A number that stands for an open file, and one of its pages.
type Key = (u64, PageId);

/// Drops the least recently used page first.
pub(super) struct PageCache(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    pages: BTreeMap<Key, (Arc<Vec<u8>>, u64)>,
    by_last_use: BTreeMap<u64, Key>,
    uses: u64,
    stats: PageCacheStats,
}

impl PageCache {
    pub fn new(budget_bytes: u64) -> Self {
        let stats = PageCacheStats { budget_bytes, ..Default::default() };
        Self(Mutex::new(Shelves { stats, ..Default::default() }))
    }

    pub fn get(&self, key: Key) -> Option<Arc<Vec<u8>>> {
        let mut shelves = self.lock();
        let page = shelves.take(key)?;
        shelves.stats.hits += 1;
        shelves.put(key, page.clone());
        Some(page)
    }

    /// Adds a page that had to be read.
    pub fn put(&self, key: Key, page: Arc<Vec<u8>>) {
        let mut shelves = self.lock();
        shelves.stats.misses += 1;
        let mut dropped = Vec::from_iter(shelves.take(key));
        shelves.put(key, page);
        while shelves.stats.bytes > shelves.stats.budget_bytes
            && let Some((_, &oldest)) = shelves.by_last_use.first_key_value()
        {
            dropped.extend(shelves.take(oldest));
        }
        // The render thread reads the figures, so memory is freed after the lock.
        drop(shelves);
    }

    pub fn forget(&self, file: u64) {
        let mut shelves = self.lock();
        let keys = shelves.pages.range((file, PageId(0))..=(file, PageId(u32::MAX)));
        let keys: Vec<Key> = keys.map(|(&key, _)| key).collect();
        let _dropped: Vec<_> = keys.into_iter().map(|key| shelves.take(key)).collect();
        drop(shelves);
    }

    pub fn stats(&self) -> PageCacheStats {
        self.lock().stats
    }

    fn lock(&self) -> MutexGuard<'_, Shelves> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shelves {
    fn take(&mut self, key: Key) -> Option<Arc<Vec<u8>>> {
        let (page, last_use) = self.pages.remove(&key)?;
        self.by_last_use.remove(&last_use);
        self.stats.bytes -= page.len() as u64;
        self.stats.pages -= 1;
        Some(page)
    }

    fn put(&mut self, key: Key, page: Arc<Vec<u8>>) {
        self.uses += 1;
        self.stats.bytes += page.len() as u64;
        self.stats.pages += 1;
        self.by_last_use.insert(self.uses, key);
        self.pages.insert(key, (page, self.uses));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn was_read(cache: &PageCache, file: u64, page: u32) -> bool {
        let (key, content) = ((file, PageId(page)), vec![file as u8 * 16 + page as u8; 100]);
        let found = cache.get(key).inspect(|found| assert_eq!(**found, content));
        if found.is_none() {
            cache.put(key, content.into());
        }
        found.is_none()
    }

    #[test]
    fn the_least_recently_used_page_makes_way_within_the_budget() {
        let cache = PageCache::new(250);
        let reads = [0, 1, 0, 2, 0, 1].map(|page| was_read(&cache, 0, page));
        assert_eq!(reads, [true, true, false, true, false, true]);
        let expected =
            PageCacheStats { bytes: 200, budget_bytes: 250, pages: 2, hits: 2, misses: 4 };
        assert_eq!(cache.stats(), expected);
    }

    #[test]
    fn forgetting_a_file_leaves_the_others() {
        let cache = PageCache::new(1000);
        assert!((0..3).all(|file| was_read(&cache, file, 7)));
        cache.forget(1);
        assert_eq!([0, 1, 2].map(|file| was_read(&cache, file, 7)), [false, true, false]);
    }
}
