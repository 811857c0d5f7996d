//! What the user's commands do to a shot.

use crate::controls::steer;
use crate::probe::{Casters, Probe};
use crate::{
    Bounds, Cut, Distance, Gesture, Light, Link, Look, Mode, PickError, Point, Pose, Section,
    Setup, Shot,
};
use glam::{DVec2, DVec3, UVec2};
use std::collections::VecDeque;
use std::task::Poll;
use vgeo::asset::AssetId;
use vgeo::shade::Hit;
use vgeo::{InstanceId, Renderer, View};

/// Something that the user does. Points are fractions of the picture's width and height, with Y down.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Command {
    /// Shows the whole model.
    Frame,
    /// Shows it along an axis.
    Face(Side),
    /// Drops the perspective, or brings it back.
    Orthographic(bool),
    /// Changes what surfaces show.
    Look(Look),
    /// Moves the light, and turns it on.
    Light(Light),
    /// Moves it to a point of a dome over the picture, so that it grazes from the edges.
    LightFrom([f64; 2]),
    /// Lowers it until it rakes, with shadows.
    Rake,
    /// Turns shadows on or off.
    Shadows(bool),
    /// Cuts away this share of the model, at first from the eye's side; `None` ends the section.
    Section(Cut, Option<f64>),
    /// Keeps the other side of a section.
    Flip(Cut),
    /// Asks what lies at a point, for [`Tools::picked`].
    Pick([f64; 2]),
    /// Turns the camera to what lies at a point.
    Focus([f64; 2]),
    /// Puts an end of the ruler on what lies at a point. A third starts again.
    Measure([f64; 2]),
    /// Takes the ruler away.
    ClearRuler,
}

/// A side of the model. Its front faces +Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Side {
    Front,
    Back,
    Left,
    Right,
    Top,
    Bottom,
}

impl Side {
    /// Every side.
    pub const ALL: [Self; 6] =
        [Self::Front, Self::Back, Self::Left, Self::Right, Self::Top, Self::Bottom];

    fn direction(self) -> DVec3 {
        [DVec3::Z, DVec3::NEG_Z, DVec3::NEG_X, DVec3::X, DVec3::Y, DVec3::NEG_Y][self as usize]
    }
}

/// Why a point is picked.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Pick,
    Focus,
    Measure,
    /// The target moves to its depth, so that zooming slows down before the surface.
    Approach,
}

/// An end of the ruler that is still on the cut that was drawn.
struct Coarse {
    probe: Probe,
    instance: InstanceId,
    point: Point,
}

/// The camera and the tools of one viewer.
pub struct Tools {
    /// What is to be drawn. The host keeps its `bounds` up to date.
    pub shot: Shot,
    /// What a drag turns.
    pub mode: Mode,
    /// The answer to the last [`Command::Pick`] or [`Command::Focus`].
    pub picked: Option<Hit>,
    /// The pose that framed the model. While the camera is still there, resizing frames it again.
    framed: Option<Pose>,
    wanted: Vec<(Purpose, DVec2)>,
    asked: VecDeque<(Purpose, Probe)>,
    coarse: [Option<Coarse>; 2],
    casters: Casters,
}

impl Tools {
    /// Starts with the whole of a model in view.
    pub fn framing(bounds: Bounds, setup: Setup, size: UVec2) -> Self {
        let pose = Pose::framing(bounds, Pose::DEFAULT_FOV, size);
        Self::new(Shot { pose, setup, bounds, size })
    }

    /// Starts with a given shot.
    pub fn new(shot: Shot) -> Self {
        let framing = Pose::framing(shot.bounds, shot.pose.fov, shot.size);
        Self {
            shot,
            mode: Mode::Orbit,
            picked: None,
            framed: (shot.pose == framing).then_some(framing),
            wanted: Vec::new(),
            asked: VecDeque::new(),
            coarse: [None, None],
            casters: Casters::default(),
        }
    }

    /// Changes the picture's size.
    pub fn resize(&mut self, size: UVec2) {
        let is_new = std::mem::replace(&mut self.shot.size, size) != size;
        if is_new && self.framed == Some(self.shot.pose) {
            self.frame_from(self.shot.pose.axes().z_axis);
        }
    }

