//! `vgeo-cook export`.

use super::inspect::{aggregate_mark, print_lines};
use indicatif::HumanCount;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use vgeo_cook::batch::Console;
use vgeo_cook::export::{ExportError, ExportFormat, ExportOptions, Exported, export};
use vgeo_cook::format::Reader;
use vgeo_cook::format::cut::Detail;

#[derive(clap::Args)]
pub struct Args {
    /// A cooked file.
    file: PathBuf,
    /// The .ply or .glb file to write.
    #[arg(short, long, value_name = "OUT", value_parser = parse_output)]
    output: (PathBuf, ExportFormat),
    /// Writes the finest uniform cut within this many triangles (default: full detail).
    #[arg(long, value_name = "N", conflicts_with = "error")]
    triangles: Option<u64>,
    /// Writes the coarsest uniform cut within this distance of the source, in world units.
    #[arg(long, value_name = "E", value_parser = parse_distance)]
    error: Option<f64>,
    /// Halves each texture of a .glb until neither side exceeds this many texels.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_texture_size: Option<u32>,
    /// Keeps only the materials' factors.
    #[arg(long, conflicts_with = "max_texture_size")]
    no_textures: bool,
    /// Compresses the geometry of a .glb with EXT_meshopt_compression.
    #[arg(long)]
    meshopt: bool,
    /// Prints the result as one JSON object.
    #[arg(long)]
    json: bool,
}

fn parse_output(text: &str) -> Result<(PathBuf, ExportFormat), &'static str> {
    let format = ExportFormat::of(text.as_ref()).ok_or("its name must end in .ply or .glb")?;
    Ok((text.into(), format))
}

fn parse_distance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&distance| distance >= 0.0).ok_or("expected a number, zero or more")
}

pub fn run(args: Args) -> ExitCode {
    let (console, (output, format)) = (Console::new(), &args.output);
    let detail = args.triangles.map(Detail::Triangles).or(args.error.map(Detail::Error));
    if *format == ExportFormat::Ply && (args.meshopt || args.max_texture_size.is_some()) {
        console.line("error: --meshopt and --max-texture-size need an output that ends in .glb");
        return ExitCode::from(2);
    }
    let options = ExportOptions {
        format: *format,
        detail: detail.unwrap_or(Detail::Full),
        textures: !args.no_textures,
        max_texture_size: args.max_texture_size,
        meshopt: args.meshopt,
    };
    let named = |path: &Path, cause: String| format!("{}: {cause}", path.display());
    let written = super::open_cooked(&args.file)
        .map_err(|cause| named(&args.file, cause))
        .and_then(|reader| {
            write(&reader, output, &options).map_err(|cause| {
                let culprit =
                    if matches!(cause, ExportError::Write(_)) { output } else { &args.file };
                named(culprit, cause.to_string())
            })
        });
    let exported = match written {
        Ok(exported) => exported,
        Err(error) => {
            console.line(&format!("error: {error}"));
            if args.json {
                super::print_json(&serde_json::json!({ "ok": false, "error": error }));
            }
            return ExitCode::FAILURE;
        }
    };
    let Exported { triangles, error, rounding_error, error_kind, .. } = exported;
    exported.warnings.iter().for_each(|warning| console.line(&format!("warning: {warning}")));
    if args.error.is_some_and(|asked| error > asked) {
        console.line(&format!("warning: even full detail has an error of {error:.3e}"));
    }
    if *format == ExportFormat::Ply && rounding_error > 4.0 * (error - rounding_error).max(1e-4) {
        console.line(&format!(
            "warning: so far from the origin, PLY's floats move vertices by up to \
             {rounding_error:.3e}; a .glb keeps the detail"
        ));
    }
    if args.json {
        return super::print_json(&exported);
    }
    let (triangles, mark) = (HumanCount(triangles), aggregate_mark(error_kind));
    print_lines([format!("{}: {triangles} triangles, error {error:.3e}{mark}", output.display())])
}

/// The output gets its name only once it is whole.
fn write(reader: &Reader, output: &Path, options: &ExportOptions) -> Result<Exported, ExportError> {
    let folder = output.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)?;
    // Unlike a plain temporary file, this has the user's usual permissions.
    let mut partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let exported = export(reader, options, &mut BufWriter::new(&mut partial))?;
    partial.persist(output).map_err(|failure| failure.error)?;
    Ok(exported)
}
