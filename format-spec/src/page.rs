//! A decoded page.

use crate::codec::BitReader;
use crate::{Cluster, ClusterRecord, GroupId, UvHeader, frame};
use glam::{IVec3, Vec2};

const RECORD_WORDS: usize = size_of::<ClusterRecord>() / 4;

/// A decoded page, in the layout that the GPU reads: see [`ClusterRecord`]. Only the decoder makes
/// one, so every offset and vertex index in it is in range.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub(crate) words: Vec<u32>,
    pub(crate) cluster_count: usize,
}

impl Page {
    /// The whole page; a multiple of four words.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The whole page, to upload.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The record of each cluster.
    pub fn records(&self) -> &[ClusterRecord] {
        bytemuck::cast_slice(&self.words[..self.cluster_count * RECORD_WORDS])
    }

    pub(crate) fn records_mut(&mut self) -> &mut [ClusterRecord] {
        bytemuck::cast_slice_mut(&mut self.words[..self.cluster_count * RECORD_WORDS])
    }

    /// Each cluster as plain arrays.
    pub fn clusters(&self) -> impl Iterator<Item = Cluster> {
        (0..self.cluster_count).map(|index| self.cluster(index))
    }

    /// The cluster of `records()[index]` without its normals and other attributes, which is quicker.
    pub fn shape(&self, index: usize) -> Cluster {
        let record = &self.records()[index];
        let block = self.block(index, record.geometry);
        let index_bytes = 3 * usize::from(record.triangle_count);
        let mut offsets = BitReader::new(&block[index_bytes.next_multiple_of(4)..]);
        let widths = record.position_widths();
        let positions = (0..record.vertex_count).map(|_| {
            IVec3::from(record.corner) + IVec3::from(widths.map(|bits| offsets.take(bits) as i32))
        });
        Cluster {
            positions: positions.collect(),
            triangles: block[..index_bytes].as_chunks().0.to_vec(),
            material: record.material,
            finer_group: Some(record.finer_group).filter(|&group| group != GroupId::NONE),
            ..Default::default()
        }
    }

    /// The cluster of `records()[index]` as plain arrays.
    pub fn cluster(&self, index: usize) -> Cluster {
        let record = &self.records()[index];
        let count = usize::from(record.vertex_count);
        let mut block = self.block(index, record.attributes);
        let mut next = |bytes: usize| {
            let (part, rest) = block.split_at(bytes);
            block = rest;
            part
        };
        let grids = [0, 1].map(|set| {
            record.has_uv(set).then(|| *bytemuck::from_bytes(next(size_of::<UvHeader>())))
        });

        let mut cluster = self.shape(index);
        let frames: &[u32] = bytemuck::cast_slice(next(4 * count));
        cluster.normals = frames.iter().copied().map(frame::unpack_normal).collect();
        if record.flags & ClusterRecord::HAS_TANGENT != 0 {
            cluster.tangents = frames.iter().copied().map(frame::unpack_tangent).collect();
        }
        if record.flags & ClusterRecord::HAS_COLOR != 0 {
            cluster.colors = next(4 * count).as_chunks().0.to_vec();
            cluster.mixed_materials = record.flags & ClusterRecord::MIXED_MATERIALS != 0;
        }
        cluster.uvs = grids.map(|grid: Option<UvHeader>| {
            let Some(grid) = grid else { return Vec::new() };
            let mut offsets = BitReader::new(next(4 * grid.offset_words(count)));
            let step = f32::from_bits(((127 + grid.exponent) as u32) << 23);
            let mut coordinate = |axis: usize| {
                grid.base[axis].wrapping_add(offsets.take(grid.bits[axis].into()) as i32) as f32
            };
            (0..count).map(|_| Vec2::new(coordinate(0), coordinate(1)) * step).collect()
        });
        cluster
    }

    /// The greatest material that the cluster of `records()[index]` names.
    pub(crate) fn last_material(&self, index: usize) -> u32 {
        let record = &self.records()[index];
        if record.flags & ClusterRecord::MIXED_MATERIALS == 0 {
            return record.material;
        }
        let grids = (0..2).filter(|&set| record.has_uv(set)).count() * size_of::<UvHeader>();
        let array = 4 * usize::from(record.vertex_count);
        let colors = &self.block(index, record.attributes)[grids + array..][..array];
        let added = colors.iter().skip(3).step_by(4).fold(0, |most, &added| added.max(most));
        record.material.saturating_add(added.into())
    }

    fn block(&self, index: usize, offset: u32) -> &[u8] {
        bytemuck::cast_slice(&self.words[index * RECORD_WORDS + offset as usize..])
    }
}
