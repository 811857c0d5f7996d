//! Deciding which named stretches of an OBJ or STL file become meshes of their own.

use std::collections::HashMap;
use std::ops::Range;

use super::soup::Part;

/// More groups than this are faces or patches, not parts that someone would place.
const MAX_GROUP_MESHES: usize = 1024;

/// A part of several groups is named for this many of them.
const MAX_JOINED_NAMES: usize = 8;

/// Consecutive triangles with the same names.
pub struct Stretch<'a> {
    pub triangles: Range<usize>,
    pub object: &'a str,
    pub group: &'a str,
}

/// Each object is a part, and so is each of its groups. But groups that share vertices, such as a
/// sculpt's polygroups or a solid's patches, stay one part: a border between meshes never simplifies.
pub fn divide(
    stretches: &[Stretch],
    triangles: &[[u32; 3]],
    vertex_count: usize,
    default_name: &str,
) -> Vec<Part> {
    let stretches: Vec<_> =
        stretches.iter().filter(|stretch| !stretch.triangles.is_empty()).collect();
    let mut numbers = HashMap::new();
    let mut objects = HashMap::new();
    // For each stretch, the first with its names, and the first with its object.
    let mut leaders = Vec::new();
    let mut object_leaders = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        leaders.push(*numbers.entry((&stretch.object, &stretch.group)).or_insert(index));
        object_leaders.push(*objects.entry(&stretch.object).or_insert(index));
    }
    if numbers.len() > objects.len() {
        join_connected(&stretches, &mut leaders, &object_leaders, triangles, vertex_count);
    }
    let is_leader = |leaders: &[usize], index: usize| leaders[index] == index;
    if (0..leaders.len()).filter(|&index| is_leader(&leaders, index)).count() > MAX_GROUP_MESHES {
        leaders.clone_from(&object_leaders);
    }

    let mut group_names = vec![Vec::new(); stretches.len()];
    for (stretch, &leader) in stretches.iter().zip(&leaders) {
        let names = &mut group_names[leader];
        if names.len() < MAX_JOINED_NAMES
            && !stretch.group.is_empty()
            && !names.contains(&stretch.group)
        {
            names.push(stretch.group);
        }
    }
    let mut parts_of_object = vec![0; stretches.len()];
    (0..leaders.len())
        .filter(|&index| is_leader(&leaders, index))
        .for_each(|index| parts_of_object[object_leaders[index]] += 1);
    let mut parts: Vec<Part> = Vec::new();
    let mut part_of = vec![0; stretches.len()];
    for (index, stretch) in stretches.iter().enumerate() {
        if is_leader(&leaders, index) {
            let is_whole_object = parts_of_object[object_leaders[index]] == 1;
            let (object, group) = (stretch.object, &*group_names[index].join(", "));
            let names = if is_whole_object { [object, group] } else { [group, object] };
            let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or(default_name);
            part_of[index] = parts.len();
            parts.push(Part { name: name.into(), triangles: Vec::new() });
        }
        parts[part_of[leaders[index]]].triangles.push(stretch.triangles.clone());
    }
    parts
}

/// Union-find over the stretches of each object; the earliest of a set leads it.
fn join_connected(
    stretches: &[&Stretch],
    leaders: &mut [usize],
    object_leaders: &[usize],
    triangles: &[[u32; 3]],
    vertex_count: usize,
) {
    fn root(leaders: &mut [usize], mut index: usize) -> usize {
        while leaders[index] != index {
            leaders[index] = leaders[leaders[index]];
            index = leaders[index];
        }
        index
    }
    let mut last_users = vec![u32::MAX; vertex_count];
    for (index, stretch) in stretches.iter().enumerate() {
        for &vertex in triangles[stretch.triangles.clone()].as_flattened() {
            let other = std::mem::replace(&mut last_users[vertex as usize], index as u32) as usize;
            if other != index && object_leaders.get(other) == Some(&object_leaders[index]) {
                let (a, b) = (root(leaders, index), root(leaders, other));
                leaders[a.max(b)] = a.min(b);
            }
        }
    }
    for index in 0..leaders.len() {
        leaders[index] = root(leaders, index);
    }
}
