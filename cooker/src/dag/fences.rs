//! Finds surfaces that lie just over others, as a road lies over its terrain, and sets *fences*
//! halfway between the two.
//!
//! Each layer then stays on its own side of the fences at every level. So neither breaks through
//! the other, whichever levels of the two are drawn together, in one mesh or in two.

use crate::Mesh;
use crate::box_tree::{Aabb, BoxTree};
use crate::dag::seen::Palette;
use crate::instances::{Instance, scale_of};
use glam::{DAffine3, DVec3, IVec3, Vec3A};
use rayon::prelude::*;

/// cos 25°: surfaces that meet more steeply cross in a line, and make no blotches.
const PARALLEL: f64 = 0.9;
/// Layers are looked for within this many of a triangle's edges, and this share of its mesh.
const REACH_IN_EDGES: f64 = 1.5;
const REACH_IN_MESH: f64 = 1.0 / 100.0;
/// A gap below this share of the coordinates is rounding, between faces in one plane.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;
/// A run of this many triangles is passed over if its first and last have no layer near.
const RUN: usize = 8;
/// This many triangles tell which material is the commonest.
const SAMPLES: usize = 256;
/// Instances are looked at until they have this many triangles.
const MOST_TRIANGLES: usize = 1 << 23;
/// Further instances of a mesh are looked at until they have this many.
const MOST_REPEATED_TRIANGLES: usize = 1 << 18;

/// A place that the triangles of one material must not pass.
#[derive(Clone, Copy)]
pub(super) struct Fence<Point> {
    pub point: Point,
    /// Towards the side that they keep to.
    pub away: Vec3A,
    /// The way that they face.
    pub facing: Vec3A,
    pub material: u32,
}

/// The fences of one mesh, on its lattice.
pub(super) struct Fences {
    all: Vec<Fence<IVec3>>,
    tree: BoxTree,
}

impl Fences {
    /// `snap` gives the lattice point near a position of the mesh.
    pub fn new(fences: Vec<Fence<DVec3>>, snap: impl Fn(DVec3) -> IVec3) -> Self {
        let on_lattice = |Fence { point, away, facing, material }| Fence {
            point: snap(point),
            away,
            facing,
            material,
        };
        let all: Vec<Fence<IVec3>> = fences.into_iter().map(on_lattice).collect();
        let boxes = all.iter().map(|fence| Aabb::around([fence.point.as_dvec3()], 0.0));
        Self { tree: BoxTree::new(boxes.zip(0..).collect()), all }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn points(&self) -> impl Iterator<Item = IVec3> {
        self.all.iter().map(|fence| fence.point)
    }

    pub fn within(&self, region: &Aabb) -> Vec<Fence<IVec3>> {
        let mut found = Vec::new();
        self.tree.search_all(region, |index| found.push(self.all[index]));
        found
    }
}

/// An instance that is looked at, in a space that has the first one at its origin.
struct Placed<'a> {
    mesh: &'a Mesh,
    index: usize,
    from_mesh: DAffine3,
    /// The number of its first triangle, among those of all.
    first: usize,
    most_reach: f64,
}

struct Triangle<'a> {
    placed: &'a Placed<'a>,
    corners: [DVec3; 3],
    normal: DVec3,
    material: u32,
}

struct Layers<'a> {
    placed: &'a [Placed<'a>],
    tree: BoxTree,
    /// The commonest material, and a tree without it, which is all that its triangles need search.
    common: (u32, BoxTree),
    palette: &'a Palette,
}

