//! Generates and cooks the assets.

use crate::Options;
use anyhow::Result;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use vgeo::format::{Manifest, ManifestEntry};
use vgeo_cook::{Mesh, Scene, Settings, import};

/// Starts the source names of the world's assets; the scan's is any other.
pub const PREFIX: &str = "world/";

pub fn is_cooked(folder: &Path) -> bool {
    folder.join(Manifest::FILE_NAME).exists()
}

fn sculpt(triangles: usize, seed: u64) -> Scene {
    let colors = vgeo_testdata::colored_sculpt(triangles, seed);
    let vgeo_testdata::Mesh { positions, normals, colors, triangles, .. } = colors;
    Mesh { positions, normals, colors, triangles, ..Default::default() }.into()
}

fn cook_file(scene: Scene, folder: &Path, file: String) -> Result<(ManifestEntry, u64)> {
    let output = BufWriter::new(File::create(folder.join(&file))?);
    let cooked = vgeo_cook::cook(scene, &Settings::default(), &(), output)?;
    let entry = ManifestEntry { file, content_hash: cooked.content_hash, ..Default::default() };
    Ok((entry, cooked.bytes))
}

pub fn cook(folder: &Path, options: &Options) -> Result<()> {
    let start = Instant::now();
    std::fs::create_dir_all(folder)?;
    let (next, bytes) = (AtomicUsize::new(0), AtomicU64::new(0));
    let cook_sculpts = || -> Result<Vec<_>> {
        let mut entries = Vec::new();
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= options.assets && bytes.load(Relaxed) >= options.megabytes * 1_000_000 {
                return Ok(entries);
            }
            let scene = sculpt(options.triangles, index as u64);
            let (entry, size) = cook_file(scene, folder, format!("{index}.vgeo"))?;
            bytes.fetch_add(size, Relaxed);
            entries.push((format!("{PREFIX}{index:05}"), entry));
        }
    };
    let mut manifest = Manifest::default();
    let cores = std::thread::available_parallelism()?.get();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(cook_sculpts)).collect();
        threads.into_iter().try_for_each(|thread| {
            thread.join().expect("the cook does not panic").map(|it| manifest.assets.extend(it))
        })
    })?;

    let (name, scan) = match &options.scan {
        Some(path) => {
            let access = import::Access::new(path.parent());
            let imported = import::load(path, &Settings::default(), &access, &())?;
            (path.file_name().unwrap_or_default().to_string_lossy().into(), imported.scene)
        }
        None => ("a generated sculpt".into(), sculpt(options.triangles * 2, u64::MAX)),
    };
    manifest.assets.insert(name, cook_file(scan, folder, "scan.vgeo".into())?.0);
    std::fs::write(folder.join(Manifest::FILE_NAME), manifest.to_json())?;
    eprintln!("cooked {} assets in {:.0?}", manifest.assets.len(), start.elapsed());
    Ok(())
}
