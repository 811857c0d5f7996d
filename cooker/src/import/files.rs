//! Opening the files that a source refers to, and keeping the list of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vgeo_format::ContentHash;

use super::access::Access;
use super::draft::Job;
use super::error::{ImportError, Result};
use super::kind::Format;
use super::search::{Found, Name, Search};
use super::source::{Source, Stamp};
use crate::WarningCode;

pub(super) const IMAGE_EXTENSIONS: [&str; 11] =
    ["png", "jpg", "jpeg", "tga", "tif", "tiff", "webp", "ktx2", "bmp", "exr", "dds"];

/// Why a file may not be read, and the way out.
pub(super) const FORBIDDEN: &str = "is refused: it is hidden, or lies outside the source's folder \
    and the inputs; `read-from` adds a folder";

/// Why a source refers to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// A glTF buffer.
    Buffer,
    /// An MTL file.
    MaterialLibrary,
    /// An image.
    Texture,
}

/// A file that an import read, or looked for in vain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// The name that was looked up.
    pub name: String,
    /// What it was wanted for.
    pub purpose: Purpose,
    /// Where it was found, from the source's folder and with `/` between the parts.
    pub path: Option<String>,
    /// The blake3 hash of the bytes that were read.
    pub hash: Option<ContentHash>,
    /// Whether the file lies outside a folder that the name gives, so that it may be another one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guess: bool,
}

impl Reference {
    /// Looks the name up again: this is the file that an import of `source` would read now.
    pub fn locate(&self, source: &Path, access: &Access) -> Option<PathBuf> {
        self.clone().refresh(source, access)
    }

    /// As [`locate`](Self::locate), and updates all but the hash.
    pub(crate) fn refresh(&mut self, source: &Path, access: &Access) -> Option<PathBuf> {
        self.look_up(Search::new(source, access).as_ref()).ok()
    }

    /// The folders in which a missing file would be found, if it appeared.
    pub(crate) fn folders(&self, source: &Path, access: &Access) -> Vec<PathBuf> {
        let search = Search::new(source, access);
        search.map(|search| search.folders(&self.name, self.purpose)).unwrap_or_default()
    }

    fn look_up(&mut self, search: Option<&Search>) -> Result<PathBuf, Absence> {
        (self.path, self.is_guess) = (None, false);
        let search = search.ok_or(Absence::Missing)?;
        let Found { path, is_guess } = search.find(&self.name, self.purpose)?;
        (self.path, self.is_guess) = (Some(search.relative(&path)), is_guess);
        Ok(path)
    }
}

/// Why a file was not read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence {
    Missing,
    /// Missing, and its name has bytes of a legacy encoding.
    NotUtf8,
    Forbidden,
    Remote,
}

impl std::fmt::Display for Absence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Missing => "is missing (looked near the file)",
            Self::NotUtf8 => {
                "is not found: its name is not UTF-8; save the file that names it as UTF-8, or rename it"
            }
            Self::Forbidden => FORBIDDEN,
            Self::Remote => "is refused: no URL is fetched",
        })
    }
}

/// Opens files for one import, and remembers them. The default finds none.
#[derive(Default)]
pub(super) struct Files<'a> {
    search: Option<Search<'a>>,
    skips_hashes: bool,
    /// By purpose and name, which orders them the same way in every run.
    references: BTreeMap<(u8, String), Reference>,
    /// How each file stood before it was opened, and its name.
    stamps: Vec<(Stamp, String)>,
}

impl<'a> Files<'a> {
    pub fn near(source: &Path, access: &'a Access) -> Self {
        Self { search: Search::new(source, access), ..Self::default() }
    }

    /// For a look at the headers, which must not read all of a buffer.
    pub fn without_hashes(self) -> Self {
        Self { skips_hashes: true, ..self }
    }

    /// The answer decides what is cooked, so the file counts as a reference.
    pub fn exists(&mut self, name: &str, purpose: Purpose) -> Result<bool> {
        Ok(self.open(name, purpose)?.is_ok())
    }

    pub fn find(&self, name: &str, purpose: Purpose) -> Result<PathBuf, Absence> {
        self.search.as_ref().ok_or(Absence::Missing)?.find(name, purpose).map(|found| found.path)
    }

    pub fn open(
        &mut self,
        name: &str,
        purpose: Purpose,
    ) -> Result<Result<Source<'static>, Absence>> {
        let mut reference =
            Reference { name: name.into(), purpose, path: None, hash: None, is_guess: false };
        let opened = match reference.look_up(self.search.as_ref()) {
            Ok(path) => {
                self.stamps.push((Stamp::of(&path), name.into()));
                let source = Source::open(&path).map_err(|cause| {
                    ImportError::UnreadableReference { name: name.into(), cause }
                })?;
                if source.is_lfs_pointer() {
                    return Err(ImportError::LfsPointer(format!("{name:?}")));
                }
                reference.hash = (!self.skips_hashes).then(|| source.hash());
                Ok(source)
            }
            Err(absence) => Err(absence),
        };
        self.references.insert((purpose as u8, name.into()), reference);
        Ok(opened)
    }

    /// [`Reference::path`] of a file that was opened.
    pub fn path_of(&self, name: &str, purpose: Purpose) -> Option<&str> {
        self.references.get(&(purpose as u8, name.into()))?.path.as_deref()
    }

    /// The name of a file that was written since it was opened.
    pub fn changed(&self) -> Option<&str> {
        self.stamps.iter().find(|(stamp, _)| !stamp.holds()).map(|(_, name)| name.as_str())
    }

    /// A path of the exporter's machine is expected to be wrong. It gets a warning only if two such
    /// paths lead to one file, which can be right for only one of them.
    pub fn warn_of_guesses(&self, format: Format, job: &Job) {
        let mut guesses: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for Reference { name, path, .. } in self.references.values().filter(|it| it.is_guess) {
            guesses.entry(path.as_deref().unwrap_or_default()).or_default().push(name);
        }
        for (path, names) in guesses {
            let different: BTreeSet<_> = names.iter().map(|name| Name::new(name).plain()).collect();
            // FBX makes its relative names from absolute ones.
            let is_foreign = |name: &str| Name::new(name).is_absolute() || format == Format::Fbx;
            for name in names.into_iter().filter(|name| different.len() > 1 || !is_foreign(name)) {
                let message = format!(
                    "{name:?} is not there; {path:?} is used in its place, and may be another file"
                );
                job.warn(WarningCode::SubstituteFile, message);
            }
        }
    }

    pub fn into_references(self) -> Vec<Reference> {
        self.references.into_values().collect()
    }
}
