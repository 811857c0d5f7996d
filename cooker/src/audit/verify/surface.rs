//! Distances to a set of triangles, in double precision.

use glam::{DMat3, DVec3, Vec3};
use rayon::prelude::*;

const LEAF_TRIANGLES: usize = 4;
const PARALLEL_TRIANGLES: usize = 4096;
/// A triangle that is this many times as long as it is wide fills little of an upright box.
const SLIVER: f64 = 16.0;

pub type Triangle = [DVec3; 3];

/// Triangles under a tree of boxes that halves them at each level.
pub struct Surface {
    positions: Vec<DVec3>,
    /// In the tree's order, so that neighbours lie near each other.
    triangles: Vec<[u32; 3]>,
    /// Depth first: a node, its first half's nodes, then its second half's.
    boxes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    upright: [Vec3; 2],
    /// Around slivers that lie side by side, whose upright boxes all overlap.
    slanted: Option<Box<Slanted>>,
}

#[derive(Clone)]
struct Slanted {
    box_from_mesh: DMat3,
    corners: [DVec3; 2],
}

/// A triangle's upright box, and its vertices.
type Item = ([Vec3; 2], [u32; 3]);

impl Surface {
    pub fn new(positions: Vec<DVec3>, triangles: Vec<[u32; 3]>) -> Self {
        let with_box = |triangle: [u32; 3]| {
            (around(triangle.into_iter().map(|v| positions[v as usize].as_vec3())), triangle)
        };
        let mut items: Vec<_> = triangles.into_par_iter().map(with_box).collect();
        let leaves = items.len().div_ceil(LEAF_TRIANGLES).next_power_of_two();
        let mut boxes = vec![Node::default(); 2 * leaves - 1];
        build(&positions, &mut items, &mut boxes);
        Self { positions, triangles: items.into_par_iter().map(|item| item.1).collect(), boxes }
    }

    pub fn len(&self) -> usize {
        self.triangles.len()
    }

    pub fn triangle(&self, index: usize) -> Triangle {
        let [a, b, c] = self.triangles[index];
        [self.positions[a as usize], self.positions[b as usize], self.positions[c as usize]]
    }

    /// The distance from `point` if that exceeds `enough`; else that of any triangle within `enough`.
    /// `hint` is tried first, and is left at the triangle found.
    pub fn distance(&self, point: DVec3, enough: f64, hint: &mut usize) -> f64 {
        if self.triangles.is_empty() {
            return f64::INFINITY;
        }
        let squared = squared_distance(point, self.triangle(*hint));
        let mut search = Search { point, enough: enough * enough, squared, triangle: *hint };
        if squared > search.enough {
            self.descend(&self.boxes, 0, self.len(), &mut search);
        }
        *hint = search.triangle;
        search.squared.sqrt()
    }

    fn descend(&self, boxes: &[Node], first: usize, count: usize, search: &mut Search) {
        if boxes.len() == 1 {
            for triangle in first..first + count {
                let squared = squared_distance(search.point, self.triangle(triangle));
                if squared < search.squared {
                    (search.squared, search.triangle) = (squared, triangle);
                }
            }
            return;
        }
        let (low, high) = boxes[1..].split_at(boxes.len() / 2);
        let half = |boxes: &[Node]| boxes[0].squared_distance(search.point, search.squared);
        let low = (half(low), low, first, count / 2);
        let high = (half(high), high, first + count / 2, count - count / 2);
        for (squared, boxes, first, count) in
            if low.0 <= high.0 { [low, high] } else { [high, low] }
        {
            if squared < search.squared && search.squared > search.enough {
                self.descend(boxes, first, count, search);
            }
        }
    }
}

impl Node {
    /// No more than that to any of its triangles; it is not refined once it is past `enough`.
    fn squared_distance(&self, point: DVec3, enough: f64) -> f64 {
        let to_box = |point: DVec3, [min, max]: [DVec3; 2]| {
            (min - point).max(point - max).max(DVec3::ZERO).length_squared()
        };
        let upright = to_box(point, self.upright.map(|corner| corner.as_dvec3()));
        match self.slanted.as_ref().filter(|_| upright < enough) {
            Some(slanted) => upright.max(to_box(slanted.box_from_mesh * point, slanted.corners)),
            None => upright,
        }
    }
}

