//! glTF 2.0, as JSON or GLB.

mod accessor;
mod buffers;
mod container;
mod draco;
mod json;
mod materials;
mod mesh;
mod meshopt;
mod nodes;
mod pose;
mod primitive;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use buffers::Buffers;
use json::Document;
use rayon::prelude::*;

use super::draft::{Draft, Job};
use super::error::{ImportError, Result};
use super::estimate::Outline;
use super::files::Files;
use super::limits::{self, MAX_NODES};
use super::source::Source;
use super::text;
use crate::{Mesh, Stage, WarningCode};

pub fn read(source: Source, job: &Job, files: &mut Files) -> Result<Draft> {
    let source = text::without_bom(source);
    let (document, binary) = container::open(&source)?;
    let buffers = Buffers::open(&document, &source, binary, files)?;
    let refinements =
        document.extensions_required.iter().filter(|name| container::is_refinement(name));
    job.warn_of(
        WarningCode::MaterialExtension,
        "required material extensions are approximated by the base material",
        refinements,
    );

    let mut draft = Draft::default();
    let poses = nodes::read(&buffers, &mut draft, job)?;
    let shown: BTreeSet<usize> =
        draft.scene.nodes.iter().filter_map(|node| Some(node.mesh? as usize)).collect();
    let meshes: Vec<usize> = shown.iter().map(|&pose| poses[pose].mesh).collect();
    let triangles = triangle_count(&document, &meshes);
    let mut primitives = primitives(&document, &meshes);
    if triangles == 0 && primitives.any(json::Primitive::is_points_or_lines) {
        return Err(ImportError::NoTriangles("it holds only lines or a point cloud".into()));
    }
    limits::check_meshes(meshes.iter().map(|&mesh| triangle_count(&document, &[mesh])).collect())
        .or_else(|too_many| check_accessors(&buffers, &meshes).and(Err(too_many)))?;

    let uv_sets = materials::read(&buffers, &mut draft, job, files)?;
    let done = AtomicUsize::new(0);
    let read_mesh = |index: usize| {
        if job.monitor.is_cancelled() {
            return Err(ImportError::Cancelled);
        }
        if !shown.contains(&index) {
            return Ok(Mesh::default());
        }
        let mesh = mesh::read(&buffers, &poses[index], &draft.scene.materials, &uv_sets, job);
        job.monitor
            .progress(Stage::Import, 0.9 * done.fetch_add(1, Relaxed) as f32 / shown.len() as f32);
        mesh.map(crate::paging::page_out)
    };
    let meshes: Vec<_> = (0..poses.len()).into_par_iter().map(read_mesh).collect();
    draft.scene.meshes = meshes.into_iter().collect::<Result<_>>()?;
    Ok(draft)
}

fn primitives<'a>(
    document: &'a Document,
    meshes: &[usize],
) -> impl Iterator<Item = &'a json::Primitive> {
    meshes.iter().filter_map(|&mesh| document.meshes.get(mesh)).flat_map(|mesh| &mesh.primitives)
}

fn triangle_count(document: &Document, meshes: &[usize]) -> usize {
    let counts = primitives(document, meshes).map(|primitive| primitive.triangle_count(document));
    counts.fold(0, usize::saturating_add)
}

/// A count that the buffers do not back is damage, and is reported as that and not as size.
fn check_accessors(buffers: &Buffers, meshes: &[usize]) -> Result<()> {
    let primitives = primitives(buffers.document, meshes);
    let plain = primitives.filter(|primitive| primitive.extensions.draco.is_none());
    let mut counted = plain.filter_map(|primitive| {
        primitive.indices.or(primitive.attributes.get("POSITION").copied())
    });
    counted.try_for_each(|index| accessor::Accessor::open(buffers, index).map(drop))
}

/// The triangles that the accessors promise, and the materials.
pub fn outline(source: Source, job: &Job, files: &mut Files) -> Result<Outline> {
    let source = text::without_bom(source);
    let (document, binary) = container::open(&source)?;
    let buffers = Buffers::open(&document, &source, binary, files)?;
    let order = nodes::walk(&document)?;
    let poses = order.iter().filter_map(|&(index, _)| {
        let json::Node { mesh, skin, weights, .. } = &document.nodes[index];
        Some(((*mesh)?, skin, bytemuck::cast_slice::<_, u32>(weights)))
    });
    let shown: Vec<usize> = match document.nodes[..] {
        [] => (0..document.meshes.len()).collect(),
        _ => BTreeSet::from_iter(poses).into_iter().map(|(mesh, ..)| mesh).collect(),
    };
    check_accessors(&buffers, &shown)?;
    let mut draft = Draft::default();
    materials::read(&buffers, &mut draft, job, files)?;
    let is_flat = |primitive: &&json::Primitive| {
        let material = primitive.material.and_then(|index| document.materials.get(index));
        let is_unlit = material.is_some_and(|material| material.extensions.unlit.is_some());
        !(job.settings.smooth_normals || is_unlit || primitive.attributes.contains_key("NORMAL"))
    };
    let flat = primitives(&document, &shown).filter(is_flat);
    Ok(Outline {
        triangles: triangle_count(&document, &shown),
        flat_triangles: flat.map(|it| it.triangle_count(&document)).fold(0, usize::saturating_add),
        meshes: shown.len(),
        // A count past the limit is refused as that.
        nodes: Some(nodes::count(&document, &order))
            .filter(|&count| count <= MAX_NODES)
            .unwrap_or(0),
        document_bytes: document.bytes(),
        draft,
    })
}