    /// Moves the camera.
    pub fn steer(&mut self, gesture: &Gesture) {
        let is_approaching = self.wanted.iter().any(|it| it.0 == Purpose::Approach)
            || self.asked.iter().any(|it| it.0 == Purpose::Approach);
        if gesture.zoom > 0.0 && self.mode == Mode::Orbit && !is_approaching {
            let point = 0.5 + gesture.anchor / self.aspect();
            self.wanted.push((Purpose::Approach, point));
        }
        steer(&mut self.shot.pose, self.mode, gesture);
    }

    /// Carries out a command. Those about a point take some frames of [`Self::follow_picks`].
    pub fn apply(&mut self, command: Command) {
        let Shot { pose, setup, bounds, size } = &mut self.shot;
        match command {
            Command::Frame => {
                *pose = Pose::framing(*bounds, pose.fov, *size);
                self.framed = Some(*pose);
            }
            Command::Face(side) => self.frame_from(side.direction()),
            Command::Orthographic(orthographic) => setup.orthographic = orthographic,
            Command::Look(look) => setup.look = look,
            Command::Light(light) => {
                setup.light = light;
                setup.look = if setup.look == Look::Unlit { Look::Lit } else { setup.look };
            }
            Command::LightFrom(point) => {
                let over = (DVec2::from(point) * 2.0 - 1.0) * self.aspect();
                self.apply(Command::Light(Light::over(over / self.aspect().min_element())));
            }
            Command::Rake => {
                setup.shadows = true;
                let light = Light { elevation: Light::RAKING, ..setup.light };
                self.apply(Command::Light(light));
            }
            Command::Shadows(shadows) => setup.shadows = shadows,
            Command::Section(cut, depth) => {
                let (section, ahead) = (&mut setup.sections[cut as usize], -pose.axes().z_axis);
                let axis = DVec3::AXES.get(cut as usize).copied().unwrap_or(ahead);
                let normal = section.map_or(axis * axis.dot(ahead).signum(), |it| it.normal);
                *section = depth.map(|depth| Section::through(*bounds, normal, depth));
            }
            Command::Flip(cut) => {
                if let Some(Section { normal, offset }) = &mut setup.sections[cut as usize] {
                    (*normal, *offset) = (-*normal, -*offset);
                }
            }
            Command::Pick(point) => self.wanted.push((Purpose::Pick, point.into())),
            Command::Focus(point) => self.wanted.push((Purpose::Focus, point.into())),
            Command::Measure(point) => self.wanted.push((Purpose::Measure, point.into())),
            Command::ClearRuler => (setup.points, self.coarse) = Default::default(),
        }
    }

    /// The present view, to be saved or sent.
    pub fn link(&self) -> Link {
        Link { pose: self.shot.pose, setup: self.shot.setup }
    }

    /// Goes back to a saved view.
    pub fn restore(&mut self, Link { pose, setup }: Link) {
        (self.shot.pose, self.shot.setup) = (pose, setup);
        (self.wanted, self.asked, self.coarse) = Default::default();
    }

    /// What the ruler shows, once it has both ends.
    pub fn distance(&self) -> Option<Distance> {
        let [from, to] = self.shot.setup.points;
        Some(Distance::between(from?, to?))
    }

    /// Whether a point is still being picked or refined, and so more frames are needed.
    pub fn is_busy(&self) -> bool {
        !self.wanted.is_empty() || !self.asked.is_empty() || self.coarse.iter().any(Option::is_some)
    }

    /// Picks points and takes in the answers. Call it in each frame in which `view` has been drawn,
    /// with the shot that it drew: its own, unless the host has another renderer or render scale.
    ///
    /// `asset_of` names the asset that an instance shows whole. A point on any other instance keeps
    /// the error of the picture that it was picked in.
    pub fn follow_picks(
        &mut self,
        vgeo: &mut Renderer,
        encoder: &mut vgeo::wgpu::CommandEncoder,
        (view, drawn): (&mut View, Shot),
        asset_of: impl Fn(InstanceId) -> Option<AssetId>,
    ) -> Result<(), PickError> {
        for (purpose, point) in std::mem::take(&mut self.wanted) {
            let probe = Probe::new(vgeo, encoder, view, drawn, point)?;
            self.asked.push_back((purpose, probe));
        }
        while let Some(Poll::Ready(drawn)) = self.asked.front().map(|it| it.1.drawn(vgeo))
            && let Some((purpose, probe)) = self.asked.pop_front()
        {
            self.take_in(purpose, probe, drawn);
        }
        for (end, slot) in self.shot.setup.points.iter_mut().zip(&mut self.coarse) {
            let Some(coarse) = slot.take() else { continue };
            let Some(asset) = asset_of(coarse.instance) else { continue };
            match self.casters.refine(
                vgeo,
                &coarse.probe,
                (asset, coarse.instance),
                coarse.point,
            )? {
                Poll::Ready(point) => *end = point,
                Poll::Pending => *slot = Some(coarse),
            }
        }
        Ok(())
    }

