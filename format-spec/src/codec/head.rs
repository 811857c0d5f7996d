//! What is stored once for each cluster.

use super::bits::{BitReader, BitWriter, bit_length, unzigzag, zigzag};
use super::channel::Lanes;
use crate::{Cluster, ClusterRecord, GroupId, MAX_CLUSTER_TRIANGLES, MAX_LATTICE_BITS, UvHeader};
use bytemuck::Zeroable;
use fearless_simd::{Level, dispatch, i32x4, prelude::*};
use glam::{DVec2, DVec3, IVec2, Vec2};
use std::ops::RangeInclusive;

/// A step of 2^-15 places a UV within a quarter of a texel of a 16K texture.
const UV_EXPONENT: i32 = -15;
/// A cluster that spans fewer steps than these bits count gets a finer grid.
const MIN_UV_BITS: i32 = 6;
const UV_EXPONENTS: RangeInclusive<i32> = -30..=96;
const NO_CONE: [i8; 4] = [0, 0, 127, 127];

#[derive(Clone, Copy, Zeroable)]
pub struct Head {
    pub record: ClusterRecord,
    pub uv_grids: [UvHeader; 2],
}

impl Head {
    /// What the first head of a page is coded against.
    pub fn initial() -> Self {
        let mut head = Self::zeroed();
        head.record.finer_group = GroupId::NONE;
        head
    }

    /// Everything that decides the cluster's size in a page.
    pub fn sized_for(cluster: &Cluster) -> Self {
        let [min, max] = cluster.bounds();
        let extent = [0, 1, 2].map(|axis| max[axis].abs_diff(min[axis]));
        let present = [
            (cluster.uvs[0].len(), ClusterRecord::HAS_UV0),
            (cluster.uvs[1].len(), ClusterRecord::HAS_UV1),
            (cluster.colors.len(), ClusterRecord::HAS_COLOR),
            (cluster.tangents.len(), ClusterRecord::HAS_TANGENT),
            (cluster.mixed_materials.into(), ClusterRecord::MIXED_MATERIALS),
        ];
        let record = ClusterRecord {
            corner: min.into(),
            triangle_count: cluster.triangles.len() as u8,
            vertex_count: cluster.positions.len() as u8,
            position_bits: position_bits(extent),
            extent,
            finer_group: cluster.finer_group.unwrap_or(GroupId::NONE),
            material: cluster.material,
            flags: present.iter().filter(|(count, _)| *count > 0).map(|(_, flag)| flag).sum(),
            ..Zeroable::zeroed()
        };
        Self { record, uv_grids: cluster.uvs.each_ref().map(|uvs| uv_grid(uvs)) }
    }

    /// The whole head of a cluster whose indices are in range.
    pub fn of(cluster: &Cluster) -> Self {
        let mut head = Self::sized_for(cluster);
        let mut longest_squared: f64 = 0.0;
        let mut normals = Vec::with_capacity(cluster.triangles.len());
        for triangle in &cluster.triangles {
            let [a, b, c] = triangle.map(|v| cluster.positions[usize::from(v)].as_dvec3());
            for edge in [b - a, c - b, a - c] {
                longest_squared = longest_squared.max(edge.length_squared());
            }
            normals.extend((b - a).cross(c - a).try_normalize());
        }
        // Rounded up to the 15 bits that are stored.
        let longest = (longest_squared.sqrt() as f32).to_bits().next_multiple_of(1 << 16);
        head.record.longest_edge = f32::from_bits(longest);
        head.record.cone = normal_cone(&normals);
        head
    }

    pub fn index_words(&self) -> usize {
        (3 * usize::from(self.record.triangle_count)).div_ceil(4)
    }

    pub fn geometry_words(&self) -> usize {
        let bits: u32 = self.record.position_widths().iter().sum();
        self.index_words() + (usize::from(self.record.vertex_count) * bits as usize).div_ceil(32)
    }

    pub fn attribute_words(&self) -> usize {
        let vertices = usize::from(self.record.vertex_count);
        let colors = if self.record.flags & ClusterRecord::HAS_COLOR != 0 { vertices } else { 0 };
        let uvs = self.uv_sets().map(|(_, grid)| 3 + grid.offset_words(vertices));
        vertices + colors + uvs.sum::<usize>()
    }

    pub fn decoded_bytes(&self) -> usize {
        size_of::<ClusterRecord>() + 4 * (self.geometry_words() + self.attribute_words())
    }