/// For each mesh, its fences, at positions like its own.
pub(super) fn find(
    meshes: &[Mesh],
    instances: &[Instance],
    palette: &Palette,
) -> Vec<Vec<Fence<DVec3>>> {
    let mut fences = vec![Vec::new(); meshes.len()];
    let placed = place(meshes, instances);
    let Some(last) = placed.last() else { return fences };
    let first_material = placed[0].mesh.material_of(0);
    let is_uniform = |placed: &Placed| {
        placed.mesh.material_of(0) == first_material
            && placed.mesh.materials.iter().all(|&material| material == first_material)
    };
    if placed.iter().all(is_uniform)
        && (placed.len() == 1 || !placed.iter().any(|p| p.is_painted(first_material, palette)))
    {
        return fences;
    }
    let count = last.first + last.mesh.triangles.len();
    let boxed = |index: usize| (Aabb::around(triangle(&placed, index).corners, 0.0), index as u32);
    let tree = BoxTree::new((0..count).into_par_iter().map(boxed).collect());
    let common = commonest_material(&placed, count);
    let rare = (0..count).into_par_iter().filter(|&index| material(&placed, index) != common);
    let common = (common, BoxTree::new(rare.map(boxed).collect()));
    let layers = Layers { placed: &placed, tree, common, palette };
    let of_run = |start: usize| {
        let run = start..count.min(start + RUN);
        let (one, other) = (triangle(&placed, run.start), triangle(&placed, run.end - 1));
        let is_worth_it = one.material != other.material
            || !std::ptr::eq(one.placed, other.placed)
            || [one, other].iter().any(|end| layers.fences_of(end).next().is_some());
        let run = run.filter(move |_| is_worth_it);
        run.flat_map(|index| layers.fences_of(&triangle(&placed, index)))
    };
    let found: Vec<_> = (0..count).into_par_iter().step_by(RUN).flat_map_iter(of_run).collect();
    found.into_iter().for_each(|(mesh, fence)| fences[mesh].push(fence));
    fences
}

fn place<'a>(meshes: &'a [Mesh], instances: &[Instance]) -> Vec<Placed<'a>> {
    let (mut placed, mut sizes) = (Vec::<Placed>::new(), vec![None; meshes.len()]);
    let (mut first, mut repeated, mut center) = (0, 0, None);
    for instance in instances {
        let mesh = &meshes[instance.mesh];
        repeated += if sizes[instance.mesh].is_some() { mesh.triangles.len() } else { 0 };
        if mesh.triangles.is_empty()
            || first + mesh.triangles.len() > MOST_TRIANGLES
            || sizes[instance.mesh].is_some() && repeated > MOST_REPEATED_TRIANGLES
        {
            continue;
        }
        let size = *sizes[instance.mesh].get_or_insert_with(|| {
            let widen = |(min, max): (Vec3A, Vec3A), p: &glam::Vec3| {
                (min.min((*p).into()), max.max((*p).into()))
            };
            let (min, max) = mesh.positions.iter().fold((Vec3A::MAX, Vec3A::MIN), widen);
            min.as_dvec3().distance(max.as_dvec3())
        });
        let mut from_mesh = instance.world_from_node * DAffine3::from_translation(mesh.origin);
        from_mesh.translation -= *center.get_or_insert(from_mesh.translation);
        let most_reach = REACH_IN_MESH * size * scale_of(&instance.world_from_node);
        placed.push(Placed { mesh, index: instance.mesh, from_mesh, first, most_reach });
        first += mesh.triangles.len();
    }
    placed
}

/// The instance that a triangle belongs to, and its number there.
fn locate<'a>(placed: &'a [Placed], index: usize) -> (&'a Placed<'a>, usize) {
    let placed = &placed[placed.partition_point(|placed| placed.first <= index) - 1];
    (placed, index - placed.first)
}

fn material(placed: &[Placed], index: usize) -> u32 {
    let (placed, own) = locate(placed, index);
    placed.mesh.material_of(own)
}

fn commonest_material(placed: &[Placed], count: usize) -> u32 {
    let sampled = (0..count).step_by(count / SAMPLES + 1).map(|index| material(placed, index));
    let mut sampled = Vec::from_iter(sampled);
    sampled.sort_unstable();
    sampled.chunk_by(u32::eq).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

fn triangle<'a>(placed: &'a [Placed], index: usize) -> Triangle<'a> {
    let (placed, own) = locate(placed, index);
    let mesh = placed.mesh;
    let corner =
        |vertex: u32| placed.from_mesh.transform_point3(mesh.positions[vertex as usize].as_dvec3());
    let corners @ [a, b, c] = mesh.triangles[own].map(corner);
    let normal =
        (b - a).cross(c - a).normalize_or_zero() * placed.from_mesh.matrix3.determinant().signum();
    Triangle { placed, corners, normal, material: mesh.material_of(own) }
}

