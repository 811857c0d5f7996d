//! Checks a file's promises, with none of the builder's code.

mod coverage;
mod cracks;
mod deviation;
mod hierarchy;
mod holes;
mod probe;
mod surface;

use super::ErrorKind;
use crate::Scene;
use rayon::prelude::*;
use serde::Serialize;
use vgeo_format::{Reader, Tables};

/// A badly damaged file should not bury the first causes.
const MAX_PROBLEMS: usize = 50;

/// What [`verify`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Empty if the file is sound.
    pub problems: Vec<String>,
    /// With a source: uniform cuts of each mesh, from the leaves to the roots.
    pub measurements: Vec<Measurement>,
    /// With a source: the cuts of each mesh that are drawn down to 24 pixels across.
    pub coverages: Vec<Coverage>,
    /// What would be a problem, in a file whose version promised it.
    pub warnings: Vec<String>,
}

impl Verification {
    /// Adds what was found in another mesh or file.
    pub fn append(&mut self, mut other: Self) {
        self.problems.append(&mut other.problems);
        self.measurements.append(&mut other.measurements);
        self.coverages.append(&mut other.coverages);
        self.warnings.append(&mut other.warnings);
    }
}

/// How much of the picture a cut of one mesh covers, from six sides and with no alpha masks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// An index into the file's meshes.
    pub mesh: u32,
    /// The cut's triangles.
    pub triangles: usize,
    /// The mesh's diameter on screen where this cut is drawn, at one pixel of error.
    pub pixels_across: f64,
    /// The area that it covers, over the source's.
    pub ratio: f64,
}

/// A cut of one mesh, measured against the source in the mesh's own units.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// An index into the file's meshes.
    pub mesh: u32,
    /// The cut's triangles.
    pub triangles: usize,
    /// The error that the file claims.
    pub claimed: f64,
    /// The greatest distance found in either direction, or the greater root-mean-square distance
    /// if the error is an aggregate.
    pub measured: f64,
    /// What `claimed` promises.
    pub error_kind: ErrorKind,
}

/// Reads every byte of a file on the current rayon pool, and checks checksums, counts, bounds, cones,
/// nested spheres, and that no cut can crack or gain a hole. Given the scene that it was cooked from,
/// it also measures every claimed error anew, and what the cuts cover.
pub fn verify(reader: &Reader, source: Option<Scene>) -> Verification {
    let mut found = Verification { problems: damaged_textures(reader), ..Default::default() };
    let (problems, is_readable) = hierarchy::check(reader);
    found.problems.extend(problems);
    if let Some(source) = source.filter(|_| is_readable) {
        match difference(reader.tables(), &source) {
            Some(difference) => {
                found.problems.push(format!("not cooked from this source: {difference}"))
            }
            None => {
                let meshes = source.meshes.into_par_iter().enumerate();
                let check = |(index, mesh)| deviation::check(reader, index as u32, mesh);
                for mesh in meshes.map(check).collect::<Vec<_>>() {
                    found.append(mesh.unwrap_or_else(|cause| Verification {
                        problems: vec![cause.to_string()],
                        ..Default::default()
                    }));
                }
            }
        }
    }
    if found.problems.len() > MAX_PROBLEMS {
        let more = found.problems.drain(MAX_PROBLEMS..).count();
        found.problems.push(format!("and {more} more problems"));
    }
    found
}

fn damaged_textures(reader: &Reader) -> Vec<String> {
    let textures = (0..reader.tables().textures.len() as u32).into_par_iter();
    textures.filter_map(|texture| Some(reader.check_texture(texture).err()?.to_string())).collect()
}

/// The first sign that the file holds another scene than `source`.
fn difference(tables: &Tables, source: &Scene) -> Option<String> {
    let differ = |what: &str, file: u64, source: usize| {
        (file != source as u64).then(|| format!("it has {file} {what}, the source {source}"))
    };
    let meshes = || tables.meshes.iter().zip(&source.meshes);
    let is_invalid = |mesh: &crate::Mesh| {
        mesh.triangles.as_flattened().iter().any(|&v| v as usize >= mesh.positions.len())
    };
    let moved = tables.nodes.iter().zip(&source.nodes).find(|(cooked, node)| {
        (cooked.parent, cooked.parent_from_node) != (node.parent, node.parent_from_node)
            || cooked.mesh.is_some_and(|mesh| Some(mesh) != node.mesh)
    });
    differ("meshes", tables.source_meshes().len() as u64, source.meshes.len())
        .or_else(|| {
            meshes().find_map(|(cooked, mesh)| {
                let what = format!("triangles in mesh {:?}", mesh.name);
                differ(&what, cooked.source_triangles, mesh.triangles.len())
            })
        })
        .or_else(|| source.meshes.iter().any(is_invalid).then(|| "it has a bad index".into()))
        .or_else(|| {
            differ("nodes", tables.nodes.len() as u64, source.nodes.len())
                .filter(|_| !source.nodes.is_empty())
        })
        .or_else(|| {
            let name = &moved?.1.name;
            Some(format!(
                "node {name:?} lies elsewhere; was it cooked with another --up or --scale?"
            ))
        })
}
