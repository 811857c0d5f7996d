//! What happens to the assets once a frame.

use super::version::Verdict;
use super::{AssetError, AssetEvent, Assets, Entry, Next, ReadyAsset, entry_mut};
use crate::stream::{Owner, Retry, Trouble};
use vgeo_format::PageId;

/// Tables are uploaded by the render thread, so a frame takes no more than these.
const ADMISSIONS_PER_FRAME: usize = 64;
const TABLE_BYTES_PER_FRAME: usize = 2 << 20;

impl Assets {
    /// Runs once a frame, before any view. What is drawn changes here and nowhere else.
    pub(crate) fn prepare(&mut self, encoder: &mut wgpu::CommandEncoder) -> Vec<AssetEvent> {
        let mut events = Vec::new();
        self.frame += 1;
        for owner in self.streamer.begin_frame(encoder) {
            self.want_band(owner);
        }
        self.wake_sleepers();
        self.accept_openings();
        self.accept_bands(&mut events);
        self.advance_tables();
        for (owner, page, trouble) in self.streamer.end_frame(encoder, &self.io) {
            events.extend(self.face_trouble(owner, page, trouble));
        }
        for fault in self.textures.prepare(encoder) {
            for entry in self.entries.iter_mut().flatten() {
                let id = entry.id;
                let blame = |it: &mut ReadyAsset| it.blame_tile(&fault);
                events.extend(entry.versions().find_map(blame).map(|it| AssetEvent::Fault(id, it)));
            }
        }
        // Last, so that nothing freed is reused before the next frame: the encoder of the frame
        // before may still be waiting for its submission.
        self.conclude(&mut events);
        self.io.end_frame();

        for event in &events {
            if let AssetEvent::Failed(_, error) | AssetEvent::Fault(_, error) = event {
                tracing::warn!("{error}");
            }
            self.note_change();
        }
        events
    }

    fn want_band(&mut self, Owner { asset, file }: Owner) {
        if let Some(entry) = &mut self.entries[asset as usize]
            && let Some(live) = entry.live.as_mut().filter(|live| live.pages.file() == file)
        {
            live.want_band();
            self.busy.insert(entry.id);
        }
    }

    /// Tries again what has failed for long.
    fn wake_sleepers(&mut self) {
        while let Some(&(_, id)) = self.sleeping.first().filter(|(due, _)| *due <= self.frame) {
            self.sleeping.pop_first();
            let Some(entry) = self.entry(id) else { continue };
            if entry.live.is_none() && entry.next.is_none() && entry.comeback.is_some() {
                self.read(id, None);
            }
            self.busy.insert(id);
        }
    }

    fn accept_bands(&mut self, events: &mut Vec<AssetEvent>) {
        for ((id, file), loaded) in self.bands.finished() {
            let live = entry_mut(&mut self.entries, id).and_then(|entry| entry.live.as_mut());
            if let Some(live) = live.filter(|live| live.pages.file() == file) {
                let fault = live.accept_band(loaded, &mut self.streamer, self.frame);
                events.extend(fault.map(|error| AssetEvent::Fault(id, error)));
            }
        }
    }

    /// Asks for heads and bands, and uploads those that have come.
    fn advance_tables(&mut self) {
        let (mut admissions, mut bytes) = (ADMISSIONS_PER_FRAME, TABLE_BYTES_PER_FRAME);
        let Self { busy, entries, streamer, textures, io, .. } = self;
        for &id in &*busy {
            let Some(entry) = entry_mut(entries, id).filter(|it| !it.unloading) else { continue };
            entry.ask(&mut self.openings, &self.manifests, self.frame);
            entry.next = match entry.next.take() {
                Some(Next::Opened(opened, band)) if admissions > 0 && bytes > 0 => {
                    admissions -= 1;
                    let admitted =
                        ReadyAsset::admit(id, (opened, band), streamer, textures, io, self.frame);
                    Some(admitted.map_or_else(Next::Failed, |asset| Next::Admitted(asset.into())))
                }
                other => other,
            };
            if let Some(Next::Admitted(asset)) = &mut entry.next {
                asset.upload_tables(streamer, self.frame, &mut bytes);
            }
            if let Some(live) = &mut entry.live {
                live.ask_for_band(&mut self.bands, id, self.frame);
                live.upload_band(streamer, io, self.frame, &mut bytes);
            }
        }
    }

