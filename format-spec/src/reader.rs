//! Opens a file, and reads its pages and mips.

use crate::error::require;
use crate::header::{HEADER_BYTES, Header};
use crate::validate::PageMembers;
use crate::*;
use std::borrow::Cow;
use std::path::Path;

/// An open file. Opening reads and validates only the tables; each page and mip is checked when it
/// is read. Any number of threads may read at once.
///
/// ```no_run
/// use vgeo_format::{PageId, Reader};
///
/// let reader = Reader::open("cache/statue.ply.3f2a91c0.vgeo")?;
/// let roots = reader.read_page(PageId(0))?;
/// let triangles: usize = roots.clusters().map(|cluster| cluster.triangles.len()).sum();
/// # Ok::<(), vgeo_format::FormatError>(())
/// ```
pub struct Reader {
    source: Box<dyn PageSource>,
    content_hash: ContentHash,
    tables: Tables,
    members: PageMembers,
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").field("content_hash", &self.content_hash).finish_non_exhaustive()
    }
}

impl Reader {
    /// Opens a file through a [`MappedFile`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FormatError> {
        Self::new(MappedFile::open(path)?)
    }

    /// Opens a file from any source, such as a `Vec<u8>` or an `Arc<dyn PageSource>`.
    pub fn new(source: impl PageSource) -> Result<Self, FormatError> {
        Self::from_boxed(Box::new(source))
    }

    fn from_boxed(source: Box<dyn PageSource>) -> Result<Self, FormatError> {
        let header = read_header(&*source)?;
        let start = header.sections[0].offset;
        let end = header.sections.iter().try_fold(start, |next, section| {
            next.checked_add(section.bytes).filter(|_| section.offset == next)
        });
        require!(end == Some(header.file_bytes), "the sections do not end the file in order");
        let bytes = read(&*source, start, header.file_bytes - start)?;
        if header.hash_with(&bytes) != header.content_hash {
            return Err(FormatError::TableChecksum);
        }
        let sections =
            header.sections.map(|at| &bytes[(at.offset - start) as usize..][..at.bytes as usize]);
        let tables = sections::parse(&sections)?;
        drop(bytes);
        let members = tables.validated_members()?;
        check_blobs(&tables, start)?;
        Ok(Self { source, content_hash: header.content_hash, tables, members })
    }

    /// The validated tables.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The hash that covers the whole file.
    pub fn content_hash(&self) -> ContentHash {
        self.content_hash
    }

    /// The file's length.
    pub fn file_bytes(&self) -> u64 {
        self.source.size()
    }

    /// The groups of a page, in the order of their clusters.
    ///
    /// # Panics
    /// If the file has no such page.
    pub fn members_of(&self, page: PageId) -> &[PageMember] {
        self.members.of(page)
    }

    /// Reads, checks and decodes a page. Every index and offset in the result is in range, and every
    /// finer group has a smaller error and lies in this page or one that depends on it.
    pub fn read_page(&self, page: PageId) -> Result<Page, FormatError> {
        let stored = self.stored_page(page)?;
        let record = &self.tables.pages[page.0 as usize];
        codec::decode(&stored, record.cluster_count, record.decoded_bytes)
            .and_then(|mut decoded| self.assign_groups(page, &mut decoded).map(|()| decoded))
            .map_err(|rule| FormatError::InvalidPage { page, rule })
    }

    /// Reads and checks the blocks of one mip.
    pub fn read_mip(&self, texture: u32, mip: u32) -> Result<Cow<'_, [u8]>, FormatError> {
        let blob =
            self.tables.textures.get(texture as usize).and_then(|t| t.mips.get(mip as usize));
        self.checked(blob.ok_or(FormatError::Missing("mip"))?)?
            .ok_or(FormatError::MipChecksum { texture, mip })
    }

    /// Checks every page and mip against its checksum, without decoding. When this passes, every
    /// byte of the file is the one that [`Self::content_hash`] was made from.
    pub fn check_integrity(&self) -> Result<(), FormatError> {
        for page in 0..self.tables.pages.len() as u32 {
            self.stored_page(PageId(page))?;
        }
        for (index, texture) in (0..).zip(&self.tables.textures) {
            for mip in 0..texture.mips.len() as u32 {
                self.read_mip(index, mip)?;
            }
        }
        Ok(())
    }

    fn stored_page(&self, page: PageId) -> Result<Cow<'_, [u8]>, FormatError> {
        let record = self.tables.pages.get(page.0 as usize).ok_or(FormatError::Missing("page"))?;
        self.checked(&record.stored)?.ok_or(FormatError::PageChecksum(page))
    }

    fn checked(&self, blob: &Blob) -> Result<Option<Cow<'_, [u8]>>, FormatError> {
        let bytes = read(&*self.source, blob.offset, blob.bytes)?;
        Ok((ContentHash::of(&bytes) == blob.checksum).then_some(bytes))
    }

    /// Gives each record its group, and checks what it says against the tables.
    fn assign_groups(&self, page: PageId, decoded: &mut Page) -> Result<(), &'static str> {
        let tables = &self.tables;
        for member in self.members.of(page) {
            let groups = tables.groups_of(&tables.meshes[member.mesh as usize]);
            let group = &groups[member.group.0 as usize];
            let mut triangles = 0;
            for index in group.clusters() {
                if decoded.last_material(index) as usize >= tables.materials.len() {
                    return Err("a cluster's material does not exist");
                }
                let record = &mut decoded.records_mut()[index];
                record.group = member.group;
                triangles += u32::from(record.triangle_count);
                if record.finer_group == GroupId::NONE {
                    continue;
                }
                let finer = groups
                    .get(record.finer_group.0 as usize)
                    .filter(|finer| {
                        finer.lod_error < group.lod_error && finer.deviation <= group.deviation
                    })
                    .ok_or("a cluster's finer group is missing or not finer")?;
                if finer.page != page
                    && tables.dependencies_of(finer.page).binary_search(&page).is_err()
                {
                    return Err("the page of a finer group does not depend on it");
                }
            }
            if triangles != group.triangles {
                return Err("a group's triangles differ from the table's count");
            }
        }
        Ok(())
    }
}

