//! `vgeo-cook inspect`.

use indicatif::{HumanBytes, HumanCount};
use rayon::prelude::*;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use vgeo_cook::audit::{self, ErrorKind, Inspection};
use vgeo_cook::batch::Console;

#[derive(clap::Args)]
pub struct Args {
    /// Cooked files, or cache folders.
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Prints one JSON object: that of the file, or for a folder or several files a list in `assets`.
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Asset {
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    inspection: Option<Inspection>,
}

impl Asset {
    fn new(source: Option<String>, path: &Path, result: Result<Inspection, String>) -> Self {
        let (file, error) = (path.display().to_string(), result.as_ref().err().cloned());
        Self { ok: error.is_none(), source, file, error, inspection: result.ok() }
    }

    /// Only a file that is shown in detail has pages read.
    fn open(source: Option<String>, path: &Path, is_alone: bool) -> Self {
        let result = super::open_cooked(path).map(|reader| {
            let mut inspection = audit::inspect(&reader);
            if is_alone && let Err(cause) = inspection.measure_materials(&reader) {
                inspection.flags.push(cause.to_string());
            }
            inspection
        });
        Self::new(source, path, result)
    }

    fn name(&self) -> &str {
        self.source.as_ref().unwrap_or(&self.file)
    }
}

pub fn run(args: Args) -> ExitCode {
    let assets: Vec<Asset> =
        args.inputs.iter().flat_map(|input| open(input, args.inputs.len() == 1)).collect();
    let console = Console::new();
    for Asset { file, error, .. } in &assets {
        error.iter().for_each(|error| console.line(&format!("error: {file}: {error}")));
    }
    let ok = assets.iter().all(|asset| asset.ok);
    let is_one_file = args.inputs.len() == 1 && !args.inputs[0].is_dir();
    let printed = match (&assets[..], args.json) {
        ([asset], true) if is_one_file => super::print_json(asset),
        (_, true) => super::print_json(&serde_json::json!({ "ok": ok, "assets": assets })),
        ([asset], false) => {
            print_lines(asset.inspection.iter().flat_map(|i| details(asset.name(), i)))
        }
        (_, false) => print_lines(overview(&assets)),
    };
    if ok { printed } else { ExitCode::FAILURE }
}

fn open(input: &Path, is_alone: bool) -> Vec<Asset> {
    if !input.is_dir() {
        return vec![Asset::open(None, input, is_alone)];
    }
    match super::open_cache(input) {
        Ok(manifest) => {
            let is_alone = is_alone && manifest.assets.len() == 1;
            (manifest.assets.into_par_iter())
                .map(|(source, entry)| Asset::open(Some(source), &input.join(entry.file), is_alone))
                .collect()
        }
        Err(cause) => vec![Asset::new(None, input, Err(cause))],
    }
}

/// Prints to stdout. Control characters are escaped: names come from strangers.
pub fn print_lines(lines: impl IntoIterator<Item = String>) -> ExitCode {
    let text: String = lines.into_iter().map(|line| Console::printable(&line) + "\n").collect();
    super::print(text.as_bytes())
}

fn details(name: &str, file: &Inspection) -> Vec<String> {
    let sized = |bytes: u64| {
        let each = bytes as f64 / file.source_triangles.max(1) as f64;
        format!("{} ({each:.1} B a source triangle)", HumanBytes(bytes))
    };
    let corner = |[x, y, z]: [f64; 3]| format!("({x:.6}, {y:.6}, {z:.6})");
    let (source, scene) = (HumanCount(file.source_triangles), HumanCount(file.scene_triangles));
    let (meshes, materials) = (file.meshes.len(), file.materials.len());
    let mut lines = vec![
        name.to_owned(),
        format!("  hash       {} (format {})", file.content_hash, file.format_version),
        format!("  triangles  {source} in the source, {scene} in the scene"),
        format!(
            "  scene      meshes {meshes}, instances {}, materials {materials}",
            file.instances
        ),
        format!("  bounds     {} to {}", corner(file.bounds.min), corner(file.bounds.max)),
        format!("  extent     {}", file.extent.map(|side| format!("{side:.6}")).join(" x ")),
        format!(
            "  geometry   {} on disk, {} in the pool",
            sized(file.geometry_bytes),
            sized(file.pool_bytes)
        ),
        format!("  textures   {} in {}", file.textures, HumanBytes(file.texture_bytes)),
        format!(
            "  pages      {}, with {} pinned in {}",
            file.pages,
            HumanBytes(file.pinned_bytes),
            file.root_pages
        ),
    ];
    let whole = file.stand_ins.iter().take_while(|it| it.parts as usize == file.instances);
    if let Some(largest) = whole.last() {
        lines.push(format!(
            "  stand-ins  {}; the whole scene has {} triangles at {:.0} pixels across",
            file.stand_ins.len(),
            HumanCount(largest.triangles),
            largest.pixels_across
        ));
    }
    lines.extend(
        ["", "  level      triangles    clusters  fill      error       bytes"].map(Into::into),
    );
    lines.extend(file.levels.iter().map(|level| {
        format!(
            "  {:>5} {:>14} {:>11} {:>4.0}% {:>10.2e} {:>11}{}",
            level.level,
            HumanCount(level.triangles).to_string(),
            HumanCount(level.clusters).to_string(),
            100.0 * level.fill,
            level.error,
            HumanBytes(level.bytes).to_string(),
            aggregate_mark(level.error_kind),
        )
    }));
    lines.extend(materials_table(file));
    lines.extend(textures_table(file));
    lines.extend(file.flags.iter().map(|flag| format!("  flag: {flag}")));
    lines
}

fn materials_table(file: &Inspection) -> Vec<String> {
    let about = if file.material_costs_are_sampled { "~" } else { "" };
    let rows = file.material_costs.iter().enumerate().map(|(index, material)| {
        let geometry = material.geometry.unwrap_or_default();
        let triangles = format!("{about}{}", HumanCount(geometry.triangles));
        let bytes = format!("{about}{}", HumanBytes(geometry.geometry_bytes));
        let textures = HumanBytes(material.texture_bytes).to_string();
        let row =
            format!("  {index:>8} {triangles:>14} {bytes:>11} {textures:>11}  {}", material.name);
        (geometry.geometry_bytes + material.texture_bytes, row)
    });
    costliest("  material      triangles    geometry    textures  name", rows.collect())
}

fn textures_table(file: &Inspection) -> Vec<String> {
    let rows = file.texture_costs.iter().enumerate().map(|(index, texture)| {
        let (size, bytes) = (
            format!("{} x {}", texture.width, texture.height),
            HumanBytes(texture.bytes).to_string(),
        );
        let slots = Vec::from_iter(texture.slots.iter().copied()).join(", ");
        let first = texture.materials.first().map_or("", |&material| &file.materials[material]);
        let others = match texture.materials.len() {
            0 | 1 => String::new(),
            users => format!(" and {} more", users - 1),
        };
        (
            texture.bytes,
            format!("  {index:>8} {size:>14} {bytes:>11}  {slots} of {first:?}{others}"),
        )
    });
    costliest("   texture         texels       bytes  use", rows.collect())
}

/// A table of the rows that cost most.
fn costliest(head: &str, mut rows: Vec<(u64, String)>) -> Vec<String> {
    const MAX_ROWS: usize = 32;
    if rows.is_empty() {
        return Vec::new();
    }
    rows.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
    let more = (rows.len() > MAX_ROWS)
        .then(|| format!("  and {} more, which --json lists", rows.len() - MAX_ROWS));
    let rows = rows.into_iter().take(MAX_ROWS).map(|(_, row)| row);
    [String::new(), head.into()].into_iter().chain(rows).chain(more).collect()
}

fn overview(assets: &[Asset]) -> Vec<String> {
    let files =
        || assets.iter().filter_map(|asset| Some((asset.name(), asset.inspection.as_ref()?)));
    let figures = |file: &Inspection| {
        [file.source_triangles, file.geometry_bytes, file.texture_bytes, file.pinned_bytes]
    };
    let row = |[triangles, geometry, textures, pinned]: [u64; 4], name: &str| {
        let [geometry, textures, pinned] =
            [geometry, textures, pinned].map(|b| HumanBytes(b).to_string());
        let triangles = HumanCount(triangles).to_string();
        format!("{triangles:>15} {geometry:>11} {textures:>11} {pinned:>11}  {name}")
    };
    let mut lines = vec!["      triangles    geometry    textures      pinned  asset".into()];
    lines.extend(
        files().map(|(name, file)| row(figures(file), name) + aggregate_mark(file.error_kind)),
    );
    let totals = std::array::from_fn(|i| {
        files().fold(0u64, |sum, (_, file)| sum.saturating_add(figures(file)[i]))
    });
    lines.push(row(totals, &format!("total of {}", files().count())));
    for (name, file) in files() {
        lines.extend(file.flags.iter().map(|flag| format!("flag: {name}: {flag}")));
    }
    lines
}

pub fn aggregate_mark(kind: ErrorKind) -> &'static str {
    if kind == ErrorKind::Aggregate { "  (aggregate error)" } else { "" }
}
