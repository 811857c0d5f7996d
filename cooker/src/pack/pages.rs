//! Which groups share a page.
//!
//! Each mesh is cut into *tiers*: its roots, then for each [band](super::bands) its levels from the
//! top down. A group's parents lie in earlier tiers or in its own page, and pages are ordered by
//! tier, so a page depends only on earlier ones.

use super::bands;
use super::groups::SortedMesh;
use super::split::{self, Item, Set};
use crate::CookError;
use glam::DVec3;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use vgeo_format::{
    GroupId, Instance, MAX_PAGE_BYTES, MAX_ROOT_PAGES, PageId, PageMember, PageRecord,
};

/// The first tier below the roots holds this much, so that a distant mesh loads little.
const FIRST_TIER_BYTES: usize = 4 * 1024;
/// Each further tier of small levels holds this many times as much, up to a page.
const TIER_GROWTH: usize = 4;
/// Meshes that are not wanted together should not load much for each other.
const SHARED_PAGE_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub struct Layout {
    pub pages: Vec<Vec<PageMember>>,
    pub root_pages: usize,
    /// The first page of each band after the first.
    pub band_starts: Vec<usize>,
}

/// Groups of one mesh that stay together in a page.
#[derive(Default)]
struct Run {
    groups: Vec<u32>,
    bytes: usize,
}

type Tier = Vec<Run>;

pub fn lay_out(
    meshes: &[SortedMesh],
    instances: &[Instance],
    names: &[String],
) -> Result<Layout, CookError> {
    let roots: Vec<Tier> = meshes.iter().map(roots).collect();
    if let Some(mesh) = roots.iter().position(|roots| roots.len() > MAX_ROOT_PAGES) {
        return Err(too_many_root_pages(&meshes[mesh], &names[mesh], roots[mesh].len()));
    }
    let order = neighbourly_order(meshes, instances);
    let mut layout = Layout::default();
    layout.add(order.iter().map(|&mesh| (mesh, &roots[mesh as usize])), MAX_PAGE_BYTES);
    layout.root_pages = layout.pages.len();

    let heights: Vec<Vec<usize>> = meshes.par_iter().map(heights).collect();
    let mut capacities = vec![FIRST_TIER_BYTES; meshes.len()];
    for (index, band) in bands::divide(meshes, instances).into_iter().enumerate() {
        layout.band_starts.extend((index > 0).then_some(layout.pages.len()));
        let parts = (meshes, &heights, band, &mut capacities).into_par_iter();
        let tiers: Vec<Vec<Tier>> = parts
            .map(|(mesh, heights, groups, capacity)| tiers(mesh, levels(heights, groups), capacity))
            .collect();
        let mut remaining = order.clone();
        for tier in 0..tiers.iter().map(Vec::len).max().unwrap_or(0) {
            remaining.retain(|&mesh| tier < tiers[mesh as usize].len());
            let tiers = remaining.iter().map(|&mesh| (mesh, &tiers[mesh as usize][tier]));
            layout.add(tiers, SHARED_PAGE_BYTES);
        }
    }
    Ok(layout)
}

impl Layout {
    /// Adds pages for one tier of each of some meshes. Runs share a page up to `capacity`.
    fn add<'a>(&mut self, tiers: impl Iterator<Item = (u32, &'a Tier)>, capacity: usize) {
        let mut room = 0;
        for (mesh, run) in tiers.flat_map(|(mesh, tier)| tier.iter().map(move |run| (mesh, run))) {
            if run.bytes > room {
                self.pages.push(Vec::new());
                room = capacity;
            }
            room = room.saturating_sub(run.bytes);
            let members = run.groups.iter().map(|&id| PageMember { mesh, group: GroupId(id) });
            self.pages.last_mut().expect("a run is not empty").extend(members);
        }
    }
}

fn roots(mesh: &SortedMesh) -> Tier {
    let mut roots = Tier::new();
    for id in 0..mesh.record.root_groups {
        let bytes = mesh.counts[id as usize].decoded_bytes as usize;
        if roots.last().is_none_or(|run| run.bytes + bytes > MAX_PAGE_BYTES) {
            roots.push(Run::default());
        }
        let run = roots.last_mut().expect("one was just pushed");
        run.groups.push(id);
        run.bytes += bytes;
    }
    roots
}

