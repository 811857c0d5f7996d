//! Lays hierarchies out in pages and tables.

mod bands;
mod bounds;
mod groups;
mod normals;
mod pages;
mod split;
mod tree;

use crate::cook::Output;
use crate::dag::Dag;
use crate::{CookError, Mesh, Monitor, Stage};
use groups::SortedMesh;
use pages::Layout;
use rayon::prelude::*;
use vgeo_format::{Cluster, EncodedPage, PageMember, PageRecord, Tables, Writer};

/// Pages encoded for each thread between two writes: enough to keep all busy, at little memory.
const PAGES_A_THREAD: usize = 32;

/// What is kept of a mesh as it was imported.
#[derive(Clone, Copy)]
pub(crate) struct SourceMesh {
    pub triangles: u64,
    has_normals: bool,
}

impl SourceMesh {
    pub const STAND_IN: Self = Self { triangles: 0, has_normals: true };

    pub fn of(mesh: &Mesh) -> Self {
        Self { triangles: mesh.triangles.len() as u64, has_normals: !mesh.normals.is_empty() }
    }
}

/// Writes the pages, and fills in the geometry of `tables`, which has its nodes and names already.
pub(crate) fn write(
    dags: Vec<Dag>,
    sources: &[SourceMesh],
    tables: &mut Tables,
    writer: &mut Writer<&mut dyn Output>,
    monitor: &dyn Monitor,
) -> Result<(), CookError> {
    monitor.progress(Stage::Pack, 0.0);
    let sorted = dags.into_par_iter().zip(sources).map(|(mut dag, source)| {
        normals::round(&mut dag, !source.has_normals);
        groups::sort(dag, source.triangles)
    });
    let mut meshes: Vec<SortedMesh> = sorted.collect();
    tables.meshes = meshes.iter().map(|mesh| mesh.record).collect();
    let mut instances = tables.instances();
    let parts = instances.len();
    instances.extend(tables.stand_in_instances());

    let (trees, (layout, bounds)) = rayon::join(
        || meshes.par_iter().map(|mesh| tree::build(&mesh.groups)).collect::<Vec<_>>(),
        || {
            rayon::join(
                || pages::lay_out(&meshes, &instances, &tables.mesh_names),
                || bounds::exact(&meshes, &instances[..parts]),
            )
        },
    );
    let layout = layout?;
    pages::assign(&layout.pages, &mut meshes);
    tables.bounds = bounds;
    tables.root_pages = layout.root_pages as u32;
    tables.pages = write_pages(&layout, &meshes, writer, monitor)?;
    tables.dependencies = pages::link(&meshes, &mut tables.pages);

    for ((record, mesh), tree) in tables.meshes.iter_mut().zip(&meshes).zip(trees) {
        record.first_group = tables.groups.len() as u32;
        record.first_tree_node = tables.tree.len() as u32;
        record.tree_node_count = tree.nodes.len() as u32;
        record.tree_depth = tree.depth;
        tables.groups.extend(&mesh.groups);
        tables.group_counts.extend(&mesh.counts);
        tables.tree.extend(tree.nodes);
    }
    Ok(())
}

fn write_pages(
    Layout { pages, band_starts, .. }: &Layout,
    meshes: &[SortedMesh],
    writer: &mut Writer<&mut dyn Output>,
    monitor: &dyn Monitor,
) -> Result<Vec<PageRecord>, CookError> {
    let encode = |members: &Vec<PageMember>| {
        let groups = members.iter().map(|m| &meshes[m.mesh as usize].clusters[m.group.0 as usize]);
        let clusters = Vec::from_iter(groups.flatten().map(crate::paging::page_in));
        EncodedPage::new(&clusters.iter().map(AsRef::as_ref).collect::<Vec<&Cluster>>())
    };
    let mut records = Vec::with_capacity(pages.len());
    for batch in pages.chunks(PAGES_A_THREAD * rayon::current_num_threads()) {
        if monitor.is_cancelled() {
            return Err(CookError::Cancelled);
        }
        for page in batch.par_iter().map(encode).collect::<Vec<_>>() {
            if band_starts.contains(&records.len()) {
                writer.begin_band();
            }
            records.push(writer.write_page(&page?)?);
        }
        monitor.progress(Stage::Pack, records.len() as f32 / pages.len() as f32);
    }
    Ok(records)
}
