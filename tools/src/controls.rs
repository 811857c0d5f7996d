//! The orbit and fly cameras.

use std::f64::consts::FRAC_PI_2;

use glam::{DQuat, DVec2, DVec3};

use crate::Pose;

/// Radians for a drag of the picture's height.
const TURN_RATE: f64 = 3.5;
/// Stops short of the poles, where right is undefined.
const STEEPEST: f64 = FRAC_PI_2 - 0.01;

/// What a drag turns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    /// Dragging turns the eye about the target.
    #[default]
    Orbit,
    /// Dragging turns the target about the eye.
    Fly,
}

/// A frame's input. Drags are fractions of the picture's height, with y down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gesture {
    /// A drag that turns the camera.
    pub turn: DVec2,
    /// A drag that moves the picture.
    pub pan: DVec2,
    /// The logarithm of the magnification.
    pub zoom: f64,
    /// The point that zooming holds still, from the middle of the picture.
    pub anchor: DVec2,
    /// Right, up and back, in distances to the target.
    pub travel: DVec3,
}

/// Without input the pose keeps its very bits, so that the picture can come to rest.
pub fn steer(pose: &mut Pose, mode: Mode, gesture: &Gesture) {
    if gesture.turn != DVec2::ZERO {
        let (axes, turn) = (pose.axes(), gesture.turn * TURN_RATE);
        let pitch = axes.z_axis.y.clamp(-1.0, 1.0).asin();
        let rise = (pitch + turn.y).clamp(-STEEPEST, STEEPEST) - pitch;
        let rotation = DQuat::from_rotation_y(-turn.x) * DQuat::from_axis_angle(axes.x_axis, -rise);
        let back = rotation * (pose.eye - pose.target);
        match mode {
            Mode::Orbit => pose.eye = pose.target + back,
            Mode::Fly => pose.target = pose.eye - back,
        }
    }
    let height = 2.0 * (pose.fov.to_radians() / 2.0).tan();
    let pan = DVec3::new(-gesture.pan.x, gesture.pan.y, 0.0) * height;
    let step = pose.axes() * (gesture.travel + pan) * pose.distance();
    pose.eye += step;
    pose.target += step;

    let closer = (pose.eye - pose.target) * (-gesture.zoom).exp_m1();
    if (1e-9..1e12).contains(&(pose.eye + closer).distance(pose.target)) {
        match mode {
            Mode::Orbit => {
                let anchor = DVec3::new(gesture.anchor.x, -gesture.anchor.y, 0.0) * height;
                let step = pose.axes() * anchor * pose.distance() * -(-gesture.zoom).exp_m1();
                pose.eye += closer + step;
                pose.target += step;
            }
            // The distance to the target is the speed of flight.
            Mode::Fly => pose.target += closer / (-gesture.zoom).exp(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Pose =
        Pose { eye: DVec3::new(0.1, 0.7, 3.0), target: DVec3::new(0.3, 0.2, 0.1), fov: 60.0 };

    #[test]
    fn orbiting_keeps_the_target_and_flying_the_eye_and_neither_passes_a_pole() {
        let (mut orbit, mut fly) = (START, START);
        let gesture = Gesture { turn: DVec2::new(0.0, 5.0), ..Default::default() };
        steer(&mut orbit, Mode::Orbit, &gesture);
        steer(&mut fly, Mode::Fly, &gesture);
        assert_eq!((orbit.target, fly.eye), (START.target, START.eye));
        for pose in [orbit, fly] {
            assert!((pose.distance() - START.distance()).abs() < 1e-12);
            assert!(pose.axes().z_axis.y > 0.99);
            assert!(pose.axes().x_axis.distance(START.axes().x_axis) < 1e-9);
        }
    }

    #[test]
    fn zooming_holds_the_point_under_the_pointer_still() {
        let anchor = DVec2::new(0.3, -0.2);
        let under_it = |pose: Pose| {
            let across = anchor * DVec2::new(2.0, -2.0) * pose.slopes(glam::UVec2::ONE);
            pose.target + pose.axes() * across.extend(0.0) * pose.distance()
        };
        let mut pose = START;
        steer(&mut pose, Mode::Orbit, &Gesture { zoom: 2f64.ln(), anchor, ..Default::default() });
        assert!((pose.distance() - START.distance() / 2.0).abs() < 1e-12);
        assert!(under_it(pose).distance(under_it(START)) < 1e-12);
    }

    #[test]
    fn no_input_leaves_the_pose_exactly_as_it_was() {
        let mut pose = START;
        steer(&mut pose, Mode::Orbit, &Gesture::default());
        assert_eq!(pose, START);
    }
}
