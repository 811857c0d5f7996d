//! Checks the tables against the clusters, beyond what a reader must.

use super::cracks::{self, Border};
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::collections::BTreeMap;
use vgeo_format::{
    Cluster, ClusterRecord, FormatError, GroupId, GroupRecord, MaterialRecord, Page, PageId,
    PageMember, Reader, Sphere, Tables,
};

/// The clusters of one group that were simplified from one finer group.
pub struct Cell {
    pub group: GroupId,
    pub finer: Option<GroupId>,
    pub border: Border,
    triangles: u64,
}

#[derive(Default)]
struct PageReport {
    problems: Vec<String>,
    /// With their meshes.
    cells: Vec<(u32, Cell)>,
}

/// The problems, and whether every page could be read.
pub fn check(reader: &Reader) -> (Vec<String>, bool) {
    let tables = reader.tables();
    let pages = (0..tables.pages.len() as u32).into_par_iter();
    let reports: Vec<_> = pages.map(|page| check_page(reader, PageId(page))).collect();
    let is_readable = reports.iter().all(Result::is_ok);
    let mut problems = Vec::new();
    let mut cells: Vec<Vec<Cell>> = tables.meshes.iter().map(|_| Vec::new()).collect();
    for report in reports {
        match report {
            Ok(report) => {
                problems.extend(report.problems);
                report.cells.into_iter().for_each(|(mesh, cell)| cells[mesh as usize].push(cell));
            }
            Err(cause) => problems.push(cause.to_string()),
        }
    }
    if is_readable {
        let meshes = cells.into_par_iter().enumerate();
        problems.par_extend(meshes.flat_map_iter(|(mesh, cells)| check_mesh(reader, mesh, &cells)));
    }
    (problems, is_readable)
}

pub fn describe(tables: &Tables, mesh: usize, group: usize, fault: &str) -> String {
    format!("group {group} of mesh {:?} {fault}", tables.mesh_names[mesh])
}

fn check_page(reader: &Reader, id: PageId) -> Result<PageReport, FormatError> {
    let page = reader.read_page(id)?;
    let mut report = PageReport::default();
    for &member in reader.members_of(id) {
        check_group(reader.tables(), member, &page, &mut report);
    }
    Ok(report)
}

fn check_group(tables: &Tables, member: PageMember, page: &Page, report: &mut PageReport) {
    let (mesh, id) = (&tables.meshes[member.mesh as usize], member.group.0 as usize);
    let group = &tables.groups_of(mesh)[id];
    let mut faults = Vec::new();
    let mut by_finer: BTreeMap<_, Vec<Cluster>> = BTreeMap::new();
    for index in group.clusters() {
        let is_mixed = page.records()[index].flags & ClusterRecord::MIXED_MATERIALS != 0;
        let cluster = if is_mixed { page.cluster(index) } else { page.shape(index) };
        if is_mixed && !mixes_soundly(tables, &cluster) {
            faults.push("mixes materials within a triangle, or ones that rasterize differently");
        }
        let [min, max] = cluster.bounds().map(|corner| corner.as_dvec3() * f64::from(mesh.step));
        if min.cmplt(wide(group.min)).any() || max.cmpgt(wide(group.max)).any() {
            faults.push("has a cluster outside its box");
        }
        faults.extend(record_fault(&page.records()[index], &cluster));
        by_finer.entry(cluster.finer_group).or_default().push(cluster);
    }
    let vertices: usize = by_finer.values().flatten().map(|cluster| cluster.positions.len()).sum();
    if vertices != usize::from(tables.counts_of(mesh)[id].vertices) {
        faults.push("has another count of vertices than the table gives");
    }
    faults.dedup();
    let describe = |fault| describe(tables, member.mesh as usize, id, fault);
    report.problems.extend(faults.into_iter().map(describe));
    report.cells.extend(by_finer.into_iter().map(|(finer, clusters)| {
        let triangles = clusters.iter().map(|cluster| cluster.triangles.len() as u64).sum();
        (member.mesh, Cell { group: member.group, finer, border: Border::of(&clusters), triangles })
    }));
}

fn mixes_soundly(tables: &Tables, cluster: &Cluster) -> bool {
    let flags = |material: u32| tables.materials[material as usize].flags;
    flags(cluster.material) & (MaterialRecord::MASKED | MaterialRecord::BLENDED) == 0
        && cluster.triangles.iter().all(|triangle| {
            let [a, b, c] = triangle.map(|v| cluster.material_at(v.into()));
            a == b && a == c && flags(a) == flags(cluster.material)
        })
}

