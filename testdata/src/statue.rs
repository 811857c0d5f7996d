//! Draped figures, modelled as distance fields.

use std::f32::consts::PI;

use glam::{Quat, Vec2, Vec3, Vec3Swizzles, vec3};
use rayon::prelude::*;

use crate::Mesh;
use crate::isosurface::{isosurface, subdivide};
use crate::noise::{fractal, noise, octaves_for};

/// Above this, meshing the field costs more than subdividing, and shows nothing more.
const MAX_MESHED_TRIANGLES: usize = 2_000_000;
const REACH: f32 = 2.8;

/// What a [`statue`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pose {
    /// Winged, with a wreath held high.
    Victory,
    /// With a crested helmet, a spear and a shield.
    Guardian,
    /// With a jar on one shoulder.
    WaterBearer,
    /// With one arm held out and a scroll in the other hand.
    Orator,
}

/// A closed figure about 2 units tall that stands on the origin and faces +Z, with normals.
///
/// Like a reconstructed scan, it may have a few non-manifold edges.
pub fn statue(triangles: usize, pose: Pose) -> Mesh {
    let figure = Figure::new(pose);
    let field = |point| figure.distance(point);
    let splits =
        (0..).find(|splits| triangles >> (2 * splits) <= MAX_MESHED_TRIANGLES).unwrap_or(0);
    let meshed = (triangles >> (2 * splits)).max(1_000) as f32;
    let trial_step = 0.016 * (100_000.0 / meshed).sqrt().max(1.0);
    let trial = isosurface(&field, REACH, trial_step).triangles.len() as f32;
    let step = trial_step * (trial / meshed).sqrt();

    let mut mesh = isosurface(&field, REACH, step).with_normals();
    for _ in 0..splits {
        mesh = subdivide(mesh).with_normals();
    }
    let octaves = octaves_for(40.0 * step / (1 << splits) as f32);
    mesh.positions.par_iter_mut().zip(&mesh.normals).for_each(|(point, normal)| {
        *point += *normal * 0.0007 * fractal(*point * 40.0, octaves, pose as u64);
    });
    mesh.with_normals()
}

/// A union whose crease is filled over `width`.
fn blend(a: f32, b: f32, width: f32) -> f32 {
    let overlap = (width - (a - b).abs()).max(0.0) / width;
    a.min(b) - overlap * overlap * width / 4.0
}

