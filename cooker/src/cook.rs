//! A scene in memory to a `.vgeo` file.

use crate::{CookError, Material, Monitor, Node, Scene, Settings, dag, pack, texture};
use std::io::{Cursor, Seek, Write};
use vgeo_format::{ContentHash, StandIn, Tables, TextureSlot, Writer};

/// Part of every cache key. It changes whenever the same source and settings may give other bytes.
pub const BUILDER_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+14");

/// A file's head comes first and is known last. Past this size, the rest waits in a temporary file.
const SPOOLED_BYTES: usize = 64 << 20;

/// What [`cook`] wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cooked {
    /// The hash in the file's header, which covers all of it.
    pub content_hash: ContentHash,
    /// The file's length.
    pub bytes: u64,
    /// Triangles before cleaning, counted once for each mesh.
    pub source_triangles: u64,
    /// The same, counted once for each instance.
    pub scene_triangles: u64,
}

/// Cooks a scene on the current rayon pool, and writes the file to `output`. The bytes do not depend
/// on the number of threads. After an error, what was written is not a valid file.
///
/// The settings `up`, `scale` and `maps` are [`import::load`](crate::import::load)'s to apply: the
/// scene is cooked as it stands.
///
/// ```
/// use vgeo_cook::{Mesh, Settings, cook, format::Reader, glam::Vec3};
///
/// let mesh = Mesh {
///     positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y],
///     triangles: vec![[0, 1, 2]],
///     ..Default::default()
/// };
/// let mut file = std::io::Cursor::new(Vec::new());
/// let cooked = cook(mesh.into(), &Settings::default(), &(), &mut file)?;
/// assert_eq!(Reader::new(file.into_inner())?.content_hash(), cooked.content_hash);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cook(
    scene: Scene,
    settings: &Settings,
    monitor: &dyn Monitor,
    mut output: impl Write + Seek,
) -> Result<Cooked, CookError> {
    cook_into(scene, settings, monitor, &mut output)
}

/// Like [`cook`], and returns the file's bytes.
pub fn cook_to_vec(
    scene: Scene,
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<Vec<u8>, CookError> {
    let mut output = Cursor::new(Vec::new());
    cook(scene, settings, monitor, &mut output)?;
    Ok(output.into_inner())
}

/// Erases the output's type, so that the cooker is compiled once.
pub(crate) trait Output: Write + Seek {}
impl<W: Write + Seek> Output for W {}

fn cook_into(
    scene: Scene,
    settings: &Settings,
    monitor: &dyn Monitor,
    output: &mut dyn Output,
) -> Result<Cooked, CookError> {
    let scene = with_defaults(scene);
    check(&scene, settings).map_err(CookError::InvalidScene)?;
    let Scene { meshes, nodes, mut materials, images } = scene;
    let spool = tempfile::spooled_tempfile_in(SPOOLED_BYTES, crate::paging::scratch_folder());
    let mut writer = Writer::with_spool(output, spool);
    let mut tables = Tables::default();

    // Textures are written and freed before the hierarchies need the memory.
    let mut swatches = Vec::new();
    for cooked in texture::cook(&mut materials, images, &meshes, settings, monitor)? {
        tables.textures.push(writer.write_texture(&cooked.texture)?);
        swatches.push(cooked.swatch);
    }
    let own_materials = materials.len();
    materials.extend(dag::baked_materials(&materials));
    let palette = dag::Palette::new(&materials, swatches);

    tables.mesh_names = meshes.iter().map(|mesh| mesh.name.clone()).collect();
    let mut sources: Vec<_> = meshes.iter().map(pack::SourceMesh::of).collect();
    let looks = (&materials[..own_materials], &palette);
    let mut dags = dag::build_as_seen(meshes, &nodes, looks, settings, monitor)?;

    let shown = nodes.iter().filter_map(|node| node.mesh);
    tables.scene_triangles = shown.map(|mesh| sources[mesh as usize].triangles).sum();
    tables.nodes = without_empty_meshes(nodes, &dags, &tables.mesh_names, monitor)?;

    let (assembly, stand_ins) =
        dag::assemble(&dags, &tables.nodes, (&materials, &palette), settings, monitor)?;
    if !assembly.stand_ins.iter().any(|stand_in| stand_in.flags & StandIn::BAKED != 0) {
        materials.truncate(own_materials);
    }
    tables.assembly = assembly;
    dags.extend(stand_ins);
    sources.resize(dags.len(), pack::SourceMesh::STAND_IN);
    tables.mesh_names.resize(dags.len(), "stand-in".into());

    (tables.material_names, tables.materials) =
        materials.into_iter().map(|material| (material.name, material.record)).unzip();
    pack::write(dags, &sources, &mut tables, &mut writer, monitor)?;

    tables.validate()?;
    let (content_hash, bytes) = writer.finish(&tables)?;
    let (source_triangles, scene_triangles) = (tables.source_triangles(), tables.scene_triangles);
    Ok(Cooked { content_hash, bytes, source_triangles, scene_triangles })
}

fn with_defaults(mut scene: Scene) -> Scene {
    if scene.materials.is_empty() {
        scene.materials.push(Material::default());
        scene.meshes.iter_mut().for_each(|mesh| mesh.materials = Vec::new());
    }
    if scene.nodes.is_empty() {
        scene.nodes.extend((0..).zip(&scene.meshes).map(|(index, mesh)| Node {
            name: mesh.name.clone(),
            mesh: Some(index),
            ..Default::default()
        }));
    }
    scene
}

/// Checks all but the meshes, which the hierarchy's builder checks as it cleans them.
fn check(scene: &Scene, settings: &Settings) -> Result<(), String> {
    if let Some(step) = settings.precision.filter(|step| !(step.is_finite() && *step > 0.0)) {
        return Err(format!("the precision must be a length above zero, not {step}"));
    }
    let world_from_nodes = Node::world_from_each(&scene.nodes);
    for ((index, node), world_from_node) in (0..).zip(&scene.nodes).zip(world_from_nodes) {
        let fault = |what: &str| format!("node {index} ({:?}) {what}", node.name);
        if node.mesh.is_some_and(|mesh| mesh as usize >= scene.meshes.len()) {
            return Err(fault("shows a mesh that does not exist"));
        }
        if node.parent.is_some_and(|parent| parent >= index) {
            return Err(fault("precedes its parent"));
        }
        if !world_from_node.is_finite() {
            return Err(fault("has a transform that is not finite"));
        }
    }
    for Material { name, record } in &scene.materials {
        if !record.is_well_formed() {
            return Err(format!(
                "material {name:?} has a value that is out of range or not finite"
            ));
        }
        let mut used = record.textures.iter().filter(|s| s.texture != TextureSlot::NO_TEXTURE);
        if used.any(|slot| slot.texture as usize >= scene.images.len()) {
            return Err(format!("material {name:?} uses an image that does not exist"));
        }
    }
    Ok(())
}

fn without_empty_meshes(
    mut nodes: Vec<Node>,
    dags: &[dag::Dag],
    names: &[String],
    monitor: &dyn Monitor,
) -> Result<Vec<Node>, CookError> {
    for node in &mut nodes {
        node.mesh.take_if(|mesh| dags[*mesh as usize].groups.is_empty());
    }
    if nodes.iter().all(|node| node.mesh.is_none()) {
        return Err(CookError::NoTriangles);
    }
    for (name, _) in names.iter().zip(dags).filter(|(_, dag)| dag.groups.is_empty()) {
        let message = format!("mesh {name:?} is left out: it has no triangle with an area");
        monitor.warn_with_code(crate::WarningCode::BadGeometry, message);
    }
    Ok(nodes)
}
