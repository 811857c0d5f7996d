//! The JSON of `--shots`, and the files that it asks for.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glam::{DVec3, UVec2};
use serde::{Deserialize, Deserializer, Serialize, de};
use vgeo::shade::DebugView;

use super::{measure, save_png};
use crate::bounded::{NonNegative, Opening, Positive, Seconds, Triple};
use crate::camera::Pose;
use crate::cli::{Arguments, parse_size};
use crate::render::{Settings, Viewer};
use crate::scene::{CameraEntry, Lens, LensChange, Passes, Sun, Switch, read_json};

/// Frame numbers have five digits.
const MAX_FRAMES: f64 = 99_999.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShotList {
    /// Frames for each unit of a path's time.
    fps: Option<Positive>,
    shots: Vec<Shot>,
}

/// What a shot leaves out comes from the command line and the scene.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shot {
    #[serde(deserialize_with = "file_name")]
    name: String,
    camera: Option<CameraEntry>,
    path: Option<CameraPath>,
    #[serde(default, deserialize_with = "debug_view")]
    view: Option<DebugView>,
    tau: Option<NonNegative>,
    sun: Option<Sun>,
    #[serde(default, deserialize_with = "size")]
    size: Option<UVec2>,
    #[serde(default)]
    passes: Passes,
    editor: Option<bool>,
    /// Of the water, in the first picture.
    time: Option<Seconds>,
}

fn file_name<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let name = String::deserialize(input)?;
    let is_plain =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    let refusal = || de::Error::custom("a name has only letters, digits, spaces, '-', '_' and '.'");
    is_plain.then_some(name).ok_or_else(refusal)
}

fn debug_view<'de, D: Deserializer<'de>>(input: D) -> Result<Option<DebugView>, D::Error> {
    String::deserialize(input)?.parse().map(Some).map_err(de::Error::custom)
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<Option<UVec2>, D::Error> {
    parse_size(&String::deserialize(input)?).map(Some).map_err(de::Error::custom)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keyframe {
    time: NonNegative,
    eye: Triple,
    target: Triple,
    fov: Option<Opening>,
    lens: Option<LensChange>,
}

#[derive(Deserialize)]
#[serde(try_from = "Vec<Keyframe>")]
struct CameraPath(Vec<Keyframe>);

impl TryFrom<Vec<Keyframe>> for CameraPath {
    type Error = &'static str;

    fn try_from(keys: Vec<Keyframe>) -> Result<Self, Self::Error> {
        let is_valid = keys.len() >= 2 && keys.is_sorted_by(|a, b| a.time.0 < b.time.0);
        is_valid
            .then_some(Self(keys))
            .ok_or("a path needs two or more keyframes, with rising times")
    }
}

impl CameraPath {
    fn frames(&self, fps: f64) -> f64 {
        ((self.0[self.0.len() - 1].time.0 - self.0[0].time.0) * fps + 1e-6).floor() + 1.0
    }

    /// The next keyframe, and how much of the time since the one before it has passed.
    fn between(&self, elapsed: f64) -> (usize, f64) {
        let (keys, time) = (&self.0, self.0[0].time.0 + elapsed);
        let next = keys.partition_point(|key| key.time.0 <= time).clamp(1, keys.len() - 1);
        (next, (time - keys[next - 1].time.0) / (keys[next].time.0 - keys[next - 1].time.0))
    }

    /// Its settings change linearly. `None` if no keyframe has any.
    fn lens(&self, elapsed: f64, usual: &Lens, pose: &Pose) -> Option<Lens> {
        let (next, t) = self.between(elapsed);
        let at = |key: usize| usual.at(pose).with(&self.0[key].lens.unwrap_or_default());
        self.0.iter().any(|key| key.lens.is_some()).then(|| at(next - 1).lerp(at(next), t).into())
    }

    /// A Catmull-Rom spline through the eyes and targets; the field of view changes linearly.
    fn pose(&self, elapsed: f64, usual_fov: f64) -> Pose {
        let (keys, (next, t)) = (&self.0, self.between(elapsed));
        let (from, to) = (&keys[next - 1], &keys[next]);
        let span = to.time.0 - from.time.0;
        let spline = |point: fn(&Keyframe) -> DVec3| {
            let handle = |key: usize| {
                let (before, after) =
                    (&keys[key.saturating_sub(1)], &keys[(key + 1).min(keys.len() - 1)]);
                (point(after) - point(before)) / (after.time.0 - before.time.0) * span
            };
            let eased = point(from).lerp(point(to), t * t * (3.0 - 2.0 * t));
            eased + (handle(next - 1) * (1.0 - t) - handle(next) * t) * t * (1.0 - t)
        };
        let [from_fov, to_fov] = [from, to].map(|key| key.fov.map_or(usual_fov, |fov| fov.0));
        Pose {
            eye: spline(|key| key.eye.0),
            target: spline(|key| key.target.0),
            fov: from_fov + (to_fov - from_fov) * t,
        }
    }
}

/// The pictures that were written; each has a statistics file beside it.
#[derive(Serialize)]
pub struct Written {
    pictures: Vec<String>,
}

impl fmt::Display for Written {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "pictures written: {}", self.pictures.len())
    }
}

