//! `--dashboard`, in a real browser.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Folder, Running};

/// The page's elements, once Chromium has loaded it.
fn elements(folder: &Folder, url: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--no-proxy-server"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    // Chromium will not start its sandbox as root.
    chromium.args((folder.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    let output = chromium.args(["--dump-dom", url]).output().expect("chromium is installed");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_browser_shows_the_figures_as_they_change() {
    let folder = Folder::new();
    let mut viewer =
        folder.command("ball.ply --size 32x32 --view mask --json --frames 4000000000 --dashboard");
    let mut viewer = Running(viewer.stderr(Stdio::piped()).spawn().unwrap());
    let mut messages = BufReader::new(viewer.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let url = messages.find_map(|line| Some(line.strip_prefix("dashboard: ")?.to_owned())).unwrap();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");

    let start = Instant::now();
    let mut pages = std::iter::repeat_with(|| elements(&folder, &url)).filter(|page| {
        assert!(start.elapsed() < Duration::from_secs(120), "the ball never showed in {page}");
        page.contains("<figcaption>scene triangles</figcaption><b>4,800</b>")
            && page.contains("<figcaption>visibility</figcaption>")
    });
    let [first, second] = [(); 2].map(|()| pages.next().unwrap());
    for part in [" ms</b>", "<figcaption>resident bytes", "http-equiv=\"refresh\""] {
        assert!(second.contains(part), "{part} is not in {second}");
    }
    let points = |page: &str| {
        let (_, plot) = page.split_once("<polyline points=\"").unwrap();
        plot.split('"').next().unwrap().matches(',').count()
    };
    assert!(points(&second) > points(&first) && !second.contains("NaN"), "{first}\n{second}");
}