    pub fn uv_sets(&self) -> impl Iterator<Item = (usize, &UvHeader)> {
        self.uv_grids.iter().enumerate().filter(|(set, _)| self.record.has_uv(*set))
    }

    pub fn lies_on_lattice(&self) -> bool {
        let limit = 1i64 << (MAX_LATTICE_BITS - 1);
        self.record.corner.iter().zip(self.record.extent).all(|(&corner, extent)| {
            let (corner, extent) = (i64::from(corner), i64::from(extent));
            corner >= -limit && corner + extent <= limit && extent < 2 * limit
        })
    }

    /// Sets the box, and the grids' bases and widths, to those of a cluster's vertices.
    #[inline(always)]
    pub fn enclose(&mut self, positions: &[Lanes], uvs: [&[Lanes]; 2]) {
        let [min, max] = range(positions);
        self.record.vertex_count = positions.len() as u8;
        self.record.corner = [min[0], min[1], min[2]];
        self.record.extent = [0, 1, 2].map(|axis| max[axis].abs_diff(min[axis]));
        self.record.position_bits = position_bits(self.record.extent);
        for set in (0..2).filter(|&set| self.record.has_uv(set)) {
            let (grid, [min, max]) = (&mut self.uv_grids[set], range(uvs[set]));
            grid.base = [min[0], min[1]];
            grid.bits = [0, 1].map(|axis| bit_length(max[axis].abs_diff(min[axis])) as u8);
        }
    }

    /// Writes all that [`Self::enclose`] does not set.
    pub fn write(&self, previous: &Self, bits: &mut BitWriter) {
        let (record, before) = (&self.record, &previous.record);
        write_change(record.triangle_count.into(), before.triangle_count.into(), bits);
        write_change(record.flags as i32, before.flags as i32, bits);
        bits.put(bytemuck::cast::<_, u32>(record.cone).into(), 32);
        bits.put((record.longest_edge.to_bits() >> 16).into(), 15);
        write_change(record.finer_group.0 as i32, before.finer_group.0 as i32, bits);
        write_change(record.material as i32, before.material as i32, bits);
        for (set, grid) in self.uv_sets() {
            write_change(grid.exponent.into(), previous.uv_grids[set].exponent.into(), bits);
        }
    }

    /// Reads what [`Self::write`] wrote.
    #[inline(always)]
    pub fn read(previous: &Self, bits: &mut BitReader) -> Result<Self, &'static str> {
        let before = &previous.record;
        let mut head = Self::zeroed();
        let record = &mut head.record;
        let triangles = read_change(before.triangle_count.into(), bits) as usize;
        record.flags = read_change(before.flags as i32, bits) as u32;
        if !(1..=MAX_CLUSTER_TRIANGLES).contains(&triangles) || record.flags >= 32 {
            return Err("a cluster's triangles or flags are out of range");
        }
        record.triangle_count = triangles as u8;
        record.cone = bytemuck::cast(bits.take(32) as u32);
        record.longest_edge = f32::from_bits((bits.take(15) as u32) << 16);
        record.finer_group = GroupId(read_change(before.finer_group.0 as i32, bits) as u32);
        record.material = read_change(before.material as i32, bits) as u32;
        for set in (0..2).filter(|&set| record.has_uv(set)) {
            head.uv_grids[set].exponent = read_exponent(&previous.uv_grids[set], bits);
        }
        Ok(head)
    }

    /// Fails unless a shader can follow it.
    pub fn check(&self) -> Result<(), &'static str> {
        let record = &self.record;
        let is_sound = |grid: &UvHeader| {
            UV_EXPONENTS.contains(&grid.exponent.into()) && grid.bits.iter().all(|&bits| bits <= 30)
        };
        if !self.uv_grids.iter().all(is_sound) {
            return Err("a UV grid is out of range");
        }
        if !record.longest_edge.is_finite() || record.cone[..3] == [0; 3] || record.cone[3] < 0 {
            return Err("a cluster's cone or longest edge is impossible");
        }
        let mixed = ClusterRecord::MIXED_MATERIALS;
        if record.flags & (mixed | ClusterRecord::HAS_COLOR) == mixed {
            return Err("a cluster of mixed materials has no colours");
        }
        if !self.lies_on_lattice() {
            return Err("a cluster leaves the lattice");
        }
        Ok(())
    }
}

