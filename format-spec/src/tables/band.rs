//! The sections that describe the hierarchies.
//!
//! They are cut into *bands*, from coarse to fine. A band adds the next pages of the file and the
//! next groups of some meshes, and gives each of those meshes a tree over all its groups so far. So
//! the tables after any band are those of a whole, coarser file.

use crate::container::{Sections, Tag};
use crate::error::require;
use crate::*;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// In the head: where the later bands lie.
pub const BANDS: Tag = Tag(*b"BAND");
pub const SPANS: Tag = Tag(*b"SPAN");
pub const GROUPS: Tag = Tag(*b"GRPS");
pub const COUNTS: Tag = Tag(*b"CNTS");
pub const TREES: Tag = Tag(*b"TREE");
pub const PAGES: Tag = Tag(*b"PAGE");
pub const DEPENDENCIES: Tag = Tag(*b"DEPS");

/// What a band holds of one mesh.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Span {
    pub mesh: u32,
    pub groups: u32,
    pub tree_nodes: u32,
    /// The `lod_error` of the mesh's next group, or 0.
    pub unread_error: f32,
}

impl Span {
    /// The spans of a band that holds everything.
    pub fn whole(meshes: &[MeshRecord]) -> Vec<Self> {
        let span = |(mesh, record): (u32, &MeshRecord)| Self {
            mesh,
            groups: record.group_count,
            tree_nodes: record.tree_node_count,
            unread_error: 0.0,
        };
        (0..).zip(meshes).map(span).collect()
    }
}

/// Writes tables as they are, valid or not, in one band.
pub fn write_whole(tables: &Tables, sections: &mut SectionWriter) {
    sections.put_records(SPANS, Span::whole(&tables.meshes));
    sections.put_records(GROUPS, tables.groups.iter().copied());
    sections.put_records(COUNTS, tables.group_counts.iter().copied());
    sections.put_records(TREES, tables.tree.iter().copied());
    sections.put_records(PAGES, tables.pages.iter().copied());
    sections.put_records(DEPENDENCIES, tables.dependencies.iter().copied());
}

/// Writes the band that holds these pages of valid tables.
pub fn write(
    tables: &Tables,
    pages: Range<u32>,
    sections: &mut SectionWriter,
) -> Result<(), FormatError> {
    let (mut spans, mut groups, mut counts, mut trees) = (vec![], vec![], vec![], vec![]);
    for (index, mesh) in (0..).zip(&tables.meshes) {
        let all = tables.groups_of(mesh);
        let [start, end] = [pages.start, pages.end]
            .map(|page| all.iter().position(|group| group.page.0 >= page).unwrap_or(all.len()));
        require!(
            all[end..].iter().all(|group| group.page.0 >= pages.end),
            "the groups of mesh {index} do not follow the order of the bands"
        );
        if start == end {
            continue;
        }
        let tree = prune(tables.tree_of(mesh), end as u32);
        spans.push(Span {
            mesh: index,
            groups: (end - start) as u32,
            tree_nodes: tree.len() as u32,
            unread_error: all.get(end).map_or(0.0, |next| next.lod_error),
        });
        groups.extend_from_slice(&all[start..end]);
        counts.extend_from_slice(&tables.counts_of(mesh)[start..end]);
        trees.extend(tree);
    }
    sections.put_records(SPANS, spans);
    sections.put_records(GROUPS, groups);
    sections.put_records(COUNTS, counts);
    sections.put_records(TREES, trees);
    sections.put_records(PAGES, pages.clone().map(|page| tables.pages[page as usize]));
    let dependencies = pages.flat_map(|page| tables.dependencies_of(PageId(page)));
    sections.put_records(DEPENDENCIES, dependencies.copied());
    Ok(())
}

