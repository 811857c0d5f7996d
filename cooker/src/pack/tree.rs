//! The tree over a mesh's groups, which culling descends.

use super::split::{self, Item, Set};
use glam::Vec3;
use rayon::prelude::*;
use vgeo_format::{GroupRecord, MAX_NODE_CHILDREN, ROOT_ERROR, Sphere, TreeNode};

/// Opening a node costs about as much as testing this many children.
const OPENING_COST: f64 = 8.0;
/// An inner node's error and sphere are widened by this, so that no rounding on a GPU prunes a node
/// above a group that it would open.
const MARGIN: f64 = 1.0 + 1.0 / 1024.0;

pub struct Tree {
    /// Breadth first; siblings by falling error.
    pub nodes: Vec<TreeNode>,
    pub depth: u32,
}

struct Branch {
    node: TreeNode,
    children: Vec<Branch>,
}

pub fn build(groups: &[GroupRecord]) -> Tree {
    if groups.is_empty() {
        return Tree { nodes: Vec::new(), depth: 0 };
    }
    let mut errors = groups.iter().map(|group| group.lod_error);
    let top_error = errors.find(|&error| error < ROOT_ERROR).unwrap_or(0.0);
    let item = |(id, g): (u32, &GroupRecord)| {
        Item::new(id, &g.lod_sphere, g.lod_error.min(top_error), 1.0)
    };
    let mut items: Vec<Item> = (0..).zip(groups).map(item).collect();
    // The least depth that leaves the heuristic a third of the room to choose with.
    let mut capacity = MAX_NODE_CHILDREN;
    while groups.len() > MAX_NODE_CHILDREN && 2 * capacity < 3 * groups.len() {
        capacity *= MAX_NODE_CHILDREN;
    }
    flatten(&branch(groups, &mut items, capacity))
}

/// A subtree that is shallow enough to have at most `capacity` leaves.
fn branch(groups: &[GroupRecord], items: &mut [Item], capacity: usize) -> Branch {
    if let [only] = items {
        let GroupRecord { lod_sphere, min, lod_error, max, .. } = groups[only.id as usize];
        let node = TreeNode { lod_sphere, min, lod_error, max, children: only.id << 6 };
        return Branch { node, children: Vec::new() };
    }
    let node = enclose(groups, items);
    let capacity = capacity / MAX_NODE_CHILDREN;
    let mut children: Vec<Branch> = if items.len() <= MAX_NODE_CHILDREN {
        items.chunks_mut(1).map(|item| branch(groups, item, 1)).collect()
    } else {
        divide(items, capacity).into_par_iter().map(|part| branch(groups, part, capacity)).collect()
    };
    children.sort_by(|a, b| b.node.lod_error.total_cmp(&a.node.lod_error));
    Branch { node, children }
}

/// The expected tests below a child that holds `set`.
fn cost(set: &Set) -> f64 {
    if set.count == 1 { 0.0 } else { set.demand() * (set.weight + OPENING_COST) }
}

