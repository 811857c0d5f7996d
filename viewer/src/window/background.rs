//! Cooks dropped files and changed sources off the window's thread, and notices recooks.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::SystemTime;

use vgeo::format::Manifest;
use vgeo_cook::batch::{self, Observer, Outcome, Progress};

use crate::scene::{Content, Cooked};

pub enum News {
    /// A source's name, and how much of it has been cooked.
    Progress(String, f32),
    /// A cook has ended; the text is empty if there is nothing to say.
    Message(String),
    Loaded(Box<Content>),
}

/// The threads that serve one scene. They stop when this is dropped.
pub struct Background {
    reporter: Reporter,
    news: mpsc::Receiver<News>,
    /// Files that a recook replaces, with the date last seen.
    watched: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Background {
    pub fn watch(content: &Content) -> Self {
        let (sender, news) = mpsc::channel();
        let reporter = Reporter { sender, cancelled: Arc::default() };
        let mut watched = Vec::new();
        for cooked in content.cooked.values() {
            let path = match cooked {
                Cooked::File(path) => path.clone(),
                Cooked::Folder { folder, .. } => folder.join(Manifest::FILE_NAME),
            };
            watched.push((path.clone(), modified(&path)));
            if let Cooked::Folder { build: Some(build), .. } = cooked {
                let (build, reporter) = (build.clone(), reporter.clone());
                thread::spawn(move || {
                    let report = |error: batch::Error| reporter.warn(&error.to_string());
                    batch::watch(&build, &reporter, |built| built.map(drop).unwrap_or_else(report))
                        .unwrap_or_else(report);
                });
            }
        }
        Self { reporter, news, watched }
    }

    /// Starts to cook a new scene. A JSON file among `paths` is its scene file.
    pub fn load(&self, paths: Vec<PathBuf>, cache: Option<PathBuf>) {
        let reporter = self.reporter.clone();
        thread::spawn(move || {
            let (scenes, inputs): (Vec<_>, Vec<_>) = paths
                .into_iter()
                .partition(|path| path.extension().is_some_and(|kind| kind == "json"));
            match Content::cook(
                &inputs,
                scenes.first().map(AsRef::as_ref),
                cache.as_deref(),
                &reporter,
            ) {
                Ok(content) => reporter.send(News::Loaded(content.into())),
                Err(error) => reporter.warn(&format!("{error:#}")),
            }
        });
    }

    pub fn news(&self) -> Vec<News> {
        self.news.try_iter().collect()
    }

    /// Whether a cooked file or a manifest has been written since the last call.
    pub fn has_recooked(&mut self) -> bool {
        let update = |(path, seen): &mut (PathBuf, _)| {
            let now = modified(path);
            std::mem::replace(seen, now) != now
        };
        self.watched.iter_mut().map(update).fold(false, |any, changed| any | changed)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.reporter.cancelled.store(true, Ordering::Relaxed);
    }
}

fn modified(path: &std::path::Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

#[derive(Clone)]
struct Reporter {
    sender: mpsc::Sender<News>,
    cancelled: Arc<AtomicBool>,
}

impl Reporter {
    fn send(&self, news: News) {
        // Nobody listens once the scene has been replaced.
        self.sender.send(news).ok();
    }
}

impl Observer for Reporter {
    fn progress(&self, progress: Progress) {
        self.send(News::Progress(progress.source.into(), progress.asset));
    }

    fn finished(&self, outcome: &Outcome) {
        self.send(News::Message(match outcome.status {
            batch::Status::Failed => format!("{}: {}", outcome.source, outcome.message),
            _ => String::new(),
        }));
    }

    fn warn(&self, message: &str) {
        self.send(News::Message(message.into()));
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}