impl ShotList {
    pub fn read(path: &Path) -> Result<Self> {
        let list: Self = read_json(path)?;
        let mut names = HashSet::new();
        for (index, shot) in list.shots.iter().enumerate() {
            let place = format!("{}: shots[{index}]", path.display());
            ensure!(
                shot.camera.is_none() || shot.path.is_none(),
                "{place}: give a camera or a path, not both"
            );
            let frames = shot.path.as_ref().map_or(1.0, |path| path.frames(list.fps()));
            ensure!(frames <= MAX_FRAMES, "{place}: a path has at most {MAX_FRAMES} frames");
            for (name, _) in
                list.frames(shot, &Pose { eye: DVec3::Z, target: DVec3::ZERO, fov: 1.0 })
            {
                // Some file systems ignore case.
                ensure!(
                    names.insert(name.to_lowercase()),
                    "{place}: an earlier shot also writes {name}.png"
                );
            }
        }
        Ok(list)
    }

    fn fps(&self) -> f64 {
        self.fps.map_or(30.0, |fps| fps.0)
    }

    /// The name and pose of each of a shot's pictures.
    fn frames(&self, shot: &Shot, usual: &Pose) -> Vec<(String, Pose)> {
        let Some(path) = &shot.path else {
            return vec![(
                shot.name.clone(),
                shot.camera.map_or(*usual, |camera| camera.pose(usual.fov)),
            )];
        };
        let frame = |index: u32| {
            (
                format!("{}-{index:05}", shot.name),
                path.pose(f64::from(index) / self.fps(), usual.fov),
            )
        };
        (0..path.frames(self.fps()) as u32).map(frame).collect()
    }

    pub fn capture(
        &self,
        viewer: &mut Viewer,
        usual: &Settings,
        arguments: &Arguments,
    ) -> Result<Written> {
        let folder = arguments.output.clone().unwrap_or(PathBuf::from("shots"));
        let mut pictures = Vec::new();
        let (passes, is_editing, time) =
            (viewer.stage.passes.clone(), viewer.stage.is_editing, viewer.stage.time);
        for shot in &self.shots {
            let mut settings = *usual;
            settings.size = shot.size.unwrap_or(usual.size);
            settings.debug = shot.view.or(usual.debug);
            settings.sun = shot.sun.unwrap_or(usual.sun);
            settings.view.tau = shot.tau.map_or(usual.view.tau, |tau| tau.0 as f32);
            let passes = passes.with(&shot.passes);
            viewer.stage.passes = passes.clone();
            viewer.stage.is_editing = shot.editor.unwrap_or(is_editing);
            for (index, (name, pose)) in (0..).zip(self.frames(shot, &usual.pose)) {
                let elapsed = f64::from(index) / self.fps();
                viewer.stage.time = shot.time.map_or(time, |time| time.0) + elapsed;
                let keyed = shot.path.as_ref().filter(|_| shot.passes.lens.is_on != Some(false));
                if let Some(lens) =
                    keyed.and_then(|it| it.lens(elapsed, &passes.lens.settings, &pose))
                {
                    viewer.stage.passes.lens = Switch::new(lens);
                }
                let (picture, statistics) =
                    measure::capture(viewer, &Settings { pose, ..settings }, arguments)?;
                let [png, json] = ["png", "json"].map(|kind| folder.join(format!("{name}.{kind}")));
                save_png(&picture, &png)?;
                std::fs::write(&json, serde_json::to_vec_pretty(&statistics)?)
                    .with_context(|| json.display().to_string())?;
                pictures.push(png.display().to_string());
            }
        }
        Ok(Written { pictures })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_meets_its_keyframes_and_keeps_an_even_pace_even() {
        let keys = [1, 2, 5].map(|time| {
            format!(r#"{{"time":{time},"eye":[{time},0,0],"target":[0,{},0]}}"#, time * time)
        });
        let path: CameraPath = serde_json::from_str(&format!("[{}]", keys.join(","))).unwrap();
        assert_eq!(path.frames(10.0), 41.0);
        for elapsed in [0.0, 0.3, 1.0, 2.2, 4.0] {
            assert!((path.pose(elapsed, 60.0).eye.x - 1.0 - elapsed).abs() < 1e-12);
        }
        assert_eq!(
            [0.0, 1.0, 4.0].map(|elapsed| path.pose(elapsed, 60.0).target.y),
            [1.0, 4.0, 25.0]
        );
    }
}
