//! Measures streaming on a generated world, and on one scan with a 4 MiB pool.
//!
//! `cargo run --release -p vgeo --example bench_stream -- --scan dragon.ply`

mod figures;
mod host;
mod stage;
mod world;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::path::PathBuf;
use std::process::Command;
use vgeo::glam::UVec2;

/// Measures streaming on a generated world, and on one scan with a 4 MiB pool.
#[derive(Parser)]
struct Options {
    /// Keeps the cooked world here, and uses the one that is here. By default it is temporary.
    #[arg(long)]
    world: Option<PathBuf>,
    /// The model for the small pool, such as the Stanford dragon. By default a generated sculpt.
    #[arg(long)]
    scan: Option<PathBuf>,
    /// The world has at least this many different assets.
    #[arg(long, default_value_t = 200)]
    assets: usize,
    /// The world's cache has at least this many megabytes.
    #[arg(long, default_value_t = 1000)]
    megabytes: u64,
    /// The triangles of each generated asset.
    #[arg(long, default_value_t = 400_000)]
    triangles: usize,
    /// The height of the 16:9 picture.
    #[arg(long, default_value_t = 1080)]
    height: u32,
    /// The threshold in pixels.
    #[arg(long, default_value_t = 1.0)]
    tau: f32,
    /// The pool of the scan, in KiB.
    #[arg(long, default_value_t = 4096)]
    scan_pool_kib: u64,
    /// The length of each still and each flight.
    #[arg(long, default_value_t = 300)]
    frames: u32,
    /// The length of the flight that watches memory.
    #[arg(long, default_value_t = 100_000)]
    soak_frames: u32,
    /// Only times the growth of the pool, on copies of this cooked file.
    #[arg(long, value_name = "FILE")]
    growth: Option<PathBuf>,
    /// Only cooks the world.
    #[arg(long, requires = "world")]
    cook_only: bool,
}

impl Options {
    fn size(&self) -> UVec2 {
        UVec2::new(self.height * 16 / 9, self.height)
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(file) = &options.growth {
        return figures::growth(
            &host::Gpu::asking(vgeo::wanted_features, vgeo::wanted_limits),
            file,
        );
    }
    let temporary = tempfile::tempdir()?;
    let folder = options.world.as_deref().unwrap_or(temporary.path());
    if options.cook_only {
        return world::cook(folder, &options);
    }
    if !world::is_cooked(folder) {
        // In a process of its own, or the cooker's freed heap would hide any growth of ours.
        let mut cook = Command::new(std::env::current_exe()?);
        cook.args(std::env::args_os().skip(1)).arg("--cook-only");
        if options.world.is_none() {
            cook.arg("--world").arg(folder);
        }
        ensure!(cook.status().context("cannot start the cook")?.success(), "the cook failed");
    }

    let gpu = host::Gpu::asking(vgeo::wanted_features, vgeo::wanted_limits);
    let (world, scan) = stage::load(folder, &options)?;
    println!("{}, {}, tau {}", vgeo_rig::ADAPTER.get_info().name, options.size(), options.tau);
    figures::memory_by_cache_size(&gpu, &world)?;
    figures::opening(&gpu, &world)?;
    figures::growth(&gpu, &scan.files[0].path)?;

    println!("\nWorld: {} assets, {:.0} MB", world.files.len(), world.bytes() as f64 / 1e6);
    let small_pool = figures::still_camera(&gpu, &world, None)?;
    for pool_bytes in [host::DEFAULT_POOL_BYTES, small_pool] {
        figures::teleports(&gpu, &world, pool_bytes)?;
        figures::flight(&gpu, &world, pool_bytes)?;
    }
    figures::slow_source(&gpu, &world, host::DEFAULT_POOL_BYTES)?;

    let scan_pool = options.scan_pool_kib << 10;
    println!("\nScan: {}, {:.1} MB", scan.files[0].source, scan.bytes() as f64 / 1e6);
    figures::still_camera(&gpu, &scan, Some(scan_pool))?;
    figures::teleports(&gpu, &scan, scan_pool)?;
    figures::flight(&gpu, &scan, scan_pool)?;
    figures::slow_source(&gpu, &scan, scan_pool)?;

    println!();
    figures::soak(&gpu, &world, options.soak_frames)
}
