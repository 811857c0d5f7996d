//! `--watch`.

use crate::project::Project;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// Only a broken watch waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Watch {
    child: Child,
    builds: Receiver<Value>,
}

impl Watch {
    fn start(project: &Project, arguments: &str) -> Self {
        let log = std::fs::File::create(project.path("assets/log.txt")).unwrap();
        let mut child =
            project.command(arguments).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, builds) = channel();
        let mut results = lines.map(|line| serde_json::from_str(&line).unwrap());
        std::thread::spawn(move || results.try_for_each(|build| sender.send(build)));
        Self { child, builds }
    }

    #[track_caller]
    fn awaits(&self, wanted: impl Fn(&Value) -> bool) {
        while !wanted(&self.builds.recv_timeout(PATIENCE).unwrap()) {}
    }

    #[track_caller]
    fn cooks(&self, source: &str) {
        let is_it = |asset: &Value| asset["source"] == source && asset["status"] == "cooked";
        self.awaits(|build| build["assets"].as_array().unwrap().iter().any(is_it));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn a_watch_cooks_every_kind_of_change_and_then_rests() {
    let project = Project::with(&[]);
    project.textured("assets/oak", "../shared/bark.png");
    project.image("shared/bark.png", 1);
    let watch =
        Watch::start(&project, "build assets -o assets/cache --watch --json --read-from shared");
    watch.cooks("oak.obj");

    project.image("shared/bark.png", 2);
    watch.cooks("oak.obj");
    project.triangle("assets/new/a.obj", 1);
    watch.cooks("new/a.obj");
    project.triangle("saved.tmp", 2);
    std::fs::rename(project.path("saved.tmp"), project.path("assets/new/a.obj")).unwrap();
    watch.cooks("new/a.obj");
    project.write("assets/vgeo.toml", "scale =");
    watch.awaits(|build| build["error"].is_string());
    project.write("assets/vgeo.toml", "scale = 2");
    watch.cooks("oak.obj");

    // A watch that woke itself, by its cache or its log, would never pause.
    let builds = std::iter::from_fn(|| watch.builds.recv_timeout(Duration::from_millis(700)).ok());
    assert!(builds.take(3).count() < 3);
}

#[cfg(unix)]
#[test]
fn a_watch_follows_links_to_sources_and_to_folders() {
    let project = Project::with(&["library/a.obj", "library/b.obj", "kits/rocks/c.obj"]);
    let link = |target, name| std::os::unix::fs::symlink(target, project.place(name)).unwrap();
    link("../current/a.obj", "assets/a.obj");
    link("../library/a.obj", "current/a.obj");
    link("../kits/rocks", "assets/rocks");
    let watch = Watch::start(&project, "build assets -o cache --watch --json");
    watch.cooks("a.obj");
    let rests = || while watch.builds.recv_timeout(Duration::from_millis(400)).is_ok() {};

    rests();
    project.triangle("library/a.obj", 5);
    watch.cooks("a.obj");
    project.remove("current/a.obj");
    link("../library/b.obj", "current/a.obj");
    watch.cooks("a.obj");
    rests();
    project.triangle("kits/rocks/d.obj", 6);
    watch.cooks("rocks/d.obj");
}
