//! `--shard` and `merge`.

use crate::project::{Project, damage};

const SOURCES: [&str; 5] =
    ["assets/a.obj", "assets/b.obj", "assets/c.obj", "assets/d/a.obj", "assets/e.obj"];

#[test]
fn merged_shards_equal_one_whole_build() {
    let project = Project::with(&SOURCES);
    project.sculpt("assets/large.ply", 200, 1);
    let shard = |i| project.run(&format!("build assets -o {i} --shard {i}/3")).cooked();
    let shards = [1, 2, 3].map(shard);
    assert_eq!(shards[0], ["large.ply"]);
    assert_eq!((shards[1].len(), shards[2].len()), (3, 2));

    project.run("merge 1 2 -o cache").exits(0);
    project.build("--check").exits(1);
    project.run("merge 3 -o cache").exits(0);
    project.build("--check").exits(0);
    project.run("build assets -o whole").exits(0);
    assert_eq!(project.manifest("cache"), project.manifest("whole"));

    project.run("merge 1 -o cache --prune").exits(0);
    assert_eq!(project.listed("cache"), ["large.ply"]);
    assert_eq!(project.files("cache", "vgeo").len(), 1);
}

#[test]
fn a_shard_with_no_assets_can_be_merged() {
    let project = Project::with(&SOURCES[..1]);
    assert!(project.run("build assets -o empty --shard 2/2").cooked().is_empty());
    project.run("merge empty -o cache").exits(0);
}

#[test]
fn a_shard_keeps_no_stale_asset_of_another() {
    let project = Project::with(&SOURCES[..3]);
    project.build("").exits(0);
    project.triangle("assets/b.obj", 7);
    project.build("--shard 1/3").exits(0);
    assert_eq!(project.listed("cache"), ["a.obj", "c.obj"]);
}

#[test]
fn an_asset_that_failed_in_its_shard_stays_in_the_merged_cache_as_stale() {
    let project = Project::with(&SOURCES[..2]);
    project.build("").exits(0);
    project.write("assets/a.obj", "");
    project.run("build assets -o shard").exits(1);
    project.run("merge shard -o cache --prune").exits(0).says("a.obj: it failed in its shard");
    project.build("--shard 1/2 --prune").exits(0);
    assert_eq!(project.listed("cache"), ["a.obj", "b.obj"]);
    assert!(project.manifest("cache").contains("\"stale\": true"));
}

#[test]
fn merge_refuses_damaged_and_conflicting_files() {
    let project = Project::with(&SOURCES[..3]);
    project.run("build assets -o old").exits(0);
    project.triangle("assets/b.obj", 7);
    project.run("build assets -o new").exits(0);
    damage(&project.files("old", "vgeo")[0]);
    let run = project.run("merge old new -o cache").exits(1).says("damaged").says("different");
    assert_eq!(run.with("failed"), ["a.obj", "b.obj"]);
    assert_eq!(project.listed("cache"), ["c.obj"]);
}
