//! Where an asset comes from, remembered so that it can be read again.

use super::AssetError;
use crate::io::Source;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;
use vgeo_format::{Manifest, MappedFile};

#[derive(Clone)]
pub(super) enum Origin {
    File(PathBuf),
    Cooked { folder: PathBuf, source: String },
    Host(Located),
}

/// Bytes that have been found, but not yet read.
#[derive(Clone)]
pub(super) struct Located {
    pub name: Arc<str>,
    pub source: Source,
}

impl Origin {
    pub fn locate(&self, manifests: &Manifests) -> Result<Located, AssetError> {
        let path = match self {
            Self::Host(located) => {
                located.source.forget_reads();
                return Ok(located.clone());
            }
            Self::File(path) => path.clone(),
            // There are no folders, and this keeps the manifest's parser out of the download.
            Self::Cooked { folder, .. }
                if cfg!(all(target_family = "wasm", target_os = "unknown")) =>
            {
                folder.clone()
            }
            Self::Cooked { folder, source } => {
                let manifest = manifests.of(folder)?;
                let entry = manifest.find(source).ok_or_else(|| AssetError::NotCooked {
                    folder: folder.clone(),
                    path: source.clone(),
                    similar: namesake(&manifest, source),
                })?;
                folder.join(&entry.file)
            }
        };
        let name = path.to_string_lossy().into();
        let file = MappedFile::open(&path).map_err(|cause| AssetError::file(&name, cause))?;
        Ok(Located { name, source: Source::blocking(file) })
    }
}

/// The usual slip is to give a source's path from the wrong folder.
fn namesake(manifest: &Manifest, source: &str) -> Option<String> {
    let file_name = |path: &str| path.rsplit(['/', '\\']).next().map(str::to_lowercase);
    let wanted = file_name(source);
    manifest.assets.keys().find(|listed| file_name(listed) == wanted).cloned()
}

type Stamp = Option<(u64, SystemTime)>;

/// Parsed manifests, so that opening every asset of a folder takes linear time.
#[derive(Default)]
pub(super) struct Manifests(Mutex<HashMap<PathBuf, (Stamp, Arc<Manifest>)>>);

impl Manifests {
    fn of(&self, folder: &Path) -> Result<Arc<Manifest>, AssetError> {
        let metadata = std::fs::metadata(folder.join(Manifest::FILE_NAME));
        let stamp = metadata.and_then(|file| Ok((file.len(), file.modified()?))).ok();
        let parsed = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((then, manifest)) = parsed().get(folder)
            && stamp.is_some()
            && *then == stamp
        {
            return Ok(manifest.clone());
        }
        let manifest = Manifest::load(folder).map(Arc::new).map_err(|cause| {
            AssetError::Manifest { folder: folder.to_owned(), cause: Arc::new(cause) }
        })?;
        parsed().insert(folder.to_owned(), (stamp, manifest.clone()));
        Ok(manifest)
    }
}