impl Slanted {
    /// A box along the middle triangle, if that is a sliver which spans much of the upright box.
    fn around(positions: &[DVec3], items: &[Item], upright: [Vec3; 2]) -> Option<Box<Self>> {
        let [a, b, c] = items.get(items.len() / 2)?.1.map(|v| positions[v as usize]);
        let edges = [b - a, c - b, a - c].into_iter();
        let longest = edges.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
        let normal = (b - a).cross(c - a);
        if longest.length_squared() < SLIVER * normal.length()
            || 4.0 * longest.length() < upright[0].distance(upright[1]).into()
        {
            return None;
        }
        let along = longest.try_normalize()?;
        let across = normal.cross(along).try_normalize().unwrap_or(along.any_orthonormal_vector());
        let box_from_mesh = DMat3::from_cols(along, across, along.cross(across)).transpose();
        let points = items.iter().flat_map(|item| item.1);
        let points = points.map(|v| box_from_mesh * positions[v as usize]);
        let corners =
            points.fold([DVec3::MAX, DVec3::MIN], |[min, max], p| [min.min(p), max.max(p)]);
        Some(Box::new(Self { box_from_mesh, corners }))
    }
}

struct Search {
    point: DVec3,
    enough: f64,
    squared: f64,
    triangle: usize,
}

fn around(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::MAX, Vec3::MIN], |[min, max], point| [min.min(point), max.max(point)])
}

fn build(positions: &[DVec3], items: &mut [Item], boxes: &mut [Node]) {
    let (node, below) = boxes.split_first_mut().expect("a subtree has a root");
    if below.is_empty() {
        let [min, max] = around(items.iter().flat_map(|item| item.0));
        let upright = [min.map(f32::next_down), max.map(f32::next_up)];
        *node = Node { upright, slanted: Slanted::around(positions, items, upright) };
        return;
    }
    // By the side of the boxes that varies most, which parts long triangles that cross.
    let spreads = [0, 1].map(|end| {
        let [min, max] =
            around(items.iter().step_by(items.len() / 256 + 1).map(|item| item.0[end]));
        max - min
    });
    let end = usize::from(spreads[1].max_element() > spreads[0].max_element());
    let (axis, middle) = (spreads[end].max_position(), items.len() / 2);
    items.select_nth_unstable_by(middle, |a, b| a.0[end][axis].total_cmp(&b.0[end][axis]));
    let (first, second) = items.split_at_mut(middle);
    let (low, high) = below.split_at_mut(below.len() / 2);
    if middle > PARALLEL_TRIANGLES {
        rayon::join(|| build(positions, first, low), || build(positions, second, high));
    } else {
        build(positions, first, low);
        build(positions, second, high);
    }
    let upright = around([low[0].upright, high[0].upright].into_iter().flatten());
    *node = Node { upright, slanted: Slanted::around(positions, items, upright) };
}

pub fn area([a, b, c]: Triangle) -> f64 {
    (b - a).cross(c - a).length() / 2.0
}

/// To the plane if the point lies over the triangle, else to the nearest side that it lies beyond.
pub fn squared_distance(point: DVec3, [a, b, c]: Triangle) -> f64 {
    let normal = (b - a).cross(c - a);
    let mut squared = f64::INFINITY;
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let (side, offset) = (to - from, point - from);
        if side.cross(offset).dot(normal) <= 0.0 {
            let along = offset.dot(side) / side.length_squared().max(f64::MIN_POSITIVE);
            squared = squared.min(offset.distance_squared(side * along.clamp(0.0, 1.0)));
        }
    }
    if squared.is_finite() {
        squared
    } else {
        (point - a).dot(normal).powi(2) / normal.length_squared()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_is_to_the_face_a_side_or_a_corner() {
        let triangle = [DVec3::ZERO, DVec3::X * 4.0, DVec3::Y * 4.0];
        assert_eq!(squared_distance(DVec3::new(1.0, 1.0, 3.0), triangle), 9.0);
        assert_eq!(squared_distance(DVec3::new(2.0, -3.0, 4.0), triangle), 25.0);
        assert_eq!(squared_distance(DVec3::new(7.0, -4.0, 0.0), triangle), 25.0);
        assert_eq!(squared_distance(DVec3::Y, [DVec3::ZERO, DVec3::X, DVec3::X]), 1.0);
    }

    #[test]
    fn the_tree_finds_what_a_scan_of_all_triangles_does() {
        let mesh: vgeo_testdata::Mesh =
            [vgeo_testdata::sculpt(700, 3), vgeo_testdata::fan(700)].into_iter().collect();
        let positions = mesh.positions.iter().map(|p| p.as_dvec3()).collect();
        let surface = Surface::new(positions, mesh.triangles);
        let mut random = vgeo_testdata::Random::new(1);
        for _ in 0..200 {
            let point = (random.direction() * 2.0 * random.unit()).as_dvec3();
            let all = (0..surface.len()).map(|i| squared_distance(point, surface.triangle(i)));
            let nearest = all.fold(f64::INFINITY, f64::min).sqrt();
            assert!((surface.distance(point, 0.0, &mut 0) - nearest).abs() < 1e-12);
        }
    }
}
