//! FBX, through ufbx. The file states its axes and unit, and is turned to Y up and metres.

mod materials;
mod mesh;
mod pose;
mod repair;
mod visibility;

use std::collections::HashMap;

use glam::{DAffine3, DVec3};
use ufbx::{ElementType, ErrorType};

use super::draft::{Draft, Job};
use super::error::{ImportError, Result};
use super::estimate::Outline;
use super::limits::{self, MAX_DEPTH, MAX_NODES};
use super::source::Source;
use super::text;
use crate::{ImageData, Node, Stage, WarningCode};

/// What the arrays of a real file expand to, at most, for each of its bytes.
const MAX_EXPANSION: usize = 256;
/// A low figure for a compressed binary file, since ufbx needs memory of its own too.
const BYTES_A_TRIANGLE: usize = 16;

pub fn read(source: Source, job: &Job) -> Result<Draft> {
    let source = repair::repaired(source);
    let scene = load(&source, job, false).map_err(|error| match error {
        // ufbx gives no cause for this fault, but shows where it lies.
        ImportError::Malformed(_) if load(&source, job, true).is_ok() => ImportError::BadIndex(
            "a face uses a vertex that its mesh lacks, or the mesh is damaged".into(),
        ),
        error => error,
    })?;
    drop(source);
    limits::check_meshes(scene.meshes.iter().map(|mesh| mesh.num_triangles).collect())?;
    limits::check("nodes", scene.nodes.len(), MAX_NODES)?;
    job.monitor.progress(Stage::Import, 0.5);
    warn_of_losses(&scene, job);

    let mut draft = Draft::default();
    materials::read(&scene, &mut draft);
    let no_material = scene.materials.len() as u32;
    // An instance may have materials of its own.
    let mut meshes = HashMap::new();
    let mut numbers = vec![None; scene.nodes.len()];
    let is_hidden = visibility::hidden_nodes(&scene);
    // ufbx lists parents first.
    for node in scene.nodes.iter().filter(|node| !node.is_root) {
        let Some(parent) = node.parent.as_ref().filter(|_| !is_lower_level(node)) else { continue };
        let number = numbers[parent.element.typed_id as usize];
        if number.is_none() && !parent.is_root {
            continue;
        }
        if job.monitor.is_cancelled() {
            return Err(ImportError::Cancelled);
        }
        let mut placed = None;
        if node.mesh.is_some() && is_hidden[node.element.typed_id as usize] {
            draft.hidden.push(node.element.name.to_string());
        } else if let Some(mesh) = &node.mesh {
            let materials: Vec<u32> =
                node.materials.iter().map(|material| material.element.typed_id).collect();
            let key = (mesh.element.typed_id, materials);
            if !meshes.contains_key(&key) {
                let name = if mesh.element.name.is_empty() {
                    &node.element.name
                } else {
                    &mesh.element.name
                };
                draft.scene.meshes.push(mesh::read(node, mesh, name, &key.1, no_material)?);
            }
            placed = Some(*meshes.entry(key).or_insert(draft.scene.meshes.len() as u32 - 1));
        }
        numbers[node.element.typed_id as usize] = Some(draft.scene.nodes.len() as u32);
        push_node(&mut draft.scene.nodes, node, number, placed)?;
    }
    // Assimp copies coordinates as they are, and labels them centimetres whatever they were.
    if scene.metadata.creator.contains("Assimp") && (scene.settings.unit_meters - 0.01).abs() < 1e-6
    {
        draft.scene.transform(DAffine3::from_scale(DVec3::splat(100.0)));
    }
    Ok(draft)
}

fn load(bytes: &[u8], job: &Job, ignore_geometry: bool) -> Result<ufbx::SceneRoot> {
    let allocator = || ufbx::AllocatorOpts {
        memory_limit: bytes.len().saturating_add(1 << 20).saturating_mul(MAX_EXPANSION),
        ..Default::default()
    };
    let options = ufbx::LoadOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        file_format: ufbx::FileFormat::Fbx,
        ignore_geometry,
        ignore_animation: true,
        ignore_embedded: !job.settings.textures,
        skip_mesh_parts: true,
        use_blender_pbr_material: true,
        // 3ds Max gives the corners of unmapped faces a UV index of -1.
        index_error_handling: ufbx::IndexErrorHandling::NoIndex,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        node_depth_limit: MAX_DEPTH as u32,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        ..Default::default()
    };
    ufbx::load_memory(&bytes[text::start(bytes)..], options).map_err(|error| {
        let cause =
            format!("{} {}", error.description, error.info().escape_debug()).trim_end().to_owned();
        match error.type_ {
            ErrorType::TruncatedFile => ImportError::Truncated("the FBX file ends early".into()),
            ErrorType::NodeDepthLimit => ImportError::OverLimit {
                what: "nested nodes",
                count: MAX_DEPTH + 1,
                limit: MAX_DEPTH,
            },
            _ => ImportError::Malformed(format!("not a readable FBX file: {cause}")),
        }
    })
}

