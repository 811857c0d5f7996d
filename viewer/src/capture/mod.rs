//! Everything that needs no display.

mod fidelity;
mod flip;
mod measure;
mod seen;
mod shots;
mod statistics;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use glam::UVec2;
use image::{ImageFormat, RgbImage};
use serde::Serialize;
use vgeo::asset::AssetEvent;
use vgeo::wgpu;
use vgeo_cook::batch::{Console, Observer};

use self::shots::ShotList;
use crate::cli::Arguments;
use crate::dashboard::Dashboard;
use crate::gpu::Gpu;
use crate::render::Viewer;
use crate::scene::{Content, Stage};

const DEFAULT_SIZE: UVec2 = UVec2::new(1920, 1080);

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { inputs, scene, cache, .. } = arguments;
    let console = Console::new();
    let shots = arguments.shots.as_deref().map(ShotList::read).transpose()?;
    let content = Content::cook(inputs, scene.as_deref(), cache.as_deref(), &console)?;
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let gpu = Gpu::new(&instance, None, arguments.device)?;
    let mut stage = Stage::new(&gpu, content, arguments.pool_mib, arguments.up, arguments.grid)?;
    arguments.turn_on_passes(&mut stage);

    let mut settings = arguments.settings(&stage, arguments.size.unwrap_or(DEFAULT_SIZE));
    // A measured crossover differs between runs, and with it a few pixels.
    if shots.is_some() || arguments.fidelity.is_some() || gpu.is_software() {
        settings.view.crossover_px.get_or_insert(stage.vgeo.crossover_px());
    }
    if let Some(fraction) = arguments.wall {
        stage.add_wall(fraction.0, &settings.pose, settings.size)?;
    }
    let viewer = &mut Viewer::new(&gpu, stage);
    viewer.dashboard = arguments.dashboard.map(Dashboard::start).transpose()?;

    if let Some(shots) = shots {
        report(arguments, &shots.capture(viewer, &settings, arguments)?)?;
    } else if let Some(heights) = &arguments.fidelity {
        let (across, folder) = (&arguments.across, arguments.output.as_deref());
        report(arguments, &fidelity::compare(viewer, &settings, across, heights, folder)?)?;
    } else {
        let (picture, statistics) = measure::capture(viewer, &settings, arguments)?;
        if let Some(path) = &arguments.png {
            save_png(&picture, path)?;
        }
        report(arguments, &statistics)?;
    }

    let mut faults = 0;
    for event in &viewer.stage.events {
        if let AssetEvent::Fault(_, fault) = event {
            console.warn(&fault.to_string());
            faults += 1;
        }
    }
    ensure!(faults == 0, "parts of the scene could not be read, and were drawn coarser");
    Ok(())
}

fn report(arguments: &Arguments, result: &(impl Serialize + std::fmt::Display)) -> Result<()> {
    if arguments.json {
        writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(result)?)?;
    } else {
        eprintln!("{result}");
    }
    Ok(())
}

/// Makes the folder too.
pub fn save_png(picture: &RgbImage, path: &Path) -> Result<()> {
    let save = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        picture.save_with_format(path, ImageFormat::Png)
    };
    save().with_context(|| path.display().to_string())
}
