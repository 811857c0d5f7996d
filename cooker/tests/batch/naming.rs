//! Which files become assets, under which names, and how a bad one is reported.

use crate::project::Project;

#[test]
fn sources_that_share_a_name_never_collide() {
    let project = Project::with(&["assets/a/rock.obj", "assets/b/rock.obj"]);
    project.sculpt("assets/a/rock.ply", 100, 1);
    let names = ["a/rock.obj", "a/rock.ply", "b/rock.obj"];
    for inputs in
        ["assets", "assets/b assets/a", "assets/a/../b/rock.obj ./assets/a assets/a/rock.obj"]
    {
        project.run(&format!("build {inputs} -o cache")).exits(0);
        assert_eq!(project.listed("cache"), names);
        assert_eq!((project.width("a/rock.obj"), project.width("b/rock.obj")), (1.0, 2.0));
    }
    assert!(project.run("build assets/b/rock.obj --root assets -o cache").cooked().is_empty());
    project.run("build assets/b/rock.obj --root assets/a -o cache").exits(2);
}

#[test]
fn builds_of_other_inputs_share_a_cache() {
    let project = Project::with(&["props/a.obj", "people/b.obj", "c.obj"]);
    for input in ["props", "people", "c.obj"] {
        project.run(&format!("build {input} -o cache --prune")).exits(0);
    }
    assert_eq!(project.listed("cache"), ["a.obj", "b.obj", "c.obj"]);

    project.run("build props people -o cache").exits(0);
    assert_eq!(project.listed("cache"), ["c.obj", "people/b.obj", "props/a.obj"]);
    project.remove("c.obj");
    project.run("build props -o cache --prune").exits(0);
    assert_eq!(project.listed("cache"), ["a.obj", "people/b.obj", "props/a.obj"]);
}

#[test]
fn hidden_files_and_the_cache_itself_are_not_searched() {
    let project = Project::with(&["a.OBJ", ".git/b.obj", "._a.obj", "cache/export.obj"]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(".", project.path("loop")).unwrap();
    assert_eq!(project.run("build . -o cache").cooked(), ["a.OBJ"]);
}

#[test]
fn a_missing_empty_or_damaged_input_gets_one_line_and_no_output() {
    let project = Project::with(&[]);
    project.write("empty.ply", "");
    project.write("damaged.glb", "glTF\u{2}\0\0\0");
    project.write("nothing/notes.txt", "");
    for input in ["missing.ply", "empty.ply", "damaged.glb", "nothing"] {
        let run = project.run(&format!("build {input} -o cache")).exits(1);
        assert_eq!(run.with("failed"), [input]);
        assert_eq!(run.stderr.lines().count(), 1, "{run:?}");
        run.says(&format!("error: {input}: "));
        assert!(
            project.files("cache", "vgeo").is_empty()
                && project.files("cache", "partial").is_empty()
        );
    }
}

#[test]
fn one_bad_asset_fails_alone_and_leaves_the_manifest() {
    let project = Project::with(&["assets/a.obj", "assets/b.obj"]);
    project.build("").exits(0);
    project.write("assets/a.obj", "v 0 0 0\nf 1 2 3\n");
    project.triangle("assets/c.obj", 3);
    project.build("").exits(1).says("1 cooked, 1 cached, 1 failed (a.obj)");
    assert_eq!(project.listed("cache"), ["b.obj", "c.obj"]);
}

#[test]
fn an_unsupported_model_is_named_and_fails_a_strict_build() {
    let project = Project::with(&["assets/a.obj", "assets/b.blend"]);
    let run = project.build("").exits(0).says("warning: b.blend");
    assert!(run.json["warnings"][0].as_str().unwrap().contains("b.blend"));
    assert_eq!(project.build("--strict").exits(1).with("failed"), ["b.blend"]);
}

#[test]
fn an_asset_too_large_for_memory_is_refused_with_its_figure() {
    let project = Project::with(&["assets/a.obj"]);
    project.sculpt("assets/large.ply", 50_000, 1);
    let run = project.build("--memory 3M").exits(1).says("large.ply: needs about").says("3.00 MiB");
    assert_eq!(run.with("cooked"), ["a.obj"]);
}

#[test]
fn the_largest_asset_is_cooked_first() {
    let project = Project::with(&["assets/a.obj"]);
    project.sculpt("assets/b.ply", 400, 1);
    project.sculpt("assets/c.ply", 200, 1);
    project.build("--jobs 1").exits(0).says("cooked b.ply\ncooked c.ply\ncooked a.obj\n");
}

#[cfg(unix)]
#[test]
fn a_name_cannot_drive_the_terminal() {
    let name = "a\u{1b}[2J\n\"b\".obj";
    let run = Project::with(&[&format!("assets/{name}")]).build("");
    assert!(!run.stderr.contains('\u{1b}') && run.stderr.lines().count() == 2, "{run:?}");
    assert_eq!(run.cooked(), [name]);
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::with(&["assets/a.obj"]);
    for flags in
        ["--jobs 0", "--scale 0", "--precision nan", "--shard 3/2", "--memory lots", "--merge=../a"]
    {
        project.build(flags).exits(2);
    }
    project.build("--remote-cache nowhere").exits(2).says("--remote-cache");
}
