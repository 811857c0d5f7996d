//! A cut's clusters, welded by material and placed in world space.

use glam::{DAffine3, DMat3, DVec3, IVec3, Vec2, Vec3, Vec4};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hasher};
use vgeo_format::cut::{Cut, SceneCut};
use vgeo_format::{Cluster, ClusterRecord, FormatError, MAX_CLUSTER_VERTICES, Reader};

/// Triangles of one material and one set of attributes. Its iterators repeat them for each instance.
#[derive(Default)]
pub struct Primitive {
    pub mesh: u32,
    /// Of any length, and with its triangles kept apart, since they need wider indices.
    vertices: Cluster,
    triangles: Vec<[u32; 3]>,
    /// From the lattice to the output's space.
    placements: Vec<DAffine3>,
}

/// The primitives of a cut, with `offset` taken from every position.
pub fn decode(
    reader: &Reader,
    cut: &SceneCut,
    offset: DVec3,
) -> Result<Vec<Primitive>, FormatError> {
    let shapes = cut.shapes().par_iter().map(|shape| {
        let mesh = shape.cut.mesh();
        let step = DVec3::splat(reader.tables().meshes[mesh as usize].step.into());
        let placements = shape.instances.iter().map(|instance| {
            let moved = DAffine3::from_translation(-offset) * instance.world_from_mesh;
            moved * DAffine3::from_scale(step)
        });
        let place =
            |primitive| Primitive { mesh, placements: placements.clone().collect(), ..primitive };
        Ok(weld(reader, &shape.cut)?.map(place).collect::<Vec<_>>())
    });
    Ok(shapes.collect::<Result<Vec<_>, FormatError>>()?.into_iter().flatten().collect())
}

fn weld(reader: &Reader, cut: &Cut) -> Result<impl Iterator<Item = Primitive>, FormatError> {
    let mut welders: BTreeMap<_, Welder> = BTreeMap::new();
    for pages in cut.pages(reader.tables()).chunks(256) {
        let clusters = pages.par_iter().map(|&id| {
            let (page, drawn) = cut.read(reader, id)?;
            Ok(drawn
                .iter()
                .map(|&i| (page.records()[i].flags, page.cluster(i)))
                .collect::<Vec<_>>())
        });
        for (flags, cluster) in clusters.collect::<Result<Vec<_>, FormatError>>()?.iter().flatten()
        {
            let flags = flags & !ClusterRecord::MIXED_MATERIALS;
            let material_of = |triangle: &[u8; 3]| cluster.material_at(triangle[0].into());
            let mut triangles = cluster.triangles.clone();
            triangles.sort_by_key(material_of);
            for run in triangles.chunk_by(|a, b| material_of(a) == material_of(b)) {
                welders.entry((material_of(&run[0]), flags)).or_default().add(cluster, run)?;
            }
        }
    }
    Ok(welders.into_values().map(|welder| welder.primitive))
}

#[derive(Default)]
struct Welder {
    primitive: Primitive,
    /// By position, and a hash of the attributes.
    numbers: foldhash::HashMap<(IVec3, u64), u32>,
}

impl Welder {
    /// Adds some triangles of a cluster, which have one material.
    fn add(&mut self, cluster: &Cluster, triangles: &[[u8; 3]]) -> Result<(), FormatError> {
        if self.primitive.vertices.positions.len() + MAX_CLUSTER_VERTICES > u32::MAX as usize {
            return Err(FormatError::TooManyVertices);
        }
        self.primitive.vertices.material = cluster.material_at(triangles[0][0].into());
        let mut welded = [None; MAX_CLUSTER_VERTICES];
        for triangle in triangles {
            let corners = triangle.map(usize::from);
            let corners =
                corners.map(|v| *welded[v].get_or_insert_with(|| self.number(cluster, v)));
            self.primitive.triangles.push(corners);
        }
        Ok(())
    }

