//! A uniform cut as an ordinary model, in world space.
//!
//! ```
//! use vgeo_cook::export::{ExportFormat, ExportOptions, export};
//! use vgeo_cook::format::{Reader, cut::Detail};
//! # use vgeo_cook::{Mesh, cook_to_vec, glam::Vec3};
//! # let mesh = Mesh { positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y], triangles: vec![[0, 1, 2]], ..Default::default() };
//! # let cooked = cook_to_vec(mesh.into(), &Default::default(), &())?;
//!
//! let options = ExportOptions {
//!     detail: Detail::Triangles(50_000),
//!     max_texture_size: Some(2048),
//!     ..ExportOptions::new(ExportFormat::Glb)
//! };
//! let mut glb = Vec::new();
//! assert_eq!(export(&Reader::new(cooked)?, &options, &mut glb)?.triangles, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod glb;
mod images;
mod materials;
mod ply;
mod primitive;

use crate::audit::ErrorKind;
use glam::DVec3;
use rayon::prelude::*;
use serde::Serialize;
use std::io::{self, Write};
use std::path::Path;
use vgeo_format::cut::{Detail, SceneCut};
use vgeo_format::{FormatError, Reader, Tables};

/// The kind of file to export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// Binary little-endian PLY, with normals and, if there are any, colours and the first UV set.
    Ply,
    /// Binary glTF, with every vertex attribute and the whole materials.
    Glb,
}

impl ExportFormat {
    /// The format that a path's extension names, in any case.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "ply" => Some(Self::Ply),
            "glb" => Some(Self::Glb),
            _ => None,
        }
    }
}

/// What to export. All but the first two matter only to glTF.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExportOptions {
    /// The kind of file.
    pub format: ExportFormat,
    /// The cut.
    pub detail: Detail,
    /// False keeps only the materials' factors.
    pub textures: bool,
    /// Each texture is halved until neither side exceeds this.
    pub max_texture_size: Option<u32>,
    /// Compresses the geometry with `EXT_meshopt_compression`, which the reader must support.
    pub meshopt: bool,
}

impl ExportOptions {
    /// Full detail, with whole textures, uncompressed.
    pub fn new(format: ExportFormat) -> Self {
        Self {
            format,
            detail: Detail::Full,
            textures: true,
            max_texture_size: None,
            meshopt: false,
        }
    }
}

/// What [`export`] wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The triangles of all instances.
    pub triangles: u64,
    /// Their vertices.
    pub vertices: u64,
    /// The distance from the source in world units, quantization and `rounding_error` included.
    pub error: f64,
    /// What `error` promises.
    pub error_kind: ErrorKind,
    /// How far a vertex moved in becoming three 32-bit floats.
    pub rounding_error: f64,
    /// What the format cannot hold.
    pub warnings: Vec<String>,
}

/// Why a cut cannot be exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The cooked file is damaged.
    #[error(transparent)]
    Read(#[from] FormatError),
    /// The output failed.
    #[error("cannot write the export: {0}")]
    Write(#[from] io::Error),
    /// No cut has so few triangles.
    #[error("its coarsest cut has {roots} triangles, more than the {budget} asked for")]
    OverBudget {
        /// The triangles of the roots.
        roots: u64,
        /// The limit.
        budget: u64,
    },
    /// The cut exceeds a limit of the output's format.
    #[error("the cut exceeds {0}; ask for less detail")]
    TooLarge(&'static str),
}

/// Writes a uniform cut of the whole scene. Give it a buffered output.
pub fn export(
    reader: &Reader,
    options: &ExportOptions,
    output: &mut dyn Write,
) -> Result<Exported, ExportError> {
    let ExportOptions { format, detail, .. } = *options;
    let tables = reader.tables();
    let offset = if format == ExportFormat::Glb { far_center(tables) } else { DVec3::ZERO };
    let cut = SceneCut::new(tables, leave_room_for_rounding(detail, tables, offset));
    if let Detail::Triangles(budget) = detail
        && cut.triangles() > budget
    {
        return Err(ExportError::OverBudget { roots: cut.triangles(), budget });
    }
    if cut.triangles() > i32::MAX as u64 {
        return Err(ExportError::TooLarge("2^31 triangles"));
    }
    let mut primitives = primitive::decode(reader, &cut, offset)?;
    let warnings = match format {
        ExportFormat::Ply => {
            ply::write(&primitives, output)?;
            let has_textures = options.textures && !tables.textures.is_empty();
            Vec::from_iter(has_textures.then(|| "PLY holds no textures; a .glb keeps them".into()))
        }
        ExportFormat::Glb => {
            if options.meshopt {
                primitives.par_iter_mut().for_each(primitive::Primitive::order_for_compression);
            }
            glb::write(&primitives, reader, offset, options, output)?
        }
    };
    output.flush()?;
    let exact = primitives.iter().flat_map(|primitive| primitive.positions());
    let rounding_error = exact.map(|p| p.distance(p.as_vec3().as_dvec3())).fold(0.0, f64::max);
    Ok(Exported {
        triangles: primitives.iter().map(|primitive| primitive.triangle_count()).sum(),
        vertices: primitives.iter().map(|primitive| primitive.vertex_count()).sum(),
        error: cut.error() + rounding_error,
        error_kind: ErrorKind::new(cut.is_aggregate()),
        rounding_error,
        warnings,
    })
}

/// Where to put the origin of a scene that 32-bit floats could not hold in place; else zero.
fn far_center(tables: &Tables) -> DVec3 {
    let [min, max] = tables.bounds;
    let center = min.midpoint(max);
    if center.length() > 32.0 * min.distance(max) { center } else { DVec3::ZERO }
}

fn leave_room_for_rounding(detail: Detail, tables: &Tables, offset: DVec3) -> Detail {
    let Detail::Error(error) = detail else { return detail };
    let [min, max] = tables.bounds.map(|corner| (corner - offset).abs());
    let relative = f64::from(f32::EPSILON) / 2.0;
    Detail::Error(error * (1.0 - 2.0 * relative) - min.max(max).length() * relative)
}
