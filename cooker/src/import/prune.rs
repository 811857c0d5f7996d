//! Leaving out what a scene does not show.

use std::collections::HashMap;

use glam::{DMat3, DVec3};

use super::draft::{Draft, Job};
use crate::{Node, Scene, WarningCode};

/// Unreal's names for convex, box, sphere and capsule collision shapes.
const COLLISION_PREFIXES: [&str; 4] = ["UCX_", "UBX_", "USP_", "UCP_"];
/// Godot's names for shapes that collide and are not drawn.
const COLLISION_SUFFIXES: [&str; 2] = ["-colonly", "-convcolonly"];

/// Drops what is hidden, collision shapes and lower levels of detail, then the meshes that nothing
/// places.
pub fn nodes_and_meshes(draft: &mut Draft, job: &Job) {
    hide_shrunken(draft);
    job.warn_of(WarningCode::Hidden, "hidden nodes are left out", &draft.hidden);
    let scene = &mut draft.scene;
    for node in &mut scene.nodes {
        node.mesh = node.mesh.filter(|&mesh| !scene.meshes[mesh as usize].triangles.is_empty());
    }
    let kept = nodes_to_keep(scene, job);
    let numbers = retain(&mut scene.nodes, &kept);
    let mut is_placed = vec![false; scene.meshes.len()];
    scene
        .nodes
        .iter()
        .filter_map(|node| node.mesh)
        .for_each(|mesh| is_placed[mesh as usize] = true);
    let mesh_numbers = retain(&mut scene.meshes, &is_placed);
    for node in &mut scene.nodes {
        node.parent = node.parent.map(|parent| numbers[parent as usize]);
        node.mesh = node.mesh.map(|mesh| mesh_numbers[mesh as usize]);
    }
}

/// A scale of zero is how files without a flag for it hide a node.
fn hide_shrunken(Draft { scene, hidden, .. }: &mut Draft) {
    let mut is_shrunken: Vec<bool> = Vec::with_capacity(scene.nodes.len());
    for index in 0..scene.nodes.len() {
        let node = &scene.nodes[index];
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = node.parent_from_node.matrix3;
        is_shrunken.push(
            [x.cross(y), y.cross(z), z.cross(x)] == [DVec3::ZERO; 3]
                || node.parent.is_some_and(|parent| is_shrunken[parent as usize]),
        );
        if is_shrunken[index] && node.mesh.is_some() {
            hidden.push(name(scene, node).into());
            scene.nodes[index].mesh = None;
        }
    }
}

fn is_collision_shape(name: &str) -> bool {
    COLLISION_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || COLLISION_SUFFIXES.iter().any(|suffix| without_copy_number(name).ends_with(suffix))
}

/// Keeps the items marked, and returns their new numbers by their old ones.
pub fn retain<T>(items: &mut Vec<T>, kept: &[bool]) -> Vec<u32> {
    let mut marks = kept.iter();
    items.retain(|_| marks.next() == Some(&true));
    let numbers =
        kept.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + u32::from(kept))));
    numbers.collect()
}

fn nodes_to_keep(scene: &Scene, job: &Job) -> Vec<bool> {
    let names: Vec<&str> = scene.nodes.iter().map(|node| name(scene, node)).collect();
    let mut shows_mesh: Vec<bool> = scene.nodes.iter().map(|node| node.mesh.is_some()).collect();
    for (index, node) in scene.nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            shows_mesh[parent as usize] |= shows_mesh[index];
        }
    }
    let mut finest = HashMap::new();
    for (name, _) in names.iter().zip(&shows_mesh).filter(|(_, shows_mesh)| **shows_mesh) {
        if let Some((family, level)) = level_of_detail(name) {
            finest.entry(family).and_modify(|finest| *finest = level.min(*finest)).or_insert(level);
        }
    }
    // `Rock` beside `Rock_LOD1` is level 0, unless it only holds the levels.
    if !finest.is_empty() {
        for (name, _) in names.iter().zip(&scene.nodes).filter(|(_, node)| node.mesh.is_some()) {
            finest
                .entry(without_copy_number(name).to_ascii_lowercase())
                .and_modify(|finest| *finest = 0);
        }
    }

    let (mut collision, mut coarser) = (Vec::new(), Vec::new());
    let mut kept: Vec<bool> = Vec::with_capacity(names.len());
    for ((node, &name), &shows_mesh) in scene.nodes.iter().zip(&names).zip(&shows_mesh) {
        let is_coarser =
            |(family, level)| finest.get(&family).is_some_and(|&finest| level > finest);
        kept.push(if node.parent.is_some_and(|parent| !kept[parent as usize]) {
            false
        } else if shows_mesh && is_collision_shape(name) {
            collision.push(name);
            false
        } else if shows_mesh && level_of_detail(name).is_some_and(is_coarser) {
            coarser.push(name);
            false
        } else {
            true
        });
    }
    // A file of nothing but such shapes was meant to be cooked.
    if !scene.nodes.iter().zip(&kept).any(|(node, &kept)| kept && node.mesh.is_some()) {
        return vec![true; kept.len()];
    }
    job.warn_of(WarningCode::Collision, "collision nodes are skipped", collision);
    job.warn_of(WarningCode::LowerLod, "lower levels of detail are skipped", coarser);
    kept
}

fn name<'a>(scene: &'a Scene, node: &'a Node) -> &'a str {
    match node.mesh {
        Some(mesh) if node.name.is_empty() => &scene.meshes[mesh as usize].name,
        _ => &node.name,
    }
}

/// The name without its `_LODn`, and `n`.
fn level_of_detail(name: &str) -> Option<(String, u32)> {
    let name = without_copy_number(name);
    let at = name.as_bytes().windows(4).rposition(|word| word.eq_ignore_ascii_case(b"_lod"))?;
    let number = name[at + 4..].trim_start_matches('_');
    let suffix = number.trim_start_matches(|character: char| character.is_ascii_digit());
    let level = number[..number.len() - suffix.len()].parse().ok()?;
    // Blender's OBJ exporter used to append the mesh's name, which repeats the level.
    let family = format!("{}{suffix}", &name[..at]).to_ascii_lowercase();
    Some((family.replace(&format!("_lod{level}"), ""), level))
}

/// Blender appends `.001` to a name that is taken.
fn without_copy_number(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((base, number))
            if number.len() == 3 && number.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            base
        }
        _ => name,
    }
}
