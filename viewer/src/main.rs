//! `vgeo-view`: a window on virtual geometry, a capture tool and a benchmark.
//!
//! It is a complete renderer built on the public API of the `vgeo` crate.

// Parts of the scene serve only the window.
#![cfg_attr(not(feature = "window"), allow(dead_code, unused_imports))]

mod bake;
mod bounded;
mod camera;
mod capture;
mod cli;
mod dashboard;
mod gpu;
mod render;
mod scene;
#[cfg(feature = "window")]
mod window;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use vgeo_cook::batch::Console;

use crate::cli::Arguments;

/// With it, a source that does not fit in memory is cooked through temporary files.
#[global_allocator]
static ALLOCATOR: vgeo_cook::PagingAllocator = vgeo_cook::PagingAllocator;

fn main() -> ExitCode {
    // Outside a desktop session, Mesa's device-select layer prints errors as it looks for Wayland.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        #[allow(unsafe_code)]
        // SAFETY: no other thread has started.
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1");
        }
    }
    let arguments = Arguments::parse();
    arguments.check().unwrap_or_else(|usage| usage.exit());
    match run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            Console::new().line(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    if arguments.is_headless() {
        return capture::run(arguments);
    }
    #[cfg(feature = "window")]
    return window::run(arguments);
    #[cfg(not(feature = "window"))]
    anyhow::bail!("this build has no window; use --png OUT.png")
}
