//! Wall time and peak memory, each builder in a process of its own.

use crate::peer::Peer;
use crate::{Result, flatten, load};
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use vgeo_cook::Settings;
use vgeo_cook::format::{PageId, Reader};

/// The memory that a cook may take whatever its size.
const FIXED_BYTES: f64 = (100 << 20) as f64;

pub fn compare(source: &Path, with_peer: bool) -> Result<()> {
    let (cook, cook_bytes) = run_alone("cook-alone", source)?;
    let [seconds, triangles, disk, pool] = cook[..] else {
        return Err("the cook printed no figures".into());
    };
    println!("{}: {triangles} triangles", source.display());
    println!(
        "  vgeo, {} threads, import and writing included: {seconds:.2} s, {:.2} us a triangle",
        rayon::current_num_threads(),
        seconds / triangles * 1e6
    );
    println!(
        "  peak memory {:.0} MiB: {:.0} bytes a triangle above 100 MiB",
        cook_bytes / f64::from(1 << 20),
        (cook_bytes - FIXED_BYTES).max(0.0) / triangles
    );
    println!(
        "  {:.2} bytes a triangle on disk, {:.2} in the pool",
        disk / triangles,
        pool / triangles
    );
    if !with_peer {
        return Ok(());
    }
    let (peer, peer_bytes) = run_alone("peer-alone", source)?;
    println!(
        "  clusterlod, 1 thread, building alone: {:.2} s, peak memory {:.0} MiB; vgeo takes {:.2} of its time",
        peer[0],
        peer_bytes / f64::from(1 << 20),
        seconds / peer[0]
    );
    Ok(())
}

/// The numbers that the child prints, and its peak resident memory, sampled every 5 ms.
fn run_alone(measure: &str, source: &Path) -> Result<(Vec<f64>, f64)> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command.arg(measure).arg(source).stdout(Stdio::piped()).spawn()?;
    let (mut system, pid, mut peak) = (System::new()?, Pid::from_u32(child.id()), 0);
    while child.try_wait()?.is_none() {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        peak = peak.max(system.process(pid).map_or(0, |process| process.memory()));
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok((serde_json::from_slice(&child.wait_with_output()?.stdout)?, peak as f64))
}

pub fn cook_alone(source: &Path) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let start = Instant::now();
    let cooked =
        vgeo_cook::cook(load(source)?, &Settings::default(), &(), BufWriter::new(file.as_file()))?;
    let seconds = start.elapsed().as_secs_f64();
    let reader = Reader::open(file.path())?;
    let mut pool = 0;
    for page in 0..reader.tables().pages.len() as u32 {
        pool += reader.read_page(PageId(page))?.bytes().len();
    }
    println!("[{seconds}, {}, {}, {pool}]", cooked.source_triangles, cooked.bytes);
    Ok(())
}

pub fn peer_alone(source: &Path) -> Result<()> {
    let (positions, triangles) = flatten(&load(source)?);
    let start = Instant::now();
    let _peer = Peer::build(positions, &triangles);
    println!("[{}]", start.elapsed().as_secs_f64());
    Ok(())
}
