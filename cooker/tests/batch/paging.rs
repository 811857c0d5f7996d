//! Assets that do not fit `--memory`, and go through temporary files.

use crate::project::{COOKER, Project, Run};
use std::process::Stdio;
use std::time::Duration;

/// Enough for one thread, and less than any asset here takes whole.
const TIGHT: &str = "--memory 50M";

fn scratch_files(project: &Project) -> Vec<String> {
    let files = project.path("cache/.cook").read_dir().unwrap();
    let mut names = Vec::from_iter(files.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_paged_cook_that_is_killed_resumes_into_the_bytes_of_one_with_ample_memory() {
    let project = Project::with(&[]);
    // As a soup it has arrays large enough for files, and its loose needles hand on all that can be.
    let parts = [vgeo_testdata::sculpt(14_000, 1), vgeo_testdata::pine(4_000, 1).mesh];
    let mesh = vgeo_testdata::soup(&parts.into_iter().collect(), 0.0, 1);
    vgeo_testdata::save_ply(&mesh, project.place("assets/large.ply")).unwrap();
    project.run("build assets -o ample").exits(0);

    let mut command = project.command(&format!("build assets -o cache {TIGHT}"));
    let mut build = command.stderr(Stdio::null()).spawn().unwrap();
    let is_long = |file: &std::path::PathBuf| file.metadata().is_ok_and(|it| it.len() > 500_000);
    while !project.files("cache", "work").iter().any(is_long) {
        assert!(build.try_wait().unwrap().is_none(), "it ended before it could be killed");
        std::thread::sleep(Duration::from_millis(2));
    }
    build.kill().unwrap();
    build.wait().unwrap();

    project.build(TIGHT).exits(0).says("large.ply: resuming");
    assert_eq!(project.manifest("cache"), project.manifest("ample"));
    assert_eq!(project.listed("cache"), ["large.ply"]);
    assert_eq!(scratch_files(&project), ["history.json", "lock"]);
}

#[test]
fn the_work_of_a_cook_that_is_not_taken_up_again_is_removed() {
    let project = Project::with(&["assets/a.obj"]);
    project.write("cache/.cook/0123456789abcdef.work", "of a source that has gone");
    project.build("").exits(0);
    assert_eq!(scratch_files(&project), ["history.json", "lock"]);
}

/// A limit on the size of files fails as a full disk does.
#[test]
fn a_disk_too_full_for_the_temporary_files_is_named() {
    let project = Project::with(&["assets/a.obj"]);
    project.sculpt("assets/large.ply", 30_000, 1);
    // The first limit stops the first file, and the second one that is made midway.
    for blocks in ["64", "8000"] {
        let script =
            format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" build assets -o cache {TIGHT}");
        let output = project.program("sh").args(["-c", &script, COOKER]).output();
        Run::from(output.unwrap()).exits(1).says("large.ply: needs about").says("make room on");
        assert_eq!(project.listed("cache"), ["a.obj"]);
        assert_eq!(scratch_files(&project), ["history.json", "lock"]);
    }
}
