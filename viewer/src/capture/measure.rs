//! Waits for streaming, then draws and times frames.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use glam::DQuat;
use image::RgbImage;
use vgeo::asset::AssetEvent;
use vgeo::shade::DebugView;

use super::statistics::{Samples, Statistics};
use crate::camera::Pose;
use crate::cli::Arguments;
use crate::render::{Effort, Settings, Viewer};

/// With fewer, the GPU idles between frames and lowers its clock.
const FRAMES_IN_FLIGHT: usize = 3;
/// Counters and feedback describe the frame before.
const LEAST_FRAMES_TO_SETTLE: u32 = 3;
const FRAMES_TO_MEASURE_CROSSOVER: u32 = 60;
/// Settling has failed when both of these pass with no gain in resident bytes.
const PATIENCE: (Duration, u32) = (Duration::from_secs(60), 200);

/// Draws until nothing more is loading, and returns how many frames that took.
pub fn settle(viewer: &mut Viewer, settings: &Settings) -> Result<u32> {
    let (mut most_resident, mut last_gain) = (0, (Instant::now(), 0));
    let mut frames = 0;
    while frames < LEAST_FRAMES_TO_SETTLE || !viewer.is_settled(settings) {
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
    for _ in 0..FRAMES_TO_MEASURE_CROSSOVER {
        let is_measured =
            settings.view.crossover_px.is_none() && settings.view.raster == vgeo::Raster::Auto;
        if is_measured && viewer.stage.vgeo.is_measuring_crossover() {
            viewer.draw(settings, Effort::Draft)?;
            viewer.gpu.wait(None)?;
        }
    }
    let mut samples = Samples::after_settling(viewer, settings, frames_to_settle);
    if settings.is_deferred() {
        for _ in 0..arguments.samples.saturating_sub(arguments.frames) {
            viewer.draw(settings, Effort::Picture)?;
        }
    }
    viewer.gpu.wait(None)?;

    samples.start(viewer);
    let mut in_flight = VecDeque::new();
    let mut current = *settings;
    for frame in 1..=arguments.frames {
        let start = Instant::now();
        if arguments.move_camera {
            current.pose = swung(&settings.pose, frame);
        }
        viewer.stage.bob(arguments.move_instances, frame)?;
        in_flight.push_back(viewer.draw(&current, Effort::Picture)?);
        samples.add_frame(viewer, start.elapsed());
        if in_flight.len() == FRAMES_IN_FLIGHT {
            viewer.gpu.wait(in_flight.pop_front().flatten())?;
        }
    }
    viewer.gpu.wait(None)?;
    samples.stop(viewer);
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
