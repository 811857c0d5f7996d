//! What the mutation tests and the fuzzers share. The offsets here are those of SPEC.md.

use std::ops::Range;
use vgeo_format::cut::{Detail, SceneCut, error_curve};
use vgeo_format::*;

const HEADER_BYTES: usize = 104;
const VERSION_1_HEADER_BYTES: usize = 264;
const FRONT: u64 = 1 << 63;

fn number(file: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*file.get(at..)?.first_chunk()?))
}

fn within(file: &[u8], start: u64, length: u64) -> Option<Range<usize>> {
    let end = start.checked_add(length).filter(|&end| end <= file.len() as u64)?;
    Some(start as usize..end as usize)
}

/// Makes every checksum of a damaged file valid, so that the reader must judge its contents. It does
/// not look into compressed tables.
pub fn reseal(file: &mut [u8]) {
    if file.get(12) == Some(&1) {
        reseal_version_1(file)
    } else {
        reseal_version_2(file)
    };
}

fn reseal_version_1(file: &mut [u8]) -> Option<()> {
    file.get(..VERSION_1_HEADER_BYTES)?;
    let section = |file: &[u8], index: usize| {
        within(file, number(file, 56 + 16 * index)?, number(file, 64 + 16 * index)?)
    };
    for (index, stride) in [(5, 48), (9, 64)] {
        seal_blobs(file, section(file, index)?, stride, [0, 0], false);
    }
    seal_header(file, VERSION_1_HEADER_BYTES, section(file, 0)?.start..file.len());
    Some(())
}

fn reseal_version_2(file: &mut [u8]) -> Option<()> {
    let head = within(file, HEADER_BYTES as u64, number(file, 56)?)?;
    let front = within(file, head.end as u64, number(file, 64)?)?;
    seal_list(file, head.clone(), [front.start as u64, front.end as u64], true);
    let data_hash = ContentHash::of(&file[front.start..]);
    file[72..HEADER_BYTES].copy_from_slice(&data_hash.0);
    seal_header(file, HEADER_BYTES, head);
    Some(())
}

fn seal_header(file: &mut [u8], header_bytes: usize, tables: Range<usize>) {
    file[16..48].fill(0);
    let hash = ContentHash::of(&[&file[..header_bytes], &file[tables]].concat());
    file[16..48].copy_from_slice(&hash.0);
}

fn seal_list(file: &mut [u8], list: Range<usize>, regions: [u64; 2], is_head: bool) -> Option<()> {
    let mut at = list.start + 8;
    while at < list.end {
        let content = within(file, at as u64 + 16, number(file, at + 8)?)?;
        match &file[at..at + 4] {
            b"TBLB" => seal_blobs(file, content.clone(), 48, regions, false),
            b"PAGE" => seal_blobs(file, content.clone(), 64, regions, false),
            b"BAND" => seal_blobs(file, content.clone(), 48, regions, is_head),
            _ => {}
        }
        at = content.end;
    }
    Some(())
}

/// Seals the blob that starts each record, given where the front and the body start.
fn seal_blobs(
    file: &mut [u8],
    records: Range<usize>,
    stride: usize,
    regions @ [front, body]: [u64; 2],
    are_lists: bool,
) {
    for at in records.clone().step_by(stride).filter(|at| at + stride <= records.end) {
        let [offset, length] = [at, at + 8].map(|at| number(file, at).unwrap_or(0));
        let start = if offset >= FRONT { offset - FRONT + front } else { offset + body };
        let Some(blob) = within(file, start, length) else { continue };
        if are_lists {
            seal_list(file, blob.clone(), regions, false);
        }
        let checksum = ContentHash::of(&file[blob]);
        file[at + 16..at + 48].copy_from_slice(&checksum.0);
    }
}

