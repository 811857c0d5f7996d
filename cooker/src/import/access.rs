//! Which files a source may read. A model from a stranger must not be able to copy a secret into
//! its cooked file.

use std::path::{Path, PathBuf};

use super::files::{IMAGE_EXTENSIONS, Purpose};
use super::kind::extension;
use super::listings::Listings;

/// Where artists keep images, below the source's folder or beside it.
pub(super) const TEXTURE_FOLDERS: [&str; 7] =
    ["textures", "texture", "tex", "maps", "images", "materials", "sourceimages"];

/// The folders from which a source may read, besides its own. Nothing hidden below them is read:
/// no file or folder whose name starts with a dot.
///
/// Share one between imports: it remembers the folders that were searched.
#[derive(Clone, Debug, Default)]
pub struct Access {
    folders: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
    pub(super) listings: Listings,
}

impl Access {
    /// Allows `folders` and all below them.
    pub fn new(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self { folders: real(folders).collect(), ..Self::default() }
    }

    /// Also allows the images, `.mtl` files and `.bin` buffers below `folders`, and no other files:
    /// the `vgeo.toml` that names them may have come with the model.
    pub fn with_libraries(mut self, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.libraries.extend(real(folders));
        self
    }

    /// Both paths have their links resolved.
    pub(super) fn allows(&self, source_folder: &Path, file: &Path, purpose: Purpose) -> bool {
        let holds = |folder: &Path| {
            let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
            file.strip_prefix(folder).is_ok_and(|below| !below.iter().any(is_hidden))
        };
        let mut open = self.folders.iter().map(PathBuf::as_path).chain([source_folder]);
        // The root of a file system, where containers often work, counts only as a library.
        if open.any(|folder| folder.parent().is_some() && holds(folder)) {
            return true;
        }
        let fits_purpose = match purpose {
            Purpose::Buffer => ["bin", "glbin", "glbuf"].contains(&extension(file).as_str()),
            Purpose::MaterialLibrary => extension(file) == "mtl",
            Purpose::Texture => IMAGE_EXTENSIONS.contains(&extension(file).as_str()),
        };
        // `../textures/bark.png` has to work when a single file is cooked from anywhere.
        let has_texture_folder = |above: &Path| {
            let first =
                file.strip_prefix(above).ok().and_then(|below| below.iter().next()?.to_str());
            first.is_some_and(is_texture_folder) && holds(above)
        };
        let mut above = source_folder.ancestors().skip(1).take(2);
        fits_purpose
            && (holds(source_folder)
                || self.libraries.iter().any(|folder| holds(folder))
                || purpose != Purpose::Buffer && above.any(has_texture_folder))
    }
}

pub(super) fn is_texture_folder(name: &str) -> bool {
    TEXTURE_FOLDERS.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn real(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = PathBuf> {
    folders.into_iter().filter_map(|folder| folder.as_ref().canonicalize().ok())
}
