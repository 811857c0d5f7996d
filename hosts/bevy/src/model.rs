//! A `.vgeo` file as an asset of Bevy's.

use crate::source::{Bytes, read_range};
use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, LoadContext};
use bevy::math::DVec3;
use bevy::prelude::*;
use std::sync::Arc;
use vgeo::format::{FormatError, Index, Opening, Progress};

/// A cooked model. Loading reads only its head; the rest streams in as cameras need it.
#[derive(Asset, TypePath, Clone)]
pub struct VgeoModel {
    pub(crate) bytes: Arc<Bytes>,
    bounds: [DVec3; 2],
}

impl VgeoModel {
    /// A model from the whole of a cooked file, such as `vgeo_cook::cook_to_vec` returns.
    pub fn from_bytes(bytes: impl Into<Arc<[u8]>>) -> Result<Self, FormatError> {
        let bytes: Arc<[u8]> = bytes.into();
        let bounds = vgeo::format::Reader::new(bytes.clone())?.tables().bounds;
        Ok(Self::new(Bytes::InMemory(bytes), bounds))
    }

    /// The least and the greatest corner of the box around it.
    pub fn bounds(&self) -> [DVec3; 2] {
        self.bounds
    }

    fn new(bytes: Bytes, bounds: [vgeo::glam::DVec3; 2]) -> Self {
        Self { bytes: Arc::new(bytes), bounds: bounds.map(|corner| corner.to_array().into()) }
    }
}

/// Loads `.vgeo` files, and what the asset processor has cooked.
#[derive(TypePath)]
pub struct VgeoLoader;

/// Why a [`VgeoModel`] did not load.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is a source, which nothing has cooked.
    #[error(
        "it is not cooked: run vgeo-cook on it, or turn on Bevy's `asset_processor` feature and \
         `AssetMode::Processed`"
    )]
    NotCooked,
    /// It is damaged, or of a later version.
    #[error(transparent)]
    Format(FormatError),
}

impl From<FormatError> for LoadError {
    fn from(error: FormatError) -> Self {
        match error {
            FormatError::Foreign => Self::NotCooked,
            other => Self::Format(other),
        }
    }
}

impl AssetLoader for VgeoLoader {
    type Asset = VgeoModel;
    type Settings = ();
    type Error = LoadError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<VgeoModel, LoadError> {
        if reader.seekable().is_err() {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).await?;
            return Ok(VgeoModel::from_bytes(bytes)?);
        }
        let bounds = read_head(reader).await?.tables().bounds;
        Ok(VgeoModel::new(Bytes::Streamed(context.path().clone()), bounds))
    }

    fn extensions(&self) -> &[&str] {
        &["vgeo"]
    }
}

async fn read_head(reader: &mut dyn Reader) -> Result<Box<Index>, LoadError> {
    let mut opening = Opening::default();
    loop {
        let bytes = read_range(reader, opening.wanted()).await?;
        match opening.feed(&bytes, None)? {
            Progress::Needs(next) => opening = next,
            Progress::Opened(index) => return Ok(index),
        }
    }
}
