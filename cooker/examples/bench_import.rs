//! Times the import of one model, and gives the peak memory where the system reports it.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use vgeo_cook::{Settings, import};

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: bench_import MODEL")?);
    let start = Instant::now();
    let scene = import::load(&path, &Settings::default(), &import::Access::default(), &())?.scene;
    let seconds = start.elapsed().as_secs_f64();

    let triangles = scene.meshes.iter().map(|mesh| mesh.triangles.len()).sum::<usize>() as f64;
    let megabytes = path.metadata()?.len() as f64 / 1e6;
    println!("{triangles} triangles in {} meshes, from {megabytes:.0} MB", scene.meshes.len());
    println!(
        "{seconds:.2} s on {} threads: {:.0} MB/s",
        rayon::current_num_threads(),
        megabytes / seconds
    );
    if let Some(bytes) = peak_bytes() {
        println!("peak memory {:.0} MB: {:.0} bytes a triangle", bytes / 1e6, bytes / triangles);
    }
    Ok(())
}

fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kibibytes.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
}
