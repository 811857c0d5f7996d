//! `vgeo-cook merge`.

use std::path::PathBuf;
use std::process::ExitCode;
use vgeo_cook::batch::{self, Console};

#[derive(clap::Args)]
pub struct Args {
    /// Cache folders, such as those of `build --shard`.
    #[arg(required = true, value_name = "CACHE")]
    shards: Vec<PathBuf>,
    /// The cache folder to join them in.
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Removes the assets of DIR that none of the others has.
    #[arg(long)]
    prune: bool,
    /// Prints the result as one JSON object.
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> ExitCode {
    let console = Console::new();
    let result = batch::merge(&args.shards, &args.output, args.prune, &console);
    super::build::conclude(result, args.json, &console)
}
