//! Brings each frame's tile requests to the CPU, without waiting for them.

use crate::gpu::wgsl::texture::requests::TURNS;
use crate::gpu::{Gpu, Readbacks, Receipt, STORAGE};

/// The turn, and padding.
const HEADER_BYTES: usize = 16;
const MIN_WORDS: usize = 1 << 13;
/// Room for more tiles than the largest pool holds.
const MAX_WORDS: usize = 1 << 20;
/// The set's searches stay short while it has this many words for each request.
const WORDS_PER_REQUEST: usize = 4;

/// What came back from the last frame of one turn.
#[derive(Default)]
struct Report {
    set: Vec<u8>,
    requests: Vec<u32>,
    /// The last frame that gathered this turn with every request: the one after they were made.
    gathered: u64,
}

pub struct Requests {
    /// `TileRequests` of `texture/requests.wesl`.
    pub buffer: wgpu::Buffer,
    /// Each turn's number, to copy from: so the turn changes only if the frame is submitted.
    numbers: wgpu::Buffer,
    turn: u32,
    turn_receipt: Option<Receipt>,
    /// Each with the frame that gathered it.
    readbacks: Readbacks<u64>,
    reports: [Report; TURNS as usize],
}

fn create_buffer(gpu: &Gpu, words: usize) -> wgpu::Buffer {
    gpu.buffer("tile requests", (HEADER_BYTES + 4 * words) as u64, STORAGE)
}

impl Requests {
    pub fn new(gpu: &Gpu) -> Self {
        let numbers = gpu.buffer("tile request turns", 4 * u64::from(TURNS), STORAGE);
        gpu.queue.write_buffer(&numbers, 0, bytemuck::cast_slice(&Vec::from_iter(0..TURNS)));
        Self {
            buffer: create_buffer(gpu, MIN_WORDS),
            numbers,
            turn: 0,
            turn_receipt: None,
            readbacks: Readbacks::default(),
            reports: Default::default(),
        }
    }

    /// Whether every pixel has been heard from in this frame or a later one.
    pub fn are_known_since(&self, frame: u64) -> bool {
        self.reports.iter().all(|report| report.gathered > frame)
    }

    /// For each frame that has come back, hands over the latest requests of all turns, or `None` if
    /// they have not changed. Then reads back and clears those made since the last call, and begins
    /// the next turn. With too many frames in flight, the turn goes on until one comes back.
    pub fn exchange(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        frame: u64,
        mut observe: impl FnMut(Option<Vec<u32>>),
    ) {
        let mut wanted_words = 0;
        self.readbacks.collect(|gathered, bytes| {
            let (header, set) = bytes.split_at(HEADER_BYTES);
            let report = &mut self.reports[usize::from(header[0]) % TURNS as usize];
            let has_changed = set != report.set;
            if has_changed {
                let words = set.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                report.requests = words.filter(|&word| word != 0).collect();
                set.clone_into(&mut report.set);
            }
            let words = (report.requests.len() * WORDS_PER_REQUEST).min(MAX_WORDS);
            wanted_words = wanted_words.max(words);
            if 4 * words <= set.len() {
                report.gathered = report.gathered.max(gathered);
            }
            let all = self.reports.iter().flat_map(|report| &report.requests);
            observe(has_changed.then(|| all.copied().collect()));
        });
        if self.readbacks.is_full() {
            return;
        }
        self.readbacks.request(gpu, encoder, &self.buffer, self.buffer.size(), frame);
        if (HEADER_BYTES + 4 * wanted_words) as u64 > self.buffer.size() {
            self.buffer = create_buffer(gpu, wanted_words.next_power_of_two());
        }
        if !self.turn_receipt.replace(Receipt::of(encoder)).is_some_and(|last| last.was_dropped()) {
            self.turn = (self.turn + 1) % TURNS;
        }
        encoder.clear_buffer(&self.buffer, HEADER_BYTES as u64, None);
        encoder.copy_buffer_to_buffer(&self.numbers, 4 * u64::from(self.turn), &self.buffer, 0, 4);
    }
}
