//! A tree whose crown is a few twigs, each shown many times.

use glam::{Quat, Vec3};

use super::pine::limb;
use crate::{Kit, Material, Mesh, Random, Spot};

const KINDS: usize = 3;
const LEAF_TRIANGLES: usize = 4;

/// A tree about 12 units tall that stands on the origin, and shows about `triangles` triangles.
///
/// Its first mesh is the trunk and boughs (material 0). The others are twigs with opaque, two-sided
/// leaves (material 1), whose instances sit on the boughs.
pub fn instanced_tree(triangles: usize, seed: u64) -> Kit {
    let twig_triangles = (triangles.isqrt() * 3 / 2).max(16);
    let twigs = triangles.div_ceil(twig_triangles);
    let boughs = twigs.isqrt().max(1);
    let twig_length = 9.0 / (twigs as f32).cbrt().max(3.0);
    let mut wood =
        limb(twig_triangles, 0.35, |along| Vec3::new(0.15 * (along * 5.0).sin(), 9.0 * along, 0.0));
    let mut spots = vec![Vec::new(); KINDS];
    for bough in 0..boughs {
        let random = &mut Random::for_item(seed, bough as u64);
        let direction = (random.direction() + Vec3::Y * 0.3).normalize_or(Vec3::Y);
        let tip = Vec3::Y * 7.0 + direction * Vec3::new(3.8, 4.0, 3.8) * random.range(0.7, 1.0);
        let fork = Vec3::Y * (tip.y - 1.0).min(random.range(3.0, 7.0));
        let curve = |along: f32| fork.lerp(tip, along) - Vec3::Y * along * (1.0 - along);
        wood.append(&limb(twig_triangles / 16, 0.08, curve));
        for twig in 0..twigs.div_ceil(boughs) {
            let outwards = (random.direction() + direction * 0.5).normalize_or(Vec3::Y);
            let spin = Quat::from_rotation_y(random.range(0.0, std::f32::consts::TAU));
            spots[twig % KINDS].push(Spot {
                translation: curve(random.range(0.2, 1.0).sqrt()),
                rotation: Quat::from_rotation_arc(Vec3::Y, outwards) * spin,
                scale: twig_length * random.range(0.8, 1.6),
            });
        }
    }
    let twig = |kind: usize| twig(twig_triangles, &mut Random::for_item(!seed, kind as u64));
    let twigs = spots.into_iter().enumerate().map(|(kind, spots)| (twig(kind), spots));
    let leaves = Material {
        two_sided: true,
        roughness: 0.55,
        ..Material::matte("leaves", [0.1, 0.24, 0.04])
    };
    Kit {
        parts: [(wood, vec![Spot::default()])].into_iter().chain(twigs).collect(),
        materials: vec![Material::matte("bark", [0.16, 0.12, 0.09]), leaves],
    }
}

/// One unit long, along Y.
fn twig(triangles: usize, random: &mut Random) -> Mesh {
    let mut mesh = limb(triangles / 40, 0.01, |along| Vec3::Y * along);
    let leaves = triangles.div_ceil(LEAF_TRIANGLES);
    let size = 0.9 / (leaves as f32).sqrt();
    for _ in 0..leaves {
        let along = random.range(0.2, 1.0);
        let root = Vec3::Y * along + random.direction() * 0.3 * along.sqrt() * random.unit().sqrt();
        let length = random.direction();
        let (across, up) = length.any_orthonormal_pair();
        let outline = [(0.0, 0.0), (0.45, -0.35), (0.5, 0.0), (0.45, 0.35), (1.0, 0.0)];
        let point =
            |(x, y): (f32, f32)| root + (length * x + across * y + up * 0.3 * y.abs()) * size;
        mesh.append(&Mesh {
            positions: outline.map(point).into(),
            triangles: vec![[0, 1, 2], [0, 2, 3], [1, 4, 2], [2, 4, 3]],
            materials: vec![1; LEAF_TRIANGLES],
            ..Mesh::default()
        });
    }
    mesh
}
