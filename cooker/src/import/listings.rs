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
    /// By their names in lower case.
    entries: HashMap<String, OsString>,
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
            let entries =
                names.into_iter().map(|name| (name.to_string_lossy().to_lowercase(), name));
            *listing = Listing { modified, entries: entries.collect() };
        }
        Some(folder.join(listing.entries.get(&name.to_lowercase())?))
    }
}
