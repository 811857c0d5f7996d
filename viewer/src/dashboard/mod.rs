//! `--dashboard`: a page on this machine that plots the viewer's figures as they change.

mod history;
mod page;
mod server;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Map, json};
use vgeo_cook::batch::Console;

use self::history::History;
use crate::render::{PassTimes, Viewer};

pub struct Dashboard {
    history: Arc<Mutex<History>>,
    started: Instant,
}

impl Dashboard {
    /// Starts to serve, and prints the address. Port 0 is any free one.
    pub fn start(port: u16) -> Result<Self> {
        let history = Arc::<Mutex<History>>::default();
        let shared = history.clone();
        let pages = move |path: &str| {
            let history = || shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let page = |is_live| page::Page { history: &history(), is_live }.to_string();
            match path {
                "/" => Some((server::HTML, page(true))),
                "/paused" => Some((server::HTML, page(false))),
                "/figures.json" => Some((server::JSON, json!(history()).to_string())),
                _ => None,
            }
        };
        let address = server::serve(port, pages)
            .with_context(|| format!("cannot serve the dashboard on port {port}"))?;
        Console::new().line(&format!("dashboard: http://{address}/"));
        Ok(Self { history, started: Instant::now() })
    }

    /// Takes the viewer's latest figures, and the times of the frames that have just finished.
    pub fn record(&self, viewer: &Viewer, frames: &[PassTimes]) {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        let (now, vgeo) = (self.started.elapsed(), &viewer.stage.vgeo);
        for times in frames {
            let total = ("(total)", times.iter().map(|(_, ms)| ms).sum());
            let times = times.iter().chain([&total]).map(|&(pass, ms)| (pass.into(), ms.into()));
            history.record(now, &json!({ "passes": Map::from_iter(times) }));
        }
        let mut counters = json!(viewer.view.stats().counters);
        counters["scene_triangles"] = vgeo.scene_triangles().into();
        history.record(now, &json!({ "counters": counters, "pool": vgeo.assets().stats() }));
    }
}
