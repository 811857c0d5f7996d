//! A folder of the runtime imports only those above it.

use std::fs;
use std::path::{Path, PathBuf};

/// From the top. `rays`, `shade`, `shadow` and `lib` only re-export.
const LAYERS: [&str; 13] = [
    "error", "gpu", "io", "stream", "asset", "scene", "pass", "view", "renderer", "rays", "shade",
    "shadow", "lib",
];

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// What is wrong with a line of code in `layer`. A path through the crate's root could lead anywhere,
/// so only `Error` may take one.
fn fault(layer: &str, line: &str) -> Option<String> {
    let rank = |layer| LAYERS.iter().position(|&known| known == layer);
    let code = line.split("//").next().unwrap();
    if code.contains("impl Renderer") && layer != "renderer" {
        return Some("only renderer.rs extends `Renderer`".into());
    }
    code.split("crate::").skip(1).find_map(|path| {
        let first = path.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap();
        let is_above = rank(first).is_some_and(|imported| Some(imported) <= rank(layer));
        let is_allowed = is_above || first == "Error" || (layer, first) == ("shade", "Renderer");
        (!is_allowed).then(|| format!("{layer} imports crate::{path}"))
    })
}

#[test]
fn a_folder_imports_only_those_above_it() {
    assert!(fault("scene", "use crate::pass::Plan;").is_some());
    assert!(fault("pass", "use crate::{Renderer, View};").is_some());
    assert!(fault("pass", "use crate::scene::Camera;").is_none());

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in files_in(&root) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        let layer = top.to_str().unwrap().trim_end_matches(".rs");
        assert!(LAYERS.contains(&layer), "{layer} has no place among the layers");
        let text = fs::read_to_string(&file).unwrap();
        let found = text.lines().filter_map(|line| fault(layer, line));
        faults.extend(found.map(|fault| format!("{}: {fault}", file.display())));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
