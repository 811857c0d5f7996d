//! Prints the size of cooked files, and how fast one core checks and decodes their pages.
//!
//! `cargo run --release -p vgeo-format --example bench_pages -- FILE.vgeo...`

use std::hint::black_box;
use std::time::{Duration, Instant};
use vgeo_format::{FormatError, PageId, Reader};

/// Each page counts with its best time, which leaves out page faults and other programs.
const PASSES: usize = 5;

fn main() -> Result<(), FormatError> {
    println!("triangles  disk B/tri  pool B/tri  decode MB/s  open ms  file");
    for path in std::env::args().skip(1) {
        let start = Instant::now();
        let reader = Reader::open(&path)?;
        let open_ms = start.elapsed().as_secs_f64() * 1e3;
        let tables = reader.tables();
        let mut best = vec![Duration::MAX; tables.pages.len()];
        for _ in 0..PASSES {
            for (page, best) in (0..).zip(&mut best) {
                let start = Instant::now();
                black_box(reader.read_page(PageId(page))?);
                *best = start.elapsed().min(*best);
            }
        }
        let triangles = tables.source_triangles() as f64;
        let disk = (reader.file_bytes() - tables.texture_bytes()) as f64 / triangles;
        let decoded: f64 = tables.pages.iter().map(|page| f64::from(page.decoded_bytes)).sum();
        let speed = decoded / 1e6 / best.iter().sum::<Duration>().as_secs_f64();
        let pool = decoded / triangles;
        println!("{triangles:>9} {disk:>11.2} {pool:>11.2} {speed:>12.0} {open_ms:>8.2}  {path}");
    }
    Ok(())
}
