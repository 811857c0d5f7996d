//! What happens to the assets once a frame.

use super::version::Verdict;
use super::{AssetEvent, Assets, Entry, Next, ReadyAsset, entry_mut};
use crate::stream::Trouble;

/// Tables are uploaded by the render thread, so a frame takes no more than these.
const ADMISSIONS_PER_FRAME: usize = 64;
const TABLE_BYTES_PER_FRAME: usize = 2 << 20;

impl Assets {
    /// Runs once a frame, before any view. What is drawn changes here and nowhere else.
    pub(crate) fn prepare(&mut self, encoder: &mut wgpu::CommandEncoder) -> Vec<AssetEvent> {
        let mut events = Vec::new();
        self.streamer.begin_frame(encoder);
        while let Ok(opening) = self.openings.try_recv() {
            self.accept(opening);
        }
        self.admit_opened();
        for (key, trouble) in self.streamer.end_frame(encoder) {
            events.extend(self.face_trouble(key, trouble));
        }
        for fault in self.textures.prepare(encoder) {
            for entry in self.entries.iter_mut().flatten() {
                let id = entry.id;
                let blame = |it: &mut ReadyAsset| it.blame_mip(fault.handle, &fault.message);
                events.extend(entry.versions().find_map(blame).map(|it| AssetEvent::Fault(id, it)));
            }
        }
        // Last, so that nothing freed is reused before the next frame: the encoder of the frame
        // before may still be waiting for its submission.
        self.conclude(&mut events);

        for event in &events {
            if let AssetEvent::Failed(_, error) | AssetEvent::Fault(_, error) = event {
                tracing::warn!("{error}");
            }
            self.streamer.note_change();
        }
        events
    }

    fn admit_opened(&mut self) {
        let (mut admissions, mut table_bytes) = (ADMISSIONS_PER_FRAME, TABLE_BYTES_PER_FRAME);
        for &id in &self.busy {
            let Some(entry) = entry_mut(&mut self.entries, id) else { continue };
            entry.next = match entry.next.take() {
                Some(Next::Opened(opened)) if !entry.unloading => {
                    admissions -= 1;
                    let admitted =
                        ReadyAsset::admit(opened, &mut self.streamer, &mut self.textures);
                    Some(admitted.map_or_else(Next::Failed, Next::Admitted))
                }
                other => other,
            };
            if let Some(Next::Admitted(asset)) = &mut entry.next {
                asset.upload_tables(&self.streamer, &mut table_bytes);
            }
            if admissions == 0 || table_bytes == 0 {
                break;
            }
        }
    }

    fn face_trouble(&mut self, key: u32, trouble: Trouble) -> Option<AssetEvent> {
        let mut entries = self.entries.iter_mut().flatten();
        let entry = entries.find_map(|entry| {
            let owner = entry.versions().any(|version| version.owns_page(key));
            owner.then_some(entry)
        })?;
        let version = entry.versions().find(|version| version.owns_page(key))?;
        let error = match version.judge(key, trouble, &self.streamer)? {
            Verdict::Survivable(error) => return Some(AssetEvent::Fault(entry.id, error)),
            Verdict::Fatal(error) => error,
        };
        // A live root is read again only to move it in a shrinking pool.
        if let Some(live) = entry.live.take_if(|live| live.owns_page(key)) {
            live.retire(&mut self.streamer, &mut self.textures);
            entry.failure = Some(error.clone());
            return Some(AssetEvent::Failed(entry.id, error));
        }
        if let Some(Next::Admitted(next)) = entry.next.replace(Next::Failed(error)) {
            next.retire(&mut self.streamer, &mut self.textures);
        }
        None
    }

    /// Unloads, fails, or puts on screen whatever has come that far.
    fn conclude(&mut self, events: &mut Vec<AssetEvent>) {
        let Self { busy, entries, vacant, streamer, textures, .. } = self;
        busy.retain(|&id| {
            let Some(entry) = entry_mut(entries, id) else { return false };
            let mut retired = [None, None];
            match entry.next.take() {
                next if entry.unloading => {
                    retired[0] = entry.live.take();
                    if let Some(Next::Admitted(next)) = next {
                        retired[1] = Some(next);
                    }
                    entries[id.index()] = None;
                    vacant.push(id.index);
                    events.push(AssetEvent::Unloaded(id));
                }
                Some(Next::Failed(error)) if entry.live.is_some() => {
                    events.push(AssetEvent::Fault(id, error));
                }
                Some(Next::Failed(error)) => {
                    entry.failure = Some(error.clone());
                    events.push(AssetEvent::Failed(id, error));
                }
                Some(Next::Admitted(next)) if next.is_complete(streamer, textures) => {
                    (retired[0], entry.failure) = (entry.live.replace(next), None);
                    let replaced = retired[0].is_some();
                    events.push(if replaced {
                        AssetEvent::Reloaded(id)
                    } else {
                        AssetEvent::Ready(id)
                    });
                }
                next => {
                    entry.next = next;
                    return entry.next.is_some();
                }
            }
            retired.into_iter().flatten().for_each(|version| version.retire(streamer, textures));
            false
        });
    }
}

impl Entry {
    /// The versions that hold room on the GPU.
    fn versions(&mut self) -> impl Iterator<Item = &mut ReadyAsset> {
        let next = match &mut self.next {
            Some(Next::Admitted(next)) => Some(next),
            _ => None,
        };
        self.live.iter_mut().chain(next)
    }
}
