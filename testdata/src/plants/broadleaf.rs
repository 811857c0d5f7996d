//! A tree whose leaves are alpha-masked cards.

use glam::{Vec2, Vec3};
use image::RgbaImage;
use rayon::prelude::*;

use super::pine::limb;
use crate::mesh::opaque;
use crate::model::picture;
use crate::{Material, Mesh, Model, Random};

const CARD_TRIANGLES: usize = 4;

/// A tree about 8 units tall that stands on the origin, with UVs.
///
/// Four fifths of its triangles are folded leaf cards (material 1: masked, two-sided) of 4
/// triangles each; the rest are closed tubes of wood (material 0).
pub fn broadleaf(triangles: usize, seed: u64) -> Model {
    let cards = (triangles * 4 / 5 / CARD_TRIANGLES).max(1);
    let boughs = ((cards as f32).powf(0.42) as usize).max(1);
    let card_size = (16.0 / (cards as f32).sqrt()).min(1.5);
    let wood = |triangles: usize, radius: f32, curve: &dyn Fn(f32) -> Vec3| {
        let mesh = limb(triangles, radius, curve);
        Mesh { uvs: vec![Vec2::ZERO; mesh.positions.len()], ..mesh }
    };
    let trunk = wood(triangles / 25, 0.24, &|along| {
        Vec3::new(0.12 * (along * 5.0).sin(), 6.0 * along, 0.1 * (along * 3.0).sin())
    });
    let bough = |index: usize| {
        let random = &mut Random::for_item(seed, index as u64);
        let mut direction = random.direction();
        direction.y = direction.y * 0.75 + 0.25;
        let tip = Vec3::Y * 4.8 + direction * Vec3::new(2.7, 2.6, 2.7) * random.range(0.6, 1.0);
        let fork = Vec3::Y * (tip.y - 1.0).min(random.range(2.0, 4.5));
        let curve = |along: f32| fork.lerp(tip, along) - Vec3::Y * along * (1.0 - along);
        let mut mesh = wood(triangles * 4 / 25 / boughs, 0.05, &curve);
        let spread = 2.6 / (boughs as f32).cbrt();
        for _ in 0..cards.div_ceil(boughs) {
            let centre = tip + random.direction() * spread * random.unit().sqrt();
            mesh.append(&card(centre, card_size, random));
        }
        mesh
    };
    let crown: Vec<Mesh> = (0..boughs).into_par_iter().map(bough).collect();
    let leaves = Material {
        base_color_image: Some(0),
        masked: true,
        two_sided: true,
        roughness: 0.55,
        ..Material::matte("leaves", [1.0; 3])
    };
    Model {
        mesh: [trunk].into_iter().chain(crown).collect(),
        materials: vec![Material::matte("bark", [0.16, 0.12, 0.09]), leaves],
        images: vec![sprig()],
    }
}

fn card(centre: Vec3, size: f32, random: &mut Random) -> Mesh {
    let facing = (random.direction() + Vec3::Y * 0.6).normalize_or(Vec3::Y);
    let (x, y) = facing.any_orthonormal_pair();
    let turn = Vec2::from_angle(random.range(0.0, std::f32::consts::TAU));
    let uvs: Vec<Vec2> =
        (0..6).map(|at| Vec2::new((at % 3) as f32 / 2.0, (at / 3) as f32)).collect();
    let place = |uv: &Vec2| {
        let at = turn.rotate(Vec2::new(uv.x - 0.5, 0.5 - uv.y));
        centre + (x * at.x + y * at.y + facing * 0.3 * (uv.x - 0.5).abs()) * size
    };
    Mesh {
        positions: uvs.iter().map(place).collect(),
        uvs,
        triangles: vec![[0, 3, 4], [0, 4, 1], [1, 4, 5], [1, 5, 2]],
        materials: vec![1; CARD_TRIANGLES],
        ..Mesh::default()
    }
}

/// Seven pointed leaves on a thin stalk.
fn sprig() -> RgbaImage {
    picture(256, |uv| {
        let leaf_at = |index: u32| {
            let lean = if index == 6 { 0.0 } else { [-1.05, 1.05][index as usize % 2] };
            let root = Vec2::new(0.5, [0.92, 0.68, 0.44, 0.42][index as usize / 2]);
            let local = Vec2::from_angle(std::f32::consts::FRAC_PI_2 - lean).rotate(uv - root);
            let along = local.x / if index == 6 { 0.4 } else { 0.52 };
            (local.y.abs() < 0.4 * along * (1.0 - along)).then_some((index, local.y.abs()))
        };
        let leaf = (0..7).find_map(leaf_at);
        let stalk = (uv.x - 0.5).abs() < 0.008 && uv.y > 0.4;
        let light =
            leaf.map_or(
                0.5,
                |(index, off_rib)| {
                    if off_rib < 0.005 { 1.0 } else { (index * 3 % 7) as f32 / 8.0 }
                },
            );
        let [r, g, b, _] =
            opaque(Vec3::new(0.25, 0.42, 0.13).lerp(Vec3::new(0.48, 0.6, 0.2), light));
        [r, g, b, if leaf.is_some() || stalk { 255 } else { 0 }]
    })
}
