//! `vgeo-cook report`: one HTML page about a cache folder. It has no script and loads nothing, so
//! it shows wherever CI artifacts do.

mod page;
mod plot;

use rayon::iter::Either;
use rayon::prelude::*;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use vgeo_cook::audit;
use vgeo_cook::batch::Console;
use vgeo_format::cut::{CurvePoint, error_curve};
use vgeo_format::{FormatError, Manifest, ManifestEntry, Reader};

#[derive(clap::Args)]
pub struct Args {
    /// A cache folder.
    #[arg(value_name = "DIR")]
    cache: PathBuf,
    /// The page to write.
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Prints the result as one JSON object.
    #[arg(long)]
    json: bool,
}

/// What the page says of one asset.
struct Asset {
    source: String,
    sizes: Sizes,
    scene_triangles: u64,
    curve: Vec<CurvePoint>,
    notes: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Sizes {
    triangles: u64,
    bytes: u64,
    texture_bytes: u64,
    pinned_bytes: u64,
}

pub fn run(args: Args) -> ExitCode {
    let problems = write_page(&args.cache, &args.output).unwrap_or_else(|problem| vec![problem]);
    let console = Console::new();
    problems.iter().for_each(|problem| console.line(&format!("error: {problem}")));
    let ok = problems.is_empty();
    let printed =
        args.json.then(|| super::print_json(&serde_json::json!({"ok": ok, "problems": problems})));
    if ok { printed.unwrap_or(ExitCode::SUCCESS) } else { ExitCode::FAILURE }
}

/// Returns the problems of the assets that could not be read, which the page lists too.
fn write_page(cache: &Path, output: &Path) -> Result<Vec<String>, String> {
    let manifest = Manifest::load(cache).map_err(|cause| cause.to_string())?;
    let read = |(source, entry): (&String, _)| {
        read_asset(cache, source, entry).map_err(|cause| format!("{source}: {cause}"))
    };
    let results = manifest.assets.par_iter().map(read);
    let (mut assets, problems): (Vec<_>, Vec<_>) =
        results.partition_map(|result| result.map_or_else(Either::Right, Either::Left));
    assets.sort_by_key(|asset: &Asset| std::cmp::Reverse(asset.sizes.bytes));

    let page = page::Page { assets: &assets, problems: &problems }.to_string();
    let folder = std::fs::create_dir_all(output.parent().unwrap_or(output));
    let written = folder.and_then(|()| std::fs::write(output, page));
    written.map(|()| problems).map_err(|cause| format!("{}: {cause}", output.display()))
}

fn read_asset(cache: &Path, source: &str, entry: &ManifestEntry) -> Result<Asset, FormatError> {
    let file = Reader::open(cache.join(&entry.file))?;
    let tables = file.tables();
    let warnings = entry.cooker.get("warnings").and_then(|list| Vec::deserialize(list).ok());
    Ok(Asset {
        source: source.into(),
        sizes: Sizes {
            triangles: tables.source_triangles(),
            bytes: file.file_bytes(),
            texture_bytes: tables.texture_bytes(),
            pinned_bytes: tables.pinned_bytes(),
        },
        scene_triangles: tables.scene_triangles,
        curve: error_curve(tables),
        notes: [warnings.unwrap_or_default(), audit::inspect(&file).flags].concat(),
    })
}
