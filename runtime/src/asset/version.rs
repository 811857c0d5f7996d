//! One version of an asset, on its way from bytes to the GPU.

use super::bands::NextBand;
use super::layout::{Budget, Head, PlacedHierarchy};
use super::opening::{Band, Opened};
use super::{AssetError, AssetId};
use crate::io::Io;
use crate::stream::{Pages, Streamer, Trouble};
use crate::stream::{TextureFault, TextureLease, Textures};
use std::collections::BTreeSet;
use std::sync::Arc;
use vgeo_format::{ContentHash, FormatError, PageId, Reader, Tables};

impl Opened {
    fn roots_do_not_fit(&self, other_root_bytes: u64, streamer: &Streamer) -> AssetError {
        AssetError::RootsDoNotFit {
            file: self.name.clone(),
            root_bytes: self.index.tables().pinned_bytes(),
            pinned_bytes: other_root_bytes,
            budget_bytes: streamer.stats().pool_budget_bytes,
        }
    }

    fn tables_do_not_fit(&self, table_bytes: u64, streamer: &Streamer) -> AssetError {
        AssetError::TablesDoNotFit {
            file: self.name.clone(),
            table_bytes,
            used_bytes: streamer.arena.used_bytes(),
            limit_bytes: streamer.arena.limit_bytes(),
        }
    }

    /// Takes room for the tables up to a band, and keys for that band's pages.
    pub(super) fn place(
        &self,
        Band { hierarchy, shapes }: Band,
        pages: &mut Pages,
        streamer: &mut Streamer,
        frame: u64,
    ) -> Result<PlacedHierarchy, AssetError> {
        if let Some(quads) = streamer.arena.allocate(hierarchy.bytes()) {
            if streamer.add_band(pages, &self.source, &hierarchy.index, shapes).is_some() {
                return Ok(PlacedHierarchy::new(hierarchy, quads, frame));
            }
            streamer.arena.free(quads);
        }
        Err(self.tables_do_not_fit(hierarchy.bytes(), streamer))
    }
}

/// An asset whose first tables, roots and coarsest mips are on the GPU.
pub struct ReadyAsset {
    pub(super) opened: Opened,
    pub(super) head: Head,
    pub(super) hierarchy: PlacedHierarchy,
    pub(super) next_band: NextBand,
    has_tables: bool,
    pub(super) pages: Pages,
    leases: Vec<TextureLease>,
    /// Pages whose failure has been reported.
    faulty_pages: BTreeSet<PageId>,
    /// Whether a band or a texture has failed.
    pub(super) has_faults: bool,
}

impl std::fmt::Debug for ReadyAsset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ReadyAsset").field("name", &self.opened.name).finish_non_exhaustive()
    }
}

/// What a page's trouble means for its asset.
pub(super) enum Verdict {
    Fatal(AssetError),
    Survivable(AssetError),
}

impl ReadyAsset {
    /// Its meshes, nodes, materials and bounds. Of its groups and pages, these have only those that
    /// views have needed so far.
    pub fn tables(&self) -> &Tables {
        self.opened.index.tables()
    }

    /// What errors call it.
    pub(crate) fn name(&self) -> &Arc<str> {
        &self.opened.name
    }

    /// The hash of the file that it was read from.
    pub fn content_hash(&self) -> ContentHash {
        self.opened.index.content_hash()
    }

    /// What stands for one of its meshes in shaders.
    pub(crate) fn mesh_address(&self, mesh: u32) -> u32 {
        self.head.mesh(mesh)
    }

    /// The addresses that its meshes lie between.
    pub(crate) fn mesh_addresses(&self) -> std::ops::Range<u32> {
        self.head.mesh(0)..self.head.material(0)
    }

    /// The mesh that one of [`Self::mesh_addresses`] stands for.
    pub(crate) fn mesh_at(&self, address: u32) -> u32 {
        (address - self.head.mesh(0)) / (self.head.mesh(1) - self.head.mesh(0))
    }

    /// Reads all the tables of this version, on whichever thread calls the result.
    pub(crate) fn reader_later(
        &self,
    ) -> impl FnOnce() -> Result<Reader, FormatError> + Send + use<> {
        let (source, index) = (self.opened.source.clone(), self.opened.index.clone());
        move || Reader::resume(source.to_page_source(index.file_bytes()), (*index).clone())
    }

    /// What stands for one of its materials in shaders.
    pub(crate) fn material_address(&self, material: u32) -> u32 {
        self.head.material(material)
    }

