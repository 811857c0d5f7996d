//! `vgeo-cook verify`.

use super::inspect::{aggregate_mark, print_lines};
use indicatif::HumanCount;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use vgeo_cook::audit::{self, Coverage, Measurement, Verification};
use vgeo_cook::batch::{self, Console, Overrides};
use vgeo_cook::{Scene, import};

#[derive(clap::Args)]
pub struct Args {
    /// A cooked file, or a cache folder.
    file: PathBuf,
    /// Also measures every claimed error, and coverage, against this source; for a merged asset, give each of its
    /// sources in order. Settings come from the manifest above FILE, and from the options below.
    #[arg(long, value_name = "INPUT")]
    source: Vec<PathBuf>,
    /// Lets the source read images, MTL files and .bin buffers below this folder, as it may below
    /// the working directory.
    #[arg(long, value_name = "DIR")]
    read_from: Vec<PathBuf>,
    /// Prints the result as one JSON object.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Serialize)]
struct Json {
    ok: bool,
    #[serde(flatten)]
    found: Verification,
}

pub fn run(args: Args) -> ExitCode {
    let mut found = Verification::default();
    match files(&args) {
        Ok(files) => files.iter().for_each(|file| verify(file, &args, &mut found)),
        Err(cause) => found.problems.push(format!("{}: {cause}", args.file.display())),
    }
    let console = Console::new();
    found.problems.iter().for_each(|problem| console.line(&format!("error: {problem}")));
    found.warnings.iter().for_each(|warning| console.line(&format!("warning: {warning}")));
    let ok = found.problems.is_empty();
    let printed = if args.json {
        super::print_json(&Json { ok, found })
    } else {
        let verdict = ok.then(|| format!("{}: ok", args.file.display()));
        let least = found.coverages.iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio));
        let coverage = least.map(|Coverage { mesh, pixels_across, ratio, .. }| {
            format!("least coverage: {ratio:.2}, mesh {mesh} at {pixels_across:.0} pixels across")
        });
        print_lines(table(&found.measurements).into_iter().chain(coverage).chain(verdict))
    };
    if ok { printed } else { ExitCode::FAILURE }
}

fn files(args: &Args) -> Result<Vec<PathBuf>, String> {
    if !args.file.is_dir() {
        return Ok(vec![args.file.clone()]);
    }
    let manifest = super::open_cache(&args.file)?;
    if !args.source.is_empty() && manifest.assets.len() != 1 {
        return Err("--source needs one cooked file, not a folder of them".into());
    }
    Ok(manifest.assets.values().map(|entry| args.file.join(&entry.file)).collect())
}

fn verify(file: &Path, args: &Args, found: &mut Verification) {
    let named = |cause: String| format!("{}: {cause}", file.display());
    let reader = super::open_cooked(file).map_err(named);
    match reader.and_then(|reader| Ok(audit::verify(&reader, load_source(file, args)?))) {
        Ok(mut own) => {
            let messages = own.problems.iter_mut().chain(&mut own.warnings);
            messages.for_each(|message| *message = named(std::mem::take(message)));
            found.append(own);
        }
        Err(problem) => found.problems.push(problem),
    }
}

fn load_source(file: &Path, args: &Args) -> Result<Option<Scene>, String> {
    if args.source.is_empty() {
        return Ok(None);
    }
    let mut settings = batch::settings_of(file).unwrap_or_default();
    args.overrides.apply(&mut settings);
    let access = import::Access::default().with_libraries(["."]).with_libraries(&args.read_from);
    let load = |path: &PathBuf| match import::load(path, &settings, &access, &()) {
        Ok(imported) => Ok(imported.scene),
        Err(cause) => Err(format!("{}: {cause}", path.display())),
    };
    let mut scenes = args.source.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    Ok(if scenes.len() == 1 { scenes.pop() } else { Some(import::merge(scenes)) })
}

/// Every cut of a lone mesh; of several meshes, the cut of each that comes nearest to its claim.
fn table(measurements: &[Measurement]) -> Vec<String> {
    let share =
        |cut: &Measurement| if cut.claimed > 0.0 { cut.measured / cut.claimed } else { 0.0 };
    let meshes: Vec<_> = measurements.chunk_by(|a, b| a.mesh == b.mesh).collect();
    let cuts: Vec<&Measurement> = match meshes[..] {
        [] => return Vec::new(),
        [only] => only.iter().collect(),
        _ => meshes
            .iter()
            .filter_map(|cuts| cuts.iter().max_by(|a, b| share(a).total_cmp(&share(b))))
            .collect(),
    };
    let rows = cuts.into_iter().map(|cut| {
        let Measurement { mesh, claimed, measured, .. } = cut;
        let triangles = HumanCount(cut.triangles as u64).to_string();
        let mark = aggregate_mark(cut.error_kind);
        format!(
            "{mesh:>6} {triangles:>14} {claimed:>10.3e} {measured:>10.3e} {:>6.2}{mark}",
            share(cut)
        )
    });
    ["  mesh      triangles    claimed   measured  share".into()].into_iter().chain(rows).collect()
}
