//! What the element is told after each frame. `Status` of `src/messages.ts` has these fields.

use serde::Serialize;
use vgeo::stream::StreamingStats;
use vgeo_tools::{Distance, Light, Look, Tools, format_length};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status<'a> {
    pub is_at_rest: bool,
    pub progress: f64,
    /// Why the model, or some of its detail, cannot be shown.
    pub failure: Option<&'a str>,
    /// Why the last command did not work.
    pub notice: &'a str,
    pub gpu_bytes: u64,
    pub model: Option<Shown>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
    view: String,
    triangles: u64,
    size: [f64; 3],
    size_text: String,
    orthographic: bool,
    look: Look,
    light: Light,
    shadows: bool,
    sections: [Option<f64>; 4],
    points: Vec<[f64; 3]>,
    distance: Option<Distance>,
    distance_text: Option<String>,
    is_picking: bool,
}

impl Shown {
    pub fn of(tools: &Tools, triangles: u64) -> Self {
        let (setup, bounds) = (tools.shot.setup, tools.shot.bounds);
        let size = (bounds.max - bounds.min).to_array();
        Self {
            view: tools.link().to_string(),
            triangles,
            size,
            size_text: size.map(format_length).join(" × "),
            orthographic: setup.orthographic,
            look: setup.look,
            light: setup.light,
            shadows: setup.shadows,
            sections: setup.sections.map(|section| Some(section?.depth(bounds))),
            points: setup.points.iter().flatten().map(|point| point.position.into()).collect(),
            distance: tools.distance(),
            distance_text: tools.distance().map(|distance| distance.to_string()),
            is_picking: tools.is_busy(),
        }
    }
}

/// The share of what the view is known to want that has arrived.
pub fn progress(stats: &StreamingStats) -> f64 {
    let textures = &stats.textures;
    let here = stats.resident_bytes + textures.resident_bytes.min(textures.wanted_bytes);
    let wanted = stats.resident_bytes + stats.loading_bytes + textures.wanted_bytes;
    here as f64 / wanted.max(1) as f64
}
