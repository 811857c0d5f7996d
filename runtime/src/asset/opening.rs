//! Finds a file and reads its head, a step at a time.

use super::layout::Hierarchy;
use super::origin::{Located, Manifests, Origin};
use super::{AssetError, AssetId};
use crate::io::{Lane, Load, Loaded, Priority, Source};
use crate::stream::{PageShapes, Retry};
use std::sync::Arc;
use vgeo_format::{Index, Opening, Progress};

/// Under the asset, and the attempt to read it.
pub(super) type Openings = Lane<(AssetId, u32), Step>;

/// What the executor has made of a file.
pub(super) enum Step {
    Located(Result<Located, AssetError>),
    Needs(Opening),
    Opened(Band),
}

/// The tables up to a band that has just been read, and the shapes of its pages.
pub(super) struct Band {
    pub hierarchy: Hierarchy,
    pub shapes: PageShapes,
}

impl Band {
    pub fn new(index: Index, first_page: usize) -> Self {
        Self {
            shapes: PageShapes::new(index.tables(), first_page),
            hierarchy: Hierarchy::new(index),
        }
    }
}

/// A file whose head has been read and validated.
#[derive(Clone)]
pub(super) struct Opened {
    pub name: Arc<str>,
    pub source: Source,
    /// With the bands that are on the GPU.
    pub index: Arc<Index>,
}

/// A file that is being opened.
#[derive(Default)]
pub(super) struct Reading {
    located: Option<Located>,
    opening: Opening,
    retry: Retry,
    is_asking: bool,
}

impl Reading {
    pub fn new(located: Option<Located>) -> Self {
        Self { located, ..Self::default() }
    }

    /// Asks for the next step, unless that has been done or must wait past `frame`.
    pub fn ask(
        &mut self,
        lane: &mut Openings,
        key: (AssetId, u32),
        (origin, manifests): (&Origin, &Arc<Manifests>),
        frame: u64,
    ) {
        if !self.retry.is_due(frame) || std::mem::replace(&mut self.is_asking, true) {
            return;
        }
        let priority = Priority::TABLES;
        let Some(Located { source, .. }) = &self.located else {
            let (origin, manifests) = (origin.clone(), manifests.clone());
            return lane
                .run(key, priority, 0, move || Ok(Step::Located(origin.locate(&manifests))));
        };
        let load = Load { source, range: self.opening.wanted(), priority, cost_bytes: 0 };
        let (opening, source) = (self.opening.clone(), source.clone());
        lane.load(key, load, move |bytes| {
            Ok(match opening.feed(bytes, source.size())? {
                Progress::Needs(next) => Step::Needs(next),
                Progress::Opened(index) => Step::Opened(Band::new(*index, 0)),
            })
        });
    }

    /// Takes an answer, and returns the result if that was the last.
    pub fn accept(
        &mut self,
        loaded: Loaded<Step>,
        frame: u64,
    ) -> Option<Result<(Opened, Band), AssetError>> {
        self.is_asking = false;
        match loaded {
            Loaded::Done(Step::Located(Ok(located))) => self.located = Some(located),
            Loaded::Done(Step::Located(Err(error))) => return Some(Err(error)),
            Loaded::Done(Step::Needs(next)) => {
                (self.opening, self.retry) = (next, Retry::default())
            }
            Loaded::Done(Step::Opened(band)) => {
                let Located { name, source } = self.located.take()?;
                return Some(Ok((
                    Opened { name, source, index: band.hierarchy.index.clone() },
                    band,
                )));
            }
            Loaded::Failed(cause) if self.retry.fail(frame, &cause) => {
                let name = self.located.take().map(|located| located.name).unwrap_or_default();
                return Some(Err(AssetError::file(&name, cause)));
            }
            Loaded::Failed(_) | Loaded::Withdrawn => {}
        }
        None
    }
}
