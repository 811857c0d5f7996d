//! Ray casts on the CPU, against a cut of any error. They need no GPU and no view.
//!
//! ```no_run
//! use glam::DVec3;
//! use vgeo_format::Reader;
//! use vgeo_format::ray::{Ray, RayCaster};
//!
//! let terrain = RayCaster::new(Reader::open("cache/terrain.ply.3f2a91c0.vgeo")?);
//! let down = Ray::new(DVec3::new(12.0, 500.0, -3.0), DVec3::NEG_Y);
//! if let Some(hit) = terrain.cast(down, 0.01)? {
//!     println!("the ground is at {}, to within a centimetre", hit.position.y);
//! }
//! # Ok::<(), vgeo_format::FormatError>(())
//! ```

mod instances;
mod pages;
mod space;

use crate::cut::scale_bound;
use crate::{Cluster, FormatError, GroupRecord, Instance, Reader};
use glam::{DAffine3, DMat3, DVec3, IVec3, Vec2, Vec3};
use instances::InstanceTree;
use pages::RecentPages;
use space::RaySpace;

/// A half-line, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub origin: DVec3,
    /// Of any length but zero.
    pub direction: DVec3,
    /// How far it reaches, in world units.
    pub max_distance: f64,
}

impl Ray {
    /// A ray without an end.
    pub fn new(origin: DVec3, direction: DVec3) -> Self {
        Self { origin, direction, max_distance: f64::INFINITY }
    }

    /// The line of sight between two points.
    pub fn between(from: DVec3, to: DVec3) -> Self {
        Self { origin: from, direction: to - from, max_distance: from.distance(to) }
    }
}

/// Where a ray meets a surface, in the ray's space.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// From the ray's origin.
    pub distance: f64,
    /// The point.
    pub position: DVec3,
    /// The unit normal that shading would use there, without a normal texture.
    pub normal: Vec3,
    /// The triangle's own unit normal. Both point out of its front.
    pub face_normal: Vec3,
    /// Whether the ray came from behind the triangle.
    pub is_back_face: bool,
    /// The two UV sets there, or zero.
    pub uvs: [Vec2; 2],
    /// An index into [`Tables::nodes`](crate::Tables::nodes).
    pub node: u32,
    /// An index into [`Tables::materials`](crate::Tables::materials).
    pub material: u32,
}

/// Casts rays at the scene of one file, from any number of threads.
///
/// A cast reads only the pages along its ray, and the last 64 MiB of them are kept. Both sides of
/// every triangle are solid, whatever its material, and no ray slips between two triangles.
pub struct RayCaster {
    reader: Reader,
    instances: InstanceTree,
    pages: RecentPages,
}

impl std::fmt::Debug for RayCaster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RayCaster").field("reader", &self.reader).finish_non_exhaustive()
    }
}

impl RayCaster {
    /// Sorts the file's instances, and reads no page.
    pub fn new(reader: Reader) -> Self {
        Self {
            instances: InstanceTree::new(reader.tables()),
            reader,
            pages: RecentPages::default(),
        }
    }

    /// The file, whose tables name the nodes and materials of hits.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// The nearest hit on the coarsest cut that lies within `error` of the source, in world units.
    /// That is the surface of [`Detail::Error`](crate::cut::Detail::Error); zero gives the leaves.
    pub fn cast(&self, ray: Ray, error: f64) -> Result<Option<RayHit>, FormatError> {
        self.cast_placed(DAffine3::IDENTITY, ray, error, |_| true)
    }

    /// The same for the scene as `world_from_scene` places it, and of the hits that `accepts` lets
    /// count. It is asked in no order, and can pass over a back face, a node or a material.
    pub fn cast_placed(
        &self,
        world_from_scene: DAffine3,
        ray: Ray,
        error: f64,
        mut accepts: impl FnMut(&RayHit) -> bool,
    ) -> Result<Option<RayHit>, FormatError> {
        let Some(world) = RaySpace::of(ray) else { return Ok(None) };
        let mut cast =
            Cast { caster: self, ray, world, error, accepts: &mut accepts, nearest: None };
        self.instances.visit(
            &world.of_inner(world_from_scene),
            ray.max_distance,
            &mut |instance| {
                let world_from_mesh = world_from_scene * instance.world_from_mesh;
                cast.enter(&Instance { world_from_mesh, ..*instance }).map(|()| cast.reach())
            },
        )?;
        Ok(cast.nearest)
    }
}

/// One ray on its way.
struct Cast<'a> {
    caster: &'a RayCaster,
    ray: Ray,
    world: RaySpace,
    error: f64,
    accepts: &'a mut dyn FnMut(&RayHit) -> bool,
    nearest: Option<RayHit>,
}

