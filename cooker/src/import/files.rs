//! Finding the files that a source refers to, and deciding which it may read.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use vgeo_format::ContentHash;

use super::error::{ImportError, Result};
use super::kind::extension;
use super::listings::Listings;
use super::source::Source;

/// Where artists keep images, below the source's folder or beside it.
const TEXTURE_FOLDERS: [&str; 7] =
    ["textures", "texture", "tex", "maps", "images", "materials", "sourceimages"];
pub(super) const IMAGE_EXTENSIONS: [&str; 9] =
    ["png", "jpg", "jpeg", "tga", "tif", "tiff", "webp", "ktx2", "bmp"];

/// The folders from which a source may read, besides its own. Share one between imports: it
/// remembers the folders that were searched.
#[derive(Clone, Debug, Default)]
pub struct Access {
    folders: Vec<PathBuf>,
    listings: Listings,
}

impl Access {
    /// Allows `folders` and all below them. The root of a file system, which is the working
    /// directory in many containers, allows nothing.
    pub fn new(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let real = folders.into_iter().filter_map(|folder| folder.as_ref().canonicalize().ok());
        Self {
            folders: real.filter(|folder| folder.parent().is_some()).collect(),
            ..Self::default()
        }
    }
}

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
}

impl Reference {
    /// Looks the name up again: this is the file that an import of `source` would read now.
    pub fn locate(&self, source: &Path, access: &Access) -> Option<PathBuf> {
        Search::new(source, access)?.find(&self.name, self.purpose).ok()
    }
}

/// Why a file was not read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence {
    Missing,
    Forbidden,
    Remote,
}

impl std::fmt::Display for Absence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Missing => "is missing (looked near the file)",
            Self::Forbidden => {
                "is refused: it lies outside the source's folder, the inputs and the working directory"
            }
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
    references: std::collections::BTreeMap<(u8, String), Reference>,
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
        self.search.as_ref().ok_or(Absence::Missing)?.find(name, purpose)
    }

    pub fn open(
        &mut self,
        name: &str,
        purpose: Purpose,
    ) -> Result<Result<Source<'static>, Absence>> {
        let mut reference = Reference { name: name.into(), purpose, path: None, hash: None };
        let opened = match self.find(name, purpose) {
            Ok(path) => {
                let source = Source::open(&path).map_err(|cause| {
                    ImportError::UnreadableReference { name: name.into(), cause }
                })?;
                if source.is_lfs_pointer() {
                    return Err(ImportError::LfsPointer(format!("{name:?}")));
                }
                reference.path = self.search.as_ref().map(|search| relative(&search.folder, &path));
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

    pub fn into_references(self) -> Vec<Reference> {
        self.references.into_values().collect()
    }
}

struct Search<'a> {
    /// The source's, with links resolved.
    folder: PathBuf,
    stem: String,
    access: &'a Access,
}

impl<'a> Search<'a> {
    fn new(source: &Path, access: &'a Access) -> Option<Self> {
        let folder = std::path::absolute(source).ok()?.parent()?.canonicalize().ok()?;
        let stem = source.file_stem()?.to_string_lossy().into_owned();
        Some(Self { folder, stem, access })
    }

    fn find(&self, name: &str, purpose: Purpose) -> Result<PathBuf, Absence> {
        let name = name.replace('\\', "/");
        let name = name.strip_prefix("file://").unwrap_or(&name);
        if name.contains("://") {
            return Err(Absence::Remote);
        }
        let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let file = *parts.last().ok_or(Absence::Missing)?;
        let is_absolute = name.starts_with('/') || name.get(1..2) == Some(":");

        // An absolute path goes last, so that every machine cooks the copy near the source.
        let mut places = if is_absolute { Vec::new() } else { vec![parts.clone()] };
        let tails =
            (1..=parts.len().min(3)).rev().map(|length| parts[parts.len() - length..].to_vec());
        places.extend(tails.filter(|_| is_absolute || purpose != Purpose::Buffer));
        let (stem, embedded) = (self.stem.as_str(), format!("{}.fbm", self.stem));
        if purpose != Purpose::Buffer {
            places.extend(TEXTURE_FOLDERS.map(|folder| vec![folder, file]));
            places.extend([vec![stem, file], vec![&embedded, file]]);
            places.extend(TEXTURE_FOLDERS.map(|folder| vec!["..", folder, file]));
        }

        let mut absence = Absence::Missing;
        for (rank, place) in places.iter().enumerate() {
            match self.follow(place) {
                Some(path) if self.allows(&path, purpose) => return Ok(path),
                Some(_) if rank == 0 => absence = Absence::Forbidden,
                _ => {}
            }
        }
        // A network path is not even probed: Windows would connect to its host.
        if is_absolute
            && !name.starts_with("//")
            && let Some(path) = real_file(Path::new(name))
        {
            return if self.allows(&path, purpose) { Ok(path) } else { Err(Absence::Forbidden) };
        }
        Err(absence)
    }

    /// Walks from the source's folder, in another letter case where the one given does not exist.
    fn follow(&self, parts: &[&str]) -> Option<PathBuf> {
        let mut path = self.folder.clone();
        for part in parts {
            let exact = path.join(part);
            path = if exact.exists() {
                exact
            } else {
                self.access.listings.in_any_case(&path, part)?
            };
        }
        real_file(&path)
    }

    fn allows(&self, path: &Path, purpose: Purpose) -> bool {
        if self.access.folders.iter().chain([&self.folder]).any(|folder| path.starts_with(folder)) {
            return true;
        }
        // `../textures/bark.png` has to work when a single file is cooked from anywhere.
        let fits_purpose = match purpose {
            Purpose::Buffer => false,
            Purpose::MaterialLibrary => extension(path) == "mtl",
            Purpose::Texture => IMAGE_EXTENSIONS.contains(&extension(path).as_str()),
        };
        let mut folders_beside = (self.folder.ancestors().skip(1).take(2))
            .filter_map(|ancestor| path.strip_prefix(ancestor).ok()?.iter().next());
        fits_purpose
            && folders_beside
                .any(|name| TEXTURE_FOLDERS.iter().any(|known| name.eq_ignore_ascii_case(known)))
    }
}

fn real_file(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

fn relative(folder: &Path, path: &Path) -> String {
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let parts = up.chain(path.components().skip(shared));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
