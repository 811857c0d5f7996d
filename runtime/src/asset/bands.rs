//! Loads the tables of finer groups, a band at a time, when a view asks for them.

use super::layout::{Budget, PlacedHierarchy};
use super::opening::Band;
use super::{AssetError, AssetId, ReadyAsset};
use crate::io::{Io, Lane, Load, Loaded, Priority};
use crate::stream::{Retry, Streamer};

/// Under the asset, and the file of its version.
pub(super) type Bands = Lane<(AssetId, u64), Band>;

/// How far an asset's next band has come.
#[derive(Default)]
pub(super) enum NextBand {
    #[default]
    Unwanted,
    Wanted(Retry),
    Loading(Retry),
    Uploading(PlacedHierarchy),
}

impl ReadyAsset {
    pub(super) fn want_band(&mut self) {
        if matches!(self.next_band, NextBand::Unwanted) {
            self.next_band = NextBand::Wanted(Retry::default());
        }
    }

    /// The frame from which its band needs attention, and whether rest should wait for it.
    pub(super) fn band_due(&self) -> Option<(u64, bool)> {
        match self.next_band {
            NextBand::Unwanted => None,
            NextBand::Wanted(retry) => Some((retry.due(), !retry.is_hopeless())),
            NextBand::Loading(_) | NextBand::Uploading(_) => Some((0, true)),
        }
    }

    pub(super) fn ask_for_band(&mut self, lane: &mut Bands, id: AssetId, frame: u64) {
        let NextBand::Wanted(retry) = self.next_band else { return };
        let index = self.opened.index.clone();
        let Some(blob) = index.next_band().filter(|_| retry.is_due(frame)) else { return };
        let (source, priority) = (&self.opened.source, Priority::GROUNDWORK);
        let load = Load { source, range: blob.range(), priority, cost_bytes: 0 };
        lane.load((id, self.pages.file()), load, move |bytes| {
            Ok(Band::new((*index).clone().with_band(bytes)?, index.tables().pages.len()))
        });
        self.next_band = NextBand::Loading(retry);
    }

    /// Takes room for a band that has been read. Returns a fault to report.
    pub(super) fn accept_band(
        &mut self,
        loaded: Loaded<Band>,
        streamer: &mut Streamer,
        frame: u64,
    ) -> Option<AssetError> {
        let NextBand::Loading(mut retry) = self.next_band else { return None };
        let fault = match loaded {
            Loaded::Done(band) => match self.opened.place(band, &mut self.pages, streamer, frame) {
                Ok(placed) => {
                    self.next_band = NextBand::Uploading(placed);
                    return None;
                }
                Err(error) => {
                    retry.give_up();
                    Some(error)
                }
            },
            Loaded::Failed(cause) => {
                retry.fail(frame, &cause).then(|| AssetError::file(&self.opened.name, cause))
            }
            Loaded::Withdrawn => None,
        };
        self.next_band = NextBand::Wanted(retry);
        self.has_faults |= fault.is_some();
        fault
    }

    /// Uploads more of a band, and draws from it once all is there.
    pub(super) fn upload_band(
        &mut self,
        streamer: &mut Streamer,
        io: &Io,
        frame: u64,
        bytes: &mut usize,
    ) {
        let NextBand::Uploading(placed) = &mut self.next_band else { return };
        if placed.upload(
            &self.head,
            &self.pages,
            frame,
            &mut Budget { arena: &streamer.arena, bytes },
        ) {
            std::mem::swap(placed, &mut self.hierarchy);
            streamer.arena.free(placed.quads.clone());
            streamer.listen(&self.pages);
            streamer.note_change();
            self.opened.index = self.hierarchy.hierarchy.index.clone();
            let replaced = std::mem::take(&mut self.next_band);
            io.spawn(move || drop(replaced));
        }
    }
}