impl Cast<'_> {
    fn reach(&self) -> f64 {
        self.nearest.map_or(self.ray.max_distance, |hit| hit.distance)
    }

    /// Walks a mesh's tree, nearest boxes first, to the groups that are open at this error.
    fn enter(&mut self, instance: &Instance) -> Result<(), FormatError> {
        let tables = self.caster.reader.tables();
        let mesh = &tables.meshes[instance.mesh as usize];
        let (tree, groups) = (tables.tree_of(mesh), tables.groups_of(mesh));
        let (error, scale) = (self.error, scale_bound(instance.world_from_mesh.matrix3));
        let is_open = |id: u32| {
            groups.get(id as usize).is_some_and(|group| {
                let deviation = f64::from(group.deviation.max(mesh.quantization_error));
                id < mesh.root_groups || error <= 0.0 || deviation * scale > error
            })
        };
        let space = self.world.of_inner(instance.world_from_mesh);
        let lattice = space.of_inner(DAffine3::from_scale(DVec3::splat(mesh.step.into())));
        let mut stack = vec![(0.0, 0)];
        while let Some((distance, index)) = stack.pop() {
            let node = &tree[index as usize];
            if distance > self.reach() {
                continue;
            }
            if node.child_count() == 0 && is_open(node.first()) {
                self.enter_group(instance, &groups[node.first() as usize], &lattice, is_open)?;
            }
            let first = stack.len();
            stack.extend((node.first()..node.first() + node.child_count()).filter_map(|child| {
                let corners = [tree[child as usize].min, tree[child as usize].max];
                Some((
                    space.enters(corners.map(|it| Vec3::from(it).as_dvec3()), self.reach())?,
                    child,
                ))
            }));
            stack[first..].sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        Ok(())
    }

    fn enter_group(
        &mut self,
        instance: &Instance,
        group: &GroupRecord,
        lattice: &RaySpace,
        is_open: impl Fn(u32) -> bool,
    ) -> Result<(), FormatError> {
        let page = self.caster.pages.get(&self.caster.reader, group.page)?;
        for index in group.clusters() {
            let record = &page.records()[index];
            let low = IVec3::from(record.corner).as_dvec3();
            let corners = [low, low + DVec3::from(record.extent.map(f64::from))];
            if is_open(record.finer_group.0) || lattice.enters(corners, self.reach()).is_none() {
                continue;
            }
            let shape = page.shape(index);
            let points: Vec<_> =
                shape.positions.iter().map(|point| lattice.place(point.as_dvec3())).collect();
            for triangle in shape.triangles.iter().map(|corners| corners.map(usize::from)) {
                let crossing = space::crosses(triangle.map(|vertex| points[vertex]));
                if let Some((distance, weights)) =
                    crossing.filter(|(at, _)| (0.0..=self.reach()).contains(at))
                {
                    let hit =
                        self.describe(instance, &page.cluster(index), triangle, distance, weights);
                    self.nearest = Some(hit).filter(&mut self.accepts).or(self.nearest);
                }
            }
        }
        Ok(())
    }

    fn describe(
        &self,
        instance: &Instance,
        cluster: &Cluster,
        triangle: [usize; 3],
        distance: f64,
        weights: Vec3,
    ) -> RayHit {
        // Unlike an inverse, cofactors exist for a transform that flattens.
        let linear @ DMat3 { x_axis: x, y_axis: y, z_axis: z } = instance.world_from_mesh.matrix3;
        let handedness = if linear.determinant() < 0.0 { -1.0 } else { 1.0 };
        let turn = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness;
        let [a, b, c] = triangle.map(|vertex| cluster.positions[vertex].as_dvec3());
        let face_normal = (turn * (b - a).cross(c - a)).normalize_or_zero();
        let weighted = || triangle.into_iter().zip(weights.to_array());
        let normal: Vec3 =
            weighted().map(|(vertex, weight)| cluster.normals[vertex] * weight).sum();
        let uv = |set: &Vec<Vec2>| {
            weighted().filter_map(|(vertex, weight)| Some(*set.get(vertex)? * weight)).sum()
        };
        RayHit {
            distance,
            position: self.ray.origin + self.ray.direction.normalize() * distance,
            normal: (turn * normal.as_dvec3()).normalize_or(face_normal).as_vec3(),
            face_normal: face_normal.as_vec3(),
            is_back_face: face_normal.dot(self.ray.direction) > 0.0,
            uvs: cluster.uvs.each_ref().map(uv),
            node: instance.node,
            material: cluster.material_at(triangle[0]),
        }
    }
}
