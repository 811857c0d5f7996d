//! The pages that rays have used last.

use crate::{FormatError, MAX_PAGE_BYTES, Page, PageId, Reader};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

const MAX_PAGES: usize = (64 << 20) / MAX_PAGE_BYTES;

#[derive(Default)]
pub struct RecentPages {
    /// Each with the value of `loads` at its last use.
    pages: RwLock<HashMap<PageId, (AtomicU64, Arc<Page>)>>,
    loads: AtomicU64,
}

impl RecentPages {
    pub fn get(&self, reader: &Reader, id: PageId) -> Result<Arc<Page>, FormatError> {
        if let Some((used, page)) =
            self.pages.read().unwrap_or_else(PoisonError::into_inner).get(&id)
        {
            used.store(self.loads.load(Relaxed), Relaxed);
            return Ok(page.clone());
        }
        let page = Arc::new(reader.read_page(id)?);
        let mut pages = self.pages.write().unwrap_or_else(PoisonError::into_inner);
        pages.insert(id, (self.loads.fetch_add(1, Relaxed).into(), page.clone()));
        if pages.len() > MAX_PAGES {
            let oldest =
                pages.iter().min_by_key(|(_, (used, _))| used.load(Relaxed)).map(|(id, _)| *id);
            pages.remove(&oldest.unwrap_or(id));
        }
        Ok(page)
    }
}
