//! Folders of models with a `scene.json` for `vgeo-view --scene`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use glam::{Vec3, vec3};
use serde_json::{Value, json};

use crate::{Model, Random, broadleaf, pine, save_glb, sculpt};

/// A scene that is being written.
pub(crate) struct SceneFolder {
    folder: PathBuf,
    /// Each file's name and triangle count.
    models: Vec<(String, usize)>,
    placements: Vec<Value>,
    triangles: u64,
}

impl SceneFolder {
    pub fn create(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { folder: folder.into(), models: Vec::new(), placements: Vec::new(), triangles: 0 })
    }

    /// Writes a model and returns its number.
    pub fn add(&mut self, name: &str, model: &Model) -> io::Result<usize> {
        let file = format!("{name}.glb");
        save_glb(model, self.folder.join(&file))?;
        self.models.push((file, model.mesh.triangles.len()));
        Ok(self.models.len() - 1)
    }

    /// Places a model, turned about Y by degrees.
    pub fn place(&mut self, model: usize, position: Vec3, turn: f32, scale: f32) {
        let (path, triangles) = &self.models[model];
        self.triangles += *triangles as u64;
        self.placements.push(json!({
            "path": path,
            "position": position.to_array(),
            "rotation": [0, turn, 0],
            "scale": scale,
        }));
    }

    /// Writes `scene.json` with the placements added to `rest`, and returns the triangle count.
    pub fn finish(self, rest: Value) -> io::Result<u64> {
        self.write("scene.json", rest)
    }

    /// The same, under another name.
    pub fn write(&self, name: &str, mut rest: Value) -> io::Result<u64> {
        rest["assets"] = self.placements.clone().into();
        fs::write(self.folder.join(name), serde_json::to_vec_pretty(&rest)?)?;
        Ok(self.triangles)
    }
}

/// Writes a square forest about the origin, and returns its triangle count.
///
/// Trees stand about 5 units apart. Three in four are pines of `triangles` each; the rest are
/// broadleaf trees of a sixteenth of that. The camera stands on the ground among them.
pub fn save_forest(folder: &Path, trees: usize, triangles: usize, seed: u64) -> io::Result<u64> {
    let mut scene = SceneFolder::create(folder)?;
    let pine = scene.add("pine", &pine(triangles, seed))?;
    let broadleaf = scene.add("broadleaf", &broadleaf(triangles / 16, seed))?;
    let mut random = Random::new(seed);
    for cell in square(trees) {
        let kind = if random.unit() < 0.75 { pine } else { broadleaf };
        let at = cell * 5.0 + random.direction().with_y(0.0) * 1.5;
        scene.place(kind, at, random.range(0.0, 360.0), random.range(0.8, 1.3));
    }
    scene.finish(json!({
        "camera": { "eye": [2.5, 1.7, 2.5], "target": [4, 4, -30] },
        "meshes": [lawn([0.12, 0.1, 0.05])],
    }))
}

/// Writes `assets` different sculpts, 3 units apart about the origin, and returns their triangles.
pub fn save_world(folder: &Path, assets: usize, triangles: usize, seed: u64) -> io::Result<u64> {
    let mut scene = SceneFolder::create(folder)?;
    for (index, cell) in square(assets).enumerate() {
        let mesh = sculpt(triangles, Random::for_item(seed, index as u64).bits());
        let model = scene.add(&format!("sculpt-{index}"), &mesh.with_normals().into())?;
        scene.place(model, cell * 3.0, 0.0, 1.0);
    }
    scene.finish(json!({ "camera": { "eye": [1.5, 2, 1.5], "target": [3, 0, -8] } }))
}

/// Ground to the horizon, as an ordinary mesh just below height 0.
pub(crate) fn lawn(color: [f32; 3]) -> Value {
    json!({ "shape": "plane", "position": [0, -0.05, 0], "scale": 4000, "color": color, "casts_shadow": false })
}

/// The first `count` points of a square lattice on the ground that has a point at the origin.
fn square(count: usize) -> impl Iterator<Item = Vec3> {
    let side = (count as f32).sqrt().ceil() as usize;
    let centred = move |index: usize| index as f32 - (side / 2) as f32;
    (0..count).map(move |index| vec3(centred(index % side), 0.0, centred(index / side)))
}
