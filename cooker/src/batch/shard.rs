//! Splitting a build over machines, and joining their caches.

use super::cache::{Cache, is_intact};
use super::discover::Asset;
use super::recipe::Recipe;
use super::{Error, Observer, Outcome, Policy, Status, Summary, failures};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs::File;
use std::path::{Path, PathBuf};
use vgeo_format::{Manifest, ManifestEntry};

/// One of several equal parts of a build. It is parsed from `I/N`, with `I` counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((i, count)) if (1..=count).contains(&i) => Ok(Self { index: i - 1, count }),
            _ => Err("expected I/N with I from 1 to N, such as 2/4"),
        }
    }
}

/// The assets of this shard, and the others.
///
/// Each asset, largest first, goes to the shard with the fewest bytes so far, so that the
/// machines finish together.
pub(super) fn split(assets: &[Asset], shard: Option<Shard>) -> (Vec<&Asset>, Vec<&Asset>) {
    let Some(shard) = shard else { return (assets.iter().collect(), Vec::new()) };
    let bytes = |asset: &Asset| {
        let files = asset.sources.iter().flat_map(|source| source.path.metadata());
        1 + files.map(|file| file.len()).sum::<u64>()
    };
    let mut sized: Vec<_> = assets.iter().map(|asset| (bytes(asset), asset)).collect();
    sized.sort_by_key(|&(bytes, _)| Reverse(bytes));

    let mut loads: BinaryHeap<_> =
        (0..shard.count.min(assets.len())).map(|i| Reverse((0, i))).collect();
    let (mut ours, mut others) = (Vec::new(), Vec::new());
    for (bytes, asset) in sized {
        let Some(Reverse((load, index))) = loads.pop() else { break };
        loads.push(Reverse((load + bytes, index)));
        if index == shard.index { &mut ours } else { &mut others }.push(asset);
    }
    (ours, others)
}

/// Copies the assets of several cache folders into `output`, and lists them in its manifest.
///
/// Every copy is checked against its hash. With `prune`, `output` keeps no other asset.
pub fn merge(
    shards: &[PathBuf],
    output: &Path,
    prune: bool,
    observer: &dyn Observer,
) -> Result<Summary, Error> {
    let mut offers: BTreeMap<String, Vec<(&Path, ManifestEntry)>> = BTreeMap::new();
    let mut failed = BTreeMap::new();
    for folder in shards {
        let manifest = Manifest::load(folder)?;
        failed.extend(failures::failures(&manifest));
        for (name, entry) in manifest.assets {
            offers.entry(name).or_default().push((folder, entry));
        }
    }
    let cache = Cache::lock(output, observer)?;
    cache.forget_failures(|name, _| prune && !offers.contains_key(name));
    let mut summary = Summary::default();
    for (name, offers) in &mut offers {
        if observer.is_cancelled() {
            return cache.save().and(Err(Error::Cancelled));
        }
        if offers.iter().any(|(_, entry)| !failures::is_stale(entry)) {
            offers.retain(|(_, entry)| !failures::is_stale(entry));
            failed.remove(name);
        }
        let mut outcome =
            adopt(&cache, name, offers).unwrap_or_else(|cause| Outcome::failed(name, cause));
        cache.record(&mut outcome);
        summary.add(outcome, observer);
    }
    cache.forget(&cache.sources_where(|name, _| {
        prune && !offers.contains_key(name) && !failed.contains_key(name)
    }));
    for (name, cause) in failed {
        cache.record(&mut Outcome::failed(&name, &cause));
        let warning = format!("{name}: it failed in its shard: {cause}");
        observer.warn(&warning);
        summary.warnings.push(warning);
    }
    cache.save()?;
    if prune {
        summary.pruned = cache.prune()?;
    }
    Ok(summary)
}

fn adopt(cache: &Cache, name: &str, offers: &[(&Path, ManifestEntry)]) -> Result<Outcome, String> {
    let (folder, entry) = &offers[0];
    if let Some((other, _)) = offers.iter().find(|offer| offer.1.content_hash != entry.content_hash)
    {
        let (folder, other) = (folder.display(), other.display());
        return Err(format!("{folder} and {other} hold different cooks of it"));
    }
    let path = folder.join(&entry.file);
    let copy = || {
        let mut copy = cache.partial_file()?;
        std::io::copy(&mut File::open(&path)?, copy.as_file_mut())?;
        if !entry.file.ends_with(".vgeo") || !is_intact(copy.path(), entry.content_hash) {
            return Err(std::io::Error::other("it is damaged; cook its shard again"));
        }
        cache.commit(name, entry.clone(), copy)
    };
    copy().map_err(|cause| format!("cannot copy {}: {cause}", path.display()))?;
    let warnings = Recipe::of(entry).map(|recipe| recipe.warnings).unwrap_or_default();
    let outcome = Outcome::new(name, Status::Cached, warnings, &Policy::default());
    Ok(Outcome { file: Some(entry.file.clone()), ..outcome })
}
