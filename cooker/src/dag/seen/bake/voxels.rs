//! Sorts a survey's points into voxels, and tells those that stop light from those that let it by.

use super::survey::{Surfel, Survey};
use glam::{IVec3, Vec3A};
use rayon::prelude::*;

/// Voxels before the subject's box. The half puts a flat floor in the middle of its own.
const MARGIN: f32 = 1.5;
/// Pairs of points between which a voxel is looked through.
const PROBES: usize = 8;
/// A ray that goes on this many voxels past a point has found a gap, and not a dent.
const GAP: f32 = 0.8;
/// A voxel is porous if more of the rays that reach it find a gap.
const MOST_GAPS: f32 = 0.12;
/// A side sees a surface if it lies within this cosine of the normal.
const LEAST_FACING: f32 = 0.25;

pub(super) const AROUND: [IVec3; 6] =
    [IVec3::X, IVec3::NEG_X, IVec3::Y, IVec3::NEG_Y, IVec3::Z, IVec3::NEG_Z];

pub(super) struct Voxels<'a> {
    pub survey: &'a Survey,
    /// In pixels.
    side: f32,
    size: IVec3,
    /// For each voxel, where its surfels start in `members`.
    starts: Vec<u32>,
    members: Vec<u32>,
    is_solid: Vec<bool>,
}

impl<'a> Voxels<'a> {
    pub fn new(survey: &'a Survey, extent: Vec3A, side: f32) -> Self {
        let size = (extent / side + MARGIN).as_ivec3() + 2;
        let (starts, members, is_solid) = Default::default();
        let mut voxels = Self { survey, side, size, starts, members, is_solid };
        let home = |surfel: &Surfel| {
            let cell = (surfel.position / side + MARGIN).as_ivec3();
            voxels.index(cell.clamp(IVec3::ONE, size - 2))
        };
        let homes: Vec<usize> = survey.surfels.iter().map(home).collect();
        let mut starts = vec![0; size.element_product() as usize + 1];
        homes.iter().for_each(|&home| starts[home] += 1);
        (1..starts.len()).for_each(|voxel| starts[voxel] += starts[voxel - 1]);
        voxels.members = vec![0; homes.len()];
        for (surfel, &home) in homes.iter().enumerate().rev() {
            starts[home] -= 1;
            voxels.members[starts[home] as usize] = surfel as u32;
        }
        voxels.starts = starts;
        let cells: Vec<IVec3> = voxels.cells().collect();
        voxels.is_solid = cells.par_iter().map(|&cell| voxels.stops_light(cell)).collect();
        voxels
    }

    pub fn cells(&self) -> impl Iterator<Item = IVec3> + use<> {
        let size = self.size;
        let cell = move |k: i32| IVec3::new(k % size.x, k / size.x % size.y, k / (size.x * size.y));
        (0..size.element_product()).map(cell)
    }

    pub fn is_solid(&self, cell: IVec3) -> bool {
        self.is_solid[self.index(cell)]
    }

    /// Indices into the survey's surfels.
    pub fn surfels(&self, cell: IVec3) -> &[u32] {
        let index = self.index(cell);
        &self.members[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    /// Where the lowest corner of a voxel lies.
    pub fn corner(&self, cell: IVec3) -> Vec3A {
        (cell.as_vec3a() - MARGIN) * self.side
    }

    fn index(&self, cell: IVec3) -> usize {
        ((cell.z * self.size.y + cell.y) * self.size.x + cell.x) as usize
    }

    /// What no side sees into counts as solid, so the skin has no inner face.
    fn stops_light(&self, cell: IVec3) -> bool {
        if cell.min_element() == 0 || (self.size - cell).min_element() == 1 {
            return false;
        }
        let (own, shots) = (self.surfels(cell), &self.survey.shots);
        if own.is_empty() {
            let middle = self.corner(cell) + self.side / 2.0;
            return shots.iter().all(|shot| shot.depth_past(middle) < 0.0);
        }
        let near = AROUND.map(|step| self.surfels(cell + step));
        let near = || near.iter().copied().chain([own]);
        let count: usize = near().map(<[u32]>::len).sum();
        let (mut gaps, mut rays) = (0.0, 0.0);
        for probe in 0..PROBES {
            // A prime stride spreads the partners over the neighbours, in another order.
            let mut rank = (probe * 5 % PROBES * 2 + 1) * count / (2 * PROBES);
            let partner = near().find_map(|list| {
                list.get(rank).or_else(|| {
                    rank -= list.len();
                    None
                })
            });
            let pair = [own[probe * own.len() / PROBES], *partner.unwrap_or(&own[0])];
            let [a, b] = pair.map(|surfel| &self.survey.surfels[surfel as usize]);
            let between = Vec3A::from(a.position.midpoint(b.position));
            for shot in shots.iter().filter(|it| it.view.to_eye.dot(a.facing.into()) > LEAST_FACING)
            {
                let past = shot.depth_past(between) / self.side;
                gaps += f32::from(past > GAP);
                rays += f32::from(past > -2.0 * GAP);
            }
        }
        gaps <= MOST_GAPS * rays
    }
}
