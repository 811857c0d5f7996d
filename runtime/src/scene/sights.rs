//! The cameras of recent frames, which decide how far placements are opened.

use super::Camera;
use glam::{DVec3, DVec4};
use smallvec::SmallVec;
use std::sync::{Arc, Weak};

/// What lies within this share of its distance from a frustum counts as in it, as it soon may be.
const SLACK_PER_DISTANCE: f64 = 0.3;
/// A stand-in has no inside, so a clipping plane opens it until it is this many times smaller.
const CUT_OPEN: f64 = 64.0;

/// Lives as long as a view does.
#[derive(Default)]
pub(crate) struct Presence(Arc<()>);

/// What a view has drawn with.
#[derive(Clone)]
pub(crate) struct Sight {
    pub camera: Camera,
    pub tau: f32,
    /// A point and a unit normal of each clipping plane.
    pub cuts: SmallVec<[[DVec3; 2]; 2]>,
    /// It still counts for this many frames in which the view is not drawn.
    pub lasts: u32,
}

struct Watcher {
    sight: Sight,
    view: Weak<()>,
    unseen_frames: u32,
    is_orthographic: bool,
    near: f64,
    /// Thresholds that an error of one unit makes at a distance of one: in sight, and out of it.
    scales: [f64; 2],
    /// The sides of its frustum, from its eye.
    sides: [DVec4; 4],
}

#[derive(Default)]
pub(crate) struct Sights {
    watchers: Vec<Watcher>,
    have_changed: bool,
}

impl Sights {
    pub fn note(&mut self, view: &Presence, sight: Sight) {
        let view = Arc::downgrade(&view.0);
        if let Some(at) = self.watchers.iter().position(|known| known.view.ptr_eq(&view)) {
            let Watcher { sight: last, unseen_frames, .. } = &mut self.watchers[at];
            if last.camera.is_still(&sight.camera)
                && (last.tau, &last.cuts) == (sight.tau, &sight.cuts)
            {
                *unseen_frames = 0;
                return;
            }
            self.watchers.swap_remove(at);
        }
        self.watchers.push(Watcher::new(sight, view));
        self.have_changed = true;
    }

    /// Forgets the views that are no longer drawn. Returns whether any demand may have changed.
    pub(super) fn begin_frame(&mut self) -> bool {
        let count = self.watchers.len();
        self.watchers.retain_mut(|watcher| {
            watcher.unseen_frames += 1;
            watcher.unseen_frames <= watcher.sight.lasts && watcher.view.strong_count() > 0
        });
        let have_changed = std::mem::take(&mut self.have_changed) || self.watchers.len() < count;
        have_changed && !self.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.watchers.is_empty()
    }

    /// The most thresholds that an error of one unit makes anywhere in a ball, in any view. A ball's
    /// is at least that of one inside it.
    #[inline]
    pub(super) fn demand(&self, center: DVec3, radius: f64) -> f64 {
        self.watchers.iter().fold(0.0, |most, watcher| watcher.demand(center, radius).max(most))
    }
}

impl Watcher {
    fn new(sight: Sight, view: Weak<()>) -> Self {
        let (camera, is_orthographic) = (&sight.camera, sight.camera.is_orthographic());
        let rows = camera.clip_from_world(camera.eye()).transpose();
        let [x, y, w] = [rows.x_axis, rows.y_axis, rows.w_axis];
        // Shadows fall in from outside the picture, so what lies there is as fine as a usual lens would
        // have it. An orthographic view has no distance to go by, and is taken twice as wide.
        let (w, outside) = if is_orthographic { (2.0 * w, 0.0) } else { (w, camera.size.y as f32) };
        let sides = [w + x, w - x, w + y, w - y].map(|side| side / side.truncate().length());
        let scales = [camera.pixel_scale(), camera.pixel_scale().min(outside)];
        let scales = scales.map(|scale| f64::from(scale) / f64::from(sight.tau).max(1e-30));
        let near = f64::from(camera.near()).max(1e-30);
        Self { sight, view, unseen_frames: 0, is_orthographic, near, scales, sides }
    }

    #[inline]
    fn demand(&self, center: DVec3, radius: f64) -> f64 {
        let from_eye = center - self.sight.camera.eye();
        let (slack, nearest) = match from_eye.length() {
            _ if self.is_orthographic => (0.0, 1.0),
            far => (SLACK_PER_DISTANCE * (far + radius), (far - radius).max(self.near)),
        };
        let [inside, outside] = self.scales;
        let is_outside = |side: &DVec4| side.dot(from_eye.extend(1.0)) < -(radius + slack);
        let scale =
            if inside > outside && self.sides.iter().any(is_outside) { outside } else { inside };
        let is_cut = |[point, normal]: &[DVec3; 2]| normal.dot(center - point).abs() < radius;
        scale / nearest * if self.sight.cuts.iter().any(is_cut) { CUT_OPEN } else { 1.0 }
    }
}