/// Splits a node's items among its children: while a part exceeds `capacity`, and while one more
/// child saves more tests than it costs. The costliest part goes first.
fn divide(items: &mut [Item], capacity: usize) -> Vec<&mut [Item]> {
    let child_cost = Set::of(items).demand();
    let needed = |count: usize| count.div_ceil(capacity);
    let mut spare = MAX_NODE_CHILDREN - needed(items.len());
    let mut open = vec![(f64::INFINITY, items)];
    let mut parts = Vec::new();
    while let Some((whole_cost, part)) = open.pop() {
        let count = part.len();
        if count == 1 || (count <= capacity && spare == 0) {
            parts.push(part);
            continue;
        }
        let added = |length| needed(length) + needed(count - length) - needed(count);
        let (length, split_cost) = split::cheapest(part, |length| added(length) <= spare, cost);
        if count <= capacity && whole_cost - split_cost <= child_cost {
            parts.push(part);
            continue;
        }
        spare -= added(length);
        let (first, second) = part.split_at_mut(length);
        open.extend([first, second].map(|half| (cost(&Set::of(half)), half)));
        open.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    parts
}

fn enclose(groups: &[GroupRecord], items: &[Item]) -> TreeNode {
    let center = Set::of(items).center().as_vec3();
    let (mut min, mut max, mut error, mut radius) = (Vec3::MAX, Vec3::MIN, 0.0f32, 0.0f64);
    for item in items {
        let group = &groups[item.id as usize];
        (min, max) = (min.min(group.min.into()), max.max(group.max.into()));
        error = error.max(group.lod_error);
        radius = radius.max(item.center.distance(center.as_dvec3()) + item.radius);
    }
    TreeNode {
        lod_sphere: Sphere { center: center.into(), radius: (radius * MARGIN) as f32 },
        min: min.into(),
        lod_error: (error * MARGIN as f32).min(ROOT_ERROR),
        max: max.into(),
        children: 0,
    }
}

fn flatten(root: &Branch) -> Tree {
    let mut queue = vec![(root, 0)];
    let mut tree = Tree { nodes: Vec::new(), depth: 0 };
    while let Some(&(branch, depth)) = queue.get(tree.nodes.len()) {
        let mut node = branch.node;
        if !branch.children.is_empty() {
            node.children = (queue.len() << 6 | branch.children.len()) as u32;
        }
        queue.extend(branch.children.iter().map(|child| (child, depth + 1)));
        tree.nodes.push(node);
        tree.depth = depth;
    }
    tree
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A square of 128² leaf groups, and a quarter as many at each level above.
    fn terrain() -> Vec<GroupRecord> {
        let level = |level: u32| {
            let (side, size) = (128 >> level, (1 << level) as f32);
            (0..side * side).map(move |cell| {
                let min = Vec3::new((cell % side) as f32, 0.0, (cell / side) as f32) * size;
                GroupRecord {
                    lod_sphere: Sphere { center: (min + size / 2.0).into(), radius: size },
                    min: min.into(),
                    max: (min + size).into(),
                    lod_error: if side == 1 { ROOT_ERROR } else { size / 300.0 },
                    ..bytemuck::Zeroable::zeroed()
                }
            })
        };
        (0..8).rev().flat_map(level).collect()
    }

    /// The groups that a traversal opens, and the nodes that it tests.
    fn traverse(tree: &Tree, is_open: impl Fn(&Sphere, f32) -> bool) -> (Vec<u32>, usize) {
        let (mut stack, mut groups, mut tested) = (vec![0], Vec::new(), 0);
        while let Some(node) = stack.pop().map(|index: u32| tree.nodes[index as usize]) {
            tested += 1;
            assert!(node.child_count() as usize <= MAX_NODE_CHILDREN);
            if is_open(&node.lod_sphere, node.lod_error) {
                groups.extend((node.child_count() == 0).then_some(node.first()));
                stack.extend(node.first()..node.first() + node.child_count());
            }
        }
        groups.sort_unstable();
        (groups, tested)
    }

    #[test]
    fn a_traversal_finds_every_open_group_with_few_tests() {
        let groups = terrain();
        let tree = build(&groups);
        assert_eq!(tree.depth, 3);
        for height in [1.0, 10.0, 100.0, 1000.0] {
            let eye = Vec3::new(40.0, height, 70.0);
            let is_open = |sphere: &Sphere, error: f32| {
                error * 1000.0 > eye.distance(sphere.center.into()) - sphere.radius
            };
            let open = (0..).zip(&groups).filter(|(_, g)| is_open(&g.lod_sphere, g.lod_error));
            let (found, tested) = traverse(&tree, is_open);
            assert_eq!(found, open.map(|(id, _)| id).collect::<Vec<u32>>());
            assert!(tested <= 5 * found.len() + 128, "{tested} tests for {}", found.len());
        }
    }

    #[test]
    fn identical_groups_still_get_a_shallow_tree() {
        let tree = build(&vec![terrain()[1]; 680]);
        assert_eq!(tree.depth, 2);
        assert_eq!(traverse(&tree, |_, _| true).0, (0..680).collect::<Vec<_>>());
    }
}
