//! A file's pages, as the scheduler and the page table know them.

use super::scheduler::{PageKey, PageShape};
use std::ops::Range;
use vgeo_format::{PageId, Tables};

/// What the scheduler needs to know of the pages of one band.
#[derive(Default)]
pub(crate) struct PageShapes(pub(super) Vec<PageShape>);

impl PageShapes {
    /// Allocates for every page from `first` on, so it belongs on the executor.
    pub fn new(tables: &Tables, first: usize) -> Self {
        let shapes = (0..).zip(&tables.pages).skip(first).map(|(page, record)| PageShape {
            bytes: record.decoded_bytes,
            root: page < tables.root_pages,
            parents: tables.dependencies_of(PageId(page)).iter().map(|parent| parent.0).collect(),
        });
        Self(shapes.collect())
    }
}

/// The keys of an open file.
#[derive(Debug)]
pub(crate) struct Pages {
    pub(super) file: u64,
    /// Those of each band's pages.
    pub(super) runs: Vec<Range<u32>>,
    /// For each band that has another after it, a key of no page. A view that wants finer groups
    /// than the band has asks for that key, as it would for a page.
    pub(super) beacons: Vec<u32>,
    pub(super) roots: u32,
}

impl Pages {
    /// Never the same for two files of one renderer.
    pub fn file(&self) -> u64 {
        self.file
    }

    /// A page's row in the page table.
    pub fn key(&self, page: PageId) -> u32 {
        key_in(&self.runs, page.0)
    }

    /// The last band's beacon, if it has one.
    pub fn beacon(&self) -> Option<u32> {
        self.beacons.get(self.runs.len() - 1).copied()
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = PageKey> {
        self.runs.iter().cloned().flatten().map(PageKey)
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = PageKey> {
        self.keys().take(self.roots as usize)
    }
}

/// The key of a page, which must lie in one of its file's runs.
pub(super) fn key_in(runs: &[Range<u32>], mut page: u32) -> u32 {
    for run in runs {
        if page < run.len() as u32 {
            return run.start + page;
        }
        page -= run.len() as u32;
    }
    unreachable!("validated tables name only their own pages")
}
