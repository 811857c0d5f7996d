//! What is known of an open file, and the decoding of its pages.

use crate::container::Sections;
use crate::error::require;
use crate::tables::band::{self, Span};
use crate::tables::{PageMembers, scene, textures};
use crate::*;
use std::collections::VecDeque;

/// A file has at most this many bands of tables. Adding one takes time in proportion to all so far.
pub const MAX_BANDS: usize = 16;

/// An open file, with no means to read it: it says where things lie, and decodes the bytes that it is
/// given. [`Opening`] makes one, and a [`Reader`] joins one to a source.
///
/// Its tables start with the whole scene and the coarsest groups, whatever the file's size. Each
/// further *band* adds finer groups and their pages.
#[derive(Clone, Debug)]
pub struct Index {
    identity: Identity,
    regions: Regions,
    tables: Tables,
    members: PageMembers,
    /// The meshes as they will be after the last band.
    whole_meshes: Vec<MeshRecord>,
    unread_errors: Vec<f32>,
    unread_bands: VecDeque<Blob>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Identity {
    pub version: u32,
    pub content_hash: ContentHash,
    pub file_bytes: u64,
    pub data_hash: Option<ContentHash>,
}

impl Index {
    pub(crate) fn new(
        identity: Identity,
        regions: Regions,
        head: Sections,
    ) -> Result<Self, FormatError> {
        let mut tables = scene::parse(&head)?;
        tables.textures = textures::parse(&head, &regions)?;
        let bands: Vec<Blob> = head.records(band::BANDS)?;
        require!(bands.len() < MAX_BANDS, "there are more than {MAX_BANDS} bands");
        let whole_meshes = tables.meshes.clone();
        for mesh in &mut tables.meshes {
            (mesh.first_group, mesh.group_count) = (0, 0);
            (mesh.first_tree_node, mesh.tree_node_count) = (0, 0);
        }
        let spans = match identity.version {
            1 => Span::whole(&whole_meshes),
            _ => head.records(band::SPANS)?,
        };
        let index = Self {
            identity,
            regions,
            members: PageMembers::default(),
            unread_errors: vec![0.0; tables.meshes.len()],
            unread_bands: bands
                .into_iter()
                .map(|it| regions.locate(it))
                .collect::<Result<_, _>>()?,
            tables,
            whole_meshes,
        };
        let index = index.extended(&spans, head)?;
        index.tables.validate_scene()?;
        Ok(index)
    }

    /// The validated tables, as far as they have been read. While a band is unread, a mesh has only
    /// its first groups, and a cluster's finer group may be one beyond them.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The version of the format that the file has.
    pub fn version(&self) -> u32 {
        self.identity.version
    }

    /// The hash that covers the whole file.
    pub fn content_hash(&self) -> ContentHash {
        self.identity.content_hash
    }

    /// The file's length.
    pub fn file_bytes(&self) -> u64 {
        self.identity.file_bytes
    }

    /// Where the file's blobs lie.
    pub fn regions(&self) -> Regions {
        self.regions
    }

    pub(crate) fn data_hash(&self) -> Option<ContentHash> {
        self.identity.data_hash
    }

    /// Where the next band lies, unless the tables are whole.
    pub fn next_band(&self) -> Option<Blob> {
        self.unread_bands.front().copied()
    }

    /// The greatest `lod_error` among the unread groups of a mesh, or 0 if it has none.
    ///
    /// # Panics
    /// If the file has no such mesh.
    pub fn unread_error(&self, mesh: u32) -> f32 {
        self.unread_errors[mesh as usize]
    }

    /// Adds the bytes of [`Self::next_band`].
    pub fn with_band(mut self, bytes: &[u8]) -> Result<Self, FormatError> {
        if !self.unread_bands.pop_front().ok_or(FormatError::Missing("band"))?.matches(bytes) {
            return Err(FormatError::TableChecksum);
        }
        let sections = Sections::parse(bytes)?;
        self.extended(&sections.records(band::SPANS)?, sections)
    }

    fn extended(mut self, spans: &[Span], sections: Sections) -> Result<Self, FormatError> {
        band::append(&mut self.tables, spans, &sections, &self.regions)?;
        sections.finish()?;
        spans.iter().for_each(|span| self.unread_errors[span.mesh as usize] = span.unread_error);
        let is_whole = self.unread_bands.is_empty();
        let meshes = self.tables.meshes.iter().zip(&self.whole_meshes).zip(&self.unread_errors);
        for (index, ((mesh, whole), &unread_error)) in meshes.enumerate() {
            let ranges = |it: &MeshRecord| {
                [it.first_group, it.group_count, it.first_tree_node, it.tree_node_count]
            };
            require!(
                mesh.group_count <= whole.group_count
                    && (!is_whole || ranges(mesh) == ranges(whole))
                    && (0.0..ROOT_ERROR).contains(&unread_error)
                    && (unread_error == 0.0) == (mesh.group_count == whole.group_count),
                "the groups or tree of mesh {index} are out of place"
            );
        }
        self.members = self.tables.validate_hierarchies(is_whole)?;
        Ok(self)
    }

    /// The groups of a page, in the order of their clusters.
    ///
    /// # Panics
    /// If the tables have no such page.
    pub fn members_of(&self, page: PageId) -> &[PageMember] {
        self.members.of(page)
    }

    /// Where a page lies.
    pub fn page(&self, page: PageId) -> Result<&PageRecord, FormatError> {
        self.tables.pages.get(page.0 as usize).ok_or(FormatError::Missing("page"))
    }

    /// Checks and decodes the stored bytes of a page. Every index and offset in the result is in
    /// range, and every finer group that has been read has a smaller error and lies in this page or
    /// one that depends on it.
    pub fn decode_page(&self, page: PageId, stored: &[u8]) -> Result<Page, FormatError> {
        let record = self.page(page)?;
        if !record.stored.matches(stored) {
            return Err(FormatError::PageChecksum(page));
        }
        let decode = if self.version() == 1 { codec::version1::decode } else { codec::decode };
        decode(stored, record.cluster_count, record.decoded_bytes)
            .and_then(|mut decoded| self.assign_groups(page, &mut decoded).map(|()| decoded))
            .map_err(|rule| FormatError::InvalidPage { page, rule })
    }

    /// Gives each record its group, and checks what it says against the tables.
    fn assign_groups(&self, page: PageId, decoded: &mut Page) -> Result<(), &'static str> {
        let tables = &self.tables;
        for member in self.members.of(page) {
            let groups = tables.groups_of(&tables.meshes[member.mesh as usize]);
            let unread = groups.len() as u32..self.whole_meshes[member.mesh as usize].group_count;
            let group = &groups[member.group.0 as usize];
            let mut triangles = 0;
            for index in group.clusters() {
                if decoded.last_material(index) as usize >= tables.materials.len() {
                    return Err("a cluster's material does not exist");
                }
                let record = &mut decoded.records_mut()[index];
                record.group = member.group;
                triangles += u32::from(record.triangle_count);
                if record.finer_group == GroupId::NONE || unread.contains(&record.finer_group.0) {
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
