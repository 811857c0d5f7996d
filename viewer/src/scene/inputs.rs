//! Turns what the user names into cooked assets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use vgeo::asset::{AssetId, Assets};
use vgeo::format::Manifest;
use vgeo_cook::batch::{self, Observer, Outcome, Progress};

/// One input, ready to open.
pub enum Cooked {
    File(PathBuf),
    Folder {
        folder: PathBuf,
        sources: Vec<String>,
        /// The build that keeps the folder fresh, if it is the viewer's own.
        build: Option<Box<batch::Options>>,
    },
}

impl Cooked {
    /// Cooks a source, or a folder of them, into a folder of its own within `cache`.
    pub fn from_input(input: &Path, cache: Option<&Path>, observer: &dyn Observer) -> Result<Self> {
        let name = || input.display().to_string();
        let absolute = input.canonicalize().with_context(name)?;
        if input.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vgeo"))
            && input.is_file()
        {
            return Ok(Self::File(input.into()));
        }
        if input.join(Manifest::FILE_NAME).is_file() {
            let sources: Vec<_> = Manifest::load(input)?.assets.into_keys().collect();
            ensure!(!sources.is_empty(), "{}: its manifest lists no asset", name());
            return Ok(Self::Folder { folder: input.into(), sources, build: None });
        }

        let cache = cache.context("this user has no cache folder; name one with --cache")?;
        let folder =
            cache.join(&blake3::hash(absolute.as_os_str().as_encoded_bytes()).to_hex()[..16]);
        let inputs = vec![input.into()];
        let build =
            batch::Options { inputs, output: folder.clone(), prune: true, ..Default::default() };
        let summary = batch::build(&build, &WithoutFailures(observer))?;
        if let Some(failure) = summary.failures().next() {
            let source = if input.is_dir() { input.join(&failure.source) } else { input.into() };
            bail!("{}: {}", source.display(), failure.message);
        }
        let sources: Vec<_> = summary.assets.into_iter().map(|asset| asset.source).collect();
        ensure!(!sources.is_empty(), "{}: there is no model in it", name());
        Ok(Self::Folder { folder, sources, build: Some(build.into()) })
    }

    /// Starts to open each asset, and returns it with its name.
    pub fn open(&self, assets: &mut Assets) -> Result<Vec<(AssetId, String)>> {
        match self {
            Self::File(path) => Ok(vec![(assets.open(path)?, path.display().to_string())]),
            Self::Folder { folder, sources, .. } => (sources.iter())
                .map(|source| Ok((assets.open_cooked(folder, source)?, source.clone())))
                .collect(),
        }
    }
}

/// A failure is reported once, as the viewer's own error.
struct WithoutFailures<'a>(&'a dyn Observer);

impl Observer for WithoutFailures<'_> {
    fn progress(&self, progress: Progress) {
        self.0.progress(progress);
    }

    fn finished(&self, outcome: &Outcome) {
        if outcome.status != batch::Status::Failed {
            self.0.finished(outcome);
        }
    }

    fn warn(&self, message: &str) {
        self.0.warn(message);
    }
}
