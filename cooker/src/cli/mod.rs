//! The command line. The exit status is 0 when done, 1 when an input or check failed, and 2 for
//! wrong usage. `--json` prints one object on stdout; everything else goes to stderr.

mod build;
mod export;
mod inspect;
mod merge;
mod report;
mod verify;

use clap::{CommandFactory, Parser};
use serde::Serialize;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use vgeo_cook::batch::Console;
use vgeo_cook::format::{FormatError, Manifest, Reader};
use vgeo_cook::import::{self, Kind};

/// Cooks scans, sculpts, CAD and trees into .vgeo virtual geometry.
#[derive(Parser)]
#[command(name = "vgeo-cook", version)]
enum Command {
    /// Cooks files and folders into a cache folder; only what changed is cooked again.
    Build(Box<build::Args>),
    /// Summarizes cooked files or a cache folder; of one file, what each material and texture costs.
    Inspect(inspect::Args),
    /// Checks every byte and promise of a cooked file, and with --source its errors.
    Verify(verify::Args),
    /// Writes a cut of a cooked file as PLY or GLB, in world space.
    Export(export::Args),
    /// Joins the cache folders of several shards.
    Merge(merge::Args),
    /// Writes one HTML page, or a summary in Markdown, on the sizes and errors of a cache folder.
    Report(report::Args),
    /// Prints a completion script for a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

pub fn run() -> ExitCode {
    match Command::parse() {
        Command::Build(args) => build::run(*args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Export(args) => export::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Report(args) => report::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "vgeo-cook", &mut script);
            // clap_complete 4.6 spells a hyphenated name in two ways, so bash would offer no flag.
            let script = String::from_utf8_lossy(&script);
            print(script.replace("vgeo__subcmd__cook", "vgeo__cook").as_bytes())
        }
    }
}

/// Opens a cooked file. The error leaves its path to the caller.
fn open_cooked(path: &Path) -> Result<Reader, String> {
    Reader::open(path).map_err(|cause| match cause {
        FormatError::Foreign if import::kind(path) != Kind::NotAModel => {
            format!("it is a source, not a cooked file; {}", cook_first(path))
        }
        cause => cause.to_string(),
    })
}

/// Reads the manifest of a cache folder. The error leaves its path to the caller.
fn open_cache(folder: &Path) -> Result<Manifest, String> {
    Manifest::load(folder).map_err(|cause| match folder.join(Manifest::FILE_NAME).exists() {
        true => format!("not a cooked folder: {cause}"),
        false => format!(
            "not a cooked folder: it has no {}; {}",
            Manifest::FILE_NAME,
            cook_first(folder)
        ),
    })
}

fn cook_first(source: &Path) -> String {
    format!("cook it first, with `vgeo-cook build {} -o cache`", source.display())
}

/// Writes to stdout. A reader that leaves early, as `head` does, is no failure.
fn print(bytes: &[u8]) -> ExitCode {
    match std::io::stdout().write_all(bytes) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Console::new().line(&format!("error: cannot write to stdout: {cause}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Prints one JSON object on one line.
fn print_json(object: &impl Serialize) -> ExitCode {
    let text = serde_json::to_string(object).expect("every key is a string");
    print(format!("{text}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Command::command().debug_assert();
    }
}