impl Placed<'_> {
    /// Whether two places of one material may look unlike.
    fn is_painted(&self, material: u32, palette: &Palette) -> bool {
        !self.mesh.colors.is_empty() || palette.finish(material).is_textured()
    }
}

impl Triangle<'_> {
    /// How far along a line from `point` it lies, if the line meets it.
    fn height_over(&self, point: DVec3, direction: DVec3) -> Option<f64> {
        let [a, b, c] = self.corners.map(|corner| corner - point);
        let sides = DVec3::new(
            a.cross(b).dot(direction),
            b.cross(c).dot(direction),
            c.cross(a).dot(direction),
        );
        (sides.min_element() >= 0.0 || sides.max_element() <= 0.0)
            .then(|| a.dot(self.normal) / direction.dot(self.normal))
    }

    /// Its mesh, and a fence that keeps it to the side `away` of a point.
    fn fence(&self, point: DVec3, away: DVec3) -> (usize, Fence<DVec3>) {
        let from_mesh = self.placed.from_mesh;
        let in_mesh = |normal| {
            (from_mesh.matrix3.transpose() * normal as DVec3).normalize_or_zero().as_vec3a()
        };
        let point = from_mesh.inverse().transform_point3(point);
        let (away, facing) = (in_mesh(away), in_mesh(self.normal));
        (self.placed.index, Fence { point, away, facing, material: self.material })
    }
}

impl Layers<'_> {
    /// The fences between the middle of a triangle and the nearest layers over and under it.
    fn fences_of(&self, own: &Triangle) -> impl Iterator<Item = (usize, Fence<DVec3>)> + use<> {
        let [a, b, c] = own.corners;
        let center = (a + b + c) / 3.0;
        let edge = a.distance(b).max(b.distance(c)).max(c.distance(a));
        let reach = (REACH_IN_EDGES * edge).min(own.placed.most_reach);
        let least_gap = ROUNDING * center.length();
        let mut nearest: [Option<(f64, Triangle)>; 2] = [None, None];
        let ends = [center - own.normal * reach, center + own.normal * reach];
        let is_plain = self.placed.len() == 1 || !own.placed.is_painted(own.material, self.palette);
        let tree =
            if is_plain && own.material == self.common.0 { &self.common.1 } else { &self.tree };
        tree.search(&Aabb::around(ends, 0.0), |index| {
            if is_plain && material(self.placed, index) == own.material {
                return;
            }
            let other = triangle(self.placed, index);
            let height =
                self.may_show_through(own, &other).then(|| other.height_over(center, own.normal));
            if let Some(height) =
                height.flatten().filter(|h| h.abs() > least_gap && h.abs() < reach)
            {
                let side = &mut nearest[usize::from(height > 0.0)];
                if side.as_ref().is_none_or(|known| height.abs() < known.0.abs()) {
                    *side = Some((height, other));
                }
            }
        });
        let between = |(height, other): (f64, Triangle)| {
            let (middle, onward) =
                (center + own.normal * (height / 2.0), own.normal * height.signum());
            [own.fence(middle, -onward), other.fence(middle, onward)]
        };
        nearest.map(|side| side.map(between)).into_iter().flatten().flatten()
    }

    fn may_show_through(&self, own: &Triangle, other: &Triangle) -> bool {
        let is_two_sided =
            |triangle: &Triangle| self.palette.finish(triangle.material).is_two_sided;
        let agreement = own.normal.dot(other.normal);
        let are_unlike = own.material != other.material
            || own.placed.index != other.placed.index
                && own.placed.is_painted(own.material, self.palette);
        are_unlike
            && (agreement > PARALLEL
                || agreement < -PARALLEL && (is_two_sided(own) || is_two_sided(other)))
    }
}
