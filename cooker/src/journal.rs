//! The work that a long cook has finished, so that one which is killed need not do it again.

use bytemuck::{Pod, Zeroable};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use vgeo_format::ContentHash;

/// Names one piece of work within a cook.
pub(crate) type Key = [u64; 3];

/// A file of finished work. A [`Monitor`](crate::Monitor) lends it to a cook, which adds to it as it
/// goes and skips what is there already. The cooked bytes are the same either way.
#[derive(Debug)]
pub struct Journal {
    /// `None` once a write has failed.
    file: Mutex<Option<File>>,
    /// What the file had when it was opened, and where the bytes start.
    earlier: HashMap<Key, (Heading, u64)>,
}

/// Goes before the bytes of each entry.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Heading {
    key: Key,
    bytes: u64,
    checksum: [u8; 32],
}

impl Heading {
    fn of(key: Key, bytes: &[u8]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(bytemuck::bytes_of(&key)).update(bytes);
        Self { key, bytes: bytes.len() as u64, checksum: hasher.finalize().into() }
    }
}

impl Journal {
    /// Opens or creates a journal. `cook` must be a hash of the scene, the settings and the
    /// [`BUILDER_VERSION`](crate::BUILDER_VERSION): the work of any other cook is thrown away.
    pub fn open(path: &Path, cook: ContentHash) -> io::Result<Self> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let (length, mut owner) = (file.metadata()?.len(), ContentHash::default());
        let is_ours = file.read_exact(&mut owner.0).is_ok() && owner == cook;
        let (mut earlier, mut end) = (HashMap::new(), size_of_val(&cook.0) as u64);
        let mut heading = Heading::zeroed();
        while is_ours && file.read_exact(bytemuck::bytes_of_mut(&mut heading)).is_ok() {
            let start = end + size_of::<Heading>() as u64;
            if heading.bytes > length.saturating_sub(start) {
                break;
            }
            earlier.insert(heading.key, (heading, start));
            end = file.seek(SeekFrom::Start(start + heading.bytes))?;
        }
        // The last entry may be torn.
        file.set_len(end)?;
        file.rewind()?;
        file.write_all(&cook.0)?;
        Ok(Self { file: Mutex::new(Some(file)), earlier })
    }

    /// Whether it was opened with work in it.
    pub fn resumes(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// `None` if the work was not done, or its entry is damaged.
    pub(crate) fn recall(&self, key: Key) -> Option<Vec<u8>> {
        let &(heading, start) = self.earlier.get(&key)?;
        let mut bytes = vec![0; heading.bytes as usize];
        let read =
            |file: &mut File| file.seek(SeekFrom::Start(start)).and(file.read_exact(&mut bytes));
        self.lock().as_mut().map(read)?.ok()?;
        (Heading::of(key, &bytes).checksum == heading.checksum).then_some(bytes)
    }

    /// On a full disk the journal gives up its room, which the cook needs more.
    pub(crate) fn add(&self, key: Key, bytes: &[u8]) {
        let entry = [bytemuck::bytes_of(&Heading::of(key, bytes)), bytes].concat();
        let append =
            |file: &mut File| file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(&entry));
        if let Some(file) = self.lock().take_if(|file| append(file).is_err()) {
            let _is_checked_when_read = file.set_len(0);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<File>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Appends an array to an entry.
pub(crate) fn put<T: Pod>(entry: &mut Vec<u8>, values: &[T]) {
    entry.extend((size_of_val(values) as u64).to_ne_bytes());
    entry.extend_from_slice(bytemuck::cast_slice(values));
}

/// Takes what [`put`] appended from the start of an entry.
pub(crate) fn take<T: Pod>(entry: &mut &[u8]) -> Option<Vec<T>> {
    let bytes = u64::from_ne_bytes(entry.split_off(..8)?.try_into().ok()?);
    Some(bytemuck::pod_collect_to_vec(entry.split_off(..bytes as usize)?))
}

/// The same, for an array of known length.
pub(crate) fn take_array<T: Pod, const N: usize>(entry: &mut &[u8]) -> Option<[T; N]> {
    take(entry)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_entries_of_the_same_cook_are_recalled() {
        let folder = tempfile::tempdir().unwrap();
        let (path, cook) = (folder.path().join("journal"), ContentHash::of(b"one"));
        let journal = Journal::open(&path, cook).unwrap();
        (0..3).for_each(|key| journal.add([key; 3], &[key as u8; 100]));
        let mut bytes = std::fs::read(&path).unwrap();
        bytes.pop();
        bytes[150] ^= 1;
        std::fs::write(&path, bytes).unwrap();

        let recalled = |journal: Journal| [0, 1, 2].map(|key| journal.recall([key; 3]));
        let reopened = Journal::open(&path, cook).unwrap();
        reopened.add([2; 3], b"again");
        assert_eq!(recalled(reopened), [None, Some(vec![1; 100]), None]);
        assert_eq!(recalled(Journal::open(&path, cook).unwrap())[2], Some(b"again".into()));
        assert!(!Journal::open(&path, ContentHash::of(b"another")).unwrap().resumes());
    }
}
