//! Finding the file that a name in a source means. Exporters write the paths of their own machine,
//! and kits are rearranged afterwards, so the path as written is often wrong.

use std::path::{Component, Path, PathBuf};

use super::access::{Access, TEXTURE_FOLDERS, is_texture_folder};
use super::files::{Absence, Purpose};

pub struct Search<'a> {
    /// The source's, with links resolved.
    folder: PathBuf,
    stem: String,
    access: &'a Access,
}

pub struct Found {
    /// With links resolved.
    pub path: PathBuf,
    /// Whether it lies outside a folder that the name gives, so that it may be another file.
    pub is_guess: bool,
}

/// A name as a source writes it, with either slash.
pub struct Name<'a> {
    text: &'a str,
    parts: Vec<&'a str>,
}

impl<'a> Name<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.strip_prefix("file://").unwrap_or(text);
        let parts = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        Self { text, parts: parts.collect() }
    }

    pub fn is_absolute(&self) -> bool {
        self.text.starts_with(['/', '\\']) || self.text.get(1..2) == Some(":")
    }

    /// Equal for two spellings of one path.
    pub fn plain(&self) -> String {
        self.parts.join("/").to_lowercase()
    }
}

/// A path from the source's folder at which a file may lie.
struct Place<'a> {
    parts: Vec<&'a str>,
    /// How many of the name's last parts it has.
    kept: usize,
}

impl<'a> Search<'a> {
    pub fn new(source: &Path, access: &'a Access) -> Option<Self> {
        let folder = std::path::absolute(source).ok()?.parent()?.canonicalize().ok()?;
        let stem = source.file_stem()?.to_string_lossy().into_owned();
        Some(Self { folder, stem, access })
    }

    pub fn find(&self, text: &str, purpose: Purpose) -> Result<Found, Absence> {
        let name = Name::new(text);
        if name.text.contains("://") {
            return Err(Absence::Remote);
        }
        let allowed = |path: &PathBuf| self.access.allows(&self.folder, path, purpose);
        let as_written = self.as_written(&name);
        let absence = match as_written {
            Some(_) => Absence::Forbidden,
            None if text.contains(char::REPLACEMENT_CHARACTER) => Absence::NotUtf8,
            None => Absence::Missing,
        };
        let as_written = as_written.filter(allowed).map(|path| Found { path, is_guess: false });
        if as_written.is_some() && !name.is_absolute() {
            return as_written.ok_or(absence);
        }
        let embedded = format!("{}.fbm", self.stem);
        let elsewhere = self.places(&name, &embedded, purpose).into_iter().find_map(|place| {
            let is_guess = self.drops_a_folder(&name, place.kept);
            let keeps_a_folder = name.parts[name.parts.len() - place.kept..][..place.kept - 1]
                .iter()
                .any(|folder| self.tells_files_apart(folder));
            // A copy near the source wins over an absolute path, so that all machines cook the same.
            let is_plausible = !is_guess
                || keeps_a_folder
                || as_written.is_none() && self.has_moved(&name, absence);
            let path = is_plausible.then(|| real_file(&self.follow(&place.parts)?))??;
            allowed(&path).then_some(Found { path, is_guess })
        });
        elsewhere.or(as_written).ok_or(absence)
    }

    /// The folders in which a file of this name would be found, as far as they exist.
    pub fn folders(&self, text: &str, purpose: Purpose) -> Vec<PathBuf> {
        let (name, embedded) = (Name::new(text), format!("{}.fbm", self.stem));
        let places = self.places(&name, &embedded, purpose).into_iter().map(|place| place.parts);
        let all = places.chain(Some(name.parts.clone()).filter(|_| !name.is_absolute()));
        let folders =
            all.filter_map(|parts| self.follow(parts.split_last()?.1)?.canonicalize().ok());
        let file = name.parts.last().unwrap_or(&"");
        folders
            .filter(|folder| {
                folder.is_dir() && self.access.allows(&self.folder, &folder.join(file), purpose)
            })
            .collect()
    }

    /// `path` from the source's folder, with `/` between its parts.
    pub fn relative(&self, path: &Path) -> String {
        let shared =
            self.folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
        let up = self.folder.components().skip(shared).map(|_| Component::ParentDir);
        let parts = up.chain(path.components().skip(shared));
        parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    fn as_written(&self, name: &Name) -> Option<PathBuf> {
        let path = name.text.replace('\\', "/");
        match name.is_absolute() {
            // A network path is not even probed: Windows would connect to its host.
            true if path.starts_with("//") => None,
            true => real_file(Path::new(&path)),
            false => real_file(&self.follow(&name.parts)?),
        }
    }

    /// Where else to look, likeliest first.
    fn places<'b>(
        &'b self,
        name: &Name<'b>,
        embedded: &'b str,
        purpose: Purpose,
    ) -> Vec<Place<'b>> {
        let mut starts = vec![vec![]];
        if purpose != Purpose::Buffer {
            starts.extend(TEXTURE_FOLDERS.map(|folder| vec![folder]));
            starts.extend([vec![self.stem.as_str()], vec![embedded]]);
            starts.extend(TEXTURE_FOLDERS.map(|folder| vec!["..", folder]));
        } else if !name.is_absolute() {
            return Vec::new();
        }
        let named = name.parts.iter().rev().take_while(|part| **part != "..").count();
        let place = |kept: usize, start: &[&'b str]| Place {
            parts: [start, &name.parts[name.parts.len() - kept..]].concat(),
            kept,
        };
        let tails = (1..=named.min(3)).rev();
        tails.flat_map(|kept| starts.iter().map(move |start| place(kept, start))).collect()
    }

    /// `rock` does, but not `textures`.
    fn tells_files_apart(&self, folder: &str) -> bool {
        let is_the_models = folder.eq_ignore_ascii_case(&self.stem) || folder.ends_with(".fbm");
        !(folder == ".." || is_texture_folder(folder) || is_the_models)
    }

    fn drops_a_folder(&self, name: &Name, kept: usize) -> bool {
        let dropped = &name.parts[..name.parts.len() - kept];
        let end = dropped.iter().rposition(|folder| self.tells_files_apart(folder));
        // Some tools write paths from the project's folder, which lies above the source's.
        end.is_some_and(|end| !self.folder.ends_with(PathBuf::from_iter(&dropped[..=end])))
    }

    /// Whether the model has left the place where the name was true. A path below the model's
    /// folder travels with it, and a folder that is still there has simply lost the file.
    fn has_moved(&self, name: &Name, absence: Absence) -> bool {
        let has_folder = || self.follow(&name.parts[..name.parts.len() - 1]).is_some();
        name.is_absolute()
            || name.parts[0] == ".." && (absence == Absence::Forbidden || !has_folder())
    }

    /// Walks from the source's folder, in another letter case where the one given does not exist.
    fn follow(&self, parts: &[&str]) -> Option<PathBuf> {
        parts.iter().try_fold(self.folder.clone(), |folder, part| {
            let exact = Some(folder.join(part)).filter(|path| path.exists());
            exact.or_else(|| self.access.listings.in_any_case(&folder, part))
        })
    }
}

fn real_file(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}