/// `capacity` is that of the mesh's next tier.
fn tiers(
    mesh: &SortedMesh,
    levels: impl Iterator<Item = Vec<u32>>,
    capacity: &mut usize,
) -> Vec<Tier> {
    let bytes = |id: u32| mesh.counts[id as usize].decoded_bytes as usize;
    let (mut tiers, mut room) = (Vec::<Tier>::new(), 0);
    for level in levels {
        let level_bytes: usize = level.iter().copied().map(bytes).sum();
        if let Some(tier) = tiers.last_mut().filter(|_| level_bytes <= room) {
            tier[0].groups.extend(level);
            tier[0].bytes += level_bytes;
            room -= level_bytes;
            continue;
        }
        let item = |&id: &u32| {
            let group = &mesh.groups[id as usize];
            Item::new(id, &group.lod_sphere, group.lod_error, bytes(id) as f64)
        };
        tiers.push(runs(&mut level.iter().map(item).collect::<Vec<_>>()));
        room = capacity.saturating_sub(level_bytes);
        *capacity = (*capacity * TIER_GROWTH).min(MAX_PAGE_BYTES);
    }
    tiers
}

/// Each group's distance from the leaves.
fn heights(mesh: &SortedMesh) -> Vec<usize> {
    let mut heights = vec![0; mesh.groups.len()];
    for id in (0..mesh.groups.len()).rev() {
        heights[id] = mesh.finer_groups(id).map(|finer| heights[finer] + 1).max().unwrap_or(0);
    }
    heights
}

/// Some groups by falling height. None is its level's parent.
fn levels(heights: &[usize], groups: Range<u32>) -> impl Iterator<Item = Vec<u32>> {
    let mut levels: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
    groups.rev().for_each(|id| levels.entry(heights[id as usize]).or_default().push(id));
    levels.into_values().rev()
}

/// Halves a level until each part fits a page.
fn runs(items: &mut [Item]) -> Vec<Run> {
    let bytes = Set::of(items).weight as usize;
    if bytes <= MAX_PAGE_BYTES || items.len() == 1 {
        return vec![Run { groups: items.iter().map(|item| item.id).collect(), bytes }];
    }
    let (first, second) = halve(items);
    let (mut first, second) = rayon::join(|| runs(first), || runs(second));
    first.extend(second);
    first
}

/// Neither part has less than a quarter, which bounds the depth of a recursion.
fn halve(items: &mut [Item]) -> (&mut [Item], &mut [Item]) {
    let middle = items.len() / 4..=items.len() - items.len() / 4;
    let cost = |set: &Set| set.demand() * set.weight;
    let (length, _) = split::cheapest(items, |length| middle.contains(&length), cost);
    items.split_at_mut(length)
}

/// The meshes, in an order that keeps those together whose first instances are near each other.
fn neighbourly_order(meshes: &[SortedMesh], instances: &[Instance]) -> Vec<u32> {
    fn sort(items: &mut [Item]) {
        if items.len() > 4 {
            let (first, second) = halve(items);
            rayon::join(|| sort(first), || sort(second));
        }
    }
    let unplaced = |id| Item { id, center: DVec3::ZERO, radius: 0.0, reach: 0.0, weight: 1.0 };
    let mut items: Vec<Item> = (0..meshes.len() as u32).map(unplaced).collect();
    for Instance { mesh, world_from_mesh, .. } in instances.iter().rev() {
        let center = glam::Vec3::from(meshes[*mesh as usize].groups[0].lod_sphere.center);
        items[*mesh as usize].center = world_from_mesh.transform_point3(center.as_dvec3());
    }
    sort(&mut items);
    items.iter().map(|item| item.id).collect()
}

fn too_many_root_pages(mesh: &SortedMesh, name: &str, pages: usize) -> CookError {
    let roots = || mesh.clusters[..mesh.record.root_groups as usize].iter().flatten();
    CookError::TooManyRootPages {
        mesh: name.to_owned(),
        pages,
        triangles: roots().map(|cluster| cluster.triangles.len() as u64).sum(),
        materials: roots().map(|cluster| cluster.material).collect::<BTreeSet<_>>().len(),
    }
}

/// Tells each group its page, and its place there.
pub fn assign(pages: &[Vec<PageMember>], meshes: &mut [SortedMesh]) {
    for (page, members) in (0..).zip(pages) {
        let mut clusters = 0;
        for member in members {
            let group = &mut meshes[member.mesh as usize].groups[member.group.0 as usize];
            (group.page, group.first_cluster) = (PageId(page), clusters);
            clusters += group.cluster_count;
        }
    }
}

/// Returns the table of dependencies, and gives each page its range of it.
pub fn link(meshes: &[SortedMesh], pages: &mut [PageRecord]) -> Vec<PageId> {
    let mut parents = vec![BTreeSet::new(); pages.len()];
    for mesh in meshes {
        for (id, group) in mesh.groups.iter().enumerate() {
            let finer_pages = mesh.finer_groups(id).map(|finer| mesh.groups[finer].page);
            for page in finer_pages.filter(|&page| page != group.page) {
                parents[page.0 as usize].insert(group.page);
            }
        }
    }
    let mut dependencies = Vec::new();
    for (page, parents) in pages.iter_mut().zip(parents) {
        page.first_dependency = dependencies.len() as u32;
        page.dependency_count = parents.len() as u32;
        dependencies.extend(parents);
    }
    dependencies
}
