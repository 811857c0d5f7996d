//! One version of an asset, on its way from bytes to the GPU.

use super::AssetError;
use super::layout::{Base, Head};
use super::origin::Located;
use crate::stream::{PageShapes, Pages, QUAD_BYTES, Streamer, Trouble, catching_panics};
use crate::texture::{TextureLease, TextureSource, Textures};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use vgeo_format::{ContentHash, PageId, Reader, Tables};

/// A file whose tables have been read and validated.
pub(super) struct Opened {
    pub name: Arc<str>,
    pub reader: Arc<Reader>,
    head: Head,
    shapes: PageShapes,
}

impl Opened {
    pub fn read(Located { name, source }: Located) -> Result<Self, AssetError> {
        let reader = catching_panics(|| Reader::new(source));
        let reader = Arc::new(reader.map_err(|cause| AssetError::file(&name, cause))?);
        let (head, shapes) = (Head::new(reader.tables()), PageShapes::new(reader.tables()));
        Ok(Self { name, reader, head, shapes })
    }

    fn roots_do_not_fit(&self, other_root_bytes: u64, streamer: &Streamer) -> AssetError {
        AssetError::RootsDoNotFit {
            file: self.name.clone(),
            root_bytes: self.reader.tables().pinned_bytes(),
            pinned_bytes: other_root_bytes,
            budget_bytes: streamer.stats().pool_budget_bytes,
        }
    }

    fn tables_do_not_fit(&self, streamer: &Streamer) -> AssetError {
        AssetError::TablesDoNotFit {
            file: self.name.clone(),
            table_bytes: self.head.total_bytes(self.reader.tables()),
            used_bytes: streamer.arena.used_bytes(),
            limit_bytes: streamer.arena.limit_bytes(),
        }
    }

    fn texture_source(&self, texture: u32) -> TextureSource {
        let stored = &self.reader.tables().textures[texture as usize];
        let reader = self.reader.clone();
        TextureSource {
            key: bytemuck::pod_read_unaligned(&stored.content_hash().0[..16]),
            encoding: stored.encoding,
            side: stored.side,
            read_mip: Arc::new(move |mip| {
                let blocks = catching_panics(|| Ok(reader.read_mip(texture, mip)?.into_owned()));
                blocks.map_err(|error| error.to_string())
            }),
        }
    }
}

/// An asset whose tables, roots and coarsest mips are on the GPU.
pub struct ReadyAsset {
    pub(super) opened: Opened,
    quads: Range<u32>,
    uploaded_bytes: u64,
    pub(super) pages: Pages,
    leases: Vec<TextureLease>,
    /// Pages whose failure has been reported.
    faulty_pages: BTreeSet<PageId>,
    has_faulty_mips: bool,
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
    /// Its meshes, nodes, materials and bounds.
    pub fn tables(&self) -> &Tables {
        self.opened.reader.tables()
    }

    /// What errors call it.
    pub(crate) fn name(&self) -> &Arc<str> {
        &self.opened.name
    }

    /// The hash of the file that it was read from.
    pub fn content_hash(&self) -> ContentHash {
        self.opened.reader.content_hash()
    }

    /// What stands for one of its meshes in shaders.
    pub(crate) fn mesh_address(&self, mesh: u32) -> u32 {
        Base(self.quads.start).mesh(mesh)
    }

    /// What stands for one of its materials in shaders.
    pub(crate) fn material_address(&self, material: u32) -> u32 {
        Base(self.quads.start).material(self.tables(), material)
    }

    /// Takes room for an asset, and starts loading it. It is ready once [`Self::is_complete`].
    pub(super) fn admit(
        mut opened: Opened,
        streamer: &mut Streamer,
        textures: &mut Textures,
    ) -> Result<Self, AssetError> {
        let reader = opened.reader.clone();
        let (tables, stats) = (reader.tables(), streamer.stats());
        // The scheduler would refuse it too, but only after evicting everything else.
        if stats.pinned_bytes + tables.pinned_bytes() > stats.pool_budget_bytes {
            return Err(opened.roots_do_not_fit(stats.pinned_bytes, streamer));
        }
        let Some(quads) = streamer.arena.allocate(opened.head.total_bytes(tables)) else {
            return Err(opened.tables_do_not_fit(streamer));
        };
        let Some(pages) = streamer.open(&reader, std::mem::take(&mut opened.shapes)) else {
            streamer.arena.free(quads);
            return Err(opened.tables_do_not_fit(streamer));
        };
        let (leases, faulty_pages) = Default::default();
        let mut asset = Self {
            opened,
            quads,
            uploaded_bytes: 0,
            pages,
            leases,
            faulty_pages,
            has_faulty_mips: false,
        };
        for texture in 0..tables.textures.len() as u32 {
            match textures.acquire(asset.opened.texture_source(texture)) {
                Ok(lease) => asset.leases.push(lease),
                Err(cause) => {
                    let file = asset.opened.name.clone();
                    asset.retire(streamer, textures);
                    return Err(AssetError::Texture { file, cause });
                }
            }
        }
        let handles: Vec<u32> = asset.leases.iter().map(TextureLease::handle).collect();
        asset.opened.head.place(tables, Base(asset.quads.start), asset.pages.first_key(), &handles);
        Ok(asset)
    }

    /// Uploads more of the tables, and takes that from `budget_bytes`, a multiple of a quad.
    pub(super) fn upload_tables(&mut self, streamer: &Streamer, budget_bytes: &mut usize) {
        let chunk =
            self.opened.head.chunk(self.tables(), self.uploaded_bytes as usize, *budget_bytes);
        streamer
            .arena
            .write(u64::from(self.quads.start) * QUAD_BYTES + self.uploaded_bytes, &chunk);
        self.uploaded_bytes += chunk.len() as u64;
        *budget_bytes -= chunk.len();
    }

    pub(super) fn is_complete(&self, streamer: &Streamer, textures: &Textures) -> bool {
        self.uploaded_bytes == self.quads.len() as u64 * QUAD_BYTES
            && streamer.has_roots(&self.pages)
            && self.leases.iter().all(|lease| textures.is_drawable(lease))
    }

    pub(super) fn owns_page(&self, key: u32) -> bool {
        self.pages.page_of(key).is_some()
    }

    /// Returns `None` for a page that has been reported already.
    pub(super) fn judge(
        &mut self,
        key: u32,
        trouble: Trouble,
        streamer: &Streamer,
    ) -> Option<Verdict> {
        let page = self.pages.page_of(key)?;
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
    pub(super) fn blame_mip(&mut self, handle: u32, message: &str) -> Option<AssetError> {
        self.leases.iter().find(|lease| lease.handle() == handle)?;
        self.has_faulty_mips = true;
        Some(AssetError::Mip { file: self.opened.name.clone(), message: message.into() })
    }

    /// The hash of a file that a reload can ignore. A damaged file is cooked again to the same hash.
    pub(super) fn sound_hash(&self) -> Option<ContentHash> {
        (self.faulty_pages.is_empty() && !self.has_faulty_mips).then(|| self.content_hash())
    }

    pub(super) fn retire(self, streamer: &mut Streamer, textures: &mut Textures) {
        self.leases.into_iter().for_each(|lease| textures.release(lease));
        streamer.close(self.pages);
        streamer.arena.free(self.quads);
        // Unmapping a large file takes milliseconds.
        streamer.workers.run(move || drop(self.opened));
    }
}
