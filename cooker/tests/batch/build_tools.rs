//! Make, Ninja and shells.

#![cfg(unix)]

use crate::project::{COOKER, Project};
use std::time::Duration;
use vgeo_cook::batch;

const COMMAND: &str = "build assets -o cache --depfile cache.d";

/// Takes a build tool through the changes that it must notice.
fn follows_the_depfile(project: &Project, tool: &str) {
    project.textured("assets/old trees/oak (1)", "../../textures/bark #2 $.png");
    project.write("textures/notes.txt", "");
    let runs = || {
        let output = project.program(tool).output().expect(tool);
        // The tools compare dates, which advance in ticks.
        std::thread::sleep(Duration::from_millis(20));
        let ran = String::from_utf8_lossy(&output.stdout).contains(COMMAND);
        assert!(ran || output.status.success(), "{output:?}");
        ran
    };
    let changes: [&dyn Fn(); 8] = [
        &|| (),
        &|| project.image("textures/bark #2 $.png", 1),
        &|| project.image("textures/bark #2 $.png", 2),
        &|| std::fs::remove_file(project.cooked("old trees/oak (1).obj")).unwrap(),
        &|| project.triangle("assets/old trees/new.obj", 1),
        &|| project.triangle("assets/old trees/new.obj", 1),
        &|| project.remove("assets/old trees/new.obj"),
        &|| project.write("assets/vgeo.toml", "scale = 2"),
    ];
    for (step, change) in changes.iter().enumerate() {
        change();
        assert!(runs() && !runs(), "step {step}");
    }

    project.write("assets/empty.obj", "");
    assert!(runs() && runs(), "a failed build is tried again");
    project.remove("assets/empty.obj");
    project.triangle("assets/a;touch escaped;%=.obj", 1);
    assert!(runs() && runs(), "a name that cannot be written is never taken to be unchanged");
    assert_eq!(project.listed("cache").len(), 2);
    assert!(!project.path("escaped").exists());
}

#[test]
fn make_runs_the_cooker_only_after_a_change() {
    let project = Project::with(&[]);
    project.write(
        "Makefile",
        format!("cache/manifest.json:\n\t'{COOKER}' {COMMAND}\n-include cache.d\n"),
    );
    follows_the_depfile(&project, "make");
}

#[test]
fn ninja_runs_the_cooker_only_after_a_change() {
    let project = Project::with(&[]);
    let rule = format!("rule cook\n  command = '{COOKER}' {COMMAND}\n  depfile = cache.d\n");
    project.write("build.ninja", rule + "build cache/manifest.json: cook\n");
    follows_the_depfile(&project, "ninja");
}

/// Changes the project once its only source has been read.
struct Artist<'a>(&'a (dyn Fn() + Sync));

impl batch::Observer for Artist<'_> {
    fn finished(&self, _: &batch::Outcome) {
        std::thread::sleep(Duration::from_millis(20));
        self.0();
    }
}

#[test]
fn make_runs_again_after_a_save_during_the_cook() {
    let project = Project::with(&["assets/a.obj"]);
    let options = batch::Options {
        inputs: vec![project.path("assets")],
        output: project.path("assets/cache"),
        depfile: Some(project.path("cache.d")),
        ..Default::default()
    };
    let manifest = options.output.join("manifest.json");
    project.write("Makefile", format!("{}:\n\tfalse\n-include cache.d\n", manifest.display()));
    let is_fresh_after = |change: &(dyn Fn() + Sync)| {
        batch::build(&options, &Artist(change)).unwrap();
        project.program("make").arg("--question").status().unwrap().success()
    };
    assert!(is_fresh_after(&|| project.write("assets/log.txt", "")));
    assert!(!is_fresh_after(&|| project.triangle("assets/a.obj", 2)));
    assert!(!is_fresh_after(&|| project.triangle("assets/b.obj", 2)));
    assert!(is_fresh_after(&|| ()));
}

#[test]
fn bash_completes_a_flag() {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(vgeo-cook build --lock) COMP_CWORD=2
        $(complete -p vgeo-cook | sed 's/.*-F \([^ ]*\).*/\1/') vgeo-cook --lock build
        echo "${COMPREPLY[@]}""#;
    let output = Project::with(&[]).program("bash").args(["-c", script, COOKER]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--lock-borders\n", "{output:?}");
}