/// Follows all that a page offers, as a shader would, and panics where one would go astray.
pub fn follow_page(page: &Page) {
    assert!(page.bytes().len() <= MAX_PAGE_BYTES);
    for (record, cluster) in page.records().iter().zip(page.clusters()) {
        let vertices = usize::from(record.vertex_count);
        assert!((1..=MAX_CLUSTER_VERTICES).contains(&vertices));
        assert!((1..=MAX_CLUSTER_TRIANGLES).contains(&cluster.triangles.len()));
        assert!(cluster.triangles.as_flattened().iter().all(|&v| usize::from(v) < vertices));
        assert!(cluster.normals.iter().all(|normal| normal.is_normalized()));
        assert!(cluster.uvs.iter().flatten().all(|uv| !uv.is_nan()));
    }
}

/// Does the same for a file after each of its bands, and returns whether it opened and all its pages
/// decoded.
pub fn follow_file(file: Vec<u8>) -> bool {
    let Some(mut index) = open(&file) else { return false };
    let bytes = |blob: Blob| &file[blob.offset as usize..][..blob.bytes as usize];
    let is_sound = loop {
        follow_trees(index.tables());
        let pages = (0..).zip(&index.tables().pages);
        let decoded =
            pages.filter(|(id, page)| follow_members(&index, PageId(*id), bytes(page.stored)));
        let is_sound = decoded.count() == index.tables().pages.len();
        let Some(band) = index.next_band() else { break is_sound };
        let Ok(longer) = index.with_band(bytes(band)) else { return false };
        index = longer;
    };
    let reader = Reader::new(file).unwrap();
    for texture in 0..reader.tables().textures.len() as u32 {
        let _ = reader.check_texture(texture);
    }
    error_curve(reader.tables());
    for detail in [Detail::Full, Detail::Triangles(40), Detail::Error(1.5)] {
        assert!(SceneCut::new(reader.tables(), detail).to_mesh(&reader).is_ok() || !is_sound);
    }
    is_sound && reader.check_integrity().is_ok()
}

/// Reads the head alone.
pub fn open(file: &[u8]) -> Option<Index> {
    let mut opening = Opening::default();
    loop {
        let Range { start, end } = opening.wanted();
        let bytes = &file[start as usize..file.len().min(end as usize)];
        match opening.feed(bytes, Some(file.len() as u64)).ok()? {
            Progress::Needs(next) => opening = next,
            Progress::Opened(index) => return Some(*index),
        }
    }
}

fn follow_trees(tables: &Tables) {
    for mesh in tables.meshes.iter().filter(|mesh| mesh.group_count > 0) {
        assert!(mesh.tree_depth <= MAX_TREE_DEPTH);
        let (mut level, mut groups) = (vec![0], 0);
        for _ in 0..=mesh.tree_depth {
            let nodes = level.iter().map(|&node| tables.tree_of(mesh)[node as usize]);
            let (leaves, inner): (Vec<_>, Vec<_>) = nodes.partition(|node| node.child_count() == 0);
            assert!(leaves.iter().all(|leaf| leaf.first() < mesh.group_count));
            groups += leaves.len();
            level = inner.iter().flat_map(|n| n.first()..n.first() + n.child_count()).collect();
        }
        assert!(level.is_empty() && groups == mesh.group_count as usize);
    }
}

/// Returns whether the page decoded.
fn follow_members(index: &Index, id: PageId, stored: &[u8]) -> bool {
    let tables = index.tables();
    assert!(tables.dependencies_of(id).iter().all(|&parent| parent < id));
    let Ok(page) = index.decode_page(id, stored) else { return false };
    follow_page(&page);
    for cluster in page.clusters() {
        let materials = (0..cluster.positions.len()).map(|v| cluster.material_at(v) as usize);
        assert!(materials.max() < Some(tables.materials.len()));
    }
    for member in index.members_of(id) {
        let groups = tables.groups_of(&tables.meshes[member.mesh as usize]);
        let has_more = index.unread_error(member.mesh) > 0.0;
        for record in &page.records()[groups[member.group.0 as usize].clusters()] {
            let finer = record.finer_group;
            assert!(record.group == member.group && finer > record.group);
            assert!((finer.0 as usize) < groups.len() || finer == GroupId::NONE || has_more);
        }
    }
    true
}
