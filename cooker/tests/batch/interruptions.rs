//! Builds that are killed, run out of disk, or meet each other.

use crate::project::{Project, Run};
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use vgeo_format::Reader;

fn sculpts(count: u64) -> Project {
    let project = Project::with(&[]);
    (0..count).for_each(|seed| project.sculpt(&format!("assets/{seed}.ply"), 2000, seed));
    project
}

#[test]
fn a_killed_build_leaves_whole_files_and_the_next_resumes() {
    let project = sculpts(8);
    project.run("build assets/0.ply -o cache").exits(0);
    let mut command = project.command("build assets -o cache --jobs 1");
    let mut build = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(build.stderr.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().starts_with("cooked"));
    build.kill().unwrap();
    build.wait().unwrap();

    assert!(project.listed("cache").contains(&"0.ply".into()));
    let finished = project.files("cache", "vgeo");
    finished.iter().for_each(|file| Reader::open(file).unwrap().check_integrity().unwrap());
    assert_eq!(project.build("").exits(0).with("cached").len(), finished.len());
    assert_eq!(project.listed("cache").len(), 8);
    assert!(project.files("cache", "partial").is_empty());
}

#[test]
fn two_builds_at_once_cook_each_asset_once() {
    let project = sculpts(4);
    let start = |_| {
        project
            .command("build assets -o cache --json")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    };
    let runs = [0, 1].map(start).map(|build| Run::from(build.unwrap().wait_with_output().unwrap()));
    assert_eq!(runs.map(Run::cooked).concat().len(), 4);
    assert_eq!(project.listed("cache").len(), 4);
}

/// A limit on the size of files makes writes fail midway, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_no_torn_file_and_a_true_manifest() {
    let project = Project::with(&["assets/a.obj"]);
    project.build("").exits(0);
    project.sculpt("assets/large.ply", 4000, 1);
    project.triangle("assets/b.obj", 2);
    for (blocks, listed) in [("0", &["a.obj"][..]), ("16", &["a.obj", "b.obj"])] {
        let script = "trap '' XFSZ; ulimit -f $1; exec \"$0\" build assets -o cache";
        let output =
            project.program("sh").args(["-c", script, crate::project::COOKER, blocks]).output();
        Run::from(output.unwrap()).exits(1).says("error: large.ply: ");
        assert_eq!(project.listed("cache"), listed);
        assert_eq!(project.files("cache", "vgeo").len(), listed.len());
        assert!(project.files("cache", "partial").is_empty());
    }
    assert_eq!(project.build("").cooked(), ["large.ply"]);
}

#[test]
fn a_file_that_a_program_has_open_is_never_written() {
    let project = Project::with(&["assets/a.obj"]);
    project.build("").exits(0);
    let path = project.cooked("a.obj");
    crate::project::damage(&path);
    let (before, mut open) = (std::fs::read(&path).unwrap(), std::fs::File::open(&path).unwrap());

    assert_eq!(project.build("").cooked(), ["a.obj"]);
    let mut after = Vec::new();
    open.read_to_end(&mut after).unwrap();
    assert_eq!(after, before);
    assert_ne!(std::fs::read(&path).unwrap(), before);
}
