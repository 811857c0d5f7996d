//! A translation, a rotation and a scale in 32 bytes, for scenes of millions of nodes.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DQuat, DVec3, DVec4, Vec3};
use std::f64::consts::FRAC_1_SQRT_2;

/// The steps from 0 to the most that any but a quaternion's largest component can be.
const STEPS: f64 = ((1 << 19) - 1) as f64;

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Pose {
    translation: [f32; 3],
    /// The bits of three floats; the last two are XORed with the first, so a uniform scale has zeros.
    scale: [u32; 3],
    /// Three signed fields of 20 bits, then which component is left out.
    rotation: u64,
}

impl Pose {
    /// The pose that is exactly this transform, if one is.
    pub fn of(transform: &DAffine3) -> Option<Self> {
        // Rounding may have changed which component is the largest.
        Self::near(transform).find(|pose| pose.transform() == *transform)
    }

    /// Poses that would be `transform` if it had no shear, and but for rounding.
    fn near(transform: &DAffine3) -> impl Iterator<Item = Self> {
        let determinant = transform.matrix3.determinant();
        let parts = determinant.is_normal().then(|| transform.to_scale_rotation_translation());
        parts.into_iter().flat_map(|(scale, rotation, translation)| {
            let components = DVec4::from(rotation);
            let largest = components.abs().max_element();
            let [x, y, z] = scale.as_vec3().to_array().map(f32::to_bits);
            (0..4).filter(move |&k| components[k].abs() > largest - 2.0 / STEPS).map(move |k| {
                let field = |place: usize| {
                    let value = components[(k + 1 + place) % 4] * components[k].signum();
                    let steps = (value / FRAC_1_SQRT_2 * STEPS).round().clamp(-STEPS, STEPS);
                    (steps as i64 as u64 & 0xf_ffff) << (20 * place)
                };
                Self {
                    translation: translation.as_vec3().into(),
                    scale: [x, y ^ x, z ^ x],
                    rotation: field(0) | field(1) | field(2) | (k as u64) << 60,
                }
            })
        })
    }

    pub fn transform(&self) -> DAffine3 {
        let (mut components, left_out) = (DVec4::ZERO, (self.rotation >> 60 & 3) as usize);
        for place in 0..3 {
            let steps = (self.rotation << (44 - 20 * place)) as i64 >> 44;
            components[(left_out + 1 + place) % 4] = steps as f64 / STEPS * FRAC_1_SQRT_2;
        }
        components[left_out] = (1.0 - components.length_squared()).max(0.0).sqrt();
        let [x, y, z] = self.scale;
        let scale = DVec3::from([x, y ^ x, z ^ x].map(|bits| f32::from_bits(bits).into()));
        let translation = Vec3::from(self.translation).as_dvec3();
        DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(components), translation)
    }
}

/// A transform that a file stores in 32 bytes in place of 96. It is `transform` with its translation
/// and scale rounded to `f32`, and turned by at most 5 microradians; or `transform` itself, if that
/// shears or flattens.
pub fn compact_transform(transform: DAffine3) -> DAffine3 {
    let is_near = |rounded: &DAffine3| {
        (0..3).all(|axis| {
            let own = transform.matrix3.col(axis);
            rounded.is_finite() && rounded.matrix3.col(axis).distance(own) <= 5e-6 * own.length()
        })
    };
    Pose::near(&transform).map(|pose| pose.transform()).find(is_near).unwrap_or(transform)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_compact_transform_is_near_and_is_stored_exactly(
            rotation in prop::array::uniform4(prop_oneof![Just(0.0), Just(1.0), -1.0..1.0f64]),
            scale in prop::array::uniform3(prop_oneof![-50.0..-0.01f32, 0.01..50.0f32]),
            translation in prop::array::uniform3(-1e6..1e6f32),
        ) {
            let rotation = DQuat::from_vec4(DVec4::from(rotation).normalize_or(DVec4::W));
            let [scale, translation] = [scale, translation].map(|it| Vec3::from(it).as_dvec3());
            let exact = DAffine3::from_scale_rotation_translation(scale, rotation, translation);
            let compact = compact_transform(exact);
            prop_assert!(compact.abs_diff_eq(exact, 5e-6 * 50.0));
            prop_assert_eq!(Pose::of(&compact).map(|pose| pose.transform()), Some(compact));
        }
    }

    #[test]
    fn a_shear_is_left_as_it_is() {
        let shear = DAffine3::from_cols(DVec3::X, DVec3::ONE, DVec3::Z, DVec3::ZERO);
        assert_eq!(compact_transform(shear), shear);
        assert!(Pose::of(&shear).is_none());
    }
}
