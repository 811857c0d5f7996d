//! What is cooked again, and what is not.

use crate::project::{Project, damage};
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

#[test]
fn bytes_decide_and_dates_do_not() {
    let project = Project::with(&["assets/a.obj", "assets/b.obj"]);
    assert_eq!(project.build("").cooked(), ["a.obj", "b.obj"]);
    let open = |path| File::options().write(true).open(project.path(path)).unwrap();

    open("assets/a.obj").set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    let date = open("assets/b.obj").metadata().unwrap().modified().unwrap();
    project.triangle("assets/b.obj", 7);
    open("assets/b.obj").set_modified(date).unwrap();

    assert_eq!(project.build("").cooked(), ["b.obj"]);
    assert_eq!(project.width("b.obj"), 7.0);
}

#[test]
fn a_changed_texture_recooks_only_the_assets_that_use_it() {
    let project = Project::with(&["assets/plain.obj"]);
    project.textured("assets/trees/oak", "../textures/bark.png");
    project.textured("assets/trees/elm", "C:\\art\\Bark.PNG");
    project.textured("assets/rock", "textures/stone.png");
    project.image("assets/textures/bark.png", 1);
    project.image("assets/textures/stone.png", 2);
    assert_eq!(project.build("--strict").cooked().len(), 4);

    project.image("assets/textures/bark.png", 200);
    assert_eq!(project.build("").cooked(), ["trees/elm.obj", "trees/oak.obj"]);
    project.textured("assets/rock", "textures/bark.png");
    assert_eq!(project.build("").cooked(), ["rock.obj"]);
}

#[test]
fn a_missing_texture_warns_on_every_build_until_it_appears() {
    let project = Project::with(&[]);
    project.textured("assets/oak", "Bark.png");
    assert_eq!(project.build("").says("Bark.png").cooked(), ["oak.obj"]);
    assert!(project.build("").says("Bark.png").cooked().is_empty());
    project.build("--strict --check").exits(1).says("Bark.png");

    project.image("assets/bark.png", 1);
    assert_eq!(project.build("--strict").cooked(), ["oak.obj"]);
}

#[test]
fn a_damaged_or_missing_cooked_file_is_cooked_again() {
    let project = Project::with(&["assets/a.obj", "assets/b.obj", "assets/c.obj", "assets/d.obj"]);
    project.build("").exits(0);
    damage(&project.cooked("a.obj"));
    fs::remove_file(project.cooked("b.obj")).unwrap();
    fs::copy(project.cooked("d.obj"), project.cooked("c.obj")).unwrap();
    assert_eq!(project.build("").cooked(), ["a.obj", "b.obj", "c.obj"]);
    assert_eq!(project.listed("cache").len(), 4);
}

#[test]
fn an_unreadable_manifest_is_set_aside() {
    let project = Project::with(&["assets/a.obj"]);
    project.write("cache/manifest.json", "{\"name\": \"a web app\"}");
    project.build("").exits(0).says("manifest.json.unreadable");
    assert_eq!(project.listed("cache"), ["a.obj"]);
    assert_eq!(project.files("cache", "unreadable").len(), 1);
}

#[test]
fn the_cache_is_the_same_in_any_place_and_on_any_number_of_threads() {
    let [here, there] = [(); 2].map(|()| {
        let project = Project::with(&["assets/a.obj"]);
        project.textured("assets/oak", "bark.png");
        project.textured("assets/elm", "missing.png");
        project.image("assets/bark.png", 1);
        project
    });
    here.build("--jobs 1").exits(0);
    there.build("--jobs 3").exits(0);
    assert_eq!(here.manifest("cache"), there.manifest("cache"));

    fs::rename(here.path("cache"), there.path("restored")).unwrap();
    assert!(there.run("build assets -o restored").cooked().is_empty());
}

