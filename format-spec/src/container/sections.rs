//! Lists of tagged sections, such as a file's head.

use crate::error::require;
use crate::{FormatError, compression};
use bytemuck::{Pod, Zeroable};
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// A list is at most this many times as long as it is stored, so that a small file cannot take much
/// memory.
const MAX_RATIO: usize = 64;
/// Starts a frame that zstd passes over.
const SKIPPED_FRAME: u32 = 0x184d_2a50;

/// The name of a section.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Tag(pub [u8; 4]);

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.escape_ascii())
    }
}

/// What a reader does with a section whose tag it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It skips the section.
    Optional,
    /// It refuses the file, which it could only draw wrongly.
    Required,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SectionHeader {
    tag: Tag,
    flags: u32,
    bytes: u64,
}

const REQUIRED: u32 = 1;

/// Builds a list of sections.
#[derive(Debug, Default)]
pub struct SectionWriter(Vec<u8>);

impl SectionWriter {
    /// Adds a section, unless it is empty. A list may have each tag once.
    pub fn put(&mut self, tag: Tag, need: Need, content: &[u8]) {
        if content.is_empty() {
            return;
        }
        let flags = if need == Need::Required { REQUIRED } else { 0 };
        let header = SectionHeader { tag, flags, bytes: content.len() as u64 };
        self.0.extend_from_slice(bytemuck::bytes_of(&header));
        self.0.extend_from_slice(content);
    }

    /// Adds a required section of records.
    pub(crate) fn put_records<T: Pod>(&mut self, tag: Tag, records: impl IntoIterator<Item = T>) {
        self.put(tag, Need::Required, bytemuck::cast_slice(&Vec::from_iter(records)));
    }

    /// Adds records as their first bytes, then their second bytes, and so on. Like bytes then lie
    /// together, and compress better.
    pub(crate) fn put_planes<T: Pod>(&mut self, tag: Tag, records: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(records);
        let plane = |first: usize| bytes.iter().skip(first).step_by(size_of::<T>()).copied();
        self.put_records(tag, (0..size_of::<T>()).flat_map(plane));
    }

    pub(crate) fn into_plain(self) -> Vec<u8> {
        [&0u64.to_le_bytes()[..], &self.0].concat()
    }

    pub(crate) fn into_compressed(self) -> Result<Vec<u8>, FormatError> {
        let mut stored = (self.0.len() as u64).to_le_bytes().to_vec();
        stored.extend(compression::compress(&self.0)?);
        let padding = self.0.len().div_ceil(MAX_RATIO).saturating_sub(stored.len());
        if padding > 0 {
            stored.extend([SKIPPED_FRAME, padding as u32].map(u32::to_le_bytes).as_flattened());
            stored.resize(stored.len() + padding, 0);
        }
        Ok(stored)
    }
}

/// A list of sections that has been read.
pub(crate) struct Sections<'a> {
    bytes: Cow<'a, [u8]>,
    /// With whether each is required, and has not been asked for.
    places: BTreeMap<Tag, (Range<usize>, Cell<bool>)>,
}

impl<'a> Sections<'a> {
    pub fn parse(stored: &'a [u8]) -> Result<Self, FormatError> {
        let bytes = decompress(stored)?;
        let (mut places, mut rest) = (BTreeMap::new(), &bytes[..]);
        while !rest.is_empty() {
            let header = rest.split_off(..size_of::<SectionHeader>());
            let header = header.map(bytemuck::pod_read_unaligned::<SectionHeader>);
            let Some(header) = header.filter(|header| header.bytes <= rest.len() as u64) else {
                return Err(FormatError::InvalidTables("a section is cut short".into()));
            };
            let (start, length) = (bytes.len() - rest.len(), header.bytes as usize);
            let place = (start..start + length, Cell::new(header.flags & REQUIRED != 0));
            require!(places.insert(header.tag, place).is_none(), "two {:?} sections", header.tag);
            rest = &rest[length..];
        }
        Ok(Self { bytes, places })
    }

    /// Sections that lie at known places of `bytes`.
    pub fn at(bytes: &'a [u8], places: impl Iterator<Item = (Tag, Range<usize>)>) -> Self {
        let places = places.map(|(tag, range)| (tag, (range, Cell::new(false))));
        Self { bytes: bytes.into(), places: places.collect() }
    }

    /// A section that is absent is empty.
    pub fn bytes(&self, tag: Tag) -> &[u8] {
        let Some((range, is_owed)) = self.places.get(&tag) else { return &[] };
        is_owed.set(false);
        &self.bytes[range.clone()]
    }

    pub fn records<T: Pod>(&self, tag: Tag) -> Result<Vec<T>, FormatError> {
        let bytes = self.bytes(tag);
        require!(bytes.len().is_multiple_of(size_of::<T>()), "{tag:?} ends within a record");
        Ok(bytemuck::pod_collect_to_vec(bytes))
    }

    /// What [`SectionWriter::put_planes`] wrote.
    pub fn planes<T: Pod>(&self, tag: Tag) -> Result<Vec<T>, FormatError> {
        let mut records: Vec<T> = self.records(tag)?;
        let planes = self.bytes(tag).chunks(records.len().max(1));
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut records);
        for (first, plane) in planes.enumerate() {
            bytes[first..]
                .iter_mut()
                .step_by(size_of::<T>())
                .zip(plane)
                .for_each(|it| *it.0 = *it.1);
        }
        Ok(records)
    }

    /// Fails if a required section has not been asked for.
    pub fn finish(self) -> Result<(), FormatError> {
        let unknown = self.places.iter().find(|(_, (_, is_owed))| is_owed.get());
        unknown.map_or(Ok(()), |(&tag, _)| Err(FormatError::UnknownSection(tag)))
    }
}

fn decompress(stored: &[u8]) -> Result<Cow<'_, [u8]>, FormatError> {
    let malformed = || FormatError::InvalidTables("a list of sections is malformed".into());
    let (&length, frames) = stored.split_first_chunk().ok_or_else(malformed)?;
    let length = usize::try_from(u64::from_le_bytes(length)).map_err(|_| malformed())?;
    if length == 0 {
        return Ok(frames.into());
    }
    require!(length.div_ceil(MAX_RATIO) <= stored.len(), "a list of sections is too long");
    let mut bytes = Vec::new();
    compression::decompress(frames, length, &mut bytes)
        .then_some(bytes.into())
        .ok_or_else(malformed)
}
