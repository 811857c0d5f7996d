//! Times `build` on a folder of many small assets, and on a large folder that has not changed.

use clap::Parser;
use indicatif::HumanBytes;
use rayon::prelude::*;
use std::error::Error;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;
use vgeo_cook::batch::{self, Options, Status};

const SMALL_TRIANGLES: usize = 1000;
const UNCHANGED_RUNS: usize = 5;

#[derive(Parser)]
struct Args {
    /// Assets in each folder.
    #[arg(long, default_value_t = 1000)]
    assets: u64,
    /// Triangles of an asset in the large folder; the default makes a PLY of about 1 MB.
    #[arg(long, default_value_t = 56_000)]
    triangles: usize,
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    let cores = std::thread::available_parallelism()?.get();

    let small = tempfile::tempdir()?;
    generate(small.path(), args.assets, SMALL_TRIANGLES)?;
    let alone = seconds_to_build(small.path(), "alone", 1, Status::Cooked)?;
    let together = seconds_to_build(small.path(), "together", cores, Status::Cooked)?;
    println!("{} assets of {SMALL_TRIANGLES} triangles", args.assets);
    println!("  cooked on 1 thread: {alone:.2} s");
    println!("  cooked on {cores} threads: {together:.2} s, {:.1} times as fast", alone / together);

    let large = tempfile::tempdir()?;
    generate(large.path(), args.assets, args.triangles)?;
    let cold = seconds_to_build(large.path(), "cache", cores, Status::Cooked)?;
    let unchanged = |_| seconds_to_build(large.path(), "cache", 2, Status::Cached);
    let mut times = (0..UNCHANGED_RUNS).map(unchanged).collect::<Result<Vec<_>, _>>()?;
    times.sort_by(f64::total_cmp);
    let [sources, cache] =
        ["assets", "cache"].map(|folder| size_of_folder(&large.path().join(folder)));
    println!("{} assets of {} triangles, {sources} cooked to {cache}", args.assets, args.triangles);
    println!("  cooked on {cores} threads: {cold:.2} s");
    println!("  unchanged, on 2 threads: {:.2} s (median)", times[UNCHANGED_RUNS / 2]);
    Ok(())
}

fn generate(project: &Path, assets: u64, triangles: usize) -> std::io::Result<()> {
    (0..assets).into_par_iter().try_for_each(|seed| {
        let folder = project.join(format!("assets/{}", seed / 50));
        std::fs::create_dir_all(&folder)?;
        vgeo_testdata::save_ply(
            &vgeo_testdata::sculpt(triangles, seed),
            folder.join(format!("{seed}.ply")),
        )
    })
}

fn seconds_to_build(
    project: &Path,
    cache: &str,
    threads: usize,
    expected: Status,
) -> Result<f64, Box<dyn Error>> {
    let (inputs, output) = (vec![project.join("assets")], project.join(cache));
    let options =
        Options { inputs, output, jobs: NonZeroUsize::new(threads), ..Options::default() };
    let start = Instant::now();
    let summary = batch::build(&options, &())?;
    let seconds = start.elapsed().as_secs_f64();
    match summary.assets.iter().find(|asset| asset.status != expected) {
        Some(asset) => Err(format!("expected {expected:?}: {asset:?}").into()),
        None => Ok(seconds),
    }
}

fn size_of_folder(folder: &Path) -> HumanBytes {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    HumanBytes(files.flat_map(|file| file.metadata()).map(|file| file.len()).sum())
}
