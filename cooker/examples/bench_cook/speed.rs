//! Time and peak memory, each program in a process of its own.

use crate::peer::Peer;
use crate::{Result, load};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};
use vgeo_cook::batch;
use vgeo_cook::format::{Manifest, Reader};

/// What a child process prints.
#[derive(Serialize, Deserialize)]
struct Times {
    wall: f64,
    processor: f64,
}

/// `memory` is a budget in MiB, and `with_peer` has clusterlod build the same meshes.
pub fn compare(source: &Path, memory: Option<u64>, with_peer: bool) -> Result<()> {
    // Not the system's temporary folder, which may be in memory.
    let cache = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
    let budget = memory.map(|mebibytes| format!("--memory={mebibytes}"));
    let arguments = [source.as_os_str(), cache.path().as_os_str()];
    let (cook, peak) =
        run_alone("cook-alone", arguments.into_iter().chain(budget.iter().map(OsStr::new)))?;

    let (mut models, mut triangles, mut bytes, mut hashes) = (Vec::new(), 0.0, 0.0, Vec::new());
    for (name, entry) in Manifest::load(cache.path())?.assets {
        let file = cache.path().join(entry.file);
        let reader = Reader::open(&file)?;
        triangles += reader.tables().source_triangles() as f64;
        bytes += file.metadata()?.len() as f64;
        hashes.extend(reader.content_hash().0);
        models.push(if source.is_dir() { source.join(name) } else { source.into() });
    }
    println!("{}: {triangles} triangles", source.display());
    println!(
        "  vgeo, {} threads: {:.2} s, {:.2} processor s, {:.1} us a triangle, peak {peak} MiB",
        rayon::current_num_threads(),
        cook.wall,
        cook.processor,
        cook.processor / triangles * 1e6
    );
    println!("  {:.2} bytes a triangle, hash {:.8}", bytes / triangles, blake3::hash(&hashes));
    if with_peer {
        let (peer, peak) = run_alone("peer-alone", models.iter().map(|it| it.as_os_str()))?;
        println!(
            "  clusterlod, 1 thread, building alone: {:.2} processor s, peak {peak} MiB; vgeo takes {:.2} times that time",
            peer.processor,
            cook.processor / peer.processor
        );
    }
    Ok(())
}

/// The times that a child prints, and its peak resident memory in MiB, sampled every millisecond.
fn run_alone<'a>(
    measure: &str,
    arguments: impl Iterator<Item = &'a OsStr>,
) -> Result<(Times, u64)> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command.arg(measure).args(arguments).stdout(Stdio::piped()).spawn()?;
    let (mut system, mut peak) = (System::new()?, 0);
    while child.try_wait()?.is_none() {
        peak = peak.max(read(&mut system, child.id(), Process::memory));
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok((serde_json::from_slice(&child.wait_with_output()?.stdout)?, peak >> 20))
}

fn read(system: &mut System, process: u32, figure: fn(&Process) -> u64) -> u64 {
    let (pid, kind) = (Pid::from_u32(process), ProcessRefreshKind::nothing().without_tasks());
    let kind = kind.with_memory().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
    system.process(pid).map_or(0, figure)
}

fn print_times(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut system = System::new()?;
    let mut used = || read(&mut system, std::process::id(), Process::accumulated_cpu_time);
    let (start, before) = (Instant::now(), used());
    work()?;
    let (wall, processor) = (start.elapsed().as_secs_f64(), (used() - before) as f64 / 1e3);
    println!("{}", serde_json::to_string(&Times { wall, processor })?);
    Ok(())
}

/// All that `vgeo-cook build` does.
pub fn cook_alone(source: &Path, cache: &Path, memory: Option<u64>) -> Result<()> {
    let (inputs, memory) = (vec![source.into()], memory.map(|mebibytes| mebibytes << 20));
    let options = batch::Options { inputs, output: cache.into(), memory, ..Default::default() };
    print_times(|| match batch::build(&options, &())?.failures().next() {
        Some(failure) => Err(format!("{}: {}", failure.source, failure.message).into()),
        None => Ok(()),
    })
}

/// Each mesh once, however many instances it has, as in a cook.
pub fn peer_alone(models: &[PathBuf]) -> Result<()> {
    let scenes: Vec<_> = models.iter().map(|model| load(model)).collect::<Result<_>>()?;
    let meshes = scenes.into_iter().flat_map(|scene| scene.meshes);
    print_times(|| {
        let shown = meshes.filter(|mesh| !mesh.triangles.is_empty());
        shown.for_each(|mesh| drop(Peer::build(mesh.positions, &mesh.triangles)));
        Ok(())
    })
}
