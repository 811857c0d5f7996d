//! `vgeo-cook report`, as a browser reads it.

use crate::project::{Project, Run};

/// The page's elements, once Chromium has parsed it and run whatever it holds.
fn elements_in_browser(project: &Project, page: &str) -> String {
    let mut chromium = project.program("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args([
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        "--user-data-dir=profile",
    ]);
    // Chromium will not start its sandbox as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&project.path(page).metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg("--dump-dom").arg(project.path(page)).output().expect("chromium");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_browser_shows_a_plot_for_each_asset_and_names_as_text() {
    let project = Project::with(&["assets/R&amp;D's.obj"]);
    project.sculpt("assets/statue.ply", 3000, 1);
    project.textured("assets/oak", "<img src=x><script>document.write(6*7+'!')</script>.png");
    project.build("").exits(0);
    Run::from(project.command("report cache -o out/report.html").output().unwrap()).exits(0);

    let page = elements_in_browser(&project, "out/report.html");
    assert_eq!(page.matches("<svg").count(), 3, "{page}");
    assert!(page.contains("R&amp;amp;D's.obj") && page.contains("&lt;script&gt;"), "{page}");
    for absent in ["<img", "<script", "42!", "NaN", "http", "<link"] {
        assert!(!page.contains(absent), "{absent} is in {page}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_in_the_report_and_fails_it() {
    let project = Project::with(&["assets/a.obj", "assets/b.obj"]);
    project.build("").exits(0);
    std::fs::write(project.cooked("a.obj"), "").unwrap();
    project.run("report cache -o report.html").exits(1).says("error: a.obj");
    let page = std::fs::read_to_string(project.path("report.html")).unwrap();
    assert!(page.contains("a.obj") && page.matches("<svg").count() == 1);
    project.run("report assets -o report.html").exits(1).says("manifest.json");
}

#[test]
fn a_report_lists_failures_and_what_grew_since_a_baseline() {
    let project = Project::with(&["assets/broken.obj", "assets/gone.obj", "assets/same.obj"]);
    project.sculpt("assets/statue.ply", 200, 1);
    project.run("build assets -o old").exits(0);
    project.write("old.json", project.run("report old").exits(0).json.to_string());
    project.build("").exits(0);

    project.sculpt("assets/statue.ply", 2000, 1);
    project.remove("assets/gone.obj");
    project.write("assets/broken.obj", "");
    project.write("assets/never.obj", "");
    project.textured("assets/new", "@team `x` <b>|.png");
    project.build("").exits(1);
    for baseline in ["old", "old.json"] {
        let report = project.run(&format!("report cache --baseline {baseline}")).exits(0).json;
        let column = |list: &str, key: &str| {
            report[list].as_array().unwrap().iter().map(|row| row[key].clone()).collect::<Vec<_>>()
        };
        assert_eq!(column("changes", "source"), ["statue.ply", "new.obj", "gone.obj"]);
        assert_eq!(column("failed", "source"), ["broken.obj", "never.obj"]);
        assert_eq!(column("failed", "stale"), [true, false]);
    }
    let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
    assert!(
        read("report.html").contains("never.obj")
            && read("report.html").contains("gone.obj (removed)")
    );

    project.run("report cache --baseline old -o summary.md").exits(0);
    let summary = read("summary.md");
    for part in [
        "2 failed",
        "- `never.obj`: `the file is empty`",
        "| `new.obj` (new) | +",
        "`texture \"@team 'x' <b>|.png\" is missing",
    ] {
        assert!(summary.contains(part), "{part} is not in {summary}");
    }
    assert!(!summary.contains("same.obj"));
    project.run("report cache --baseline assets/same.obj").exits(1).says("baseline");
}
