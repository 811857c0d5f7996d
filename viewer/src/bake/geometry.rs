//! The static scene as coarse triangles that rays can meet, in the space of a lattice.
//!
//! The runtime's `RayCaster` decodes clusters as it goes, which suits a few exact rays. A bake has
//! millions, and needs colours, so the cuts are decoded once.

use anyhow::{Result, ensure};
use fastrand::Rng;
use glam::{Affine3A, DAffine3, Vec3, Vec3A};
use rayon::prelude::*;
use vgeo::format::cut::{Cut, Detail, SceneCut, scale_bound};
use vgeo::format::{Reader, Tables};

use super::bvh::{Bvh, Corners, union};
use super::paint::{Paint, Palette};
use super::{Lattice, StaticScene};
use crate::camera::Bounds;
use crate::render::shape_triangles;
use crate::scene::{Color, Shape};

/// Of the cuts, in cells.
const ERROR: f64 = 0.1;
/// Shared among the assets. One that needs more than its share gets a coarser cut.
const TRIANGLE_BUDGET: usize = 4_000_000;
const MAX_PIECES: usize = 8_000_000;
/// Triangles overlap by this much of their size, so that no ray slips between two.
const OVERLAP: f32 = 1e-5;

pub struct Geometry {
    bodies: Vec<Bvh<Triangle>>,
    pieces: Bvh<Piece>,
}

struct Triangle {
    corner: Vec3A,
    edges: [Vec3A; 2],
    paint: Paint,
}

/// A body in its place.
struct Piece {
    body: usize,
    body_from_lattice: Affine3A,
    /// These two multiply the triangles' own.
    albedo: Vec3,
    emissive: Vec3,
    casts_shadow: bool,
}

pub struct Hit {
    pub distance: f32,
    /// Of the side that the ray met.
    pub normal: Vec3,
    pub is_back: bool,
    pub paint: Paint,
}

impl Hit {
    /// Whether the ray, by all signs, started within a solid.
    pub fn is_from_inside(&self) -> bool {
        self.is_back && !self.paint.is_two_sided
    }
}

impl Geometry {
    pub fn new(scene: &StaticScene, lattice: &Lattice) -> Result<Self> {
        let lattice_from_world = lattice.cells_from_world();
        let mut bodies = Vec::from(Shape::ALL.map(body_of_shape));
        let mut pieces = Vec::new();
        for mesh in &scene.meshes {
            let paint = [Color::or_grey(mesh.color, 0.6), Color::or_grey(mesh.emissive, 0.0)];
            let placed = lattice_from_world * mesh.transform();
            pieces.extend(piece(&bodies, mesh.shape as usize, placed, paint, mesh.casts_shadow()));
        }

        let budget = (TRIANGLE_BUDGET / scene.models.len().max(1)) as u64;
        let cut = |model: &super::Model| {
            let scales = model.placements.iter().map(|placed| scale_bound(placed.matrix3));
            let error = ERROR * lattice.cell / scales.fold(f64::MIN_POSITIVE, f64::max);
            bodies_of_asset(model.file.reader(), model.part.as_deref(), error, budget)
        };
        let cuts: Vec<_> = scene.models.par_iter().map(cut).collect::<Result<_>>()?;
        for (model, cut) in scene.models.iter().zip(cuts) {
            for (body, instances) in cut {
                ensure!(
                    pieces.len() + instances.len() * model.placements.len() <= MAX_PIECES,
                    "probes are traced in scenes of at most {MAX_PIECES} placed meshes"
                );
                bodies.push(body);
                for (placed, instance) in
                    model.placements.iter().flat_map(|a| instances.iter().map(move |b| (a, b)))
                {
                    let placed = lattice_from_world * *placed * *instance;
                    pieces.extend(piece(&bodies, bodies.len() - 1, placed, [Vec3::ONE; 2], true));
                }
            }
        }
        Ok(Self { bodies, pieces: Bvh::new(pieces) })
    }

    /// The nearest surface along a unit direction. `random` decides at those that are partly open.
    pub fn hit(&self, ray: [Vec3; 2], reach: f32, random: &mut Rng) -> Option<Hit> {
        let (distance, piece, triangle) = self.nearest(ray, reach, false, random)?;
        let front = triangle.edges[0].cross(triangle.edges[1]).normalize_or_zero();
        let front = Vec3::from(piece.body_from_lattice.matrix3.transpose() * front);
        let is_back = front.dot(ray[1]) > 0.0;
        let paint = Paint {
            albedo: triangle.paint.albedo * piece.albedo,
            emissive: triangle.paint.emissive * piece.emissive,
            ..triangle.paint
        };
        let normal = if is_back { -front } else { front }.normalize_or(-ray[1]);
        Some(Hit { distance, normal, is_back, paint })
    }

    pub fn is_shadowed(&self, ray: [Vec3; 2], reach: f32, random: &mut Rng) -> bool {
        self.nearest(ray, reach, true, random).is_some()
    }

