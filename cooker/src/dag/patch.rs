//! A few thousand welded triangles: what one thread simplifies, or cuts into clusters.

use super::intern::Interner;
use super::leaves::unit_tangent;
use super::triangle::area;
use crate::clean::Sets;
use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec2, Vec3, Vec3A, Vec4};
use vgeo_format::Cluster;

/// The colour of a vertex that has none.
pub(super) const WHITE: [u8; 4] = [u8::MAX; 4];

/// The attributes that some of the triangles around a point share.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub(super) struct Wedge {
    pub point: u32,
    pub material: u32,
    pub normal: Vec3,
    pub tangent: [f32; 4],
    pub uvs: [Vec2; 2],
    pub color: [u8; 4],
}

impl Wedge {
    /// A vertex of a cluster, which lies at `point`.
    #[inline]
    pub fn of(cluster: &Cluster, vertex: usize, point: u32) -> Self {
        let mut color = cluster.colors.get(vertex).copied().unwrap_or(WHITE);
        if cluster.mixed_materials {
            color[3] = u8::MAX;
        }
        Self {
            point,
            material: cluster.material_at(vertex),
            normal: cluster.normals[vertex],
            tangent: cluster.tangents.get(vertex).copied().unwrap_or_default().into(),
            uvs: [0, 1].map(|set| cluster.uvs[set].get(vertex).copied().unwrap_or_default()),
            color,
        }
    }

    /// The normal, tangent and UVs at a place in a triangle. The rest is the first corner's.
    pub fn blend([a, b, c]: [&Self; 3], weights: [f32; 3], attributes: Attributes) -> Self {
        // Offsets from the first corner leave a value that all three have exactly as it is.
        let turn = (b.normal - a.normal) * weights[1] + (c.normal - a.normal) * weights[2];
        let mut blended = Self { normal: (a.normal + turn).normalize_or(a.normal), ..*a };
        for set in (0..2).filter(|&set| attributes.uvs[set]) {
            let offset = |other: &Self| other.uvs[set] - a.uvs[set];
            blended.uvs[set] += offset(b) * weights[1] + offset(c) * weights[2];
        }
        if attributes.tangents {
            let along = |k: usize, wedge: &Self| Vec4::from(wedge.tangent).truncate() * weights[k];
            let tangent = along(0, a) + along(1, b) + along(2, c);
            blended.tangent = unit_tangent(tangent.extend(a.tangent[3]), blended.normal);
        }
        blended
    }
}

/// Which attributes a mesh has, besides the normals that every cluster has.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Attributes {
    pub tangents: bool,
    pub uvs: [bool; 2],
    pub colors: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Patch {
    pub points: Vec<IVec3>,
    pub wedges: Vec<Wedge>,
    /// Indices of wedges.
    pub triangles: Vec<[u32; 3]>,
}

