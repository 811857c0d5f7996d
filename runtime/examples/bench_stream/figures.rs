//! One function a figure. Each prints what it measured.

use crate::host::{Cost, DEFAULT_POOL_BYTES, Gpu, Host, SIXTY_HERTZ};
use crate::stage::Stage;
use anyhow::Result;
use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use vgeo::asset::PageSource;
use vgeo::format::{MappedFile, Reader};
use vgeo::glam::{DAffine3, DVec3, UVec2};
use vgeo::stream::{PoolKind, StreamingDescriptor};
use vgeo::{Camera, Raster};

fn mib(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn print_costs(label: &str, costs: &[Cost]) {
    let spread = |part: fn(&Cost) -> Duration| {
        let mut ms: Vec<_> = costs.iter().map(|cost| part(cost).as_secs_f64() * 1e3).collect();
        ms.sort_by(f64::total_cmp);
        let at = |percent: usize| (ms.len() * percent).div_ceil(100).checked_sub(1).map(|i| ms[i]);
        [50, 99, 100].map(|percent| format!("{:.3}", at(percent).unwrap_or(f64::NAN))).join(" / ")
    };
    println!(
        "    render thread {label}, {} frames, ms as median / p99 / most: prepare {}; \
         with rasterize {}; with finish and submit {}",
        costs.len(),
        spread(|cost| cost.prepared),
        spread(|cost| cost.recorded),
        spread(|cost| cost.submitted),
    );
}

/// Resident memory that no file backs. Only Linux tells it this way.
fn private_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

fn private_memory() -> String {
    private_bytes().map_or("unknown".into(), mib)
}

/// The same view, while more and more of the world is open.
pub fn memory_by_cache_size(gpu: &Gpu, world: &Stage) -> Result<()> {
    let mut shown = world.clone();
    shown.files.truncate(world.files.len().div_ceil(4));
    let camera = world.camera(0.4);
    let mut host = Host::new(gpu, &shown, DEFAULT_POOL_BYTES)?;
    host.rest(&camera)?;
    let mut bytes = shown.bytes();
    print!("Private memory by open cache: {} at {:.0} MB", private_memory(), bytes as f64 / 1e6);
    for files in world.files[shown.files.len()..].chunks(shown.files.len()) {
        for file in files {
            host.renderer.assets_mut().open(&file.path)?;
            bytes += file.bytes;
        }
        host.settle(&camera)?;
        print!(", {} at {:.0} MB", private_memory(), bytes as f64 / 1e6);
    }
    println!();
    Ok(())
}

/// The world's files in turn, each opened as an asset of its own.
pub fn opening(gpu: &Gpu, world: &Stage) -> Result<()> {
    let mut host = Host::empty(gpu, Default::default());
    let mut camera = world.camera(0.0);
    camera.size *= 0;
    host.pace = SIXTY_HERTZ;
    let start = Instant::now();
    for file in world.files.iter().cycle().take(1000) {
        host.renderer.assets_mut().open_cooked(&world.folder, &file.source)?;
    }
    let calls = start.elapsed();
    let mut costs = Vec::new();
    while host.renderer.assets().ids().any(|id| !host.renderer.assets().is_ready(id)) {
        costs.push(host.draw(&camera)?);
    }
    let (ready, stats) = (start.elapsed(), host.stats());
    println!(
        "Opening 1,000 assets at 60 Hz: the calls take {calls:.1?}, all are ready after \
         {ready:.0?}; roots {}, pool {}, tables {}",
        mib(stats.pinned_bytes),
        mib(stats.pool_bytes),
        mib(stats.table_bytes),
    );
    print_costs("meanwhile", &costs);
    Ok(())
}

/// Holds a view whose ideal cut is four times the pool, and returns that pool's size. Given a pool,
/// it lowers the threshold until the cut is that large, or is the whole asset.
pub fn still_camera(gpu: &Gpu, stage: &Stage, pool_bytes: Option<u64>) -> Result<u64> {
    let camera = stage.camera(0.0);
    let mut ample = Host::new(gpu, stage, 4 * DEFAULT_POOL_BYTES)?;
    ample.rest(&camera)?;
    let ideal_bytes = |host: &Host| host.stats().wanted_bytes + host.stats().pinned_bytes;
    while ideal_bytes(&ample) < 4 * pool_bytes.unwrap_or(0) && ample.view.settings.tau > 0.01 {
        ample.view.settings.tau *= 0.7;
        ample.rest(&camera)?;
    }
    let (ideal, tau) = (ideal_bytes(&ample), ample.view.settings.tau);
    let at_rest = |host: &mut Host| -> Result<Vec<Cost>> {
        (0..stage.frames).map(|_| host.draw(&camera)).collect()
    };
    let ample_costs = at_rest(&mut ample)?;

    let pool_bytes = pool_bytes.unwrap_or(ideal / 4);
    let mut host = Host::new(gpu, stage, pool_bytes)?;
    host.view.settings.tau = tau;
    let frames = host.settle(&camera)?;
    let before = host.stats();
    host.rest(&camera)?;
    let costs = at_rest(&mut host)?;
    let after = host.stats();

    // The error is even if the picture is the one that a single higher threshold gives.
    ample.view.settings.tau = tau * after.tau_scale;
    let [even, pressed] = [&mut ample, &mut host].map(|host| {
        host.view.settings.raster = Raster::Compute;
        host.settle(&camera)?;
        host.depths()
    });
    let (even, pressed) = (even?, pressed?);
    let differing = even.iter().zip(&pressed).filter(|(a, b)| a != b).count();
    println!(
        "  Still camera, tau {tau:.3}, ideal cut {}, pool {}: settled in {frames} frames at \
         {:.2} times the threshold, with {} in use; after that {} evictions and {} loads; \
         {differing} of {} covered pixels differ from an ample pool at that threshold",
        mib(ideal),
        mib(after.pool_bytes),
        after.tau_scale,
        mib(after.wanted_bytes),
        after.evictions - before.evictions,
        after.loads - before.loads,
        even.iter().filter(|&&depth| depth > 0.0).count(),
    );
    print_costs("at rest, ample pool", &ample_costs);
    print_costs("at rest, full pool", &costs);
    Ok(pool_bytes)
}

/// Counts frames until the triangles drawn stay at or above 95% of their final number.
pub fn teleports(gpu: &Gpu, stage: &Stage, pool_bytes: u64) -> Result<()> {
    let mut host = Host::new(gpu, stage, pool_bytes)?;
    host.rest(&stage.camera(0.0))?;
    host.pace = SIXTY_HERTZ;
    let (mut results, mut costs) = (Vec::new(), Vec::new());
    for turns in [0.5, 0.25, 0.75] {
        let (camera, before, loads) = (stage.camera(turns), host.frame, host.stats().loads);
        let mut triangles = Vec::new();
        for _ in 0..40 {
            costs.push(host.draw(&camera)?);
            triangles.push((host.view.stats().frame, host.view.stats().counters.triangles));
        }
        host.settle(&camera)?;
        let last = host.view.stats().counters.triangles;
        let short =
            triangles.iter().rposition(|&(at, drawn)| at <= before || drawn * 100 < last * 95);
        let reached = triangles.get(short.map_or(0, |index| index + 1));
        let frames = reached.map_or("over 35".into(), |(at, _)| (at - before).to_string());
        results.push(format!("{frames} ({last} triangles, {} loads)", host.stats().loads - loads));
    }
    println!(
        "  Teleports at 60 Hz, pool {}: frames to 95%: {}",
        mib(pool_bytes),
        results.join(", ")
    );
    costs.retain(|cost| cost.streaming);
    print_costs("while streaming", &costs);
    Ok(())
}

/// Opens copies of a file at full detail, at 60 Hz, until the pool has grown to its budget.
pub fn growth(gpu: &Gpu, file: &Path) -> Result<()> {
    /// A new pool is allocated this many frames before it is used, at most, and the old one is freed
    /// as many after.
    const NEAR_FRAMES: usize = 8;
    let camera = Camera::look_at(DVec3::Z * 1e3, DVec3::ZERO, 1.0, 0.05, UVec2::splat(64));
    for kind in PoolKind::ALL {
        let settings = StreamingDescriptor { pool_kind: Some(kind), ..Default::default() };
        let mut host = Host::empty(gpu, settings);
        host.view.settings.tau = 0.0;
        host.view.switches().no_culling = true;
        let open = |host: &mut Host| {
            let asset = host.renderer.assets_mut().open(file)?;
            anyhow::Ok(host.renderer.place(asset, DAffine3::IDENTITY)?)
        };
        // The first copy is there while pipelines compile.
        let mut shown = open(&mut host)?;
        host.rest(&camera)?;
        host.pace = SIXTY_HERTZ;
        let (mut costs, mut sizes) = (Vec::new(), vec![host.stats().pool_bytes]);
        let budget = host.stats().pool_budget_bytes;
        while sizes.iter().rev().nth(2 * NEAR_FRAMES) != Some(&budget) {
            if host.renderer.assets().is_settled() {
                // Its pages stay, so the pool fills while the view's lists keep their size.
                host.renderer.remove(shown)?;
                shown = open(&mut host)?;
            }
            costs.push(host.draw(&camera)?);
            sizes.push(host.stats().pool_bytes);
        }
        let is_near_growth = |&(frame, _): &(usize, Cost)| {
            sizes[frame.saturating_sub(NEAR_FRAMES)]
                != sizes[(frame + NEAR_FRAMES).min(sizes.len() - 1)]
        };
        let (near, far): (Vec<_>, Vec<_>) = costs.into_iter().enumerate().partition(is_near_growth);
        println!("Growth of a {kind:?} pool from {} to {}", mib(sizes[0]), mib(budget));
        for (label, frames) in [("around a growth", near), ("otherwise", far)] {
            print_costs(label, &Vec::from_iter(frames.into_iter().map(|(_, cost)| cost)));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Watch {
    slow: AtomicBool,
    rereads: AtomicU64,
    rereads_within_a_second: AtomicU64,
}

/// A mapped file whose reads are counted, and can be slowed.
struct Watched {
    file: MappedFile,
    /// Where each page starts, in rising order. One read may hold several.
    pages: Vec<u64>,
    read_at: Mutex<HashMap<u64, Instant>>,
    watch: Arc<Watch>,
}

impl PageSource for Watched {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read(&self, offset: u64, length: usize) -> std::io::Result<Cow<'_, [u8]>> {
        let [first, end] =
            [offset, offset + length as u64].map(|at| self.pages.partition_point(|&it| it < at));
        for &page in self.pages[first..end].iter().filter(|_| offset > 0) {
            let Some(before) = self.read_at.lock().unwrap().insert(page, Instant::now()) else {
                continue;
            };
            self.watch.rereads.fetch_add(1, Relaxed);
            let soon = before.elapsed() < Duration::from_secs(1);
            self.watch.rereads_within_a_second.fetch_add(soon.into(), Relaxed);
        }
        if self.watch.slow.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(200));
        }
        self.file.read(offset, length)
    }
}

/// One round of the stage's path at 60 Hz. With no CPU cache, the source sees every load.
fn fly(gpu: &Gpu, stage: &Stage, pool_bytes: u64, slow: bool) -> Result<()> {
    let settings = StreamingDescriptor { pool_bytes, cpu_cache_bytes: 0, ..Default::default() };
    let (mut host, watch) = (Host::empty(gpu, settings), Arc::new(Watch::default()));
    host.stage(stage, |assets, staged| {
        let file = MappedFile::open(&staged.path)?;
        let pages =
            Reader::open(&staged.path)?.tables().pages.iter().map(|it| it.stored.offset).collect();
        let source = Watched { file, pages, read_at: Mutex::default(), watch: watch.clone() };
        Ok(assets.open_source(&staged.source, source))
    })?;
    host.rest(&stage.camera(0.0))?;
    host.pace = SIXTY_HERTZ;
    watch.slow.store(slow, Relaxed);
    let (mut costs, mut tau_scale, before) = (Vec::new(), 1f32, host.stats());
    for frame in 0..stage.frames {
        costs.push(host.draw(&stage.camera(f64::from(frame) / f64::from(stage.frames)))?);
        tau_scale = tau_scale.max(host.stats().tau_scale);
    }
    println!(
        "  Flight{}, pool {}: {} loads and {} evictions, at up to {tau_scale:.2} times the \
         threshold; {} pages read again, {} of them within a second",
        if slow { " with 200 ms a read" } else { "" },
        mib(pool_bytes),
        host.stats().loads - before.loads,
        host.stats().evictions - before.evictions,
        watch.rereads.load(Relaxed),
        watch.rereads_within_a_second.load(Relaxed),
    );
    costs.retain(|cost| cost.streaming);
    print_costs("while streaming", &costs);
    Ok(())
}

pub fn flight(gpu: &Gpu, stage: &Stage, pool_bytes: u64) -> Result<()> {
    fly(gpu, stage, pool_bytes, false)
}

pub fn slow_source(gpu: &Gpu, stage: &Stage, pool_bytes: u64) -> Result<()> {
    fly(gpu, stage, pool_bytes, true)
}

/// Flies round and round as fast as frames come, with a small picture and a pool that churns.
pub fn soak(gpu: &Gpu, world: &Stage, frames: u32) -> Result<()> {
    let mut stage = world.clone();
    stage.size /= 4;
    let mut host = Host::new(gpu, &stage, (world.bytes() / 32).max(1 << 20))?;
    host.rest(&stage.camera(0.0))?;
    let (start, mut samples) = (Instant::now(), Vec::new());
    for frame in 1..=frames {
        host.draw(&stage.camera(f64::from(frame) / 5000.0))?;
        if frame % frames.div_ceil(5) == 0 {
            samples.push(private_memory());
        }
    }
    let stats = host.stats();
    println!(
        "Private memory after each fifth of {frames} frames ({:.0?}, {} loads, {} evictions, \
         CPU cache {}): {}",
        start.elapsed(),
        stats.loads,
        stats.evictions,
        mib(stats.cpu_cache.bytes),
        samples.join(", "),
    );
    Ok(())
}