/// The tree without the groups from `end` on. Its nodes keep their bounds, so its root still
/// encloses the whole mesh.
fn prune(tree: &[TreeNode], end: u32) -> Vec<TreeNode> {
    let mut is_kept = vec![false; tree.len()];
    let children =
        |node: &TreeNode| node.first() as usize..(node.first() + node.child_count()) as usize;
    for (id, node) in tree.iter().enumerate().rev() {
        is_kept[id] = match node.child_count() {
            0 => node.first() < end,
            _ => is_kept[children(node)].contains(&true),
        };
    }
    let mut kept: Vec<_> = tree.iter().zip(&is_kept).filter(|it| *it.1).map(|it| *it.0).collect();
    let mut next = 1;
    for node in kept.iter_mut().filter(|node| node.child_count() > 0) {
        let count = is_kept[children(node)].iter().filter(|&&is_kept| is_kept).count() as u32;
        node.children = next << 6 | count;
        next += count;
    }
    kept
}

/// Adds a band to tables, which are then to be validated.
pub fn append(
    tables: &mut Tables,
    spans: &[Span],
    sections: &Sections,
    regions: &Regions,
) -> Result<(), FormatError> {
    require!(
        spans.is_sorted_by(|a, b| a.mesh < b.mesh)
            && spans.last().is_none_or(|last| (last.mesh as usize) < tables.meshes.len()),
        "a band's meshes are missing or out of order"
    );
    let group_ranges = || tables.meshes.iter().map(|mesh| (mesh.first_group, mesh.group_count));
    let added = || spans.iter().map(|span| (span.mesh, span.groups));
    let groups = merge(&tables.groups, group_ranges(), sections.records(GROUPS)?, added(), true)?;
    let counts = sections.records(COUNTS)?;
    let counts = merge(&tables.group_counts, group_ranges(), counts, added(), true)?;
    let tree_ranges = tables.meshes.iter().map(|mesh| (mesh.first_tree_node, mesh.tree_node_count));
    let replaced = spans.iter().map(|span| (span.mesh, span.tree_nodes));
    let tree = merge(&tables.tree, tree_ranges, sections.records(TREES)?, replaced, false)?;
    require!(u32::try_from(groups.len().max(tree.len())).is_ok(), "there are too many groups");
    (tables.groups, tables.group_counts, tables.tree) = (groups, counts, tree);

    for span in spans {
        let mesh = &mut tables.meshes[span.mesh as usize];
        (mesh.group_count, mesh.tree_node_count) =
            (mesh.group_count + span.groups, span.tree_nodes);
    }
    let (mut groups, mut nodes) = (0, 0);
    for mesh in &mut tables.meshes {
        (mesh.first_group, mesh.first_tree_node) = (groups, nodes);
        (groups, nodes) = (groups + mesh.group_count, nodes + mesh.tree_node_count);
    }

    for page in sections.records::<PageRecord>(PAGES)? {
        let stored = regions.locate(page.stored)?;
        // A small file must not name the same bytes many times.
        let free = tables.pages.last().map_or(0, |before| before.stored.range().end);
        require!(stored.offset >= free, "page {} overlaps another", tables.pages.len());
        tables.pages.push(PageRecord { stored, ..page });
    }
    tables.dependencies.extend(sections.records::<PageId>(DEPENDENCIES)?);
    Ok(())
}

/// Each mesh's old records, followed or replaced by its new ones.
fn merge<T: Copy>(
    old: &[T],
    old_ranges: impl Iterator<Item = (u32, u32)>,
    new: Vec<T>,
    new_counts: impl Iterator<Item = (u32, u32)>,
    keeps_old: bool,
) -> Result<Vec<T>, FormatError> {
    let misplaced = || FormatError::InvalidTables("a band's records are out of place".into());
    let (mut rest, mut new_counts) = (&new[..], new_counts.peekable());
    let mut merged = Vec::with_capacity(old.len() + new.len());
    for (mesh, (first, count)) in (0..).zip(old_ranges) {
        let added = new_counts.next_if(|&(changed, _)| changed == mesh).map(|(_, count)| count);
        if keeps_old || added.is_none() {
            merged.extend_from_slice(&old[first as usize..][..count as usize]);
        }
        let added = rest.split_off(..added.unwrap_or(0) as usize);
        merged.extend_from_slice(added.ok_or_else(misplaced)?);
    }
    if rest.is_empty() { Ok(merged) } else { Err(misplaced()) }
}
