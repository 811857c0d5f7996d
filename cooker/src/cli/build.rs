//! `vgeo-cook build`.

use serde::Serialize;
use std::process::ExitCode;
use vgeo_cook::batch::{self, Console, Error, Options, Summary};

#[derive(clap::Args)]
pub struct Args {
    /// Prints the result as one JSON object; with --watch, one line for each build.
    #[arg(long)]
    json: bool,
    /// Keeps running, and builds again whenever an input changes.
    #[arg(long, conflicts_with = "check")]
    watch: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Json {
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    summary: Summary,
}

pub fn run(args: Args) -> ExitCode {
    let console = Console::new();
    let conclude = |result| conclude(result, args.json, &console);
    if !args.watch {
        return conclude(batch::build(&args.options, &console));
    }
    let watched = batch::watch(&args.options, &console, |result| {
        conclude(result);
        console.line("watching for changes");
    });
    watched.map_or_else(|error| conclude(Err(error)), |()| ExitCode::SUCCESS)
}

/// Reports how a build ended.
pub fn conclude(result: Result<Summary, Error>, json: bool, console: &Console) -> ExitCode {
    let status = match &result {
        Ok(summary) if summary.is_ok() => ExitCode::SUCCESS,
        Err(Error::Usage(_)) => ExitCode::from(2),
        _ => ExitCode::FAILURE,
    };
    match &result {
        Ok(summary) => console.summarize(summary),
        Err(error) => console.line(&format!("error: {error}")),
    }
    let (ok, error) = (status == ExitCode::SUCCESS, result.as_ref().err().map(Error::to_string));
    let printed =
        json.then(|| super::print_json(&Json { ok, error, summary: result.unwrap_or_default() }));
    printed.filter(|_| ok).unwrap_or(status)
}