fn affine(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array(&[
        m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23,
    ])
}

fn vector(value: &ufbx::Vec3) -> DVec3 {
    DVec3::new(value.x, value.y, value.z)
}

/// `parent` is `None` below the root, whose transform converts the axes and the unit.
fn push_node(
    nodes: &mut Vec<Node>,
    node: &ufbx::Node,
    parent: Option<u32>,
    mesh: Option<u32>,
) -> Result<()> {
    let name = node.element.name.to_string();
    let parent_from_node =
        affine(if parent.is_some() { &node.node_to_parent } else { &node.node_to_world });
    let node_from_geometry = affine(&node.geometry_to_node);
    if !parent_from_node.is_finite() || !node_from_geometry.is_finite() {
        return Err(ImportError::NonFinite(format!("in the transform of node {name:?}")));
    }
    // A geometric transform moves the mesh but not the children.
    let inner = mesh.filter(|_| node.has_geometry_transform);
    nodes.push(Node { name, parent, parent_from_node, mesh: mesh.filter(|_| inner.is_none()) });
    if inner.is_some() {
        let parent = Some(nodes.len() as u32 - 1);
        nodes.push(Node {
            name: String::new(),
            parent,
            parent_from_node: node_from_geometry,
            mesh,
        });
    }
    Ok(())
}

/// Any but the first child of a LOD group.
fn is_lower_level(node: &ufbx::Node) -> bool {
    node.parent.as_ref().is_some_and(|parent| {
        let first = parent.children.first().map(|first| first.element.typed_id);
        parent.attrib_type == ElementType::LodGroup && first != Some(node.element.typed_id)
    })
}

fn warn_of_losses(scene: &ufbx::Scene, job: &Job) {
    let nodes = |test: fn(&ufbx::Node) -> bool| {
        scene.nodes.iter().filter(move |node| test(node)).map(|node| &node.element.name)
    };
    let meshes = |test: fn(&ufbx::Mesh) -> bool| {
        scene
            .nodes
            .iter()
            .filter(move |node| node.mesh.as_deref().is_some_and(test))
            .map(|node| &node.element.name)
    };
    job.warn_of_poses(
        meshes(|mesh| !mesh.skin_deformers.is_empty()),
        meshes(|mesh| !mesh.blend_deformers.is_empty()),
    );
    job.warn_of(
        WarningCode::NotTriangles,
        "points and lines are left out of",
        meshes(|mesh| mesh.num_point_faces + mesh.num_line_faces > 0 || mesh.num_faces == 0),
    );
    job.warn_of(WarningCode::LowerLod, "lower levels of detail are skipped", nodes(is_lower_level));
    let is_curved = |node: &ufbx::Node| {
        use ElementType::{LineCurve, NurbsCurve, NurbsSurface, NurbsTrimSurface};
        matches!(node.attrib_type, LineCurve | NurbsCurve | NurbsSurface | NurbsTrimSurface)
    };
    job.warn_of(
        WarningCode::NotTriangles,
        "lines and free-form (NURBS) shapes are left out",
        nodes(is_curved),
    );
}

/// About how many triangles there are, from the file's size, and the materials.
pub fn outline(source: Source, job: &Job) -> Result<Outline> {
    let mut draft = Draft::default();
    let source = repair::repaired(source);
    let scene = load(&source, job, true)?;
    materials::read(&scene, &mut draft);
    let size =
        |data: &ImageData| if let ImageData::Encoded(bytes) = data { bytes.len() } else { 0 };
    let embedded: usize = draft.embedded.iter().map(|image| size(&image.data)).sum();
    let bytes_a_triangle =
        if scene.metadata.ascii { 4 * BYTES_A_TRIANGLE } else { BYTES_A_TRIANGLE };
    Ok(Outline {
        triangles: source.len().saturating_sub(embedded) / bytes_a_triangle,
        flat_triangles: 0,
        meshes: scene.meshes.len(),
        nodes: scene.nodes.len(),
        document_bytes: scene.metadata.result_memory_used + scene.metadata.temp_memory_used,
        draft,
    })
}
