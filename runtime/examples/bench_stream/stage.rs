//! The two scenes, and the cameras that visit them.

use crate::{Options, world};
use anyhow::Result;
use std::f64::consts::TAU;
use std::path::{Path, PathBuf};
use vgeo::Camera;
use vgeo::format::{Manifest, Reader};
use vgeo::glam::{DAffine3, DVec3, UVec2, dvec3};

/// Assets are scaled to a longest side of 1, and stand this far apart.
const SPACING: f64 = 1.5;

#[derive(Clone)]
pub struct StagedFile {
    pub source: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub transform: DAffine3,
}

#[derive(Clone)]
pub struct Stage {
    pub folder: PathBuf,
    pub files: Vec<StagedFile>,
    pub size: UVec2,
    pub tau: f32,
    pub frames: u32,
    /// Assets along a side of the square.
    side: usize,
}

/// The world, and the scan. Reading every file once also warms the file cache.
pub fn load(folder: &Path, options: &Options) -> Result<(Stage, Stage)> {
    let assets = Manifest::load(folder)?.assets.into_iter();
    let (world, scan) = assets.partition(|(source, _)| source.starts_with(world::PREFIX));
    let stage = |assets: Vec<(String, vgeo::format::ManifestEntry)>| -> Result<Stage> {
        let side = (assets.len() as f64).sqrt().ceil() as usize;
        let mut files = Vec::new();
        for (index, (source, entry)) in assets.into_iter().enumerate() {
            let path = folder.join(entry.file);
            let bytes = std::io::copy(&mut std::fs::File::open(&path)?, &mut std::io::sink())?;
            let [min, max] = Reader::open(&path)?.tables().bounds;
            let cell = [index % side, index / side].map(|at| at as f64 - (side - 1) as f64 / 2.0);
            let transform = DAffine3::from_translation(dvec3(cell[0], 0.0, cell[1]) * SPACING)
                * DAffine3::from_scale(DVec3::splat(1.0 / (max - min).max_element()))
                * DAffine3::from_translation(-min.midpoint(max));
            files.push(StagedFile { source, path, bytes, transform });
        }
        let Options { tau, frames, .. } = *options;
        Ok(Stage { folder: folder.into(), files, size: options.size(), tau, frames, side })
    };
    Ok((stage(world)?, stage(scan)?))
}

impl Stage {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }

    /// A camera on a closed path, `turns` along it: low over the world, or close around the scan.
    pub fn camera(&self, turns: f64) -> Camera {
        let around = |turns: f64| dvec3((turns * TAU).sin(), 0.0, (turns * TAU).cos());
        let (eye, target) = if self.side == 1 {
            let distance = 0.75 + 0.15 * (2.0 * turns * TAU).cos();
            (around(turns) * distance + DVec3::Y * 0.1, DVec3::ZERO)
        } else {
            let eye = around(turns) * (self.side as f64 * SPACING * 0.35) + DVec3::Y * 0.9;
            (eye, eye + around(turns + 0.3) - DVec3::Y * 0.4)
        };
        Camera::look_at(eye, target, 60f32.to_radians(), 0.05, self.size)
    }
}
