//! Streams a model through Bevy's asset sources.

use bevy::asset::io::Reader;
use bevy::asset::{AssetPath, AssetServer, AssetServerMode, AsyncReadExt, AsyncSeekExt};
use bevy::tasks::IoTaskPool;
use std::io::{self, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use vgeo::asset::{AsyncSource, Reply};

/// Where one version of a model is.
pub(crate) enum Bytes {
    InMemory(Arc<[u8]>),
    Streamed(AssetPath<'static>),
}

/// Serves the latest version of a model, so that the renderer can reload it in place.
#[derive(Clone)]
pub(crate) struct Source {
    server: AssetServer,
    latest: Arc<Mutex<Arc<Bytes>>>,
}

impl Source {
    pub fn new(server: &AssetServer, bytes: &Arc<Bytes>) -> Self {
        Self { server: server.clone(), latest: Arc::new(Mutex::new(bytes.clone())) }
    }

    /// Returns whether `bytes` are another version.
    pub fn replace(&self, bytes: &Arc<Bytes>) -> bool {
        !Arc::ptr_eq(&std::mem::replace(&mut *self.latest(), bytes.clone()), bytes)
    }

    fn latest(&self) -> MutexGuard<'_, Arc<Bytes>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AsyncSource for Source {
    fn request(&self, range: Range<u64>, reply: Reply) {
        let latest = self.latest().clone();
        match &*latest {
            Bytes::InMemory(bytes) => {
                let [start, end] = [range.start, range.end].map(|at| at.min(bytes.len() as u64));
                reply.send(Ok(bytes[start as usize..end as usize].to_vec()));
            }
            Bytes::Streamed(path) => {
                let (server, path) = (self.server.clone(), path.clone());
                let read = async move { reply.send(read_asset(&server, &path, range).await) };
                IoTaskPool::get().spawn(read).detach();
            }
        }
    }
}

/// Opens the file for this read alone: the asset processor cannot replace one that is open.
async fn read_asset(
    server: &AssetServer,
    path: &AssetPath<'_>,
    range: Range<u64>,
) -> io::Result<Vec<u8>> {
    let source = server.get_source(path.source()).map_err(io::Error::other)?;
    let files = match server.mode() {
        AssetServerMode::Unprocessed => source.reader(),
        AssetServerMode::Processed => source.processed_reader().map_err(io::Error::other)?,
    };
    let mut file = files.read(path.path()).await.map_err(io::Error::other)?;
    read_range(&mut *file, range).await
}

/// All that the file has of `range`.
pub(crate) async fn read_range(file: &mut dyn Reader, range: Range<u64>) -> io::Result<Vec<u8>> {
    let file = file.seekable().map_err(io::Error::other)?;
    file.seek(SeekFrom::Start(range.start)).await?;
    let mut bytes = Vec::new();
    file.take(range.end - range.start).read_to_end(&mut bytes).await?;
    Ok(bytes)
}
