//! What the mutation tests and the fuzzers share. The offsets here are those of SPEC.md.

use vgeo_format::cut::{Detail, SceneCut, error_curve};
use vgeo_format::*;

const HEADER_BYTES: usize = 264;

/// The `offset, length` pair at `at`, if it lies in the file.
fn range(file: &[u8], at: usize) -> Option<std::ops::Range<usize>> {
    let number = |at: usize| Some(u64::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let range = number(at)?..number(at)?.checked_add(number(at + 8)?)?;
    (range.end <= file.len()).then_some(range)
}

/// Makes every checksum of a damaged file valid, so that the reader must judge its contents.
pub fn reseal(file: &mut [u8]) {
    for (section, stride) in [(5, 48), (9, 64)] {
        let records = range(file, 56 + 16 * section).unwrap_or_default();
        for at in records.clone().step_by(stride).filter(|at| at + stride <= records.end) {
            if let Some(blob) = range(file, at) {
                let checksum = ContentHash::of(&file[blob]);
                file[at + 16..at + 48].copy_from_slice(&checksum.0);
            }
        }
    }
    if let Some(first) = range(file, 56).filter(|_| file.len() >= HEADER_BYTES) {
        file[16..48].fill(0);
        let hash = ContentHash::of(&[&file[..HEADER_BYTES], &file[first.start..]].concat());
        file[16..48].copy_from_slice(&hash.0);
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

/// Does the same for a file, and returns whether it opened and all its pages decoded.
pub fn follow_file(file: Vec<u8>) -> bool {
    let Ok(reader) = Reader::new(file) else { return false };
    let tables = reader.tables();
    for mesh in tables.meshes.iter().filter(|mesh| mesh.group_count > 0) {
        let (mut level, mut groups) = (vec![0], 0);
        for _ in 0..=MAX_TREE_DEPTH {
            let nodes = level.iter().map(|&node| tables.tree_of(mesh)[node as usize]);
            let (leaves, inner): (Vec<_>, Vec<_>) = nodes.partition(|node| node.child_count() == 0);
            assert!(leaves.iter().all(|leaf| leaf.first() < mesh.group_count));
            groups += leaves.len();
            level = inner.iter().flat_map(|n| n.first()..n.first() + n.child_count()).collect();
        }
        assert!(level.is_empty() && groups == mesh.group_count as usize);
    }
    let mut is_whole = reader.check_integrity().is_ok();
    for id in (0..tables.pages.len() as u32).map(PageId) {
        assert!(tables.dependencies_of(id).iter().all(|&parent| parent < id));
        let Ok(page) = reader.read_page(id) else {
            is_whole = false;
            continue;
        };
        follow_page(&page);
        for cluster in page.clusters() {
            let materials = (0..cluster.positions.len()).map(|v| cluster.material_at(v) as usize);
            assert!(materials.max() < Some(tables.materials.len()));
        }
        for member in reader.members_of(id) {
            let groups = tables.groups_of(&tables.meshes[member.mesh as usize]);
            for record in &page.records()[groups[member.group.0 as usize].clusters()] {
                let GroupId(finer) = record.finer_group;
                assert!(record.group == member.group && record.finer_group > record.group);
                assert!((finer as usize) < groups.len() || record.finer_group == GroupId::NONE);
            }
        }
    }
    error_curve(tables);
    for detail in [Detail::Full, Detail::Triangles(40), Detail::Error(1.5)] {
        assert!(SceneCut::new(tables, detail).to_mesh(&reader).is_ok() || !is_whole);
    }
    is_whole
}