    /// Takes room for an asset, and starts loading it. It is ready once [`Self::is_complete`].
    pub(super) fn admit(
        id: AssetId,
        (opened, band): (Opened, Band),
        streamer: &mut Streamer,
        textures: &mut Textures,
        io: &Io,
        frame: u64,
    ) -> Result<Self, AssetError> {
        let index = opened.index.clone();
        let (tables, stats) = (index.tables(), streamer.stats());
        // The scheduler would refuse it too, but only after evicting everything else.
        if stats.pinned_bytes + tables.pinned_bytes() > stats.pool_budget_bytes {
            return Err(opened.roots_do_not_fit(stats.pinned_bytes, streamer));
        }
        let Some(quads) = streamer.arena.allocate(Head::bytes(tables)) else {
            return Err(opened.tables_do_not_fit(Head::bytes(tables), streamer));
        };
        let mut pages = streamer.open(id.index, tables.root_pages);
        let hierarchy = match opened.place(band, &mut pages, streamer, frame) {
            Ok(hierarchy) => hierarchy,
            Err(error) => {
                streamer.close(pages, io);
                streamer.arena.free(quads);
                return Err(error);
            }
        };
        let mut asset = Self {
            opened,
            head: Head::new(tables, quads),
            hierarchy,
            next_band: NextBand::default(),
            has_tables: false,
            pages,
            leases: Vec::new(),
            faulty_pages: BTreeSet::new(),
            has_faults: false,
        };
        for (texture, stored) in (0..).zip(&tables.textures) {
            match textures.acquire(&asset.opened.source, texture, stored) {
                Ok(lease) => asset.leases.push(lease),
                Err(cause) => {
                    let file = asset.opened.name.clone();
                    asset.retire(streamer, textures, io);
                    return Err(AssetError::Texture { file, cause });
                }
            }
        }
        Ok(asset)
    }

    /// Uploads more of its first tables, and takes that from `bytes`.
    pub(super) fn upload_tables(&mut self, streamer: &Streamer, frame: u64, bytes: &mut usize) {
        let budget = &mut Budget { arena: &streamer.arena, bytes };
        let handle = |texture: u32| self.leases.get(texture as usize).map(TextureLease::handle);
        self.has_tables = self.head.upload(self.opened.index.tables(), handle, budget)
            && self.hierarchy.upload(&self.head, &self.pages, frame, budget);
    }

    pub(super) fn is_complete(&self, streamer: &Streamer, textures: &Textures) -> bool {
        self.has_tables
            && streamer.has_roots(&self.pages)
            && self.leases.iter().all(|lease| textures.is_drawable(lease))
    }

    /// Returns `None` for a page that has been reported already.
    pub(super) fn judge(
        &mut self,
        page: PageId,
        trouble: Trouble,
        streamer: &Streamer,
    ) -> Option<Verdict> {
        let Trouble::Unreadable(cause) = trouble else {
            let others = streamer.stats().pinned_bytes - streamer.resident_root_bytes(&self.pages);
            return Some(Verdict::Fatal(self.opened.roots_do_not_fit(others, streamer)));
        };
        let error = AssetError::file(&self.opened.name, cause);
        if page.0 < self.tables().root_pages {
            return Some(Verdict::Fatal(error));
        }
        self.faulty_pages.insert(page).then_some(Verdict::Survivable(error))
    }

    /// Returns the error to report, if the texture is one of its own.
    pub(super) fn blame_tile(&mut self, fault: &TextureFault) -> Option<AssetError> {
        self.leases.iter().find(|lease| lease.suffers(fault))?;
        self.has_faults = true;
        Some(AssetError::Mip { file: self.opened.name.clone(), message: fault.cause.to_string() })
    }

    /// The hash of a file that a reload can ignore. A damaged file is cooked again to the same hash.
    pub(super) fn sound_hash(&self) -> Option<ContentHash> {
        (self.faulty_pages.is_empty() && !self.has_faults).then(|| self.content_hash())
    }

    pub(super) fn retire(self, streamer: &mut Streamer, textures: &mut Textures, io: &Io) {
        self.leases.into_iter().for_each(|lease| textures.release(lease));
        streamer.close(self.pages, io);
        streamer.arena.free(self.head.quads);
        streamer.arena.free(self.hierarchy.quads.clone());
        if let NextBand::Uploading(placed) = &self.next_band {
            streamer.arena.free(placed.quads.clone());
        }
        // Unmapping a large file takes milliseconds.
        io.spawn(move || drop((self.opened, self.hierarchy, self.next_band)));
    }
}
