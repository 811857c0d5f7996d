//! A cache that machines share, in an object store.
//!
//! | Object | Holds |
//! | --- | --- |
//! | `references/<source key>` | the files that the sources asked for when they were last cooked |
//! | `recipes/<full key>` | a [`Stored`] |
//! | `files/<content hash>/<n>` | the cooked file, in parts |
//!
//! They are written from the last to the first, so a reader never meets half an upload.

use super::cache::{Cache, is_intact};
use super::discover::Asset;
use super::job::Made;
use super::recipe::{Inputs, Recipe};
use super::store::{Address, Store, without_secrets};
use super::{Error, Observer, Options};
use crate::import::Reference;
use object_store::ObjectStoreExt;
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::runtime::Runtime;
use vgeo_format::ContentHash;

/// Downloads at once.
pub(super) const LANES: usize = 8;
/// Parts bound the memory and the time of a request, in stores without multipart uploads too.
const PART_BYTES: u64 = 8 << 20;
/// The time for a store to start answering, retries included.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// The time for one part to travel.
const PART_TIME: Duration = Duration::from_secs(120);

type Failure = Box<dyn std::error::Error>;

#[derive(Serialize, Deserialize)]
struct Stored {
    content_hash: ContentHash,
    parts: u32,
    recipe: Recipe,
}

pub(super) struct Remote<'a> {
    store: Store,
    runtime: Runtime,
    observer: &'a dyn Observer,
    /// Each is cleared by its first failure, so that a dead store costs one wait.
    reads: AtomicBool,
    writes: AtomicBool,
}

impl<'a> Remote<'a> {
    pub fn open(options: &Options, observer: &'a dyn Observer) -> Result<Option<Self>, Error> {
        let Some(url) = &options.remote_cache else { return Ok(None) };
        let address = Address::parse(url)?;
        // A host program's own choice of provider stands.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which is optional")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|cause| Error::Threads(cause.to_string()))?;

        match address.open(PART_TIME) {
            Ok(store) => {
                let (reads, writes) = (true.into(), (!options.remote_read_only).into());
                Ok(Some(Self { store, runtime, observer, reads, writes }))
            }
            Err(cause) => {
                observer
                    .warn(&without_secrets(&format!("building without the remote cache: {cause}")));
                Ok(None)
            }
        }
    }

    /// The asset's cooked file, if the store has a sound one.
    pub fn download(&self, asset: &Asset, inputs: &Inputs, cache: &Cache) -> Option<Made> {
        let source_key = self.reads.load(Relaxed).then(|| inputs.source_key(asset))??;
        let references = self.get(&format!("references/{source_key}"))?;
        let references: Vec<Vec<Reference>> = serde_json::from_slice(&references).ok()?;
        let key = inputs.full_key(asset, &references)?;
        let stored: Stored = serde_json::from_slice(&self.get(&format!("recipes/{key}"))?).ok()?;
        let Stored { content_hash, parts, recipe } = stored;

        let mut file = cache.partial_file().ok()?;
        for part in 0..parts {
            file.write_all(&self.get(&format!("files/{content_hash}/{part}"))?).ok()?;
        }
        if recipe.key != key || !is_intact(file.path(), content_hash) {
            self.observer.warn(&format!("{}: the remote cache's copy is damaged", asset.name));
            return None;
        }
        Some(Made { file, content_hash, source_key, recipe })
    }

    pub fn upload(&self, made: &Made) {
        if self.writes.load(Relaxed)
            && self.reads.load(Relaxed)
            && let Err(cause) = self.put_all(made)
            && self.writes.swap(false, Relaxed)
        {
            self.observer
                .warn(&without_secrets(&format!("no more uploads to the remote cache: {cause}")));
        }
    }

    fn put_all(&self, made: &Made) -> Result<(), Failure> {
        let Made { file, content_hash, source_key, recipe } = made;
        let file = file.reopen()?;
        let parts = file.metadata()?.len().div_ceil(PART_BYTES) as u32;
        for part in 0..parts {
            let mut bytes = Vec::new();
            (&file).take(PART_BYTES).read_to_end(&mut bytes)?;
            self.put(&format!("files/{content_hash}/{part}"), bytes)?;
        }
        let stored = Stored { content_hash: *content_hash, parts, recipe: recipe.clone() };
        self.put(&format!("recipes/{}", recipe.key), serde_json::to_vec(&stored)?)?;
        self.put(&format!("references/{source_key}"), serde_json::to_vec(&recipe.references)?)
    }

    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Failure> {
        if self.observer.is_cancelled() {
            return Err(Error::Cancelled.into());
        }
        self.within(PART_TIME, self.store.put(&name.into(), bytes.into()))??;
        Ok(())
    }

    fn get(&self, name: &str) -> Option<Vec<u8>> {
        if !self.reads.load(Relaxed) || self.observer.is_cancelled() {
            return None;
        }
        let get = || -> Result<_, Failure> {
            match self.within(ANSWER_TIME, self.store.get(&name.into()))? {
                Ok(object) if object.meta.size <= PART_BYTES => {
                    Ok(Some(self.within(PART_TIME, object.bytes())??.into()))
                }
                Ok(_) | Err(object_store::Error::NotFound { .. }) => Ok(None),
                Err(cause) => Err(cause.into()),
            }
        };
        get().unwrap_or_else(|cause| {
            if self.reads.swap(false, Relaxed) {
                self.observer
                    .warn(&without_secrets(&format!("building without the remote cache: {cause}")));
            }
            None
        })
    }

    fn within<T>(&self, time: Duration, request: impl Future<Output = T>) -> Result<T, String> {
        let answer = self.runtime.block_on(async { tokio::time::timeout(time, request).await });
        answer.map_err(|_| format!("no answer within {} s", time.as_secs()))
    }
}
