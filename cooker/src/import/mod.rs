//! Reads glTF, OBJ, PLY, STL and FBX files into a [`Scene`].
//!
//! ```
//! use vgeo_cook::{Settings, import};
//!
//! let obj = b"v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n";
//! let scene = import::load_bytes(obj, import::Format::Obj, &Settings::default(), &())?;
//! assert_eq!(scene.meshes[0].triangles.len(), 2);
//! # Ok::<(), import::ImportError>(())
//! ```

mod access;
pub(crate) mod color;
mod corners;
mod draft;
mod error;
mod estimate;
mod fbx;
mod files;
mod gltf;
mod kind;
pub mod limits;
mod listings;
mod materials;
mod merge;
mod obj;
mod parts;
mod ply;
mod polygon;
mod prune;
mod recentre;
mod search;
mod soup;
mod source;
mod stl;
mod strays;
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

pub use access::Access;
use draft::Job;
pub use error::ImportError;
pub use estimate::{Estimate, estimate};
use files::Files;
pub use files::{Purpose, Reference};
use glam::{DAffine3, DMat3, DVec3};
pub(crate) use kind::may_be_read;
pub use kind::{Format, Kind, kind};
pub use merge::merge;
use source::Source;
pub(crate) use source::Stamp;

use crate::{Monitor, Scene, Settings, Stage, UpAxis};

/// A source, read.
#[derive(Clone, Debug)]
pub struct Imported {
    /// Its content, with the settings' up axis, scale and maps applied.
    pub scene: Scene,
    /// Every other file that was read or looked for, in an order that depends on the source alone.
    pub references: Vec<Reference>,
}

/// Reads the model at `path`, and those files that it refers to and `access` allows.
///
/// Whatever is left out or approximated is reported through [`Monitor::warn`].
pub fn load(
    path: &Path,
    settings: &Settings,
    access: &Access,
    monitor: &dyn Monitor,
) -> Result<Imported, ImportError> {
    let stamp = Stamp::of(path);
    let source = Source::open(path)?;
    let Kind::Supported(format) = kind(path) else {
        return Err(ImportError::UnsupportedKind(format!(".{}", kind::extension(path))));
    };
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut files = Files::near(path, access);
    let job = Job { name, settings, monitor };
    // The readers' passes disagree about a file that is saved between them, in any way at all.
    let scene = catch_unwind(AssertUnwindSafe(|| read(source, format, &job, &mut files)));
    if !stamp.holds() {
        return Err(ImportError::Changed("it".into()));
    }
    if let Some(name) = files.changed() {
        return Err(ImportError::Changed(format!("{name:?}")));
    }
    let scene = scene.unwrap_or_else(|panic| resume_unwind(panic))?;
    files.warn_of_guesses(format, &job);
    Ok(Imported { scene, references: files.into_references() })
}

/// Reads a model from memory. No file is opened: any that it refers to counts as missing.
pub fn load_bytes(
    bytes: &[u8],
    format: Format,
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<Scene, ImportError> {
    let job = Job { name: String::new(), settings, monitor };
    read(Source::InMemory(bytes.into()), format, &job, &mut Files::default())
}

fn read(
    source: Source,
    format: Format,
    job: &Job,
    files: &mut Files,
) -> Result<Scene, ImportError> {
    if source.is_empty() {
        return Err(ImportError::Empty);
    }
    if source.is_lfs_pointer() {
        return Err(ImportError::LfsPointer("the file".into()));
    }
    let mut draft = match format {
        Format::Gltf => gltf::read(source, job, files)?,
        Format::Fbx => fbx::read(source, job)?,
        Format::Obj => obj::read(source, job, files)?,
        Format::Ply => ply::read(source, job)?,
        Format::Stl => stl::read(source, job)?,
    };
    strays::drop_triangles(&mut draft.scene, job)?;
    prune::nodes_and_meshes(&mut draft, job);
    if draft.scene.meshes.is_empty() {
        let cause = match draft.hidden[..] {
            [] => "the file shows no face",
            _ => "every node that has faces is hidden",
        };
        return Err(ImportError::NoTriangles(cause.into()));
    }
    let mut scene = materials::finish(draft, format, job, files)?;
    scene.transform(world_from_source(job.settings));
    job.monitor.progress(Stage::Import, 1.0);
    Ok(scene)
}

impl Scene {
    fn transform(&mut self, new_from_old: DAffine3) {
        for root in self.nodes.iter_mut().filter(|node| node.parent.is_none()) {
            root.parent_from_node = new_from_old * root.parent_from_node;
        }
    }
}

fn world_from_source(settings: &Settings) -> DAffine3 {
    let turn = match settings.up {
        UpAxis::X => DMat3::from_cols(DVec3::Y, DVec3::NEG_X, DVec3::Z),
        UpAxis::Y => DMat3::IDENTITY,
        UpAxis::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
    };
    DAffine3::from_mat3(turn * settings.scale)
}
