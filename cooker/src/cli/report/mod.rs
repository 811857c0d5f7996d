//! `vgeo-cook report`: one HTML page about a cache folder, and a summary in Markdown. The page has
//! no script and loads nothing, so it shows wherever CI artifacts do.

mod growth;
mod markdown;
mod page;
mod plot;

use growth::Change;
use rayon::iter::Either;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use vgeo_cook::audit;
use vgeo_cook::batch::{self, Console};
use vgeo_format::cut::{CurvePoint, error_curve};
use vgeo_format::{FormatError, Manifest, ManifestEntry, Reader};

#[derive(clap::Args)]
pub struct Args {
    /// A cache folder.
    #[arg(value_name = "DIR")]
    cache: PathBuf,
    /// The page to write; if its name ends in .md, a summary that suits a pull request.
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Shows what grew since this earlier cache folder, or since this saved `report --json`.
    #[arg(long, value_name = "DIR|FILE")]
    baseline: Option<PathBuf>,
    /// Prints the result as one JSON object.
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Report {
    /// What could not be read or written.
    problems: Vec<String>,
    /// Largest first.
    assets: Vec<Asset>,
    failed: Vec<Failure>,
    /// Since the baseline, if there is one.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<Change>>,
}

#[derive(Serialize, Deserialize)]
struct Asset {
    source: String,
    #[serde(flatten)]
    sizes: Sizes,
    scene_triangles: u64,
    #[serde(skip)]
    curve: Vec<CurvePoint>,
    notes: Vec<String>,
}

/// An asset whose last build failed.
#[derive(Serialize, Deserialize)]
struct Failure {
    source: String,
    message: String,
    /// Whether the cache has an earlier version of it.
    stale: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Sizes {
    triangles: u64,
    bytes: u64,
    texture_bytes: u64,
    pinned_bytes: u64,
    root_triangles: u64,
}

impl Sizes {
    fn total(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(Self::default(), |sum, sizes| Self {
            triangles: sum.triangles.saturating_add(sizes.triangles),
            bytes: sum.bytes.saturating_add(sizes.bytes),
            texture_bytes: sum.texture_bytes.saturating_add(sizes.texture_bytes),
            pinned_bytes: sum.pinned_bytes.saturating_add(sizes.pinned_bytes),
            root_triangles: sum.root_triangles.saturating_add(sizes.root_triangles),
        })
    }
}

impl Failure {
    fn cause(&self) -> String {
        let kept = if self.stale { "; its last good version is kept" } else { "" };
        format!("{}{kept}", self.message)
    }
}

#[derive(Serialize)]
struct Json {
    ok: bool,
    #[serde(flatten)]
    report: Report,
}

pub fn run(args: Args) -> ExitCode {
    let report = write(&args)
        .unwrap_or_else(|problem| Report { problems: vec![problem], ..Report::default() });
    let console = Console::new();
    report.problems.iter().for_each(|problem| console.line(&format!("error: {problem}")));
    let ok = report.problems.is_empty();
    let printed = args.json.then(|| super::print_json(&Json { ok, report }));
    if ok { printed.unwrap_or(ExitCode::SUCCESS) } else { ExitCode::FAILURE }
}

fn write(Args { cache, output, baseline, .. }: &Args) -> Result<Report, String> {
    let mut report = Report::read(cache)?;
    if let Some(path) = baseline {
        report.changes =
            Some(growth::changes(&Report::read_baseline(path)?.assets, &report.assets));
    }
    let text = match output.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")) {
        true => markdown::Summary(&report).to_string(),
        false => page::Page(&report).to_string(),
    };
    let folder = std::fs::create_dir_all(output.parent().unwrap_or(output));
    let written = folder.and_then(|()| std::fs::write(output, text));
    written.map(|()| report).map_err(|cause| format!("{}: {cause}", output.display()))
}

impl Report {
    fn read(cache: &Path) -> Result<Self, String> {
        let manifest = Manifest::load(cache).map_err(|cause| cause.to_string())?;
        let read = |(source, entry): (&String, _)| {
            read_asset(cache, source, entry).map_err(|cause| format!("{source}: {cause}"))
        };
        let results = manifest.assets.par_iter().map(read);
        let (mut assets, problems): (Vec<_>, Vec<_>) =
            results.partition_map(|result| result.map_or_else(Either::Right, Either::Left));
        assets.sort_by_key(|asset: &Asset| std::cmp::Reverse(asset.sizes.bytes));
        let failure = |(source, message)| Failure {
            stale: manifest.assets.contains_key(&source),
            source,
            message,
        };
        let failures = batch::failures(&manifest);
        Ok(Self {
            problems,
            assets,
            failed: failures.into_iter().map(failure).collect(),
            changes: None,
        })
    }

    fn read_baseline(path: &Path) -> Result<Self, String> {
        let saved = || {
            let json = std::fs::read(path).map_err(|cause| cause.to_string())?;
            serde_json::from_slice(&json)
                .map_err(|cause| format!("not the output of `report --json`: {cause}"))
        };
        let report = if path.is_dir() { Self::read(path) } else { saved() };
        // An asset that cannot be read would pass for a new one.
        let whole =
            report.and_then(|mut report: Self| report.problems.pop().map_or(Ok(report), Err));
        whole.map_err(|cause| format!("baseline {}: {cause}", path.display()))
    }

    fn total(&self) -> Sizes {
        Sizes::total(self.assets.iter().map(|asset| asset.sizes))
    }
}

fn read_asset(cache: &Path, source: &str, entry: &ManifestEntry) -> Result<Asset, FormatError> {
    let file = Reader::open(cache.join(&entry.file))?;
    let found = audit::inspect(&file);
    let warnings = entry.cooker.get("warnings").and_then(|list| Vec::deserialize(list).ok());
    Ok(Asset {
        source: source.into(),
        sizes: Sizes {
            triangles: found.source_triangles,
            bytes: found.bytes,
            texture_bytes: found.texture_bytes,
            pinned_bytes: found.pinned_bytes,
            root_triangles: found.root_triangles,
        },
        scene_triangles: found.scene_triangles,
        curve: error_curve(file.tables()),
        notes: [warnings.unwrap_or_default(), found.flags].concat(),
    })
}
