//! Which cut of a mesh serves an instance. Choices are rounded, so that instances share cuts, and keep
//! them while the eye moves a little.

use super::tiles::RowCut;
use glam::{DAffine3, DVec3, IVec3, Vec3};
use vgeo_format::cut::scale_bound;
use vgeo_format::{GroupRecord, Sphere, Tables};

/// Rounds a float down to two bits of fraction.
pub(super) const LEADING_BITS: u32 = 0xffe0_0000;

/// What a choice needs to know of a mesh.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    center: DVec3,
    radius: f64,
    /// Of its groups that are not roots; `None` if it has only roots.
    least_and_greatest_error: Option<[f32; 2]>,
}

impl Extent {
    pub fn of(tables: &Tables, mesh: &vgeo_format::MeshRecord) -> Self {
        let corners = tables.tree_of(mesh).first().map(|root| [root.min, root.max]);
        let [min, max] = corners.unwrap_or_default().map(|corner| Vec3::from(corner).as_dvec3());
        let finer = tables.groups_of(mesh).iter().skip(mesh.root_groups as usize);
        let errors = finer.map(|group| [group.lod_error; 2]);
        Self {
            center: min.midpoint(max),
            radius: min.distance(max) / 2.0,
            least_and_greatest_error: errors.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
        }
    }
}

/// The error that a cut may have, in mesh units: a floor, or a slope times the distance from a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tolerance {
    /// The bits of two floats. A uniform cut has no slope.
    floor: u32,
    slope: u32,
    cell: IVec3,
}

/// How much of its tolerance a cut takes. Near the leaves or the roots, that is far from all.
#[derive(Clone, Copy, Default)]
pub(super) struct Used {
    floor: f32,
    slope: bool,
}

impl Tolerance {
    pub const ROOTS: Self = Self::uniform(f32::INFINITY);

    const fn uniform(error: f32) -> Self {
        /// Rounds down to a power of two.
        const EXPONENT: u32 = 0xff80_0000;
        Self { floor: error.to_bits() & EXPONENT, slope: 0, cell: IVec3::ZERO }
    }

    /// Keeps the error within `angle` times the distance from the eye, or times `near` if that is more.
    /// `None` if the whole instance is within that.
    pub fn choose(extent: &Extent, eye_from_mesh: DAffine3, angle: f64, near: f64) -> Option<Self> {
        let scale = scale_bound(eye_from_mesh.matrix3);
        let radius = extent.radius * scale;
        let distance = (eye_from_mesh.transform_point3(extent.center).length() - radius).max(near);
        if radius < angle * distance {
            return None;
        }
        let floor = (angle * distance / scale) as f32;
        let Some([least, _]) = extent.least_and_greatest_error.filter(|errors| floor < errors[1])
        else {
            return Some(Self::ROOTS);
        };
        // Every floor below the least error gives the leaves.
        let uniform = Self::uniform(floor.max(least.next_down()));
        let mesh_from_eye = eye_from_mesh.inverse();
        // Unless its far side is several times farther, one error serves it all, and other instances too.
        if radius < distance || !mesh_from_eye.is_finite() {
            return Some(uniform);
        }
        let slope = (angle / (scale * scale_bound(mesh_from_eye.matrix3))) as f32;
        let sloping = Self { slope: slope.to_bits() & LEADING_BITS, ..uniform };
        Some(Self {
            cell: (mesh_from_eye.translation / sloping.cell_side()).round().as_ivec3(),
            ..sloping
        })
    }

    /// What the cut has made of it, given the errors of the groups that stayed closed.
    pub fn used_by(&self, errors: impl Iterator<Item = f32>) -> Used {
        errors.fold(Used::default(), |used, error| match error <= f32::from_bits(self.floor) {
            true => Used { floor: used.floor.max(error), ..used },
            false => Used { slope: true, ..used },
        })
    }

    /// The bound on the error of a cut, once it is placed.
    pub fn promise(&self, used: Used, placed: DAffine3) -> RowCut {
        let scale = scale_bound(placed.matrix3);
        let floor = used.floor * scale as f32;
        let uniform = RowCut { floor, is_whole: 1, ..bytemuck::Zeroable::zeroed() };
        if !used.slope {
            return uniform;
        }
        let stretch = scale * scale_bound(placed.matrix3.inverse());
        RowCut {
            focus: placed.transform_point3(self.cell.as_dvec3() * self.cell_side()).as_vec3(),
            slope: f32::from_bits(self.slope) * stretch as f32,
            inset: f32::from_bits(self.floor) * scale as f32,
            is_whole: stretch.is_finite().into(),
            ..uniform
        }
    }

    /// The distance over which the floor holds anyway.
    fn cell_side(&self) -> f64 {
        f64::from(f32::from_bits(self.floor)) / f64::from(f32::from_bits(self.slope))
    }

    /// Whether what replaces a group is too coarse. If so, that holds for the group's parents too.
    pub fn opens(&self, group: &GroupRecord) -> bool {
        let mut allowed = f64::from(f32::from_bits(self.floor));
        if self.slope != 0 {
            let (Sphere { center, radius }, side) = (group.lod_sphere, self.cell_side());
            let to_cell = Vec3::from(center).as_dvec3().distance(self.cell.as_dvec3() * side);
            let nearest = to_cell - f64::from(radius) - side;
            allowed = allowed.max(f64::from(f32::from_bits(self.slope)) * nearest);
        }
        f64::from(group.lod_error) > allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bytemuck::Zeroable;
    use proptest::array::uniform3;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_group_that_is_too_coarse_for_the_eye_is_opened_and_none_that_is_far_too_fine(
            stretch in uniform3(0.5..2.0f64),
            eye in uniform3(-300.0..300.0f64),
            place in uniform3(-50.0..50.0f32),
        ) {
            let (angle, near) = (0.004, 2.0);
            let extent =
                Extent { center: DVec3::ZERO, radius: 100.0, least_and_greatest_error: Some([1e-5, 50.0]) };
            let eye_from_mesh = DAffine3::from_translation(eye.into())
                * DAffine3::from_rotation_y(1.0)
                * DAffine3::from_scale(stretch.into());
            let tolerance = Tolerance::choose(&extent, eye_from_mesh, angle, near).unwrap();
            let distance = eye_from_mesh.transform_point3(Vec3::from(place).as_dvec3()).length();
            let allowed = (angle * distance.max(near) / DVec3::from(stretch).max_element()) as f32;
            let lod_sphere = Sphere { center: place, radius: 0.0 };
            let opens = |lod_error| tolerance.opens(&GroupRecord { lod_sphere, lod_error, ..Zeroable::zeroed() });
            prop_assert!(opens(allowed * 1.01) && !opens(allowed / 16.0));
        }
    }
}
