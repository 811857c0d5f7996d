//! Finds the boxes that meet another.

use glam::{DVec3, Vec3, Vec3A};

const LEAF_BOXES: usize = 4;
const PARALLEL_BOXES: usize = 4096;
/// A search ends after this many nodes, so that thousands of boxes in one place take no longer.
const MOST_VISITS: usize = 512;

/// A box in single precision.
#[derive(Clone, Copy, Default)]
pub(crate) struct Aabb {
    min: Vec3,
    max: Vec3,
}

impl Aabb {
    /// Holds all that is within `margin` of the points, despite rounding.
    pub fn around<const N: usize>(points: [DVec3; N], margin: f64) -> Self {
        let min = points.into_iter().fold(DVec3::INFINITY, DVec3::min) - margin;
        let max = points.into_iter().fold(DVec3::NEG_INFINITY, DVec3::max) + margin;
        // Rounding keeps order, so boxes that meet still do.
        Self { min: min.as_vec3(), max: max.as_vec3() }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    fn meets(&self, other: &Self) -> bool {
        let is_below = |min: Vec3, max: Vec3| Vec3A::from(min).cmple(max.into());
        (is_below(self.min, other.max) & is_below(other.min, self.max)).all()
    }
}

/// Numbered boxes, halved along the longest side at each level.
pub(crate) struct BoxTree {
    items: Vec<(Aabb, u32)>,
    /// Depth first: a node, its first half's nodes, then its second half's.
    nodes: Vec<Aabb>,
}

impl BoxTree {
    pub fn new(mut items: Vec<(Aabb, u32)>) -> Self {
        let leaves = items.len().div_ceil(LEAF_BOXES).next_power_of_two();
        let mut nodes = vec![Aabb::default(); 2 * leaves - 1];
        build(&mut items, &mut nodes);
        Self { items, nodes }
    }

    /// Calls `visit` with the number of each box that meets `query`, up to a limit.
    pub fn search(&self, query: &Aabb, mut visit: impl FnMut(usize)) {
        descend(&self.items, &self.nodes, query, &mut { MOST_VISITS }, &mut visit);
    }

    /// Like [`Self::search`], with no limit.
    pub fn search_all(&self, query: &Aabb, mut visit: impl FnMut(usize)) {
        descend(&self.items, &self.nodes, query, &mut { usize::MAX }, &mut visit);
    }
}

fn build(items: &mut [(Aabb, u32)], nodes: &mut [Aabb]) {
    let Some((node, below)) = nodes.split_first_mut() else { return };
    if below.is_empty() {
        *node = items.iter().map(|item| item.0).reduce(Aabb::union).unwrap_or_default();
        return;
    }
    let center = |item: &(Aabb, u32)| item.0.min + item.0.max;
    let centers = items.iter().step_by(items.len() / 64 + 1).map(center);
    let spread =
        centers.map(|at| Aabb { min: at, max: at }).reduce(Aabb::union).unwrap_or_default();
    let (axis, middle) = ((spread.max - spread.min).max_position(), items.len() / 2);
    items.select_nth_unstable_by(middle, |a, b| center(a)[axis].total_cmp(&center(b)[axis]));
    let ((first, second), (low, high)) =
        (items.split_at_mut(middle), below.split_at_mut(below.len() / 2));
    if middle > PARALLEL_BOXES {
        rayon::join(|| build(first, low), || build(second, high));
    } else {
        build(first, low);
        build(second, high);
    }
    *node = low[0].union(high[0]);
}

fn descend(
    items: &[(Aabb, u32)],
    nodes: &[Aabb],
    query: &Aabb,
    visits_left: &mut usize,
    visit: &mut impl FnMut(usize),
) {
    *visits_left = visits_left.saturating_sub(1);
    if nodes.len() == 1 {
        let met = items.iter().filter(|item| item.0.meets(query));
        return met.for_each(|item| visit(item.1 as usize));
    }
    let (first, second) = items.split_at(items.len() / 2);
    let (low, high) = nodes[1..].split_at(nodes.len() / 2);
    for (items, nodes) in [(first, low), (second, high)] {
        if *visits_left > 0 && nodes[0].meets(query) {
            descend(items, nodes, query, visits_left, visit);
        }
    }
}
