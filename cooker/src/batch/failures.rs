//! What a manifest says of the assets whose last build failed.
//!
//! Its `failed` object gives the cause for each. One that had been cooked before keeps its entry,
//! with `"stale": true`, so that programs go on loading the last good version.

use serde_json::Value;
use std::collections::BTreeMap;
use vgeo_format::{Manifest, ManifestEntry};

const FAILED: &str = "failed";
const STALE: &str = "stale";

/// The assets of a cache folder whose last build failed, each with the cause.
pub fn failures(manifest: &Manifest) -> BTreeMap<String, String> {
    let listed = manifest.cooker.get(FAILED).cloned().map(serde_json::from_value);
    listed.and_then(Result::ok).unwrap_or_default()
}

/// Writes `failures` into the manifest, in place of those that it has.
pub(super) fn record(manifest: &mut Manifest, failures: &BTreeMap<String, String>) {
    manifest.cooker.remove(FAILED);
    if !failures.is_empty() {
        manifest.cooker.insert(FAILED.into(), Value::from_iter(failures.clone()));
    }
    for (name, entry) in &mut manifest.assets {
        entry.cooker.remove(STALE);
        if failures.contains_key(name) {
            entry.cooker.insert(STALE.into(), true.into());
        }
    }
}

pub(super) fn is_stale(entry: &ManifestEntry) -> bool {
    entry.cooker.contains_key(STALE)
}
