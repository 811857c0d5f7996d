//! Waits for streaming, then draws and times frames.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use glam::DQuat;
use image::RgbImage;
use vgeo::asset::AssetEvent;
use vgeo::shade::DebugView;
use vgeo::wgpu::SubmissionIndex;

use super::statistics::{Samples, Statistics};
use crate::camera::Pose;
use crate::cli::Arguments;
use crate::gpu::Gpu;
use crate::render::{Effort, Settings, Viewer};

/// With fewer, the GPU idles between frames and lowers its clock.
const FRAMES_IN_FLIGHT: usize = 3;
/// Counters and feedback describe the frame before.
const LEAST_FRAMES_TO_SETTLE: u32 = 3;
/// A GPU that has idled through a long cook takes about half a second to raise its clock.
const WARM_UP: Duration = Duration::from_secs(1);
/// Timing the runtime's steps parts them into passes, which slows a GPU by some 7 µs each. So only one
/// frame in this many does, and the medians are of frames as a host draws them.
const FRAMES_A_BREAKDOWN: u32 = 4;
const SUN_STEP_DEGREES: f64 = 0.02;
/// Settling has failed when both of these pass with no gain in resident bytes.
const PATIENCE: (Duration, u32) = (Duration::from_secs(60), 200);
/// How far the water moves in each frame of `--move-camera`.
const MOVING_FRAME_SECONDS: f64 = 1.0 / 60.0;

/// Draws until nothing more is loading, and returns how many frames that took.
pub fn settle(viewer: &mut Viewer, settings: &Settings) -> Result<u32> {
    let (mut most_resident, mut last_gain) = (0, (Instant::now(), 0));
    let mut frames = 0;
    while frames < LEAST_FRAMES_TO_SETTLE || !viewer.is_settled() {
        viewer.draw(settings, Effort::Draft)?;
        viewer.gpu.wait(None)?;
        frames += 1;
        for event in &viewer.stage.events {
            if let AssetEvent::Failed(_, error) = event {
                bail!(error.clone());
            }
        }
        let resident = viewer.stage.vgeo.assets().stats().resident_bytes;
        if resident > most_resident {
            (most_resident, last_gain) = (resident, (Instant::now(), frames));
        }
        let is_stuck = last_gain.0.elapsed() > PATIENCE.0 && frames - last_gain.1 > PATIENCE.1;
        ensure!(!is_stuck, "streaming has not settled after {frames} frames");
    }
    Ok(frames)
}

/// Settles, and fails if the source's own triangles were asked for and do not all fit.
pub fn settle_whole(viewer: &mut Viewer, settings: &Settings) -> Result<()> {
    settle(viewer, settings)?;
    let is_whole =
        viewer.stage.vgeo.assets().tau_scale() == 1.0 && viewer.view.stats().tau_scale == 1.0;
    ensure!(
        is_whole || settings.view.tau > 0.0,
        "the source does not fit the pool or the device; raise --pool-mib"
    );
    Ok(())
}

/// Keeps the GPU busy, during which the runtime also measures its raster crossover.
fn warm_up(viewer: &mut Viewer, settings: &Settings) -> Result<()> {
    let (start, mut in_flight) = (Instant::now(), InFlight::default());
    while start.elapsed() < WARM_UP {
        in_flight.push(viewer.draw(settings, Effort::Draft)?, &viewer.gpu)?;
        viewer.take_times();
    }
    Ok(())
}

#[derive(Default)]
struct InFlight(VecDeque<Option<SubmissionIndex>>);

impl InFlight {
    /// Waits for the oldest frame, once there are enough behind it.
    fn push(&mut self, submission: Option<SubmissionIndex>, gpu: &Gpu) -> Result<()> {
        self.0.push_back(submission);
        if self.0.len() == FRAMES_IN_FLIGHT {
            gpu.wait(self.0.pop_front().flatten())?;
        }
        Ok(())
    }
}

/// The pixels whose centres virtual geometry covers.
pub fn mask(viewer: &mut Viewer, settings: &Settings) -> Result<Vec<bool>> {
    let settings = Settings { debug: Some(DebugView::Mask), bounds: false, ..*settings };
    viewer.draw(&settings, Effort::Picture)?;
    Ok(viewer.picture()?.pixels().map(|pixel| pixel[0] > 127).collect())
}

/// One settled picture, with the medians of the timed frames that end in it.
pub fn capture(
    viewer: &mut Viewer,
    settings: &Settings,
    arguments: &Arguments,
) -> Result<(RgbImage, Statistics)> {
    let frames_to_settle = settle(viewer, settings)?;
    // Shots are wanted for their pictures, and a second for each would add up.
    if arguments.shots.is_none() && !viewer.gpu.is_software() {
        warm_up(viewer, settings)?;
    }
    let mut samples = Samples::after_settling(viewer, frames_to_settle);
    if settings.is_deferred() {
        for _ in 0..arguments.samples.saturating_sub(arguments.frames) {
            viewer.draw(settings, Effort::Picture)?;
        }
    }
    viewer.gpu.wait(None)?;

    let moving = viewer.stage.spread_instances(arguments.move_instances);
    samples.start(viewer);
    let mut in_flight = InFlight::default();
    let mut current = *settings;
    for frame in 1..=arguments.frames {
        let start = Instant::now();
        if arguments.move_camera {
            current.pose = swung(&settings.pose, frame);
            viewer.stage.time += MOVING_FRAME_SECONDS;
        }
        if arguments.move_sun {
            current.sun.azimuth.0 += SUN_STEP_DEGREES;
        }
        viewer.stage.bob(&moving, frame)?;
        viewer.stage.vgeo.set_timing(frame % FRAMES_A_BREAKDOWN == 1);
        let submission = viewer.draw(&current, Effort::Picture)?;
        samples.add_frame(viewer, start.elapsed());
        in_flight.push(submission, &viewer.gpu)?;
    }
    viewer.gpu.wait(None)?;
    samples.stop(viewer);
    viewer.stage.vgeo.set_timing(true);
    let picture = viewer.picture()?;

    // This frame also brings back the last timed frame's counters.
    let covered = mask(viewer, &current)?.into_iter().filter(|&covered| covered).count();
    Ok((picture, samples.finish(viewer, &current, covered)))
}

/// Up to 17 degrees to either side of the start, at up to half a degree a frame.
fn swung(pose: &Pose, frame: u32) -> Pose {
    let turn = DQuat::from_rotation_y((f64::from(frame) * 0.03).sin() * 0.3);
    Pose { eye: pose.target + turn * (pose.eye - pose.target), ..*pose }
}
