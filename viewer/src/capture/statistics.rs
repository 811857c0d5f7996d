//! The figures of a capture.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use serde::Serialize;
use vgeo::stream::StreamingStats;

use crate::render::{Settings, VISIBILITY, Viewer};

/// Times are medians over the timed frames. GPU times are `None` on a device without timestamps.
#[derive(Serialize)]
pub struct Statistics {
    adapter: String,
    size: [u32; 2],
    scene_triangles: u64,
    selected_triangles: u64,
    shadow_triangles: u64,
    covered_pixels: usize,
    coverage: f64,
    overflows: u64,
    overflows_after_settle: u64,
    frames_to_settle: u32,
    frames: usize,
    cpu_ms: f64,
    cpu_ms_p99: f64,
    wall_ms: f64,
    visibility_ms: Option<f64>,
    gpu_ms: Option<f64>,
    passes: BTreeMap<String, f64>,
    runtime_passes: BTreeMap<String, f64>,
    crossover_px: f32,
    pool: Pool,
    counters: vgeo::Counters,
    shadows: Option<vgeo::shadow::ShadowStats>,
}

#[derive(Serialize)]
struct Pool {
    bytes: u64,
    evictions_after_settle: u64,
    #[serde(flatten)]
    streaming: StreamingStats,
}

impl fmt::Display for Statistics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { selected_triangles, scene_triangles, adapter, .. } = self;
        let ms = self.gpu_ms.unwrap_or(self.wall_ms);
        write!(
            out,
            "drew {selected_triangles} of {scene_triangles} triangles in {ms:.2} ms on {adapter}"
        )
    }
}

/// Gathers times while the timed frames run.
pub struct Samples {
    frames_to_settle: u32,
    overflows_before: u64,
    evictions_before: u64,
    /// In the runtime's count.
    timed: RangeInclusive<u64>,
    started: Instant,
    wall: Duration,
    cpu: Vec<f64>,
    gpu: Vec<f64>,
    passes: Series,
    runtime_passes: Series,
}

type Series = BTreeMap<String, Vec<f64>>;

impl Samples {
    pub fn after_settling(viewer: &Viewer, frames_to_settle: u32) -> Self {
        Self {
            frames_to_settle,
            overflows_before: overflows(viewer),
            evictions_before: viewer.stage.vgeo.assets().stats().evictions,
            timed: 0..=0,
            started: Instant::now(),
            wall: Duration::ZERO,
            cpu: Vec::new(),
            gpu: Vec::new(),
            passes: Series::new(),
            runtime_passes: Series::new(),
        }
    }

    /// The GPU must be idle here and at [`Self::stop`].
    pub fn start(&mut self, viewer: &mut Viewer) {
        viewer.take_times();
        self.timed = viewer.frames + 1..=u64::MAX;
        self.started = Instant::now();
    }

    pub fn add_frame(&mut self, viewer: &mut Viewer, cpu: Duration) {
        self.cpu.push(cpu.as_secs_f64() * 1e3);
        self.collect(viewer);
    }

    pub fn stop(&mut self, viewer: &mut Viewer) {
        self.wall = self.started.elapsed();
        self.timed = *self.timed.start()..=viewer.frames;
        self.collect(viewer);
    }

    fn collect(&mut self, viewer: &mut Viewer) {
        for frame in viewer.take_times() {
            self.gpu.push(frame.iter().map(|(_, ms)| ms).sum());
            frame
                .iter()
                .for_each(|(name, ms)| self.passes.entry(name.to_string()).or_default().push(*ms));
        }
        self.collect_runtime(viewer);
    }

    fn collect_runtime(&mut self, viewer: &mut Viewer) {
        for frame in viewer
            .stage
            .vgeo
            .take_timings()
            .iter()
            .filter(|frame| self.timed.contains(&frame.frame))
        {
            let mut sums = BTreeMap::<String, f64>::new();
            for pass in &frame.passes {
                let name = format!("{}.{}", pass.view, pass.name);
                *sums.entry(name.trim_start_matches('.').into()).or_default() += pass.ms();
            }
            sums.into_iter()
                .for_each(|(name, ms)| self.runtime_passes.entry(name).or_default().push(ms));
        }
    }

    pub fn finish(
        mut self,
        viewer: &mut Viewer,
        settings: &Settings,
        covered_pixels: usize,
    ) -> Statistics {
        self.collect_runtime(viewer);
        let medians = |series: Series| -> BTreeMap<_, _> {
            series.into_iter().filter_map(|(name, ms)| Some((name, quantile(&ms, 0.5)?))).collect()
        };
        let (vgeo, passes) = (&viewer.stage.vgeo, medians(self.passes));
        let (counters, streaming) = (viewer.view.stats().counters, vgeo.assets().stats());
        let (overflows, shadows) = (overflows(viewer), viewer.view.shadow_stats());
        Statistics {
            adapter: viewer.gpu.adapter.get_info().name,
            size: settings.size.into(),
            scene_triangles: vgeo.scene_triangles(),
            selected_triangles: counters.triangles,
            shadow_triangles: shadows.map_or(0, |shadows| shadows.triangles),
            covered_pixels,
            coverage: covered_pixels as f64 / f64::from(settings.size.element_product()),
            overflows,
            overflows_after_settle: overflows.saturating_sub(self.overflows_before),
            frames_to_settle: self.frames_to_settle,
            frames: self.cpu.len(),
            cpu_ms: quantile(&self.cpu, 0.5).unwrap_or_default(),
            cpu_ms_p99: quantile(&self.cpu, 0.99).unwrap_or_default(),
            wall_ms: self.wall.as_secs_f64() * 1e3 / self.cpu.len() as f64,
            visibility_ms: passes.get(VISIBILITY).copied(),
            gpu_ms: quantile(&self.gpu, 0.5),
            passes,
            runtime_passes: medians(self.runtime_passes),
            crossover_px: settings.view.crossover_px.unwrap_or(vgeo.crossover_px()),
            pool: Pool {
                bytes: streaming.pool_bytes,
                evictions_after_settle: streaming.evictions - self.evictions_before,
                streaming,
            },
            counters,
            shadows,
        }
    }
}

fn overflows(viewer: &Viewer) -> u64 {
    viewer.view.stats().overflows + viewer.view.shadow_stats().map_or(0, |it| it.overflows)
}

fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((values.len() as f64 * fraction) as usize).copied()
}