/// Holds a host's source to its contract.
fn read(source: &dyn PageSource, offset: u64, bytes: u64) -> Result<Cow<'_, [u8]>, FormatError> {
    let read = source.read(offset, usize::try_from(bytes).map_err(std::io::Error::other)?)?;
    if read.len() as u64 != bytes {
        return Err(FormatError::Io(std::io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(read)
}

fn read_header(source: &dyn PageSource) -> Result<Header, FormatError> {
    let found = source.size();
    let bytes = read(source, 0, found.min(HEADER_BYTES as u64))?;
    if !bytes.iter().zip(&MAGIC).all(|(a, b)| a == b) {
        return Err(FormatError::Foreign);
    }
    // Another version's header may have another length, so the version comes first.
    let version = bytes.get(MAGIC.len()..).and_then(<[u8]>::first_chunk).copied();
    if let Some(found) = version.map(u32::from_le_bytes).filter(|&v| v != FORMAT_VERSION) {
        return Err(FormatError::Version { found });
    }
    let header: Header = bytemuck::try_pod_read_unaligned(&bytes)
        .map_err(|_| FormatError::Truncated { expected: HEADER_BYTES as u64, found })?;
    if found < header.file_bytes {
        return Err(FormatError::Truncated { expected: header.file_bytes, found });
    }
    require!(found == header.file_bytes, "{} bytes follow the end", found - header.file_bytes);
    Ok(header)
}

/// Mips and pages fill the space between the header and the tables: no byte escapes a checksum,
/// and a small file cannot name the same bytes many times.
fn check_blobs(tables: &Tables, tables_offset: u64) -> Result<(), FormatError> {
    let mips = tables.textures.iter().flat_map(|texture| &texture.mips);
    let blobs = mips.chain(tables.pages.iter().map(|page| &page.stored));
    let mut blobs: Vec<_> = blobs.map(|blob| (blob.offset, blob.bytes)).collect();
    blobs.sort_unstable();
    let end = blobs.iter().try_fold(HEADER_BYTES as u64, |next, &(offset, bytes)| {
        next.checked_add(bytes).filter(|_| offset == next)
    });
    require!(end == Some(tables_offset), "pages and mips overlap, leave gaps or leave the file");
    Ok(())
}