    fn take_in(&mut self, purpose: Purpose, probe: Probe, drawn: Option<(Hit, Point)>) {
        if matches!(purpose, Purpose::Pick | Purpose::Focus) {
            self.picked = drawn.map(|(hit, _)| hit);
        }
        let Some((Hit { instance, .. }, point)) = drawn else { return };
        let Shot { pose, setup, .. } = &mut self.shot;
        match purpose {
            Purpose::Pick => {}
            // Without perspective, the distance is the scale, and must stay.
            Purpose::Focus | Purpose::Approach => {
                let (back, to_point) = (pose.axes().z_axis, point.position - pose.target);
                let is_whole = purpose == Purpose::Focus;
                let step = if is_whole { to_point } else { back * back.dot(to_point) };
                if setup.orthographic {
                    (pose.eye, pose.target) = (pose.eye + step, pose.target + step);
                } else if is_whole || back.dot(to_point) < pose.distance() * 0.999 {
                    pose.target += step;
                }
            }
            Purpose::Measure => {
                if setup.points.iter().all(Option::is_some) {
                    self.apply(Command::ClearRuler);
                }
                let end = usize::from(self.shot.setup.points[0].is_some());
                self.shot.setup.points[end] = Some(point);
                self.coarse[end] = Some(Coarse { probe, instance, point });
            }
        }
    }

    fn frame_from(&mut self, back: DVec3) {
        let Shot { pose, bounds, size, .. } = &mut self.shot;
        *pose = Pose::framing_from(back, *bounds, pose.fov, *size);
        self.framed = Some(*pose);
    }

    /// The picture's size, in heights.
    fn aspect(&self) -> DVec2 {
        self.shot.size.as_dvec2() / f64::from(self.shot.size.y)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools() -> Tools {
        let bounds = Bounds { min: DVec3::new(10.0, 0.0, 0.0), max: DVec3::new(14.0, 1.0, 1.0) };
        Tools::framing(bounds, Setup::as_photographed(), UVec2::new(400, 200))
    }

    #[test]
    fn a_section_opens_the_side_that_faces_the_eye_and_flips_in_place() {
        for (side, kept, gone) in [(Side::Right, 12.9, 13.1), (Side::Left, 11.1, 10.9)] {
            let mut tools = tools();
            tools.apply(Command::Face(side));
            tools.apply(Command::Section(Cut::X, Some(0.25)));
            let keeps = |tools: &Tools| {
                [kept, gone].map(|x| tools.shot.setup.sections[0].unwrap().keeps(DVec3::X * x))
            };
            assert_eq!(keeps(&tools), [true, false]);
            tools.apply(Command::Flip(Cut::X));
            assert_eq!(keeps(&tools), [false, true]);
            assert_eq!(tools.shot.setup.sections[0].unwrap().depth(tools.shot.bounds), 0.75);
        }
    }

    #[test]
    fn a_light_that_is_dragged_to_the_edge_grazes_from_there_and_lights_a_scan() {
        let mut tools = tools();
        tools.apply(Command::LightFrom([1.0, 0.5]));
        assert_eq!(tools.shot.setup.look, Look::Lit);
        assert!(tools.shot.setup.light.direction().distance(DVec3::X) < 1e-9);
        tools.apply(Command::LightFrom([0.5, 0.25]));
        assert_eq!(tools.shot.setup.light, Light { azimuth: 0.0, elevation: 45.0 });
    }

    #[test]
    fn resizing_frames_the_model_again_only_until_the_camera_is_moved() {
        let mut tools = tools();
        let wide = tools.shot.pose;
        tools.resize(UVec2::new(200, 400));
        assert!(tools.shot.pose.distance() > 1.5 * wide.distance());
        tools.steer(&Gesture { turn: DVec2::X * 0.1, ..Default::default() });
        let turned = tools.shot.pose;
        tools.resize(UVec2::new(400, 200));
        assert_eq!(tools.shot.pose, turned);
    }
}