    fn number(&mut self, cluster: &Cluster, v: usize) -> u32 {
        let (position, normal) = (cluster.positions[v], cluster.normals[v]);
        let tangent = cluster.tangents.get(v);
        let opaque = if cluster.mixed_materials { 255 } else { 0 };
        let color = cluster.colors.get(v).map(|&[r, g, b, alpha]| [r, g, b, alpha | opaque]);
        let uvs = cluster.uvs.each_ref().map(|set| set.get(v));
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        hasher.write(bytemuck::bytes_of(&normal));
        tangent.inspect(|tangent| hasher.write(bytemuck::bytes_of(*tangent)));
        color.inspect(|color| hasher.write(color));
        uvs.iter().flatten().for_each(|uv| hasher.write(bytemuck::bytes_of(*uv)));

        let to = &mut self.primitive.vertices;
        *self.numbers.entry((position, hasher.finish())).or_insert_with(|| {
            to.positions.push(position);
            to.normals.push(normal);
            to.tangents.extend(tangent);
            to.colors.extend(color);
            to.uvs.iter_mut().zip(uvs).for_each(|(set, uv)| set.extend(uv));
            to.positions.len() as u32 - 1
        })
    }
}

/// -1 for a mirror, else 1.
fn handedness(placement: &DAffine3) -> f64 {
    if placement.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 }
}

impl Primitive {
    pub fn material(&self) -> u32 {
        self.vertices.material
    }

    /// Puts neighbouring triangles together, and the vertices in the order of their first use.
    pub fn order_for_compression(&mut self) {
        let count = self.vertices.positions.len();
        let indices = self.triangles.as_flattened_mut();
        meshopt::optimize_vertex_cache_in_place(indices, count);
        let order = meshopt::optimize_vertex_fetch(indices, &Vec::from_iter(0..count as u32));
        fn reorder<T: Copy>(values: &mut Vec<T>, order: &[u32]) {
            *values = order.iter().filter_map(|&at| values.get(at as usize).copied()).collect();
        }
        let Cluster { positions, normals, tangents, uvs, colors, .. } = &mut self.vertices;
        reorder(positions, &order);
        reorder(normals, &order);
        reorder(tangents, &order);
        reorder(colors, &order);
        uvs.iter_mut().for_each(|set| reorder(set, &order));
    }

    pub fn vertex_count(&self) -> u64 {
        self.vertices.positions.len() as u64 * self.placements.len() as u64
    }

    pub fn triangle_count(&self) -> u64 {
        self.triangles.len() as u64 * self.placements.len() as u64
    }

    pub fn positions(&self) -> impl Iterator<Item = DVec3> {
        self.placements.iter().flat_map(|placement| {
            self.vertices.positions.iter().map(|point| placement.transform_point3(point.as_dvec3()))
        })
    }

    pub fn normals(&self) -> impl Iterator<Item = Vec3> {
        self.placements.iter().flat_map(|placement| {
            // Unlike an inverse, cofactors exist for a transform that flattens.
            let DMat3 { x_axis: x, y_axis: y, z_axis: z } = placement.matrix3;
            let turn = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness(placement);
            let turned = self.vertices.normals.iter().map(move |normal| turn * normal.as_dvec3());
            turned.map(|normal| normal.normalize_or(DVec3::Y).as_vec3())
        })
    }

    pub fn tangents(&self) -> Option<impl Iterator<Item = Vec4>> {
        let tangents = self.placements.iter().flat_map(|placement| {
            self.vertices.tangents.iter().map(|tangent| {
                let along = placement.transform_vector3(tangent.truncate().as_dvec3());
                along
                    .normalize_or(DVec3::X)
                    .as_vec3()
                    .extend(tangent.w * handedness(placement) as f32)
            })
        });
        (!self.vertices.tangents.is_empty()).then_some(tangents)
    }

    pub fn uvs(&self, set: usize) -> Option<impl Iterator<Item = Vec2>> {
        self.repeated(&self.vertices.uvs[set])
    }

    pub fn colors(&self) -> Option<impl Iterator<Item = [u8; 4]>> {
        self.repeated(&self.vertices.colors)
    }

    fn repeated<T: Copy>(&self, values: &[T]) -> Option<impl Iterator<Item = T>> {
        let repeats = std::iter::repeat_n(values, self.placements.len());
        (!values.is_empty()).then(|| repeats.flatten().copied())
    }

    /// Counter-clockwise. [`Self::vertex_count`] must fit 32 bits.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        self.placements.iter().enumerate().flat_map(|(instance, placement)| {
            let base = (instance * self.vertices.positions.len()) as u32;
            let is_mirrored = handedness(placement) < 0.0;
            self.triangles.iter().map(move |&[a, b, c]| {
                if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|v| base + v)
            })
        })
    }
}