    fn nearest(
        &self,
        ray: [Vec3; 2],
        mut reach: f32,
        is_shadow_ray: bool,
        random: &mut Rng,
    ) -> Option<(f32, &Piece, &Triangle)> {
        let [origin, direction] = ray.map(Vec3A::from);
        let mut nearest = None;
        self.pieces.trace([origin, direction], &mut reach, &mut |piece, reach| {
            if is_shadow_ray && !piece.casts_shadow {
                return;
            }
            let into = &piece.body_from_lattice;
            let ray = [into.transform_point3a(origin), into.transform_vector3a(direction)];
            self.bodies[piece.body].trace(ray, reach, &mut |triangle, reach| {
                if let Some(distance) = triangle.crossing(ray).filter(|distance| distance < reach)
                    && random.f32() < triangle.paint.opacity
                {
                    nearest = Some((distance, piece, triangle));
                    // Any surface will do for a shadow.
                    *reach = if is_shadow_ray { f32::NEG_INFINITY } else { distance };
                }
            });
        });
        nearest
    }
}

impl Triangle {
    fn boxed(corners: [Vec3; 3], paint: Paint) -> (Corners, Self) {
        let [a, b, c] = corners.map(Vec3A::from);
        let [min, max] = union([a; 2], union([b; 2], [c; 2]));
        let slack = (max - min) * OVERLAP;
        ([min - slack, max + slack], Self { corner: a, edges: [b - a, c - a], paint })
    }

    /// Möller and Trumbore, "Fast, minimum storage ray-triangle intersection", 1997.
    fn crossing(&self, [origin, direction]: [Vec3A; 2]) -> Option<f32> {
        let (offset, across) = (origin - self.corner, direction.cross(self.edges[1]));
        let (scale, turned) = (self.edges[0].dot(across).recip(), offset.cross(self.edges[0]));
        let (u, v) = (offset.dot(across) * scale, direction.dot(turned) * scale);
        let distance = self.edges[1].dot(turned) * scale;
        (u >= -OVERLAP && v >= -OVERLAP && u + v <= 1.0 + OVERLAP && distance >= 0.0)
            .then_some(distance)
    }
}

/// `None` for a body that is empty or flattened.
fn piece(
    bodies: &[Bvh<Triangle>],
    body: usize,
    lattice_from_body: DAffine3,
    [albedo, emissive]: [Vec3; 2],
    casts_shadow: bool,
) -> Option<(Corners, Piece)> {
    let [min, max] = bodies[body].corners()?.map(|corner| corner.as_dvec3());
    let Bounds { min, max } = Bounds { min, max }.transformed(lattice_from_body);
    let inverse = lattice_from_body.inverse().to_cols_array().map(|number| number as f32);
    let body_from_lattice =
        Some(Affine3A::from_cols_array(&inverse)).filter(|it| it.is_finite())?;
    let corners = [min, max].map(|corner| corner.as_vec3().into());
    Some((corners, Piece { body, body_from_lattice, albedo, emissive, casts_shadow }))
}

fn body_of_shape(shape: Shape) -> Bvh<Triangle> {
    let paint = Paint { albedo: Vec3::ONE, emissive: Vec3::ONE, opacity: 1.0, is_two_sided: false };
    let vertices = shape_triangles(shape);
    let corners = vertices.as_chunks().0.iter().map(|triangle| triangle.map(|[at, _]| at));
    Bvh::new(corners.map(|corners| Triangle::boxed(corners, paint)).collect())
}

/// Each distinct cut of a mesh, with its places in the asset or the part.
fn bodies_of_asset(
    reader: &Reader,
    part: Option<&str>,
    error: f64,
    budget: u64,
) -> Result<Vec<(Bvh<Triangle>, Vec<DAffine3>)>> {
    let (tables, palette) = (reader.tables(), Palette::new(reader)?);
    let mut cut = SceneCut::new(tables, Detail::Error(error));
    if cut.triangles() > budget {
        cut = SceneCut::new(tables, Detail::Triangles(budget));
    }
    let (is_included, part_from_asset) = nodes_of(tables, part);
    let placed = cut.shapes().par_iter().filter_map(|shape| {
        let included = shape.instances.iter().filter(|it| is_included[it.node as usize]);
        let places: Vec<_> = included.map(|it| part_from_asset * it.world_from_mesh).collect();
        (!places.is_empty()).then(|| Ok((body_of_cut(reader, &shape.cut, &palette)?, places)))
    });
    placed.collect()
}

/// Which nodes a part has, and the move that brings its origin to zero.
fn nodes_of(tables: &Tables, part: Option<&str>) -> (Vec<bool>, DAffine3) {
    let root = part.and_then(|part| tables.nodes.iter().position(|node| node.name == part));
    let mut is_included = Vec::new();
    for (index, node) in tables.nodes.iter().enumerate() {
        let is_below = node.parent.is_some_and(|parent| is_included[parent as usize]);
        is_included.push(part.is_none() || root == Some(index) || is_below);
    }
    let origin = root.map(|root| tables.world_from_nodes()[root].translation);
    (is_included, DAffine3::from_translation(-origin.unwrap_or_default()))
}

fn body_of_cut(reader: &Reader, cut: &Cut, palette: &Palette) -> Result<Bvh<Triangle>> {
    let step = reader.tables().meshes[cut.mesh() as usize].step;
    let mut triangles = Vec::new();
    for id in cut.pages(reader.tables()) {
        let (page, drawn) = cut.read(reader, id)?;
        for cluster in drawn.into_iter().map(|index| page.cluster(index)) {
            triangles.extend(cluster.triangles.iter().map(|triangle| {
                let corners = triangle.map(usize::from);
                let positions = corners.map(|vertex| cluster.positions[vertex].as_vec3() * step);
                Triangle::boxed(positions, palette.paint(&cluster, corners))
            }));
        }
    }
    Ok(Bvh::new(triangles))
}
