//! A file's bytes, and reading them on all cores without keeping them resident.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytemuck::Pod;
use rayon::prelude::*;
use vgeo_format::{ContentHash, Mapping};

use super::error::{ImportError, Result};
use crate::{Monitor, Stage};

/// What one thread reads at a time.
pub const CHUNK_BYTES: usize = 1 << 19;
/// Smaller files are read whole, which is as fast.
const MIN_MAPPED_BYTES: u64 = 16 << 20;

pub enum Source<'a> {
    /// Reads as zeros where the file is cut short meanwhile: a [`Stamp`] tells.
    Mapped(Mapping),
    InMemory(Cow<'a, [u8]>),
}

impl Deref for Source<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::InMemory(bytes) => bytes,
        }
    }
}

impl Source<'_> {
    pub fn open(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut file = File::open(path)?;
        if metadata.len() < MIN_MAPPED_BYTES {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            return Ok(Self::InMemory(bytes.into()));
        }
        Mapping::of(&file).map(Self::Mapped)
    }

    /// Takes the pages read so far out of this process's resident memory.
    pub fn release(&self) {
        if let Self::Mapped(map) = self {
            map.release();
        }
    }

    pub fn into_vec(self) -> Vec<u8> {
        match self {
            Self::Mapped(map) => map.to_vec(),
            Self::InMemory(bytes) => bytes.into_owned(),
        }
    }

    pub fn is_lfs_pointer(&self) -> bool {
        self.starts_with(b"version https://git-lfs.")
    }

    pub fn hash(&self) -> ContentHash {
        let mut hasher = blake3::Hasher::new();
        for window in self.chunks(64 * CHUNK_BYTES) {
            hasher.update(window);
            self.release();
        }
        ContentHash(hasher.finalize().into())
    }

    /// Calls `parse` for chunks `0..count` on all cores, and hands the results to `take` in order,
    /// a few for each thread at a time. The error returned is the first in the file.
    pub fn scan<T: Send>(
        &self,
        count: usize,
        (monitor, progress): (&dyn Monitor, Range<f32>),
        parse: impl Fn(usize) -> Result<T> + Sync,
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let batch = (4 * rayon::current_num_threads()).clamp(16, 128);
        for first in (0..count).step_by(batch) {
            if monitor.is_cancelled() {
                return Err(ImportError::Cancelled);
            }
            let end = count.min(first + batch);
            let parsed: Vec<_> = (first..end).into_par_iter().with_max_len(1).map(&parse).collect();
            self.release();
            take(parsed.into_iter().collect::<Result<_>>()?)?;
            let done = end as f32 / count as f32;
            monitor
                .progress(Stage::Import, progress.start + (progress.end - progress.start) * done);
        }
        Ok(())
    }
}

/// How a file stood at one time, to notice a save during a read.
pub(crate) struct Stamp {
    path: PathBuf,
    state: Option<(u64, SystemTime)>,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let state = path.metadata().ok().map(|file| (file.len(), Self::last_change(&file)));
        Self { path: path.into(), state }
    }

    /// Whether the file still stands so.
    pub fn holds(&self) -> bool {
        Self::of(&self.path).state == self.state
    }

    /// Unlike the modification date, this moves when a copy or a rename brings an older date along.
    pub fn last_change(file: &std::fs::Metadata) -> SystemTime {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let since_1970 =
                std::time::Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + since_1970
        }
        #[cfg(not(unix))]
        file.modified().into_iter().chain(file.created()).max().unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

/// Appends one field of every chunk, on all cores: most of the cost is in the page faults.
pub fn append<C: Sync, T: Pod + Send + Sync>(
    all: &mut Vec<T>,
    chunks: &[C],
    field: impl Fn(&C) -> &Vec<T> + Sync,
) {
    let start = all.len();
    let added = chunks.iter().map(|chunk| field(chunk).len()).sum();
    all.par_extend(rayon::iter::repeat_n(T::zeroed(), added).with_min_len(1 << 14));
    let mut rest = &mut all[start..];
    let places: Vec<_> =
        chunks.iter().filter_map(|chunk| rest.split_off_mut(..field(chunk).len())).collect();
    places
        .into_par_iter()
        .zip(chunks)
        .for_each(|(place, chunk)| place.copy_from_slice(field(chunk)));
}
