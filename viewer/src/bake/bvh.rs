//! A tree of boxes over any items, split by the surface area heuristic (MacDonald and Booth,
//! "Heuristics for ray tracing using space subdivision", 1990).

use glam::Vec3A;

const LEAF_ITEMS: usize = 3;
/// A split leaves at least one item in so many on each side, which bounds the depth.
const MOST_UNEVEN: usize = 16;

/// The least and the greatest corner.
pub type Corners = [Vec3A; 2];

const EMPTY: Corners = [Vec3A::INFINITY, Vec3A::NEG_INFINITY];

pub struct Bvh<T> {
    items: Vec<T>,
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    corners: Corners,
    /// Its first item or, if it has none, the first of its two children.
    first: usize,
    items: usize,
}

impl<T> Bvh<T> {
    pub fn new(mut boxed: Vec<(Corners, T)>) -> Self {
        let mut nodes = vec![Node { corners: EMPTY, first: 0, items: boxed.len() }];
        let mut next = 0;
        while let Some(&Node { first, items, .. }) = nodes.get(next) {
            let own = &mut boxed[first..first + items];
            nodes[next].corners = own.iter().map(|(corners, _)| *corners).fold(EMPTY, union);
            if items > LEAF_ITEMS {
                let left = split(own);
                (nodes[next].first, nodes[next].items) = (nodes.len(), 0);
                nodes.push(Node { corners: EMPTY, first, items: left });
                nodes.push(Node { corners: EMPTY, first: first + left, items: items - left });
            }
            next += 1;
        }
        Self { items: boxed.into_iter().map(|(_, item)| item).collect(), nodes }
    }

    /// `None` if it holds nothing.
    pub fn corners(&self) -> Option<Corners> {
        (!self.items.is_empty()).then_some(self.nodes[0].corners)
    }

    /// Offers the items along a ray, nearest boxes first, to `meet`, which may shorten the reach.
    pub fn trace<'a>(
        &'a self,
        [origin, direction]: [Vec3A; 2],
        reach: &mut f32,
        meet: &mut impl FnMut(&'a T, &mut f32),
    ) {
        if !self.items.is_empty() {
            // Finite, so that a ray within a box's face makes no NaN.
            let inverse = direction.recip().clamp(Vec3A::splat(-1e20), Vec3A::splat(1e20));
            self.visit(&self.nodes[0], [origin, inverse], reach, meet);
        }
    }

    fn visit<'a>(
        &'a self,
        node: &Node,
        ray: [Vec3A; 2],
        reach: &mut f32,
        meet: &mut impl FnMut(&'a T, &mut f32),
    ) {
        if node.items > 0 {
            self.items[node.first..][..node.items].iter().for_each(|item| meet(item, reach));
            return;
        }
        let with_entry = |child: usize| (entry(self.nodes[child].corners, ray), child);
        let (left, right) = (with_entry(node.first), with_entry(node.first + 1));
        for (distance, child) in if left.0 <= right.0 { [left, right] } else { [right, left] } {
            if distance < *reach {
                self.visit(&self.nodes[child], ray, reach, meet);
            }
        }
    }
}

pub fn union([min, max]: Corners, [low, high]: Corners) -> Corners {
    [min.min(low), max.max(high)]
}

/// Sorts the items along an axis, and returns how many go to the first child.
fn split<T>(boxed: &mut [(Corners, T)]) -> usize {
    let centre = |([min, max], _): &(Corners, T)| *min + *max;
    let [low, high] = boxed.iter().map(|item| [centre(item); 2]).fold(EMPTY, union);
    let axis = (high - low).max_position();
    boxed.sort_unstable_by(|a, b| centre(a)[axis].total_cmp(&centre(b)[axis]));
    let grow = |so_far: &mut Corners, (corners, _): &(Corners, T)| {
        *so_far = union(*so_far, *corners);
        let size = so_far[1] - so_far[0];
        Some(size.x * size.y + size.y * size.z + size.z * size.x)
    };
    let left_areas: Vec<f32> = boxed.iter().scan(EMPTY, grow).collect();
    let right_areas: Vec<f32> = boxed.iter().rev().scan(EMPTY, grow).collect();
    let (count, least) = (boxed.len(), boxed.len().div_ceil(MOST_UNEVEN));
    let cost = |left: usize| {
        left_areas[left - 1] * left as f32 + right_areas[count - left - 1] * (count - left) as f32
    };
    (least..=count - least).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(count / 2)
}

/// Where a ray enters a box; infinite if it misses.
fn entry([min, max]: Corners, [origin, inverse]: [Vec3A; 2]) -> f32 {
    let (first, second) = ((min - origin) * inverse, (max - origin) * inverse);
    let (enters, leaves) = (first.min(second).max_element(), first.max(second).min_element());
    if enters.max(0.0) <= leaves * (1.0 + 1e-5) { enters } else { f32::INFINITY }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_finds_the_box_that_a_search_of_all_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut point = || Vec3A::new(random.f32(), random.f32(), random.f32()) - 0.5;
        let mut boxes: Vec<Corners> =
            (0..300).map(|_| point()).map(|at| [at, at + at.x.abs() * 0.2]).collect();
        boxes.extend([boxes[0]; 100]);
        let tree = Bvh::new(boxes.iter().map(|&corners| (corners, corners)).collect());
        let mut hits = 0;
        for _ in 0..500 {
            let (origin, direction) = (point().normalize() * 2.0, point());
            let direction = direction - origin;
            let distance = |corners: &Corners| entry(*corners, [origin, direction.recip()]);
            let mut reach = f32::INFINITY;
            tree.trace([origin, direction], &mut reach, &mut |corners, reach| {
                *reach = reach.min(distance(corners));
            });
            assert_eq!(reach, boxes.iter().map(distance).fold(f32::INFINITY, f32::min));
            hits += usize::from(reach.is_finite());
        }
        assert!(hits > 100, "{hits}");
    }
}
