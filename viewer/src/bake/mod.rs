//! Traces the static scene on the CPU: the walls between the probes, which `global_illumination`
//! lights on the GPU, and for a bake also their light and the ambient occlusion.

mod bvh;
mod cache;
mod geometry;
mod irradiance;
mod lattice;
mod occlusion;
mod paint;
mod sampling;

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use glam::DAffine3;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use vgeo::format::ray::RayCaster;
use vgeo_cook::batch::{Console, Observer};

use self::geometry::Geometry;
use self::irradiance::PathTracer;
pub use self::irradiance::{Cube, Daylight};
pub use self::lattice::{Face, Lattice};
pub use self::occlusion::size as occlusion_size;
use crate::render::Light;
use crate::scene::{LightEntry, MeshEntry, Sun};

/// What never moves, in a form that can go to another thread.
pub struct StaticScene {
    pub models: Vec<Model>,
    pub meshes: Vec<MeshEntry>,
    pub lights: Vec<LightEntry>,
    /// Where bakes are kept.
    pub cache: Option<PathBuf>,
}

pub struct Model {
    pub file: RayCaster,
    pub part: Option<String>,
    pub placements: Vec<DAffine3>,
}

/// What to trace. The same request has the same answer.
#[derive(Clone, Copy, PartialEq)]
pub struct Request {
    /// Of the stage.
    pub layout: u64,
    pub lattice: Lattice,
    pub bounces: u32,
    pub paths: usize,
    /// `None` asks for the walls alone.
    pub baked_for: Option<Sun>,
}

pub struct Traced {
    /// Each probe's word, and then each one's eight diagonal planes.
    pub walls: Vec<u32>,
    pub faces: Vec<[Face; 6]>,
    pub baked: Option<Baked>,
}

pub struct Baked {
    pub cubes: Vec<Cube>,
    /// The texels of [`occlusion_size`].
    pub occlusion: Vec<[u8; 2]>,
}

/// A trace on other threads. It stops when this is dropped.
pub struct Job {
    thread: JoinHandle<Result<Traced>>,
    progress: Running,
}

struct Running(ProgressBar);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

impl Job {
    /// A bake needs the `daylight` of its sun.
    pub fn start(scene: StaticScene, request: Request, daylight: Option<Daylight>) -> Result<Self> {
        let style =
            ProgressStyle::with_template("{msg:>10} [{bar:30.green}] {percent:>3}%  {elapsed}")?;
        let bar = ProgressBar::new(1).with_style(style.progress_chars("=> ")).with_message("cuts");
        let progress = Progress(bar.clone());
        let thread = std::thread::Builder::new().spawn(move || match daylight {
            Some(daylight) => cached_bake(&scene, &request, &daylight, &progress),
            None => trace(&scene, &request, None, &progress),
        })?;
        Ok(Self { thread, progress: Running(bar) })
    }

    /// The step that it is at, and how much of that is done.
    pub fn progress(&self) -> (String, f32) {
        let bar = &self.progress.0;
        (bar.message(), bar.position() as f32 / bar.length().unwrap_or(1) as f32)
    }

    pub fn is_done(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn wait(self) -> Result<Traced> {
        self.thread.join().map_err(|_| anyhow!("tracing the probes failed"))?
    }
}

fn cached_bake(
    scene: &StaticScene,
    request: &Request,
    daylight: &Daylight,
    progress: &Progress,
) -> Result<Traced> {
    let path = scene.cache.as_ref().map(|it| cache::path(it, scene, request)).transpose()?;
    if let Some(traced) = path.as_ref().and_then(|path| cache::load(path, &request.lattice)) {
        return Ok(traced);
    }
    let traced = trace(scene, request, Some(daylight), progress)?;
    progress.0.finish_and_clear();
    let console = Console::new();
    console.line(&format!("baked {} probes", traced.faces.len()));
    if let Some(path) = path
        && let Err(error) = cache::save(&path, &traced)
    {
        console.warn(&format!("the bake is not kept: {}: {error}", path.display()));
    }
    Ok(traced)
}

fn trace(
    scene: &StaticScene,
    &Request { ref lattice, bounces, paths, .. }: &Request,
    daylight: Option<&Daylight>,
    progress: &Progress,
) -> Result<Traced> {
    let geometry = &Geometry::new(scene, lattice)?;
    let place = |probe| lattice.place(probe).as_vec3();
    let links = progress.map("walls", lattice.probes(), |probe, random| {
        lattice::links(geometry, place(probe), random)
    })?;
    let (mut walls, faces, diagonals): (Vec<_>, _, Vec<_>) = links.into_iter().collect();
    walls.extend(diagonals.as_flattened());
    let Some(daylight) = daylight else { return Ok(Traced { walls, faces, baked: None }) };

    let lights = scene.lights.iter().map(|entry| Light::new(entry, lattice.origin)).collect();
    let tracer =
        PathTracer { geometry, daylight, lights, cell: lattice.cell as f32, bounces, paths };
    let cubes = progress.map("probes", lattice.probes(), |probe, random| {
        let is_buried = walls[probe] & lattice::BURIED != 0;
        if is_buried { Cube::default() } else { tracer.cube(place(probe), random) }
    })?;
    let cubes = irradiance::smoothed(&cubes, &walls, lattice);
    let occlusion = occlusion::trace(geometry, lattice, progress)?;
    Ok(Traced { walls, faces, baked: Some(Baked { cubes, occlusion }) })
}

struct Progress(ProgressBar);

impl Progress {
    /// Runs one step on all cores. Each item has random numbers of its own, so that the result is
    /// the same on any number of them.
    fn map<T: Send>(
        &self,
        step: &'static str,
        count: usize,
        work: impl Fn(usize, &mut Rng) -> T + Sync,
    ) -> Result<Vec<T>> {
        const BATCH: usize = 64;
        self.0.set_message(step);
        self.0.set_length(count.div_ceil(BATCH) as u64);
        self.0.set_position(0);
        let item = |index: usize| {
            if index.is_multiple_of(BATCH) {
                ensure!(!self.0.is_finished(), "the trace was stopped");
                self.0.inc(1);
            }
            Ok(work(index, &mut Rng::with_seed(index as u64).fork()))
        };
        (0..count).into_par_iter().map(item).collect()
    }
}