#[test]
fn check_fails_on_a_stale_cache_and_writes_nothing() {
    let project = Project::with(&["assets/a.obj", "assets/b.obj", "assets/c.obj"]);
    project.build("--check").exits(1);
    assert!(!project.path("cache").exists());
    project.build("").exits(0);
    project.build("--check").exits(0);
    let manifest = project.manifest("cache");

    project.triangle("assets/a.obj", 9);
    project.remove("assets/b.obj");
    project.triangle("assets/d.obj", 9);
    assert_eq!(project.build("--check").exits(1).with("failed"), ["a.obj", "b.obj", "d.obj"]);
    assert_eq!(project.manifest("cache"), manifest);
    assert_eq!(project.files("cache", "vgeo").len(), 3);
}

#[test]
fn check_names_what_changed() {
    let project = Project::with(&["assets/a.obj", "assets/tiles/0.obj", "assets/tiles/1.obj"]);
    project.write("assets/tiles/vgeo.toml", "merge = 'tiles'");
    project.textured("assets/oak", "bark.png\nmap_Ke glow.png");
    project.image("assets/bark.png", 1);
    project.build("").exits(0);

    project.triangle("assets/a.obj", 9);
    project.image("assets/bark.png", 2);
    project.image("assets/textures/glow.png", 2);
    project.remove("assets/tiles/1.obj");
    project.triangle("assets/tiles/2.obj", 1);
    project.write("assets/tiles/vgeo.toml", "merge = 'tiles'\nup = 'z'");
    project
        .build("--check")
        .says("a.obj: stale: source \"a.obj\" changed\n")
        .says("oak.obj: stale: \"bark.png\" changed; \"textures/glow.png\" appeared\n")
        .says("tiles: stale: setting `up` changed from \"y\" to \"z\"; source \"1.obj\" was removed; source \"2.obj\" was added\n");
}

#[test]
fn prune_removes_what_any_earlier_manifest_listed_and_nothing_else() {
    let project = Project::with(&["assets/a.obj", "assets/old/b.obj"]);
    project.write("cache/mine.0123456789abcdef.vgeo", "not the cooker's");
    project.build("").exits(0);
    // The second size comes back, so its file is listed again.
    for size in [5, 6, 5] {
        project.triangle("assets/a.obj", size);
        project.build("").exits(0);
    }
    project.remove("assets/old/b.obj");
    project.build("").exits(0);
    assert_eq!(project.listed("cache"), ["a.obj"]);
    assert_eq!(project.files("cache", "vgeo").len(), 5);

    assert_eq!(project.build("--prune").exits(0).json["pruned"].as_array().unwrap().len(), 3);
    let mine = project.path("cache/mine.0123456789abcdef.vgeo");
    assert_eq!(project.files("cache", "vgeo"), [project.cooked("a.obj"), mine]);
    assert!(!project.path("cache/old").exists());
}

#[test]
fn prune_keeps_the_assets_of_an_input_that_is_missing() {
    let project = Project::with(&["assets/a.obj"]);
    project.build("").exits(0);
    fs::rename(project.path("assets"), project.path("unmounted")).unwrap();
    project.build("--prune").exits(1);
    assert_eq!(project.listed("cache"), ["a.obj"]);
}

#[test]
fn prune_stays_inside_the_cache_whatever_the_manifest_says() {
    let project = Project::with(&["assets/a.obj"]);
    project.write("elsewhere/kept.vgeo", "");
    project.write("cache/notes.txt", "");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../elsewhere", project.path("cache/link")).unwrap();
    for file in ["../elsewhere/kept.vgeo", "link/kept.vgeo", "notes.txt"] {
        let entry = serde_json::json!({"file": file, "content_hash": "0".repeat(64)});
        let manifest = serde_json::json!({"assets": {"gone.obj": entry}});
        project.write("cache/manifest.json", manifest.to_string());
        project.build("--prune").exits(0);
        assert!(
            project.path("elsewhere/kept.vgeo").exists()
                && project.path("cache/notes.txt").exists()
        );
    }
}
