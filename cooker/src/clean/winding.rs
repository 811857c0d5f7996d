//! Winds two-sided surfaces consistently, and the way that their normals point.
//!
//! Nobody sees how a two-sided triangle is wound, so exporters do not care. But to the simplifier an
//! edge between opposite windings is a border, and a normal against the winding is lit from behind.

use super::Sets;
use super::fans::{Blade, Fans};
use super::snapped::Snapped;
use crate::{Material, Mesh};
use glam::Vec3;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use vgeo_format::MaterialRecord;

/// Normals follow the faces if the mean of their absolute cosines is this much. Those that are bent
/// to shade a tree's crown as a whole have a half, and say nothing of a leaf's front.
const FOLLOWING: f64 = 0.8;
/// With no normals, a side is the front if it has this share more of the area than the other.
const CLEAR_MAJORITY: f64 = 0.5;

/// Two triangles that are alone on an edge.
struct Hinge {
    triangles: [u32; 2],
    /// Whether they run along it in the same direction.
    is_mixed: bool,
}

/// What the triangles of a connected surface say about turning the first of them over.
#[derive(Clone, Copy, Default)]
struct Vote {
    area: f64,
    /// The area that is for it, less that against.
    for_turning: f64,
    /// Six times what the surface encloses, if the first triangle stays.
    volume: f64,
}

pub(super) fn make_consistent(snapped: &mut Snapped, materials: &[Material], is_mixed: bool) {
    let is_two_sided = |material: &Material| material.record.flags & MaterialRecord::TWO_SIDED != 0;
    let mesh = &snapped.mesh;
    let may_turn = |t: usize| materials.get(mesh.material_of(t) as usize).is_some_and(is_two_sided);
    if !(0..mesh.materials.len().max(1)).any(may_turn) || !(is_mixed || has_opposed_normals(mesh)) {
        return;
    }
    let (count, hinges) = (mesh.triangles.len(), hinges(snapped, &may_turn));

    // Each triangle has two members, for its front and its back. A set is one side of a surface.
    let mut sides = Sets::new(2 * count);
    let join = |sides: &mut Sets, hinge: &Hinge| {
        let [a, b] = hinge.triangles.map(|triangle| 2 * triangle as usize);
        let b = b + usize::from(hinge.is_mixed);
        // A Möbius strip keeps one seam.
        if sides.find(a) != sides.find(b ^ 1) {
            sides.join(a, b);
            sides.join(a + 1, b ^ 1);
        }
    };
    hinges.iter().filter(|hinge| !hinge.is_mixed).for_each(|hinge| join(&mut sides, hinge));
    let is_opposed = opposed_patches(mesh, &mut sides, &may_turn);
    hinges.iter().filter(|hinge| hinge.is_mixed).for_each(|hinge| join(&mut sides, hinge));

    let mut votes: HashMap<usize, Vote, foldhash::fast::FixedState> = HashMap::default();
    for triangle in (0..count).filter(|&triangle| may_turn(triangle)) {
        let side = sides.find(2 * triangle);
        let (normal, sign) = (mesh.area_normal(triangle), if side % 2 == 1 { -1.0 } else { 1.0 });
        let corner = |triangle: usize| mesh.positions[mesh.triangles[triangle][0] as usize];
        let (vote, area) = (votes.entry(side / 2).or_default(), normal.length());
        vote.area += area;
        vote.for_turning += if is_opposed[triangle] { sign * area } else { -sign * area };
        vote.volume += sign * normal.dot((corner(triangle) - corner(side / 2)).as_dvec3());
    }
    let turns_first = |vote: &Vote| {
        let is_clear = vote.for_turning.abs() > CLEAR_MAJORITY * vote.area;
        if is_clear || !mesh.normals.is_empty() {
            vote.for_turning > 0.0
        } else {
            vote.volume < 0.0
        }
    };
    let turns = |triangle: usize| {
        let side = sides.find(2 * triangle);
        votes.get(&(side / 2)).is_some_and(|vote| turns_first(vote) != (side % 2 == 1))
    };
    let turns: Vec<bool> = (0..count).map(turns).collect();

    let mut negated = HashMap::new();
    for (triangle, (turns, is_opposed)) in turns.into_iter().zip(is_opposed).enumerate() {
        let mut vertices = snapped.mesh.triangles[triangle];
        if turns {
            vertices.swap(1, 2);
        }
        if turns != is_opposed && !snapped.mesh.normals.is_empty() {
            vertices = vertices.map(|v| *negated.entry(v).or_insert_with(|| negate(snapped, v)));
        }
        snapped.mesh.triangles[triangle] = vertices;
    }
}