fn range(values: &[Lanes]) -> [Lanes; 2] {
    dispatch!(Level::new(), simd => {
        // Two vertices fill a wide register.
        let last = i32x4::simd_from(simd, values.last().copied().unwrap_or_default());
        let (mut min, mut max) = (last.combine(last), last.combine(last));
        for &pair in values.as_flattened().as_chunks::<8>().0 {
            (min, max) = (min.min(pair), max.max(pair));
        }
        let (min, max) = (min.split(), max.split());
        [min.0.min(min.1).into(), max.0.max(max.1).into()]
    })
}

pub fn read_exponent(before: &UvHeader, bits: &mut BitReader) -> i16 {
    read_change(before.exponent.into(), bits).try_into().unwrap_or(i16::MAX)
}

pub fn write_change(value: i32, previous: i32, bits: &mut BitWriter) {
    bits.put((value != previous).into(), 1);
    if value != previous {
        bits.number(zigzag(value.wrapping_sub(previous)));
    }
}

#[inline(always)]
pub fn read_change(previous: i32, bits: &mut BitReader) -> i32 {
    match bits.take(1) {
        0 => previous,
        _ => previous.wrapping_add(unzigzag(bits.number().into()) as i32),
    }
}

pub fn position_bits(extent: [u32; 3]) -> u16 {
    let [x, y, z] = extent.map(|extent| bit_length(extent).min(31));
    (x | y << 5 | z << 10) as u16
}

/// The axis moves towards the worst normal by ever smaller steps, which nears the smallest cone
/// (Bădoiu and Clarkson 2003, "Smaller Core-Sets for Balls").
fn normal_cone(normals: &[DVec3]) -> [i8; 4] {
    let worst = |axis: DVec3| {
        let cosines = normals.iter().map(|&normal| (normal.dot(axis), normal));
        cosines.fold((1.0, axis), |worst, next| if next.0 < worst.0 { next } else { worst })
    };
    let Some(mut axis) = normals.iter().sum::<DVec3>().try_normalize() else { return NO_CONE };
    let mut best = (f64::MIN, axis);
    for step in 0..6 {
        let (cosine, normal) = worst(axis);
        if cosine > best.0 {
            best = (cosine, axis);
        }
        axis = axis.lerp(normal, 1.0 / f64::from(5 + 2 * step)).normalize();
    }
    let stored = (best.1 * 127.0).round();
    let (cosine, _) = worst(stored.normalize());
    let sine = (127.0 * (1.0 - cosine * cosine).max(0.0).sqrt()).ceil();
    if cosine > 0.0 && sine < 127.0 {
        [stored.x as i8, stored.y as i8, stored.z as i8, sine as i8]
    } else {
        NO_CONE
    }
}

/// The point of the grid with step 2^`exponent` that is nearest to `uv`.
pub fn uv_point(uv: Vec2, exponent: i32) -> IVec2 {
    let steps = uv.as_dvec2() * f64::from_bits(((1023 - exponent) as u64) << 52);
    let limit = IVec2::splat((1 << 29) - 1);
    (steps + DVec2::splat(0.5).copysign(steps)).as_ivec2().clamp(-limit, limit)
}

/// Each cluster has a grid of its own, so a surface that tiles far costs the others nothing.
fn uv_grid(uvs: &[Vec2]) -> UvHeader {
    let Some(&first) = uvs.first() else { return UvHeader::zeroed() };
    let (min, max) = uvs.iter().fold((first, first), |(min, max), &uv| (min.min(uv), max.max(uv)));
    let log2 = |value: f32| (value.to_bits() >> 23 & 255) as i32 - 127;
    let wanted = UV_EXPONENT.min(log2((max - min).max_element()) - MIN_UV_BITS);
    let fitting = log2(max.max(-min).max_element()) - 28;
    let finest = wanted.max(fitting).clamp(*UV_EXPONENTS.start(), *UV_EXPONENTS.end());
    // Low bits that are zero in every point, as in large or round UVs, need not be stored.
    let used = uvs.iter().map(|&uv| uv_point(uv, finest)).fold(0, |used, p| used | p.x | p.y);
    let spare = (used.trailing_zeros() as i32).min(29).min(UV_EXPONENTS.end() - finest);
    let [min, max] = [min, max].map(|uv| uv_point(uv, finest) >> spare);
    UvHeader {
        base: min.into(),
        bits: (max - min).to_array().map(|span| bit_length(span as u32) as u8),
        exponent: (finest + spare) as i16,
    }
}
