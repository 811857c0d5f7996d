//! A cluster, as plain arrays and as it lies in a decoded page.
//!
//! A decoded page is little-endian 32-bit words, padded to a multiple of four: every
//! [`ClusterRecord`], then every geometry block, then every attribute block. Bit fields are packed
//! from the lowest bit up, and each array starts on a word.
//!
//! - Geometry: three 8-bit vertex indices a triangle; then x, y and z offsets from `corner`,
//!   `position_bits` wide, for each vertex.
//! - Attributes: a [`UvHeader`] for each UV set present; a frame word a vertex; a colour word a
//!   vertex if present (sRGB red, green and blue, then linear alpha); then for each UV set the u
//!   and v offsets of each vertex.
//! - A frame word holds the octahedral normal as two 11-bit codes, `(code - 1023) / 1023`; the
//!   tangent's angle about it in 512ths of a turn; and a top bit set when `tangent.w` is negative.
//!   With `s` = 1 where `|x code - 1023| + |y code - 1023| <= 1023` and else -1, and
//!   `a = -1 / (s + n.z)`, angle 0 is `(1 + s·n.x²·a, s·n.x·n.y·a, -s·n.x)`, and a quarter turn is
//!   the normal crossed with that (Duff et al. 2017, "Building an Orthonormal Basis, Revisited").

use crate::GroupId;
use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec2, Vec3, Vec4};

/// Seven bits of a visibility id address the triangle.
pub const MAX_CLUSTER_TRIANGLES: usize = 128;
/// A rasterizer workgroup keeps this many projected vertices in its own memory.
pub const MAX_CLUSTER_VERTICES: usize = 128;
/// Lattice coordinates lie within ±2^29, so that an offset fits 30 bits.
pub const MAX_LATTICE_BITS: u32 = 30;

/// A cluster as plain arrays. An attribute is empty or has one value for each position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    /// Lattice points.
    pub positions: Vec<IVec3>,
    /// Counter-clockwise triangles.
    pub triangles: Vec<[u8; 3]>,
    /// Unit normals; never empty.
    pub normals: Vec<Vec3>,
    /// Unit tangents, with the bitangent's sign in `w`.
    pub tangents: Vec<Vec4>,
    /// Two UV sets, with v running down as in glTF.
    pub uvs: [Vec<Vec2>; 2],
    /// sRGB colours with linear alpha.
    pub colors: Vec<[u8; 4]>,
    /// Its material in the file's table.
    pub material: u32,
    /// Each colour's fourth byte is not alpha, which is 255, but is added to `material`. A triangle's
    /// vertices agree, and all these materials are unmasked and have the same flags.
    pub mixed_materials: bool,
    /// The group that it was simplified from; `None` for a leaf.
    pub finer_group: Option<GroupId>,
}

impl Cluster {
    /// What it takes of a decoded page, its record included. Clusters fit a page when these add up
    /// to at most [`MAX_PAGE_BYTES`](crate::MAX_PAGE_BYTES).
    pub fn decoded_bytes(&self) -> usize {
        crate::codec::Head::sized_for(self).decoded_bytes()
    }

    /// The material of one of its vertices.
    pub fn material_at(&self, vertex: usize) -> u32 {
        let color = self.colors.get(vertex).filter(|_| self.mixed_materials);
        self.material.saturating_add(color.map_or(0, |color| color[3].into()))
    }

    /// The corners of the box around its positions.
    pub fn bounds(&self) -> [IVec3; 2] {
        let first = self.positions.first().copied().unwrap_or_default();
        self.positions.iter().fold([first; 2], |[min, max], &p| [min.min(p), max.max(p)])
    }
}

/// The 64 bytes that culling reads, and that locate the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct ClusterRecord {
    /// The lower corner of its box on the lattice.
    pub corner: [i32; 3],
    /// 1 to [`MAX_CLUSTER_TRIANGLES`].
    pub triangle_count: u8,
    /// 1 to [`MAX_CLUSTER_VERTICES`].
    pub vertex_count: u8,
    /// Five bits each for the widths of x, y and z; a width may be 0.
    pub position_bits: u16,
    /// The size of its box in lattice steps.
    pub extent: [u32; 3],
    /// The normal cone, in 127ths: an axis (normalize it), then the sine of the greatest angle
    /// between that axis and a face normal, rounded up. 127 means that no view culls the cluster.
    pub cone: [i8; 4],
    /// Words from the start of this record to its geometry block.
    pub geometry: u32,
    /// Words from the start of this record to its attribute block.
    pub attributes: u32,
    /// The group that it was simplified from, or [`GroupId::NONE`].
    pub finer_group: GroupId,
    /// Its material in the file's table.
    pub material: u32,
    /// The group that it belongs to.
    pub group: GroupId,
    /// Which attributes it has: the `HAS_` constants and [`Self::MIXED_MATERIALS`].
    pub flags: u32,
    /// Its longest edge in lattice steps, which chooses the rasterizer.
    pub longest_edge: f32,
    /// Zero.
    pub reserved: u32,
}

impl ClusterRecord {
    /// The first UV set is present.
    pub const HAS_UV0: u32 = 1;
    /// The second UV set is present.
    pub const HAS_UV1: u32 = 2;
    /// Colours are present.
    pub const HAS_COLOR: u32 = 4;
    /// The frame words hold tangents.
    pub const HAS_TANGENT: u32 = 8;
    /// See [`Cluster::mixed_materials`]. Colours are present too.
    pub const MIXED_MATERIALS: u32 = 16;

    pub(crate) fn has_uv(&self, set: usize) -> bool {
        self.flags & Self::HAS_UV0 << set != 0
    }

    pub(crate) fn position_widths(&self) -> [u32; 3] {
        [0, 5, 10].map(|shift| u32::from(self.position_bits) >> shift & 31)
    }
}

/// One cluster's grid for a UV set: `uv = (base + offset) * 2^exponent`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct UvHeader {
    /// The least u and v on the grid.
    pub base: [i32; 2],
    /// The widths of the offsets, 0 to 30.
    pub bits: [u8; 2],
    /// The grid step's power of two, from -30 to 96.
    pub exponent: i16,
}

impl UvHeader {
    pub(crate) fn offset_words(&self, vertices: usize) -> usize {
        (vertices * usize::from(self.bits[0] + self.bits[1])).div_ceil(32)
    }
}
