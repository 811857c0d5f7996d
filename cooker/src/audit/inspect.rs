//! What a file's tables say.

use super::costs::{self, MaterialCost, TextureCost};
use serde::Serialize;
use vgeo_format::cut::scale_bound;
use vgeo_format::{Bundle, ContentHash, MAX_CLUSTER_TRIANGLES, Reader, StandIn, Tables};

/// A thousand assets that pin this much would fill half the default pool.
const MANY_PINNED_BYTES: u64 = 256 * 1024;
/// Every instance draws its roots, however far away it is.
const MANY_ROOT_TRIANGLES: u64 = 2048;
/// Emptier clusters leave most lanes of a rasterizer's workgroup idle.
const LOW_FILL: f64 = 0.5;
/// Below this many clusters, their fill does not matter.
const MANY_CLUSTERS: u64 = 1024;
const MAX_FLAGGED_MESHES: usize = 8;

/// A summary of a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The version of the format.
    pub format_version: u32,
    /// The hash that covers the file.
    pub content_hash: ContentHash,
    /// The file's length.
    pub bytes: u64,
    /// All of it but the textures.
    pub geometry_bytes: u64,
    /// The textures' mips.
    pub texture_bytes: u64,
    /// What all pages would take of the GPU's pool.
    pub pool_bytes: u64,
    /// What the root pages always take of it.
    pub pinned_bytes: u64,
    /// The pages.
    pub pages: usize,
    /// Those that are pinned.
    pub root_pages: u32,
    /// Triangles as imported, before cleaning, counted once for each mesh.
    pub source_triangles: u64,
    /// The same, counted once for each instance.
    pub scene_triangles: u64,
    /// What a placement draws at any distance: the root of the last stand-in, or else of each instance.
    pub root_triangles: u64,
    /// The exact box around the scene.
    pub bounds: Bounds,
    /// The box's width, height and depth.
    pub extent: [f64; 3],
    /// The nodes.
    pub nodes: usize,
    /// The nodes that show a mesh.
    pub instances: usize,
    /// The names of the materials.
    pub materials: Vec<String>,
    /// The textures.
    pub textures: usize,
    /// What each material costs.
    pub material_costs: Vec<MaterialCost>,
    /// Whether the materials' geometry was estimated from a part of the pages.
    pub material_costs_are_sampled: bool,
    /// What each texture costs.
    pub texture_costs: Vec<TextureCost>,
    /// Whether every error in the file is a bound.
    pub error_kind: ErrorKind,
    /// Each mesh.
    pub meshes: Vec<MeshSummary>,
    /// What is drawn from afar in place of many parts, from the coarsest down.
    pub stand_ins: Vec<StandInSummary>,
    /// The levels of all meshes together, from the leaves up.
    pub levels: Vec<Level>,
    /// What will hurt at run time, in words.
    pub flags: Vec<String>,
}

impl Inspection {
    /// Reads pages, to find each material's geometry. A file with one material needs none.
    pub fn measure_materials(&mut self, reader: &Reader) -> Result<(), vgeo_format::FormatError> {
        let (costs, is_sampled) = costs::of_pages(reader)?;
        self.material_costs
            .iter_mut()
            .zip(costs)
            .for_each(|(material, cost)| material.geometry = Some(cost));
        self.material_costs_are_sampled = is_sampled;
        Ok(())
    }
}

/// A mesh that stands in for a bundle of parts.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct StandInSummary {
    /// The parts that it replaces.
    pub parts: u32,
    /// The size on the screen up to which it is drawn, at one pixel of error.
    pub pixels_across: f64,
    /// The triangles of its leaves.
    pub triangles: u64,
    /// Those of its coarsest level.
    pub root_triangles: u64,
    /// Whether it has painted vertices in place of the parts' materials.
    pub baked: bool,
}

/// A box in world space.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bounds {
    /// Its lower corner.
    pub min: [f64; 3],
    /// Its upper corner.
    pub max: [f64; 3],
}

/// What an error figure promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorKind {
    /// A bound on the Hausdorff distance from the source.
    #[default]
    Bound,
    /// In part a root-mean-square distance, and so no bound.
    Aggregate,
}

