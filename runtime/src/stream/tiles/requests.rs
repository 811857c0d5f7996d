//! Brings each frame's tile requests to the CPU, without waiting for them.

use crate::gpu::{Gpu, Readbacks, STORAGE};

const MIN_WORDS: usize = 1 << 13;
/// Room for more tiles than the largest pool holds.
const MAX_WORDS: usize = 1 << 20;
/// The set's searches stay short while it has this many words for each request.
const WORDS_PER_REQUEST: usize = 4;

pub struct Requests {
    /// The set of `texture/requests.wesl`.
    pub buffer: wgpu::Buffer,
    /// Each with the frame that gathered it, which is the one after its requests were made.
    readbacks: Readbacks<u64>,
    last_set: Vec<u8>,
    /// The last frame whose gathering has come back with every request.
    pub gathered: u64,
}

fn create_buffer(gpu: &Gpu, words: usize) -> wgpu::Buffer {
    gpu.buffer("tile requests", 4 * words as u64, STORAGE)
}

impl Requests {
    pub fn new(gpu: &Gpu) -> Self {
        let buffer = create_buffer(gpu, MIN_WORDS);
        Self { buffer, readbacks: Readbacks::default(), last_set: Vec::new(), gathered: 0 }
    }

    /// Hands over the frames that have come back, oldest first: their requests, or `None` for those
    /// of the frame before. Then reads back and clears the requests that were made since the last
    /// call. With too many frames in flight, they add up on the GPU until one comes back.
    pub fn exchange(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        frame: u64,
        mut observe: impl FnMut(Option<Vec<u32>>),
    ) {
        let mut wanted_words = 0;
        self.readbacks.collect(|gathered, set| {
            let changed = (set != self.last_set).then(|| {
                let words = set.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                Vec::from_iter(words.filter(|&word| word != 0))
            });
            let words = (changed.as_ref().map_or(0, Vec::len) * WORDS_PER_REQUEST).min(MAX_WORDS);
            if 4 * words > set.len() {
                wanted_words = wanted_words.max(words);
            } else {
                self.gathered = self.gathered.max(gathered);
                if changed.is_some() {
                    set.clone_into(&mut self.last_set);
                }
            }
            observe(changed);
        });
        let is_read = !self.readbacks.is_full();
        self.readbacks.request(gpu, encoder, &self.buffer, self.buffer.size(), frame);
        if 4 * wanted_words as u64 > self.buffer.size() {
            self.buffer = create_buffer(gpu, wanted_words.next_power_of_two());
        } else if is_read {
            encoder.clear_buffer(&self.buffer, 0, None);
        }
    }
}
