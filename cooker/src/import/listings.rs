//! Finding a folder's entry in any letter case, without listing the folder for every name.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

#[derive(Clone, Debug, Default)]
pub struct Listings(Arc<Mutex<HashMap<PathBuf, Listing>>>);

#[derive(Debug, Default)]
struct Listing {
    /// The folder's date when it was listed; adding or removing an entry changes it.
    modified: Option<SystemTime>,
    /// By their names in lower case. Names that are not Unicode may all read alike: none is chosen.
    entries: HashMap<String, Option<OsString>>,
}

impl Listings {
    pub fn in_any_case(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let modified = folder.metadata().ok()?.modified().ok();
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = listings.entry(folder.into()).or_default();
        if modified.is_none() || listing.modified != modified {
            let mut names: Vec<_> =
                folder.read_dir().ok()?.flatten().map(|entry| entry.file_name()).collect();
            names.sort();
            let mut entries = HashMap::new();
            for name in names {
                let key = name.to_string_lossy().to_lowercase();
                let is_ambiguous = name.to_str().is_none() && entries.contains_key(&key);
                entries.insert(key, Some(name).filter(|_| !is_ambiguous));
            }
            *listing = Listing { modified, entries };
        }
        Some(folder.join(listing.entries.get(&name.to_lowercase())?.as_ref()?))
    }
}
