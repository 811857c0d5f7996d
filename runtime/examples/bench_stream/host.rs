//! A host's frame loop, with two frames in flight and a stopwatch on the render thread.

use crate::stage::{Stage, StagedFile};
use anyhow::{Context, Result, bail};
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use vgeo::asset::{AssetEvent, AssetId, Assets};
use vgeo::stream::{StreamingDescriptor, StreamingStats};
use vgeo::{Camera, Renderer, RendererDescriptor, View, wgpu};
pub use vgeo_rig::Gpu;

pub const DEFAULT_POOL_BYTES: u64 = 512 << 20;
pub const SIXTY_HERTZ: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// The render thread's time in one frame, from its start.
#[derive(Clone, Copy)]
pub struct Cost {
    /// To the end of `prepare`, which holds all of streaming.
    pub prepared: Duration,
    /// To the end of `rasterize`.
    pub recorded: Duration,
    /// To the end of wgpu's `finish` and `submit`.
    pub submitted: Duration,
    /// Pages were loading.
    pub streaming: bool,
}

pub struct Host {
    gpu: Gpu,
    pub renderer: Renderer,
    pub view: View,
    /// A frame starts no sooner than this after the last.
    pub pace: Duration,
    /// The number of the last frame, as the view's figures count.
    pub frame: u64,
    last_start: Instant,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
}

impl Host {
    pub fn empty(gpu: &Gpu, streaming: StreamingDescriptor) -> Self {
        let descriptor = RendererDescriptor { streaming, ..Default::default() };
        let mut renderer = Renderer::new(&gpu.device, &gpu.queue, &descriptor);
        let view = renderer.create_view(&Default::default());
        let (pace, last_start, in_flight) = (Duration::ZERO, Instant::now(), VecDeque::new());
        Self { gpu: gpu.clone(), renderer, view, pace, frame: 0, last_start, in_flight }
    }

    /// Opens the stage's files by their source paths.
    pub fn new(gpu: &Gpu, stage: &Stage, pool_bytes: u64) -> Result<Self> {
        let mut host = Self::empty(gpu, StreamingDescriptor { pool_bytes, ..Default::default() });
        host.stage(stage, |assets, file| Ok(assets.open_cooked(&stage.folder, &file.source)?))?;
        Ok(host)
    }

    pub fn stage(
        &mut self,
        stage: &Stage,
        mut open: impl FnMut(&mut Assets, &StagedFile) -> Result<AssetId>,
    ) -> Result<()> {
        self.view.settings.tau = stage.tau;
        for file in &stage.files {
            let asset = open(self.renderer.assets_mut(), file)?;
            self.renderer.place(asset, file.transform)?;
        }
        Ok(())
    }

    pub fn stats(&self) -> StreamingStats {
        self.renderer.assets().stats()
    }

    pub fn draw(&mut self, camera: &Camera) -> Result<Cost> {
        std::thread::sleep(self.pace.saturating_sub(self.last_start.elapsed()));
        let start = Instant::now();
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let events = self.renderer.prepare(&mut encoder);
        let prepared = start.elapsed();
        self.renderer.rasterize(&mut encoder, &mut self.view, camera)?;
        let recorded = start.elapsed();
        self.in_flight.extend(self.gpu.queue.submit([encoder.finish()]));
        let submitted = start.elapsed();

        (self.frame, self.last_start) = (self.frame + 1, start);
        for event in events {
            if let AssetEvent::Failed(_, error) | AssetEvent::Fault(_, error) = event {
                bail!(error);
            }
        }
        if self.in_flight.len() > 1 {
            let submission_index = self.in_flight.pop_front();
            self.gpu.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        }
        Ok(Cost { prepared, recorded, submitted, streaming: self.stats().loading_bytes > 0 })
    }

    /// Draws until streaming is at rest and the view's figures show it. Returns the frames to rest.
    pub fn settle(&mut self, camera: &Camera) -> Result<u64> {
        let (start, first) = (Instant::now(), self.frame);
        self.draw(camera)?;
        while !(self.renderer.assets().is_settled() && self.view.is_settled()) {
            if start.elapsed() > Duration::from_secs(20) && self.frame > first + 300 {
                bail!("streaming does not settle: {:?}", self.stats());
            }
            self.draw(camera)?;
        }
        let settled = self.frame;
        while self.view.stats().frame < settled {
            self.draw(camera)?;
        }
        Ok(settled - first)
    }

    /// Draws past the frames that time the rasterizers, and past requests that still stand.
    pub fn rest(&mut self, camera: &Camera) -> Result<()> {
        self.settle(camera)?;
        let most = if self.renderer.is_measuring_crossover() { 40 } else { 8 };
        (0..most).try_for_each(|_| self.draw(camera).map(drop))
    }

    /// Each pixel's depth in the last frame.
    pub fn depths(&self) -> Result<Vec<f32>> {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let snapshot = self.renderer.snapshot(&mut encoder, &self.view);
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(snapshot.and_then(|mut it| it.try_read()).context("the picture did not arrive")?.depth)
    }
}
