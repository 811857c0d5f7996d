//! GPU time for each pass, read back without a stall.

use super::{Gpu, Readbacks, Receipt};
use std::collections::VecDeque;
use std::sync::Arc;
use wgpu::BufferUsages;

/// Passes that one frame can time.
const MOST_PASSES: u32 = 128;
/// Frames that wait for the host to take them.
const MOST_FRAMES: usize = 256;

/// The names under which the passes from instances to a visibility buffer are timed.
pub(crate) mod section {
    pub const INSTANCES: &str = "instances";
    pub const PREFETCH: &str = "prefetch";
    pub const CULL: &str = "cull";
    pub const RASTER: &str = "raster";
    pub const HARDWARE: &str = "hardware raster";
    pub const HIZ: &str = "hi-z";
    pub const RETEST: &str = "retest";
    pub const RASTER_RETESTED: &str = "raster retested";
    pub const RASTER_IDS: &str = "raster ids";
    pub const RASTER_BLENDED: &str = "raster blended";
    pub const TRACE_TILES: &str = "trace tiles";
    pub const RESOLVE_TILES: &str = "resolve tiles";
    pub const VISIBILITY: [&str; 10] = [
        CULL,
        TRACE_TILES,
        RASTER,
        HARDWARE,
        HIZ,
        RETEST,
        RASTER_RETESTED,
        RASTER_IDS,
        RASTER_BLENDED,
        RESOLVE_TILES,
    ];
}

/// When a pass ran on the GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct PassTime {
    /// The label of its view; empty for the passes that serve all views.
    pub view: Arc<str>,
    /// What it does.
    pub name: &'static str,
    /// Its start, from the start of the frame's first timed pass.
    pub start_ms: f64,
    /// Its end.
    pub end_ms: f64,
}

impl PassTime {
    /// How long it took.
    pub fn ms(&self) -> f64 {
        self.end_ms - self.start_ms
    }
}

/// The timed passes of one frame, in the order in which they were recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameTimes {
    /// How many times [`Renderer::prepare`](crate::Renderer::prepare) had been called.
    pub frame: u64,
    /// Its passes.
    pub passes: Vec<PassTime>,
}

impl FrameTimes {
    /// From the start of the first pass to the end of the last.
    pub fn total_ms(&self) -> f64 {
        span_ms(self.passes.iter())
    }

    /// From the start of a view's culling to the end of its raster, Hi-Z and gaps included.
    pub fn visibility_ms(&self, view: &str) -> f64 {
        let is_visibility = |name| section::VISIBILITY.contains(&name);
        span_ms(self.passes.iter().filter(|pass| &*pass.view == view && is_visibility(pass.name)))
    }

    /// Takes each pass's two ticks, and drops the passes that the device did not time: Metal leaves
    /// zeros or all ones where it could not sample.
    fn set_ticks(&mut self, ticks: &[[u64; 2]], tick_ms: f64) {
        let (mut ticks, mut first) = (ticks.iter(), None);
        self.passes.retain_mut(|pass| {
            let is_timed = |pair: &&[u64; 2]| pair.iter().all(|tick| ![0, u64::MAX].contains(tick));
            let Some(pair) = ticks.next().filter(is_timed) else { return false };
            let first = *first.get_or_insert(pair[0]);
            [pass.start_ms, pass.end_ms] =
                pair.map(|tick| tick.wrapping_sub(first) as i64 as f64 * tick_ms);
            true
        });
    }
}

fn span_ms<'a>(passes: impl Iterator<Item = &'a PassTime> + Clone) -> f64 {
    let start = passes.clone().map(|pass| pass.start_ms).fold(f64::INFINITY, f64::min);
    passes.map(|pass| pass.end_ms - start).fold(0.0, f64::max)
}

/// Two queries that time one pass. They must be written before the next `prepare`.
#[derive(Clone, Debug)]
pub struct Timestamps {
    queries: wgpu::QuerySet,
    first: u32,
}