    fn face_trouble(&mut self, owner: Owner, page: PageId, trouble: Trouble) -> Option<AssetEvent> {
        let entry = self.entries[owner.asset as usize].as_mut()?;
        let version = entry.versions().find(|version| version.pages.file() == owner.file)?;
        let error = match version.judge(page, trouble, &self.streamer)? {
            Verdict::Survivable(error) => return Some(AssetEvent::Fault(entry.id, error)),
            Verdict::Fatal(error) => error,
        };
        // A live root is read again only to move it in a shrinking pool.
        if let Some(live) = entry.live.take_if(|live| live.pages.file() == owner.file) {
            live.retire(&mut self.streamer, &mut self.textures, &self.io);
            self.busy.insert(entry.id);
            return entry.fail(error, self.frame);
        }
        if let Some(Next::Admitted(next)) = entry.next.replace(Next::Failed(error)) {
            next.retire(&mut self.streamer, &mut self.textures, &self.io);
        }
        None
    }

    /// Unloads, fails, or puts on screen whatever has come that far.
    fn conclude(&mut self, events: &mut Vec<AssetEvent>) {
        let Self { busy, sleeping, entries, vacant, streamer, textures, io, frame, .. } = self;
        busy.retain(|&id| {
            let Some(entry) = entry_mut(entries, id) else { return false };
            let mut retire = |version: ReadyAsset| version.retire(streamer, textures, io);
            if entry.unloading {
                entry.live.take().map(&mut retire);
                if let Some(Next::Admitted(next)) = entry.next.take() {
                    retire(*next);
                }
                entries[id.index()] = None;
                vacant.push(id.index);
                events.push(AssetEvent::Unloaded(id));
                return false;
            }
            match entry.next.take() {
                Some(Next::Failed(error)) if entry.live.is_some() => {
                    events.push(AssetEvent::Fault(id, error));
                }
                Some(Next::Failed(error)) => events.extend(entry.fail(error, *frame)),
                Some(Next::Admitted(next)) if next.is_complete(streamer, textures) => {
                    (entry.failure, entry.comeback) = (None, None);
                    streamer.listen(&next.pages);
                    events.push(match entry.live.replace(*next) {
                        Some(replaced) => {
                            replaced.retire(streamer, textures, io);
                            AssetEvent::Reloaded(id)
                        }
                        None => AssetEvent::Ready(id),
                    });
                }
                next => entry.next = next,
            }
            let comeback = entry.comeback.map(|retry| (retry.due(), false));
            match entry.live.as_ref().map_or(comeback, ReadyAsset::band_due) {
                _ if entry.next.is_some() => true,
                Some((_, true)) => true,
                due => {
                    sleeping
                        .extend(due.filter(|(due, _)| *due < u64::MAX).map(|(due, _)| (due, id)));
                    false
                }
            }
        });
    }
}

impl Entry {
    /// The versions that hold room on the GPU.
    fn versions(&mut self) -> impl Iterator<Item = &mut ReadyAsset> {
        let next = match &mut self.next {
            Some(Next::Admitted(next)) => Some(&mut **next),
            _ => None,
        };
        self.live.iter_mut().chain(next)
    }

    /// Notes that nothing can be drawn. A source that goes on failing is reported only once.
    fn fail(&mut self, error: AssetError, frame: u64) -> Option<AssetEvent> {
        let may_pass = matches!(&error, AssetError::File { cause, .. } if Retry::may_pass(cause));
        let is_news = !may_pass || self.comeback.is_none();
        self.comeback = may_pass.then(|| {
            let mut retry = self.comeback.unwrap_or(Retry::RARELY);
            retry.back_off(frame);
            retry
        });
        self.failure = Some(error.clone());
        is_news.then_some(AssetEvent::Failed(self.id, error))
    }
}
