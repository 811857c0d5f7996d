//! Runs `vgeo-view` as its users do.

mod capture;
#[cfg(target_os = "linux")]
mod dashboard;
mod deferred;
mod fidelity;
mod mistakes;
mod passes;
mod studio;
mod version1;
#[cfg(all(target_os = "linux", feature = "window"))]
mod window;

use std::path::PathBuf;
use std::process::{Command, Output};

use image::RgbImage;
use serde_json::Value;
use tempfile::TempDir;

const BALL_TRIANGLES: u64 = 4800;

/// Ends its process even when the test fails.
#[cfg(target_os = "linux")]
struct Running(std::process::Child);

#[cfg(target_os = "linux")]
impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// A working directory with `ball.ply`, a sphere of radius 1, and a cache of its own.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        let ball = vgeo_testdata::sphere(BALL_TRIANGLES as usize);
        vgeo_testdata::save_ply(&ball, folder.path("ball.ply")).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl ToString) {
        std::fs::write(self.path(name), text.to_string()).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vgeo-view"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.env("VGEO_CACHE", self.path("cache"));
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
        command
    }

    /// The JSON and the messages of a run that must succeed.
    fn run(&self, arguments: &str) -> (Value, String) {
        let Output { status, stdout, stderr } =
            self.command(arguments).arg("--json").output().unwrap();
        let messages = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "{messages}");
        (serde_json::from_slice(&stdout).unwrap(), messages)
    }

    fn picture(&self, name: &str) -> RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }
}
