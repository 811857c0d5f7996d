//! Reads a cut from its file, into what an acceleration structure is built from and what hits are shaded from.

use super::choice::{Tolerance, Used};
use glam::Vec3;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use vgeo_format::cut::Cut;
use vgeo_format::{ClusterRecord, FormatError, GroupId, MaterialRecord, Page, PageId, Reader};

const RECORD_WORDS: usize = size_of::<ClusterRecord>() / 4;
/// Fewer than any triangle takes of [`CutData::words`].
const LEAST_TRIANGLE_BYTES: u64 = 8;

/// Names a cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct CutKey {
    /// Never given to two versions of any assets.
    pub file: u64,
    pub mesh: u32,
    pub tolerance: Tolerance,
    /// Its materials are replaced, so no triangle is known to be opaque or blended.
    pub is_overridden: bool,
}

impl CutKey {
    pub fn roots(file: u64, mesh: u32) -> Self {
        Self { file, mesh, tolerance: Tolerance::ROOTS, is_overridden: false }
    }
}

#[derive(Default)]
pub(super) struct CutData {
    /// What `hit.wesl` reads, in whole quads: a head; each cluster as a page would hold it alone, with its
    /// index in its own page as its record's last word; then a
    /// word for each triangle, with its cluster's quad above its seven-bit index. The head has the word
    /// at which each geometry's triangles start, and the lattice step.
    pub words: Vec<u32>,
    pub positions: Vec<Vec3>,
    /// The opaque triangles, and those that a hit must test.
    pub geometries: [Vec<[u32; 3]>; 2],
    pub used: Used,
    pub has_blended: bool,
}

/// The pages that one job has decoded. Small meshes share theirs.
pub(super) type Pages = HashMap<(u64, PageId), Page>;

impl CutData {
    /// `None` if it would surely take more than `most_bytes`.
    pub fn read(
        reader: &Reader,
        key: CutKey,
        pages: &mut Pages,
        most_bytes: u64,
    ) -> Result<Option<Self>, FormatError> {
        let tables = reader.tables();
        let mesh = &tables.meshes[key.mesh as usize];
        let cut = Cut::opening(tables, key.mesh, |group| key.tolerance.opens(group));
        let groups = (0..).zip(tables.groups_of(mesh)).filter(|&(id, _)| cut.is_open(GroupId(id)));
        let groups = Vec::from_iter(groups.map(|(_, group)| group));
        // About half of the open groups' triangles are drawn.
        if groups.iter().map(|group| u64::from(group.triangles)).sum::<u64>() / 2
            > most_bytes / LEAST_TRIANGLE_BYTES
        {
            return Ok(None);
        }

        let mut data = Self { words: vec![0, 0, mesh.step.to_bits(), 0], ..Self::default() };
        let closed = (0..).zip(tables.groups_of(mesh)).filter(|&(id, _)| !cut.is_open(GroupId(id)));
        data.used = key.tolerance.used_by(closed.map(|(_, group)| group.lod_error));
        let mut ids = [Vec::new(), Vec::new()];
        for group in groups {
            let page = match pages.entry((key.file, group.page)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(reader.read_page(group.page)?),
            };
            for index in group.clusters().filter(|&index| cut.draws(&page.records()[index])) {
                let material = tables.materials.get(page.records()[index].material as usize);
                let flags = material.map_or(0, |material| material.flags);
                data.has_blended |= flags & MaterialRecord::BLENDED != 0;
                if flags & MaterialRecord::BLENDED != 0 && !key.is_overridden {
                    continue;
                }
                let geometry =
                    usize::from(flags & MaterialRecord::MASKED != 0 || key.is_overridden);
                let (shape, first) = (page.shape(index), data.positions.len() as u32);
                let quad = data.add_cluster(page, index);
                ids[geometry]
                    .extend((0..shape.triangles.len() as u32).map(|triangle| quad << 7 | triangle));
                data.positions
                    .extend(shape.positions.iter().map(|point| point.as_vec3() * mesh.step));
                let triangles = shape.triangles.iter().map(|it| it.map(|at| first + u32::from(at)));
                data.geometries[geometry].extend(triangles);
            }
        }
        // An empty geometry is left out, and the other then comes first.
        for (geometry, ids) in ids.iter().filter(|ids| !ids.is_empty()).enumerate() {
            data.words[geometry] = data.words.len() as u32;
            data.words.extend(ids);
        }
        data.fill_quad();
        Ok(Some(data))
    }

    pub fn triangles(&self) -> usize {
        self.geometries.iter().map(Vec::len).sum()
    }

    /// Returns the quad at which it starts.
    fn add_cluster(&mut self, page: &Page, index: usize) -> u32 {
        let starts = |(index, record): (usize, &ClusterRecord)| {
            [record.geometry, record.attributes]
                .map(|offset| index * RECORD_WORDS + offset as usize)
        };
        let record = page.records()[index];
        // A block ends where the next begins.
        let [geometry, attributes] = starts((index, &record)).map(|start| {
            let later = page.records().iter().enumerate().flat_map(starts).filter(|&it| it > start);
            &page.words()[start..later.min().unwrap_or(page.words().len())]
        });
        let moved = ClusterRecord {
            geometry: RECORD_WORDS as u32,
            attributes: (RECORD_WORDS + geometry.len()) as u32,
            reserved: index as u32,
            ..record
        };
        let quad = self.words.len() as u32 / 4;
        for block in [bytemuck::cast_slice(&[moved]), geometry, attributes] {
            self.words.extend_from_slice(block);
        }
        self.fill_quad();
        quad
    }

    fn fill_quad(&mut self) {
        self.words.resize(self.words.len().next_multiple_of(4), 0);
    }
}