impl Patch {
    /// Welds clusters together. Points and triangles keep the order in which they come.
    pub fn from_clusters<'a>(
        clusters: impl Iterator<Item = &'a Cluster> + Clone,
    ) -> (Self, Vec<u32>) {
        let vertices = clusters.clone().map(|cluster| cluster.positions.len()).sum();
        let (mut points, mut wedges) = (Interner::new(vertices), Interner::<Wedge>::new(vertices));
        let (mut triangles, mut wedge_of_vertex) = (Vec::new(), Vec::with_capacity(vertices));
        for cluster in clusters {
            let first = wedge_of_vertex.len();
            for (vertex, &position) in cluster.positions.iter().enumerate() {
                let wedge = Wedge::of(cluster, vertex, points.insert(position).0);
                wedge_of_vertex.push(wedges.insert(wedge).0);
            }
            let own = &wedge_of_vertex[first..];
            triangles.extend(cluster.triangles.iter().map(|t| t.map(|v| own[usize::from(v)])));
        }
        (Self { points: points.keys, wedges: wedges.keys, triangles }, wedge_of_vertex)
    }

    pub fn points_of(&self, triangle: usize) -> [u32; 3] {
        self.triangles[triangle].map(|wedge| self.wedges[wedge as usize].point)
    }

    pub fn material_of(&self, triangle: usize) -> u32 {
        self.wedges[self.triangles[triangle][0] as usize].material
    }

    /// The points as offsets from `origin`, which keeps them small enough for `f32`.
    pub fn positions_from(&self, origin: IVec3) -> Vec<Vec3A> {
        self.points.iter().map(|&point| (point - origin).as_vec3a()).collect()
    }

    /// The corners of each triangle, as offsets from `origin`.
    pub fn corners_from(&self, origin: IVec3) -> Vec<[Vec3A; 3]> {
        let positions = self.positions_from(origin);
        let at = |wedge: u32| positions[self.wedges[wedge as usize].point as usize];
        self.triangles.iter().map(|&[a, b, c]| [at(a), at(b), at(c)]).collect()
    }

    pub fn area(&self) -> f32 {
        self.corners_from(self.points[0]).into_iter().map(area).sum()
    }

    /// Each point that is not locked, as an offset from `origin`, with one of its triangles.
    pub fn vertex_samples(&self, origin: IVec3, locked: &[bool]) -> Vec<(u32, Vec3A)> {
        let mut samples = Vec::with_capacity(3 * self.triangles.len());
        let mut sampled = locked.to_vec();
        for triangle in 0..self.triangles.len() {
            for point in self.points_of(triangle).map(|point| point as usize) {
                if !std::mem::replace(&mut sampled[point], true) {
                    samples.push((triangle as u32, (self.points[point] - origin).as_vec3a()));
                }
            }
        }
        samples
    }

    /// The points that triangles connect.
    pub fn connected_points(&self) -> Sets {
        let mut sets = Sets::new(self.points.len());
        for [a, b, c] in (0..self.triangles.len()).map(|triangle| self.points_of(triangle)) {
            sets.join(a as usize, b as usize);
            sets.join(a as usize, c as usize);
        }
        sets
    }

    /// A cluster of some of the triangles, which must fit one. `slots` is scratch space.
    pub fn to_cluster(
        &self,
        triangles: &[u32],
        attributes: Attributes,
        slots: &mut Vec<u8>,
    ) -> Cluster {
        slots.resize(self.wedges.len(), 0);
        let mut used: Vec<u32> = Vec::with_capacity(vgeo_format::MAX_CLUSTER_VERTICES);
        let mut vertex_of = |wedge: u32| {
            let slot = &mut slots[wedge as usize];
            if used.get(usize::from(*slot)) != Some(&wedge) {
                *slot = used.len() as u8;
                used.push(wedge);
            }
            *slot
        };

        let triangles = triangles.iter().map(|&t| self.triangles[t as usize].map(&mut vertex_of));
        let triangles = triangles.collect();
        let wedges = |present: bool| {
            used[..if present { used.len() } else { 0 }].iter().map(|&w| &self.wedges[w as usize])
        };
        let material = wedges(true).map(|wedge| wedge.material).min().unwrap_or(0);
        let mixed_materials = wedges(true).any(|wedge| wedge.material != material);
        let color_of = |&Wedge { color: [r, g, b, alpha], material: own, .. }: &Wedge| {
            [r, g, b, if mixed_materials { (own - material) as u8 } else { alpha }]
        };
        Cluster {
            positions: wedges(true).map(|wedge| self.points[wedge.point as usize]).collect(),
            triangles,
            normals: wedges(true).map(|wedge| wedge.normal).collect(),
            tangents: wedges(attributes.tangents).map(|wedge| Vec4::from(wedge.tangent)).collect(),
            uvs: [0, 1]
                .map(|set| wedges(attributes.uvs[set]).map(|wedge| wedge.uvs[set]).collect()),
            colors: wedges(attributes.colors || mixed_materials).map(color_of).collect(),
            material,
            mixed_materials,

            finer_group: None,
        }
    }
}

/// The connected pieces of a patch.
pub(super) struct Pieces {
    pub of_point: Vec<u32>,
    pub areas: Vec<f32>,
    /// Whether each has a locked point.
    pub anchored: Vec<bool>,
}

impl Pieces {
    pub fn of(patch: &Patch, locked: &[bool]) -> Self {
        let (mut sets, mut of_point, mut anchored) =
            (patch.connected_points(), Vec::new(), Vec::new());
        for (point, &locked) in locked.iter().enumerate() {
            let piece = of_point.get(sets.find(point)).copied().unwrap_or_else(|| {
                anchored.push(false);
                anchored.len() as u32 - 1
            });
            of_point.push(piece);
            anchored[piece as usize] |= locked;
        }
        let mut areas = vec![0.0; anchored.len()];
        for (triangle, corners) in patch.corners_from(patch.points[0]).into_iter().enumerate() {
            areas[of_point[patch.points_of(triangle)[0] as usize] as usize] += area(corners);
        }
        Self { of_point, areas, anchored }
    }

    /// The piece of a triangle of the patch, or of one that was made from it.
    pub fn of_triangle(&self, patch: &Patch, triangle: usize) -> usize {
        self.of_point[patch.points_of(triangle)[0] as usize] as usize
    }
}

/// The point of the lattice that is nearest to an offset from another.
pub(super) fn lattice_point(origin: IVec3, offset: Vec3A) -> IVec3 {
    let last = IVec3::splat((1 << (vgeo_format::MAX_LATTICE_BITS - 1)) - 1);
    origin.saturating_add(offset.round().as_ivec3()).clamp(-last, last)
}

/// The least and greatest corner of the box around some points.
pub(super) fn box_around(points: impl IntoIterator<Item = IVec3>) -> (IVec3, IVec3) {
    points.into_iter().fold((IVec3::MAX, IVec3::MIN), |(min, max), p| (min.min(p), max.max(p)))
}