/// A record that understates any of these has its cluster wrongly culled or routed.
fn record_fault(record: &ClusterRecord, cluster: &Cluster) -> Option<&'static str> {
    const ROUNDING: f64 = 1e-6;
    let reach = cluster.bounds()[1] - glam::IVec3::from(record.corner);
    if reach.as_uvec3().cmpgt(record.extent.into()).any() {
        return Some("has a cluster that exceeds its own extent");
    }
    let [x, y, z, sine] = record.cone.map(f64::from);
    let (axis, cosine) = (DVec3::new(x, y, z).normalize(), (1.0 - (sine / 127.0).powi(2)).sqrt());
    cluster.triangles.iter().find_map(|triangle| {
        let [a, b, c] = triangle.map(|v| cluster.positions[usize::from(v)].as_dvec3());
        let normal = (b - a).cross(c - a);
        let longest = a.distance(b).max(b.distance(c)).max(c.distance(a));
        if sine < 127.0 && normal.dot(axis) < (cosine - ROUNDING) * normal.length() {
            return Some("has a face outside its cluster's cone");
        }
        (longest * (1.0 - ROUNDING) > record.longest_edge.into())
            .then_some("has an edge longer than its cluster's longest")
    })
}

fn check_mesh(reader: &Reader, index: usize, cells: &[Cell]) -> Vec<String> {
    let tables = reader.tables();
    let mesh = &tables.meshes[index];
    let groups = tables.groups_of(mesh);
    let mut faults = Vec::new();
    let mut coarser_triangles = vec![0; groups.len()];
    for cell in cells {
        let Some(finer) = cell.finer.map(|finer| finer.0 as usize) else { continue };
        let (id, group) = (cell.group.0 as usize, &groups[cell.group.0 as usize]);
        coarser_triangles[finer] += cell.triangles;
        if !contains(&group.lod_sphere, &groups[finer].lod_sphere) {
            faults.push((id, "has a sphere that does not contain a finer group's"));
        }
        if groups[finer].is_aggregate() && !group.is_aggregate() && id >= mesh.root_groups as usize
        {
            faults.push((id, "claims a bound above a group that has none"));
        }
    }
    for (id, counts) in tables.counts_of(mesh).iter().enumerate().skip(mesh.root_groups as usize) {
        if groups[id].lod_error < groups[id].deviation {
            faults.push((id, "has a lod_error below its deviation, so it is replaced too soon"));
        }
        if coarser_triangles[id] == 0 {
            faults.push((id, "is replaced by nothing, which leaves a hole"));
        } else if coarser_triangles[id] != u64::from(counts.coarser_triangles) {
            faults.push((id, "is replaced by another count of triangles than the table gives"));
        }
    }
    let pruned = outside_tree(tables, index).into_iter();
    faults.extend(pruned.map(|id| (id, "is not enclosed by the tree nodes above it")));
    faults.extend(cracks::find(reader, mesh, cells));
    faults.into_iter().map(|(id, fault)| describe(tables, index, id, fault)).collect()
}

/// The groups that a traversal could prune although the cut rule opens them.
fn outside_tree(tables: &Tables, mesh: usize) -> Vec<usize> {
    let mesh = &tables.meshes[mesh];
    let (tree, groups) = (tables.tree_of(mesh), tables.groups_of(mesh));
    let mut parents = vec![None; tree.len()];
    for (index, node) in tree.iter().enumerate().filter(|(_, node)| node.child_count() > 0) {
        parents[node.first() as usize..][..node.child_count() as usize].fill(Some(index));
    }
    let encloses = |node: usize, group: &GroupRecord| {
        contains(&tree[node].lod_sphere, &group.lod_sphere)
            && tree[node].lod_error >= group.lod_error
            && wide(tree[node].min).cmple(wide(group.min)).all()
            && wide(tree[node].max).cmpge(wide(group.max)).all()
    };
    let leaves = (0..tree.len()).filter(|&node| tree[node].child_count() == 0);
    let outside = leaves.filter(|&leaf| {
        let mut path = std::iter::successors(Some(leaf), |&node| parents[node]);
        !path.all(|node| encloses(node, &groups[tree[leaf].first() as usize]))
    });
    outside.map(|leaf| tree[leaf].first() as usize).collect()
}

fn wide(point: [f32; 3]) -> DVec3 {
    Vec3::from(point).as_dvec3()
}

fn contains(outer: &Sphere, inner: &Sphere) -> bool {
    wide(outer.center).distance(wide(inner.center)) + f64::from(inner.radius) <= outer.radius.into()
}
