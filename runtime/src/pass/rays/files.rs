//! The files that rays have met, each read whole in the background, and the mesh behind a row's address.

use super::choice::Extent;
use crate::asset::{AssetId, Assets};
use crate::io::{Lane, Loaded, Priority};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use vgeo_format::{ContentHash, Reader};

/// One version of an asset, with all its tables.
pub(super) struct File {
    pub serial: u64,
    pub asset: AssetId,
    pub reader: Reader,
    pub extents: Vec<Extent>,
}

struct Known {
    serial: u64,
    hash: ContentHash,
    /// `None` while it is read.
    file: Option<Arc<File>>,
}

/// What stands at a mesh's address.
pub(super) enum Found {
    Mesh(Arc<File>, u32),
    /// Its asset's tables are on their way.
    Later(AssetId),
    Nothing,
}

pub(super) struct Files {
    known: HashMap<AssetId, Known>,
    /// The ready assets, by the address of their first mesh. It is made when a frame first needs it.
    by_address: Option<BTreeMap<u32, AssetId>>,
    lane: Lane<(AssetId, u64), File>,
    serials: u64,
}

/// What has happened since the last frame.
#[derive(Default)]
pub(super) struct News {
    pub opened: Vec<Arc<File>>,
    pub has_closed: bool,
    pub has_failure: bool,
}

impl Files {
    pub fn new(assets: &Assets) -> Self {
        Self { known: HashMap::new(), by_address: None, lane: assets.lane(), serials: 0 }
    }

    pub fn begin_frame(&mut self, assets: &Assets) -> News {
        self.by_address = None;
        let is_gone = |&asset: &AssetId, known: &mut Known| {
            assets.ready(asset).is_none_or(|ready| ready.content_hash() != known.hash)
        };
        let mut news =
            News { has_closed: self.known.extract_if(is_gone).count() > 0, ..News::default() };
        for ((asset, serial), loaded) in self.lane.finished() {
            let Some(known) = self.known.get_mut(&asset).filter(|it| it.serial == serial) else {
                continue;
            };
            match loaded {
                Loaded::Done(file) => news.opened.push(known.file.insert(Arc::new(file)).clone()),
                failure => {
                    if let Loaded::Failed(error) = failure {
                        tracing::warn!("an asset's tables could not be read for rays: {error}");
                    }
                    news.has_failure = true;
                }
            }
        }
        news
    }

    /// Has the next [`Self::find`] read again what has failed.
    pub fn forget_failures(&mut self) {
        if self.lane.is_idle() {
            self.known.retain(|_, known| known.file.is_some());
        }
    }

    pub fn is_idle(&self) -> bool {
        self.lane.is_idle()
    }

    pub fn open(&self) -> impl Iterator<Item = &Arc<File>> {
        self.known.values().filter_map(|known| known.file.as_ref())
    }

    pub fn find(&mut self, assets: &Assets, address: u32) -> Found {
        let by_address = self.by_address.get_or_insert_with(|| {
            let addresses =
                assets.ids().filter_map(|id| Some((assets.ready(id)?.mesh_addresses(), id)));
            addresses.filter(|it| !it.0.is_empty()).map(|(range, id)| (range.start, id)).collect()
        });
        let owner = by_address.range(..=address).next_back();
        let ready = owner.and_then(|(_, &asset)| Some((asset, assets.ready(asset)?)));
        let Some((asset, ready)) = ready.filter(|it| it.1.mesh_addresses().contains(&address))
        else {
            return Found::Nothing;
        };
        let known = self.known.entry(asset).or_insert_with(|| {
            self.serials += 1;
            let (serial, read) = (self.serials, ready.reader_later());
            self.lane.run((asset, serial), Priority::BACKGROUND, 0, move || {
                let reader = read()?;
                let tables = reader.tables();
                let extents = tables.meshes.iter().map(|mesh| Extent::of(tables, mesh)).collect();
                Ok(File { serial, asset, reader, extents })
            });
            Known { serial, hash: ready.content_hash(), file: None }
        });
        known
            .file
            .clone()
            .map_or(Found::Later(asset), |file| Found::Mesh(file, ready.mesh_at(address)))
    }
}