impl Timestamps {
    /// For a compute pass.
    pub fn compute(&self) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(self.first),
            end_of_pass_write_index: Some(self.first + 1),
        }
    }

    /// For a render pass.
    pub fn render(&self) -> wgpu::RenderPassTimestampWrites<'_> {
        wgpu::RenderPassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(self.first),
            end_of_pass_write_index: Some(self.first + 1),
        }
    }
}

pub(crate) struct Timer {
    /// The query set and the buffer that it resolves into, on a device that has timestamps.
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    tick_ms: f64,
    current: FrameTimes,
    readbacks: Readbacks<FrameTimes>,
    finished: VecDeque<FrameTimes>,
    last_frame: Option<Receipt>,
    pub enabled: bool,
}

impl Timer {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let queries = device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            let set = device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("vgeo timestamps"),
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MOST_PASSES,
            });
            let resolved = device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("vgeo timestamps"),
                size: u64::from(2 * MOST_PASSES * wgpu::QUERY_SIZE),
                usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            });
            (set, resolved)
        });
        Self {
            queries,
            tick_ms: f64::from(queue.get_timestamp_period()) * 1e-6,
            current: FrameTimes { frame: 0, passes: Vec::new() },
            readbacks: Readbacks::default(),
            finished: VecDeque::new(),
            last_frame: None,
            enabled: false,
        }
    }

    pub fn is_available(&self) -> bool {
        self.queries.is_some()
    }

    /// Queries for a pass, if timing is on.
    pub fn pass(&mut self, view: Option<&Arc<str>>, name: &'static str) -> Option<Timestamps> {
        let index = self.current.passes.len() as u32;
        let (queries, _) = self.queries.as_ref().filter(|_| self.enabled && index < MOST_PASSES)?;
        let view = view.cloned().unwrap_or_default();
        self.current.passes.push(PassTime { view, name, start_ms: 0.0, end_ms: 0.0 });
        Some(Timestamps { queries: queries.clone(), first: 2 * index })
    }

    /// Sends the last frame's queries on their way, and shows `observe` the frames that are back.
    pub(super) fn begin_frame(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        mut observe: impl FnMut(&FrameTimes),
    ) {
        let frame = gpu.frame();
        let last = std::mem::replace(&mut self.current, FrameTimes { frame, passes: Vec::new() });
        if let Some((queries, resolved)) = &self.queries {
            // Resolving queries that were never written can hang the GPU.
            let receipt = self.last_frame.replace(Receipt::of(encoder));
            if !last.passes.is_empty() && !receipt.is_some_and(|it| it.was_dropped()) {
                encoder.resolve_query_set(queries, 0..2 * last.passes.len() as u32, resolved, 0);
                self.readbacks.request(gpu, encoder, resolved, resolved.size(), last);
            }
        }
        self.readbacks.collect(|mut times, bytes| {
            let ticks: Vec<[u64; 2]> =
                bytemuck::pod_collect_to_vec(&bytes[..16 * times.passes.len()]);
            times.set_ticks(&ticks, self.tick_ms);
            observe(&times);
            if times.passes.is_empty() {
                return;
            }
            if self.finished.len() == MOST_FRAMES {
                self.finished.pop_front();
            }
            self.finished.push_back(times);
        });
    }

    pub fn take(&mut self) -> Vec<FrameTimes> {
        self.finished.drain(..).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_that_the_device_did_not_time_are_left_out() {
        let pass = |name| PassTime { view: "main".into(), name, start_ms: 0.0, end_ms: 0.0 };
        let mut times = FrameTimes { frame: 1, passes: ["a", "b", "c", "d"].map(pass).into() };
        times.set_ticks(&[[0, 0], [1000, 1004], [1004, u64::MAX], [1006, 1010]], 0.5);
        let spans = Vec::from_iter(times.passes.iter().map(|it| (it.name, it.start_ms, it.end_ms)));
        assert_eq!(spans, [("b", 0.0, 2.0), ("d", 3.0, 5.0)]);
    }
}