/// A capsule whose radius changes along it.
fn limb(point: Vec3, from: Vec3, to: Vec3, radii: [f32; 2]) -> f32 {
    let along = ((point - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0);
    point.distance(from.lerp(to, along)) - (radii[0] + (radii[1] - radii[0]) * along)
}

fn ellipsoid(point: Vec3, centre: Vec3, radii: Vec3) -> f32 {
    let scaled = (point - centre + 1e-6) / radii;
    scaled.length() * (scaled.length() - 1.0) / (scaled / radii).length()
}

/// A smooth curve through rows whose first column rises.
fn profile<const N: usize>(rows: &[(f32, [f32; N])], at: f32) -> [f32; N] {
    let next = rows.partition_point(|row| row.0 < at).clamp(1, rows.len() - 1);
    let ((low, from), (high, to)) = (rows[next - 1], rows[next]);
    let along = ((at - low) / (high - low)).clamp(0.0, 1.0);
    let eased = along + 0.6 * along * (1.0 - along) * (2.0 * along - 1.0);
    std::array::from_fn(|column| from[column] + (to[column] - from[column]) * eased)
}

/// Round ridges with sharp valleys between them, from 0 to 1.
fn pleat(phase: f32) -> f32 {
    (phase.sin().powi(2) + 0.03).sqrt()
}

struct Figure {
    pose: Pose,
    /// Shoulder, elbow and wrist.
    arms: [[Vec3; 3]; 2],
    head_from_figure: Quat,
    /// Root and tip, in the plane of a wing.
    feathers: Vec<(Vec3, Vec3)>,
}

impl Figure {
    fn new(pose: Pose) -> Self {
        let (right, left, gaze) = match pose {
            Pose::Victory => {
                ([-0.36, 1.82, 0.12, -0.44, 2.08, 0.2], [0.3, 1.35, 0.0, 0.42, 1.14, 0.13], 0.25)
            }
            Pose::Guardian => {
                ([-0.39, 1.45, 0.05, -0.44, 1.66, 0.19], [0.3, 1.34, -0.03, 0.34, 1.12, 0.1], -0.3)
            }
            Pose::WaterBearer => (
                [-0.42, 1.78, 0.06, -0.36, 2.0, 0.03],
                [0.38, 1.38, -0.08, 0.23, 1.18, 0.04],
                -0.45,
            ),
            Pose::Orator => {
                ([-0.33, 1.42, 0.15, -0.46, 1.56, 0.36], [0.26, 1.32, 0.0, 0.13, 1.31, 0.22], 0.4)
            }
        };
        let arm = |shoulder: Vec3, joints: [f32; 6]| {
            [shoulder, Vec3::from_slice(&joints), Vec3::from_slice(&joints[3..])]
        };
        let feather = |index: usize| {
            let (row, along) = ((index / 24) as f32, (index % 24) as f32 / 23.0);
            let root = wing_bone(along) + Vec3::Z * 0.013 * row;
            let heading = Vec2::from_angle(-1.35 + 1.95 * along.powf(1.15) + 0.04 * row);
            (root, root + heading.extend(0.0) * (0.46 + 0.2 * along) * (1.0 - 0.34 * row))
        };
        Self {
            pose,
            arms: [arm(vec3(-0.19, 1.6, 0.0), right), arm(vec3(0.17, 1.62, 0.0), left)],
            head_from_figure: Quat::from_rotation_y(gaze) * Quat::from_rotation_z(0.06),
            feathers: (0..72).map(feather).collect(),
        }
    }

    fn distance(&self, point: Vec3) -> f32 {
        let arms = self.arms.map(|joints| arm(point, joints));
        let body = blend(robe(point), arms[0].min(arms[1]), 0.035);
        let neck = limb(point, vec3(-0.01, 1.62, -0.015), vec3(0.0, 1.79, 0.0), [0.055, 0.043]);
        let head = head(self.head_from_figure * (point - vec3(0.0, 1.85, 0.01)), self.pose);
        let base = (point.xz().length() - 0.36).max((point.y - 0.03).abs() - 0.02) - 0.01;
        blend(blend(body, neck, 0.04), head, 0.02).min(base).min(self.attribute(point))
    }

    fn attribute(&self, point: Vec3) -> f32 {
        let [right, left] = self.arms.map(|[_, elbow, wrist]| wrist + (wrist - elbow) * 0.22);
        match self.pose {
            Pose::Victory => {
                let ring = point - right - vec3(0.0, 0.13, 0.0);
                let leaves = 0.012 * pleat(ring.xy().to_angle() * 9.0 + ring.z * 50.0);
                let wreath = Vec2::new(ring.xy().length() - 0.12, ring.z).length() - 0.011 - leaves;
                wreath.min(self.wing(point))
            }
            Pose::Guardian => {
                let (foot, tip) =
                    (vec3(-0.33, 0.03, 0.12), right + (right - vec3(-0.33, 0.03, 0.12)) * 0.3);
                let spear = limb(point, foot, tip, [0.016; 2]).min(limb(
                    point,
                    tip,
                    tip + (tip - foot) * 0.08,
                    [0.032, 0.006],
                ));
                let disc = Quat::from_rotation_y(-1.0) * (point - left - vec3(0.04, 0.0, 0.03));
                let radius = disc.xy().length();
                let dome =
                    (disc.z + radius * radius * 0.7).abs() - 0.014 - 0.008 * pleat(radius * 42.0);
                spear.min(dome.max(radius - 0.3))
            }
            Pose::WaterBearer => {
                let jar = Quat::from_rotation_z(-0.12) * (point - vec3(-0.235, 1.67, -0.02));
                let rows = [
                    (0.0, [0.04]),
                    (0.17, [0.105]),
                    (0.27, [0.09]),
                    (0.33, [0.04]),
                    (0.41, [0.065]),
                ];
                let [radius] = profile(&rows, jar.y);
                let ribs = 0.06 * radius * pleat(jar.xz().to_angle() * 9.0);
                ((jar.xz().length() - radius - ribs) * 0.8).max((jar.y - 0.205).abs() - 0.205)
            }
            Pose::Orator => limb(
                point,
                left - vec3(0.03, 0.12, -0.02),
                left + vec3(0.03, 0.12, 0.0),
                [0.024; 2],
            ),
        }
    }

    fn wing(&self, point: Vec3) -> f32 {
        let mirrored = vec3(point.x.abs() - 0.06, point.y - 1.48, point.z + 0.12);
        let mut local = Quat::from_rotation_y(-0.5) * mirrored;
        local.z -= 0.16 * local.x * local.x;
        let far = (local.z.abs() - 0.075).max((local.xy() - Vec2::new(0.5, 0.35)).length() - 1.15);
        if far > 0.05 {
            return far;
        }
        let bone = |step: usize| {
            let [from, to] = [step, step + 1].map(|end| end as f32 / 5.0);
            limb(local, wing_bone(from), wing_bone(to), [from, to].map(|end| 0.06 - 0.03 * end))
        };
        // The rows of feathers overlap alike on both faces, and are squashed flat.
        let squashed = |point: Vec3| vec3(point.x, point.y, point.z.abs() * 2.2);
        let feather = |&(root, tip): &(Vec3, Vec3)| {
            limb(squashed(local), squashed(root), squashed(tip), [0.052, 0.024]) / 1.6
        };
        let feathers = self.feathers.iter().map(feather).fold(f32::MAX, f32::min);
        blend((0..5).map(bone).fold(f32::MAX, f32::min), feathers, 0.02)
    }
}

/// The leading edge of a wing, from the shoulder blade to the tip.
fn wing_bone(along: f32) -> Vec3 {
    vec3(0.2 * along + 0.42 * along * along, 1.05 * along - 0.3 * along * along, 0.0)
}

fn arm(point: Vec3, [shoulder, elbow, wrist]: [Vec3; 3]) -> f32 {
    let forward = (wrist - elbow).normalize();
    let upper = limb(point, shoulder, elbow, [0.058, 0.04]);
    let lower = limb(point, elbow + forward * 0.04, wrist, [0.043, 0.025]);
    let across = forward.cross(Vec3::Z).normalize();
    let finger = |offset: f32| {
        let knuckle = wrist + forward * 0.06 + across * offset;
        limb(point, wrist, knuckle, [0.02, 0.014]).min(limb(
            point,
            knuckle,
            knuckle + forward * 0.06 + across * offset * 0.4,
            [0.012, 0.01],
        ))
    };
    let hand = [-0.027, -0.009, 0.009, 0.027].map(finger).into_iter().fold(f32::MAX, f32::min);
    blend(blend(upper, lower, 0.02), hand, 0.01)
}

/// A belted gown with the weight on one leg, under a mantle that crosses the hips.
fn robe(point: Vec3) -> f32 {
    // Height, then half width, half depth, the sway of the spine and the depth of the folds.
    let rows = [
        (0.0, [0.26, 0.23, 0.0, 0.05]),
        (0.3, [0.19, 0.16, 0.01, 0.042]),
        (0.75, [0.185, 0.135, 0.035, 0.028]),
        (1.05, [0.19, 0.13, 0.045, 0.018]),
        (1.3, [0.118, 0.088, 0.015, 0.012]),
        (1.48, [0.15, 0.108, -0.005, 0.012]),
        (1.62, [0.155, 0.07, -0.01, 0.004]),
    ];
    let [width, depth, sway, fold] = profile(&rows, point.y);
    let section = Vec2::new((point.x - sway) / width, point.z / depth);
    let trunk = ((section.length() - 1.0) * depth).max(-point.y + 0.04);
    let trunk = -blend(-trunk, 1.67 - point.y, 0.06);
    let knee = vec3(-0.1, 0.62, 0.16);
    let leg = limb(point, vec3(-0.04, 1.02, 0.02), knee, [0.115, 0.07]).min(limb(
        point,
        knee,
        vec3(-0.15, 0.12, 0.02),
        [0.065, 0.05],
    ));
    let chest = ellipsoid(
        vec3((point.x + 0.005).abs(), point.y, point.z),
        vec3(0.07, 1.47, 0.075),
        Vec3::splat(0.06),
    );
    let body = blend(blend(trunk, leg, 0.07), chest, 0.04);
    if body > 0.15 {
        return body - 0.09;
    }

    let angle = section.x.atan2(section.y);
    let wander = noise(point * vec3(7.0, 1.3, 7.0), 3);
    let taut = (leg / 0.07).clamp(0.15, 1.0);
    let gown = body - fold * taut * pleat(angle * 11.0 + 2.2 * wander);
    // The mantle hangs in curves from the left hip.
    let drop = (point - vec3(0.22, 1.3, 0.0)).xy() * Vec2::new(0.75, 1.0);
    let sag = drop.length() + 0.03 * noise(point * 5.0, 4);
    let edges = (0.2 - sag).max(sag - 0.72);
    let mantle = body - 0.022 - 0.02 * taut.max(0.6) * pleat(sag * PI * 15.0);
    let belt = (body - 0.02).max((point.y - 1.31 - 0.1 * point.x).abs() - 0.012);
    let foot = limb(point, vec3(0.07, 0.09, 0.1), vec3(0.1, 0.07, 0.29), [0.05, 0.03]);
    gown.min(-blend(-mantle, -edges, 0.015)).min(belt).min(foot)
}

/// A head about the origin that faces +Z.
fn head(point: Vec3, pose: Pose) -> f32 {
    if point.length() > 0.35 {
        return point.length() - 0.28;
    }
    let half = vec3(point.x.abs(), point.y, point.z);
    let skull = ellipsoid(point, vec3(0.0, 0.02, 0.0), vec3(0.074, 0.09, 0.092));
    let jaw = limb(point, vec3(0.0, -0.02, 0.025), vec3(0.0, -0.085, 0.06), [0.06, 0.022]);
    let socket = ellipsoid(half, vec3(0.033, 0.006, 0.094), vec3(0.026, 0.013, 0.018));
    let face = -blend(-blend(skull, jaw, 0.02), socket, 0.012);
    let eye = ellipsoid(half, vec3(0.031, 0.003, 0.068), vec3(0.017, 0.011, 0.013));
    let nose = limb(point, vec3(0.0, 0.018, 0.085), vec3(0.0, -0.03, 0.099), [0.006, 0.011]);
    let lips = ellipsoid(point, vec3(0.0, -0.054, 0.084), vec3(0.02, 0.005, 0.01)).min(ellipsoid(
        point,
        vec3(0.0, -0.063, 0.081),
        vec3(0.016, 0.005, 0.01),
    ));
    let face = blend(blend(face.min(eye), nose, 0.01), lips, 0.005);

    let cap = ellipsoid(point, vec3(0.0, 0.04, -0.018), vec3(0.086, 0.086, 0.098));
    if pose == Pose::Guardian {
        let arc = (point - vec3(0.0, 0.05, -0.03)).yz();
        let plume = (point.x.abs() - 0.012 - 0.005 * pleat(arc.to_angle() * 20.0))
            .max(arc.length() - 0.18)
            .max(0.6 * arc.y - 0.8 * arc.x + 0.01);
        return face.min(cap - 0.008).min(plume);
    }
    let bun = ellipsoid(point, vec3(0.0, 0.03, -0.125), Vec3::splat(0.046));
    let locks = pleat(half.xy().to_angle() * 9.0 + (point.z * 70.0).sin() * 0.8);
    face.min(blend(cap, bun, 0.015) - 0.007 * locks)
}