impl ErrorKind {
    pub(crate) fn new(is_aggregate: bool) -> Self {
        if is_aggregate { Self::Aggregate } else { Self::Bound }
    }
}

/// One mesh of a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MeshSummary {
    /// The name that the source gave it.
    pub name: String,
    /// Triangles as imported.
    pub source_triangles: u64,
    /// The triangles of its coarsest cut.
    pub root_triangles: u64,
    /// The nodes that show it.
    pub instances: usize,
    /// Its lattice step, in its own units.
    pub step: f32,
    /// Whether all its errors are bounds.
    pub error_kind: ErrorKind,
}

/// The groups that lie a number of simplifications above the leaves.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Level {
    /// 0 for the leaves.
    pub level: usize,
    /// Its groups.
    pub groups: u64,
    /// Their clusters.
    pub clusters: u64,
    /// Their triangles.
    pub triangles: u64,
    /// Their vertices.
    pub vertices: u64,
    /// How full the clusters are on average, in triangles or vertices, from 0 to 1.
    pub fill: f64,
    /// How far they may lie from the source in world units, at each mesh's largest instance.
    pub error: f64,
    /// What `error` promises.
    pub error_kind: ErrorKind,
    /// Their share of the stored pages.
    pub bytes: u64,
    /// What they take of the GPU's pool.
    pub pool_bytes: u64,
}

/// Summarizes a file without reading a page.
pub fn inspect(reader: &Reader) -> Inspection {
    let tables = reader.tables();
    let mut uses = vec![(0, 0.0f64); tables.meshes.len()];
    for instance in tables.instances() {
        let (count, scale) = &mut uses[instance.mesh as usize];
        (*count, *scale) = (*count + 1, scale.max(scale_bound(instance.world_from_mesh.matrix3)));
    }
    let meshes = tables.source_meshes().iter().zip(&tables.mesh_names).zip(&uses);
    let meshes = meshes.map(|((mesh, name), &(instances, _))| {
        let (roots, others) = tables.groups_of(mesh).split_at(mesh.root_groups as usize);
        MeshSummary {
            name: name.clone(),
            source_triangles: mesh.source_triangles,
            root_triangles: roots.iter().map(|group| u64::from(group.triangles)).sum(),
            instances,
            step: mesh.step,
            error_kind: ErrorKind::new(others.iter().any(|group| group.is_aggregate())),
        }
    });
    let meshes: Vec<_> = meshes.collect();
    let levels = levels(tables, uses.iter().map(|(_, scale)| *scale));
    let stand_ins = stand_ins(tables);
    let roots = meshes.iter().map(|mesh| mesh.root_triangles.saturating_mul(mesh.instances as u64));
    let root_triangles =
        stand_ins.first().map_or(roots.fold(0, u64::saturating_add), |last| last.root_triangles);
    let (material_costs, texture_costs) = costs::of_tables(tables);
    Inspection {
        format_version: reader.index().version(),
        content_hash: reader.content_hash(),
        bytes: reader.file_bytes(),
        geometry_bytes: reader.file_bytes() - tables.texture_bytes(),
        texture_bytes: tables.texture_bytes(),
        pool_bytes: tables.pages.iter().map(|page| u64::from(page.decoded_bytes)).sum(),
        pinned_bytes: tables.pinned_bytes(),
        pages: tables.pages.len(),
        root_pages: tables.root_pages,
        source_triangles: tables.source_triangles(),
        scene_triangles: tables.scene_triangles,
        root_triangles,
        bounds: Bounds { min: tables.bounds[0].into(), max: tables.bounds[1].into() },
        extent: (tables.bounds[1] - tables.bounds[0]).into(),
        nodes: tables.nodes.len(),
        instances: meshes.iter().map(|mesh| mesh.instances).sum(),
        materials: tables.material_names[..tables.source_materials().len()].to_vec(),
        textures: tables.textures.len(),
        material_costs,
        material_costs_are_sampled: false,
        texture_costs,
        error_kind: meshes.iter().map(|mesh| mesh.error_kind).max().unwrap_or_default(),
        flags: flags(tables, &meshes, &levels),
        meshes,
        stand_ins,
        levels,
    }
}