/// Adds a copy of a vertex that shades a triangle's other side as this one did.
fn negate(snapped: &mut Snapped, vertex: u32) -> u32 {
    let copy = snapped.add_vertex(vertex, [vertex; 2], 0.0);
    snapped.mesh.normals[copy as usize] *= -1.0;
    snapped.mesh.tangents.iter_mut().skip(copy as usize).for_each(|tangent| *tangent *= -1.0);
    copy
}

fn hinges(snapped: &Snapped, may_turn: &(impl Fn(usize) -> bool + Sync)) -> Vec<Hinge> {
    // The far end, the third vertex, the triangle, and whether it runs to the far end.
    type Spokes = Vec<(u32, u32, u32, bool)>;
    let around = |vertex, fan: &mut Vec<Blade>, spokes: &mut Spokes, found: &mut Vec<Hinge>| {
        spokes.clear();
        for &Blade { next, previous, corner } in fan.iter() {
            let both = [(next, previous, corner / 3, true), (previous, next, corner / 3, false)];
            spokes.extend(both.into_iter().filter(|spoke| spoke.0 > vertex));
        }
        spokes.sort_unstable();
        for sharing in spokes.chunk_by(|a, b| a.0 == b.0) {
            if let [a, b] = sharing
                && a.1 != b.1
                && [a.2, b.2].into_iter().all(|triangle| may_turn(triangle as usize))
            {
                found.push(Hinge { triangles: [a.2, b.2], is_mixed: a.3 == b.3 });
            }
        }
    };
    Fans::new(&snapped.mesh.triangles, &snapped.weld).gather(around)
}

/// The triangle's area, times the cosine between its face and its mean normal.
fn agreement(mesh: &Mesh, triangle: usize) -> f64 {
    let normals = mesh.triangles[triangle].map(|v| mesh.normals[v as usize].normalize_or_zero());
    mesh.area_normal(triangle).dot(normals.into_iter().sum::<Vec3>().normalize_or_zero().as_dvec3())
}

/// Whether some triangle opposes its normals, and no neighbour sides with them as at a scan's fold.
fn has_opposed_normals(mesh: &Mesh) -> bool {
    if mesh.normals.is_empty() {
        return false;
    }
    let is_followed: Vec<AtomicBool> = mesh.normals.iter().map(|_| false.into()).collect();
    let is_opposed = |&(triangle, vertices): &(usize, &[u32; 3])| {
        let normal = mesh.normals[vertices[0] as usize].as_dvec3();
        let is_opposed = mesh.area_normal(triangle).dot(normal) < 0.0;
        if !is_opposed {
            vertices.iter().for_each(|&vertex| is_followed[vertex as usize].store(true, Relaxed));
        }
        is_opposed
    };
    let opposed: Vec<_> = mesh.triangles.par_iter().enumerate().filter(is_opposed).collect();
    let is_alone = |&vertex: &u32| !is_followed[vertex as usize].load(Relaxed);
    opposed.iter().any(|(_, vertices)| vertices.iter().all(is_alone))
}

/// For each triangle, whether the normals oppose the winding over most of the patch that is wound
/// as it is.
fn opposed_patches(mesh: &Mesh, sides: &mut Sets, may_turn: &impl Fn(usize) -> bool) -> Vec<bool> {
    let triangles = 0..mesh.triangles.len();
    if mesh.normals.is_empty() {
        return vec![false; triangles.len()];
    }
    let agreements: Vec<f64> =
        triangles.clone().into_par_iter().map(|triangle| agreement(mesh, triangle)).collect();
    let mut surplus = vec![0.0; mesh.materials.iter().max().map_or(1, |&last| last as usize + 1)];
    for (triangle, agreement) in agreements.iter().enumerate().filter(|(_, a)| **a != 0.0) {
        surplus[mesh.material_of(triangle) as usize] +=
            agreement.abs() - FOLLOWING * mesh.area_normal(triangle).length();
    }
    let mut sums = vec![0.0; triangles.len()];
    for triangle in triangles.clone() {
        if may_turn(triangle) && surplus[mesh.material_of(triangle) as usize] > 0.0 {
            sums[sides.find(2 * triangle) / 2] += agreements[triangle];
        }
    }
    triangles.map(|triangle| sums[sides.find(2 * triangle) / 2] < 0.0).collect()
}
