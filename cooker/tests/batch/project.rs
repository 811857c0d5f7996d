//! A throwaway project folder, and the cooker run in it.

use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use vgeo_format::{Manifest, Reader};

pub const COOKER: &str = env!("CARGO_BIN_EXE_vgeo-cook");

pub struct Project(tempfile::TempDir);

impl Project {
    /// A project with a different small OBJ at each of these paths.
    pub fn with(sources: &[&str]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (size, path) in (1..).zip(sources) {
            project.triangle(path, size);
        }
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// The path, with its folders made.
    pub fn place(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::write(self.place(path), content).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    /// An OBJ that reaches to `size` along X.
    pub fn triangle(&self, path: &str, size: u32) {
        self.write(path, format!("v 0 0 0\nv {size} 0 0\nv 0 1 0\nf 1 2 3\n"));
    }

    /// An OBJ, and beside it an MTL that names `texture`.
    pub fn textured(&self, stem: &str, texture: &str) {
        let name = stem.rsplit('/').next().unwrap();
        let geometry = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n";
        self.write(&format!("{stem}.obj"), format!("mtllib {name}.mtl\nusemtl paint\n{geometry}"));
        self.write(&format!("{stem}.mtl"), format!("newmtl paint\nmap_Kd {texture}\n"));
    }

    pub fn image(&self, path: &str, red: u8) {
        let image = image::RgbImage::from_pixel(4, 4, image::Rgb([red, 90, 30]));
        image.save(self.place(path)).unwrap();
    }

    pub fn sculpt(&self, path: &str, triangles: usize, seed: u64) {
        vgeo_testdata::save_ply(&vgeo_testdata::sculpt(triangles, seed), self.place(path)).unwrap();
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    /// The cooker with arguments that are split at spaces, and no environment to sway it.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(COOKER);
        command.args(arguments.split_whitespace()).env_clear();
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).arg("--json").output().unwrap().into()
    }

    /// Builds `assets` into `cache`.
    pub fn build(&self, flags: &str) -> Run {
        self.run(&format!("build assets -o cache {flags}"))
    }

    /// The sources in a cache's manifest, once each of its files is seen to be whole.
    pub fn listed(&self, cache: &str) -> Vec<String> {
        let manifest = Manifest::load(self.path(cache)).unwrap();
        for entry in manifest.assets.values() {
            let file = Reader::open(self.path(cache).join(&entry.file)).unwrap();
            file.check_integrity().unwrap();
            assert_eq!(file.content_hash(), entry.content_hash);
        }
        manifest.assets.into_keys().collect()
    }

    /// Where a source's file lies in `cache`.
    pub fn cooked(&self, source: &str) -> PathBuf {
        self.path("cache").join(&Manifest::load(self.path("cache")).unwrap().assets[source].file)
    }

    /// How far a cooked source reaches along X.
    pub fn width(&self, source: &str) -> f64 {
        Reader::open(self.cooked(source)).unwrap().tables().bounds[1].x
    }

    pub fn manifest(&self, cache: &str) -> String {
        fs::read_to_string(self.path(cache).join(Manifest::FILE_NAME)).unwrap()
    }

    /// The files below a folder that have an extension.
    pub fn files(&self, folder: &str, extension: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path(folder)).sort_by_file_name().into_iter();
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        let paths = files.map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.extension() == Some(extension.as_ref())).collect()
    }
}

/// Flips one bit in the middle of a file.
pub fn damage(path: &std::path::Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub json: Value,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
        Self { code: output.status.code(), json, stderr: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in {:?}", self.stderr);
        self
    }

    /// The sources that ended with a status.
    pub fn with(&self, status: &str) -> Vec<String> {
        let assets = self.json["assets"].as_array().expect(&self.stderr).iter();
        let assets = assets.filter(|asset| asset["status"] == status);
        assets.map(|asset| asset["source"].as_str().unwrap().into()).collect()
    }

    /// The sources that a successful run cooked.
    #[track_caller]
    pub fn cooked(self) -> Vec<String> {
        self.exits(0).with("cooked")
    }
}