fn stand_ins(tables: &Tables) -> Vec<StandInSummary> {
    let meshes = &tables.meshes[tables.source_meshes().len()..];
    let summarize = |bundle: &Bundle, index: usize| {
        let (stand_in, mesh) = (&tables.assembly.stand_ins[index], &meshes[index]);
        let sizes = || tables.groups_of(mesh).iter().map(|group| u64::from(group.triangles));
        let coarser = tables.counts_of(mesh).iter().map(|it| u64::from(it.coarser_triangles));
        StandInSummary {
            parts: bundle.part_count,
            pixels_across: 2.0 * bundle.radius / stand_in.lod_error,
            triangles: sizes().sum::<u64>().saturating_sub(coarser.sum()),
            root_triangles: sizes().take(mesh.root_groups as usize).sum(),
            baked: stand_in.flags & StandIn::BAKED != 0,
        }
    };
    let bundles = tables.assembly.bundles.iter();
    bundles.flat_map(|bundle| bundle.stand_ins().map(|index| summarize(bundle, index))).collect()
}

fn levels(tables: &Tables, scales: impl Iterator<Item = f64>) -> Vec<Level> {
    let count = tables.groups.iter().map(|group| usize::from(group.level) + 1).max().unwrap_or(0);
    let mut levels: Vec<_> = (0..count).map(|level| Level { level, ..Level::default() }).collect();
    for (mesh, scale) in tables.source_meshes().iter().zip(scales) {
        for (id, (group, counts)) in
            (0..).zip(tables.groups_of(mesh).iter().zip(tables.counts_of(mesh)))
        {
            let page = &tables.pages[group.page.0 as usize];
            let level = &mut levels[usize::from(group.level)];
            level.groups += 1;
            level.clusters += u64::from(group.cluster_count);
            level.triangles += u64::from(group.triangles);
            level.vertices += u64::from(counts.vertices);
            level.fill += f64::from(counts.filled);
            level.error = level.error.max(f64::from(mesh.quantization_error) * scale);
            level.pool_bytes += u64::from(counts.decoded_bytes);
            level.bytes +=
                page.stored.bytes * u64::from(counts.decoded_bytes) / u64::from(page.decoded_bytes);
            // A group's deviation is that of the clusters which replace it.
            let above = levels.get_mut(usize::from(group.level) + 1);
            if let Some(above) = above.filter(|_| id >= mesh.root_groups) {
                above.error = above.error.max(f64::from(group.deviation) * scale);
                above.error_kind = above.error_kind.max(ErrorKind::new(group.is_aggregate()));
            }
        }
    }
    levels.retain(|level| level.groups > 0);
    for level in &mut levels {
        level.fill /= (level.clusters * MAX_CLUSTER_TRIANGLES as u64) as f64;
    }
    levels
}

fn flags(tables: &Tables, meshes: &[MeshSummary], levels: &[Level]) -> Vec<String> {
    let mut flags = Vec::new();
    if tables.pinned_bytes() > MANY_PINNED_BYTES {
        let kib = tables.pinned_bytes() / 1024;
        flags.push(format!("its roots pin {kib} KiB of the GPU pool for as long as it is open"));
    }
    let mut stuck: Vec<_> =
        meshes.iter().filter(|mesh| mesh.root_triangles > MANY_ROOT_TRIANGLES).collect();
    stuck.sort_by_key(|mesh| std::cmp::Reverse(mesh.root_triangles));
    flags.extend(stuck.iter().take(MAX_FLAGGED_MESHES).map(|mesh| {
        format!(
            "mesh {:?} does not reduce below {} of its {} triangles, which every instance draws \
             at any distance",
            mesh.name, mesh.root_triangles, mesh.source_triangles
        )
    }));
    if stuck.len() > MAX_FLAGGED_MESHES {
        flags.push(format!("{} more meshes do not reduce", stuck.len() - MAX_FLAGGED_MESHES));
    }
    if let Some(leaves) = levels.first().filter(|l| l.clusters > MANY_CLUSTERS && l.fill < LOW_FILL)
    {
        let percent = 100.0 * leaves.fill;
        flags.push(format!(
            "its leaves are {percent:.0}% full: it has many tiny meshes or materials"
        ));
    }
    flags
}
