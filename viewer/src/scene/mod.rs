//! What there is to draw: inputs are cooked into [`Content`], which is set up on a [`Stage`].

mod file;
pub mod grid;
mod inputs;
mod lens;
mod passes;
mod probes;
mod stage;
mod wall;
mod water;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vgeo_cook::batch::Observer;

use self::file::{AssetEntry, SceneFile};
pub use self::file::{CameraEntry, Color, LightEntry, MeshEntry, Shape, Sun, read_json};
pub use self::inputs::Cooked;
pub use self::lens::{Lens, LensChange};
pub use self::passes::{Passes, Probes, Switch};
pub use self::stage::Stage;
pub use self::water::{Water, WaterBox, WaterDrop};
use crate::render::{MAX_LIGHTS, MAX_MESHES};

/// A scene whose assets have all been cooked. Making one needs no GPU.
#[derive(Default)]
pub struct Content {
    scene: SceneFile,
    /// The file that the scene was read from.
    #[cfg_attr(not(feature = "window"), expect(dead_code))]
    pub file: Option<PathBuf>,
    /// By the path in the scene's entries.
    pub cooked: BTreeMap<PathBuf, Cooked>,
    /// The place of each entry of the scene file, for messages.
    places: Vec<String>,
    /// The folder that holds what is cooked and baked.
    cache: Option<PathBuf>,
}

impl Content {
    /// The scene file's assets, and then each input at the origin.
    pub fn cook(
        inputs: &[PathBuf],
        scene_file: Option<&Path>,
        cache: Option<&Path>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let mut content = scene_file.map(Self::read).transpose()?.unwrap_or_default();
        content.scene.assets.extend(inputs.iter().cloned().map(AssetEntry::at_origin));
        content.cache = cache.map(Path::to_owned).or_else(|| Some(dirs::cache_dir()?.join("vgeo")));
        for (index, entry) in content.scene.assets.iter().enumerate() {
            if !content.cooked.contains_key(&entry.path) {
                let cooked = Cooked::from_input(&entry.path, content.cache.as_deref(), observer);
                content.cooked.insert(entry.path.clone(), content.locate(index, cooked)?);
            }
        }
        Ok(content)
    }

    fn read(path: &Path) -> Result<Self> {
        let mut scene: SceneFile = read_json(path)?;
        let name = path.display();
        ensure!(scene.lights.len() <= MAX_LIGHTS, "{name}: lights: at most {MAX_LIGHTS} are drawn");
        ensure!(scene.meshes.len() <= MAX_MESHES, "{name}: meshes: at most {MAX_MESHES} are drawn");
        for entry in &mut scene.assets {
            entry.path = path.parent().unwrap_or(path).join(&entry.path);
        }
        let places = (0..scene.assets.len()).map(|at| format!("{name}: assets[{at}]")).collect();
        Ok(Self { scene, file: Some(path.into()), places, ..Default::default() })
    }

    /// Adds an entry's place in the scene file to its error.
    fn locate<T>(&self, entry: usize, result: Result<T>) -> Result<T> {
        match self.places.get(entry) {
            Some(place) => result.with_context(|| place.clone()),
            None => result,
        }
    }
}
