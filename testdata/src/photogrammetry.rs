//! A scan whose texture is scattered over many small islands.

use glam::{UVec2, Vec2, Vec3};
use rayon::prelude::*;

use crate::mesh::opaque;
use crate::model::picture;
use crate::noise::fractal;
use crate::sculpt::{patch, surface};
use crate::shapes::{centred, cube_cells, face_point, grid_points};
use crate::{Material, Mesh, Model, Random};

/// The part of an atlas slot, on each side, that continues its island's picture.
const GUTTER: f32 = 0.125;

/// The sRGB colour that [`photogrammetry`] shows at a point of its surface.
///
/// It changes slowly, so a render that samples a foreign island stands out against it.
pub fn photogrammetry_color(point: Vec3, seed: u64) -> Vec3 {
    let mottle = 0.15 * fractal(point * 3.0, 3, seed);
    (point.normalize() * 0.35 + 0.5 + mottle).clamp(Vec3::ZERO, Vec3::ONE)
}

/// A closed sculpt cut into about `islands` UV islands, shuffled over `atlases` pictures of `side`
/// texels square with a material each.
///
/// Neighbouring islands repeat their border positions and normals exactly. An island needs at
/// least 8 × 8 texels to look right.
pub fn photogrammetry(triangles: usize, islands: u32, atlases: u32, side: u32, seed: u64) -> Model {
    let across = cube_cells(2 * islands as usize);
    let island_cells = (cube_cells(triangles) as f32 / across as f32).round().max(1.0) as u32;
    let cells = across * island_cells;
    let islands = 6 * across * across;
    let atlases = atlases.clamp(1, islands);
    let slots_across = (islands.div_ceil(atlases) as f32).sqrt().ceil() as u32;

    let mut island_in_slot: Vec<u32> = (0..islands).collect();
    island_in_slot.sort_by_cached_key(|&island| Random::for_item(seed, island.into()).bits());
    let start_of = |island: u32| {
        let corner = UVec2::new(island % across, island / across % across) * island_cells;
        (island / across / across, corner)
    };

    let piece = |(slot, &island): (usize, &u32)| {
        let (face, corner) = start_of(island);
        let (atlas, place) = (slot as u32 % atlases, slot as u32 / atlases);
        let place = UVec2::new(place % slots_across, place / slots_across).as_vec2();
        let mut mesh = patch(face, corner.into(), island_cells, cells, seed).with_material(atlas);
        mesh.uvs = grid_points(island_cells, island_cells, |at| {
            (place + GUTTER + at * (1.0 - 2.0 * GUTTER)) / slots_across as f32
        });
        mesh
    };
    let pieces: Vec<Mesh> = island_in_slot.par_iter().enumerate().map(piece).collect();

    let texel = |atlas: u32, uv: Vec2| {
        let at = uv * slots_across as f32;
        let slot = (at.y as u32 * slots_across + at.x as u32) * atlases + atlas;
        let Some(&island) = island_in_slot.get(slot as usize) else { return [0, 0, 0, 255] };
        let (face, corner) = start_of(island);
        let [origin, right, up] = [[0, 0], [island_cells, 0], [0, island_cells]]
            .map(|[u, v]| centred(face_point(face, corner.x + u, corner.y + v, cells), cells));
        let within = (at.fract() - GUTTER) / (1.0 - 2.0 * GUTTER);
        let on_cube = origin + (right - origin) * within.x + (up - origin) * within.y;
        // The finest octaves of the shape cost time and change no colour.
        opaque(photogrammetry_color(surface(on_cube, cells.min(24), seed), seed))
    };
    let material = |atlas: u32| Material {
        base_color_image: Some(atlas),
        ..Material::matte(&format!("atlas {atlas}"), [1.0; 3])
    };
    Model {
        mesh: pieces.into_iter().collect(),
        materials: (0..atlases).map(material).collect(),
        images: (0..atlases).map(|atlas| picture(side, |uv| texel(atlas, uv))).collect(),
    }
}
