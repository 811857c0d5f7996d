//! Cooks the models in the assets folder, as a step of Bevy's asset processor.

use crate::VgeoLoader;
use bevy::asset::io::file::FileAssetReader;
use bevy::asset::io::{AssetSourceId, Reader, Writer};
use bevy::asset::processor::{AssetProcessor, Process, ProcessContext, ProcessError};
use bevy::asset::{AssetLoader, AssetPath, AsyncWriteExt, LoadContext, ReadAssetBytesError};
use bevy::prelude::*;
use bevy::tasks::futures::now_or_never;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use vgeo_cook::import::{self, Access, Kind, Reference};
use vgeo_cook::{Monitor, Scene, Settings};

const MODELS: [&str; 6] = ["gltf", "glb", "obj", "ply", "stl", "fbx"];
/// The kinds of file that models refer to.
const COMPANIONS: [&str; 13] =
    ["bin", "mtl", "png", "jpg", "jpeg", "tga", "tif", "tiff", "webp", "ktx2", "bmp", "exr", "dds"];

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(crate) fn add_to(app: &mut App, cook_all: bool) {
    if !app.world().contains_resource::<AssetProcessor>() {
        return;
    }
    let server = app.world().resource::<AssetServer>().clone();
    // A loader that has only been announced is pending.
    let is_unclaimed = |extension: &&str| {
        matches!(now_or_never(server.get_asset_loader_with_extension(extension)), Some(Err(_)))
    };
    let folder = app.get_added_plugins::<AssetPlugin>().first().map(|it| it.file_path.clone());
    let folder = FileAssetReader::get_base_path().join(folder.unwrap_or_default());
    app.register_asset_processor(VgeoProcessor { folder });
    for extension in MODELS {
        app.set_default_asset_processor::<VgeoProcessor>(&format!("vgeo.{extension}"));
        if cook_all || is_unclaimed(&extension) {
            app.set_default_asset_processor::<VgeoProcessor>(extension);
            app.set_default_asset_processor::<VgeoProcessor>(&extension.to_uppercase());
        }
    }
    let unclaimed = COMPANIONS.into_iter().filter(is_unclaimed).collect();
    app.init_asset::<Companion>().register_asset_loader(CompanionLoader { unclaimed });
}

/// Cooks a model into a [`VgeoModel`](crate::VgeoModel). A `.meta` file can name it, with the
/// cooker's [`Settings`].
#[derive(TypePath)]
pub struct VgeoProcessor {
    /// The assets folder. The cooker searches it for the files that a model refers to.
    folder: PathBuf,
}

impl Process for VgeoProcessor {
    type Settings = Settings;
    type OutputLoader = VgeoLoader;

    async fn process(
        &self,
        context: &mut ProcessContext<'_>,
        settings: &Settings,
        writer: &mut Writer,
    ) -> Result<(), ProcessError> {
        let failed = |error: std::io::Error| ProcessError::AssetSaveError(error.into());
        let path = context.path().clone();
        let mut job =
            Job { folder: self.folder.clone(), bytes: None, settings: settings.clone(), path };
        if *job.path.source() != AssetSourceId::Default {
            context
                .asset_reader()
                .read_to_end(job.bytes.insert(Vec::new()))
                .await
                .map_err(failed)?;
        }
        // Bevy's pools would stop streaming, or compiling shaders, for as long as the cook takes.
        let cooked = blocking::unblock(move || job.cook()).await;
        let (bytes, companions) = cooked.map_err(ProcessError::AssetTransformError)?;
        context.load_source_asset::<CompanionLoader>(&companions).await?;
        writer.write_all(&bytes).await.map_err(failed)
    }
}

struct Job {
    path: AssetPath<'static>,
    folder: PathBuf,
    /// The model, if it is in another asset source than the folder.
    bytes: Option<Vec<u8>>,
    settings: Settings,
}

impl Job {
    /// Returns the cooked file, and the other assets that went into it.
    fn cook(&self) -> Result<(Vec<u8>, Vec<PathBuf>), Failure> {
        // One cook uses every core, and several would only add up their memory.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (scene, companions) = self.import()?;
        Ok((vgeo_cook::cook_to_vec(scene, &self.settings, self)?, companions))
    }

    fn import(&self) -> Result<(Scene, Vec<PathBuf>), Failure> {
        if let Some(bytes) = &self.bytes {
            let Kind::Supported(format) = import::kind(self.path.path()) else {
                return Err(format!("only these can be cooked: {}", MODELS.join(", ")).into());
            };
            return Ok((import::load_bytes(bytes, format, &self.settings, self)?, Vec::new()));
        }
        let folder = self.folder.canonicalize()?;
        let (file, access) = (folder.join(self.path.path()), Access::new([&folder]));
        let imported = import::load(&file, &self.settings, &access, self)?;
        let as_asset = |reference: &Reference| {
            let found = reference.locate(&file, &access)?.canonicalize().ok()?;
            Some(found.strip_prefix(&folder).ok().filter(|_| is_processed(&found))?.to_owned())
        };
        Ok((imported.scene, imported.references.iter().filter_map(as_asset).collect()))
    }
}

impl Monitor for Job {
    fn warn(&self, message: String) {
        warn!("{}: {message}", self.path);
    }
}

/// Depending on a file that the asset processor passes over would wait for ever.
fn is_processed(file: &Path) -> bool {
    let meta = std::fs::read_to_string(file.with_added_extension("meta"));
    file.extension().is_some_and(|extension| COMPANIONS.iter().any(|known| extension == *known))
        && !meta.is_ok_and(|meta| meta.contains("Ignore"))
}

/// Reads the files that its settings list, which is how a processor comes to depend on them. It
/// also claims those kinds that no other loader does, so that the asset processor watches them.
#[derive(TypePath)]
struct CompanionLoader {
    unclaimed: Vec<&'static str>,
}

#[derive(Asset, TypePath)]
struct Companion;

impl AssetLoader for CompanionLoader {
    type Asset = Companion;
    type Settings = Vec<PathBuf>;
    type Error = ReadAssetBytesError;

    async fn load(
        &self,
        _: &mut dyn Reader,
        companions: &Vec<PathBuf>,
        context: &mut LoadContext<'_>,
    ) -> Result<Companion, ReadAssetBytesError> {
        for companion in companions {
            context.read_asset_bytes(companion.clone()).await?;
        }
        Ok(Companion)
    }

    fn extensions(&self) -> &[&str] {
        &self.unclaimed
    }
}
