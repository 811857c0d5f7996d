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
fn one_bad_asset_fails_alone_and_keeps_its_last_good_version_as_stale() {
    let project = Project::with(&["assets/a.obj", "assets/b.obj"]);
    project.build("").exits(0);
    let manifest =
        || serde_json::from_str::<serde_json::Value>(&project.manifest("cache")).unwrap();
    let good = manifest()["assets"]["a.obj"].clone();
    project.write("assets/a.obj", "v 0 0 0\nf 1 2 3\n");
    project.triangle("assets/c.obj", 3);
    let run = project.build("--prune").exits(1).says("1 cooked, 1 cached, 1 failed (a.obj)");
    assert_eq!(run.json["assets"][0]["stale_file"], good["file"]);

    project.textured("assets/a", "missing.png");
    project.build("--prune --strict").exits(1).says("last good version");
    project.run("build assets/b.obj -o cache --prune").exits(0);
    assert_eq!(project.listed("cache"), ["a.obj", "b.obj", "c.obj"]);
    assert_eq!(
        (project.width("a.obj"), &manifest()["assets"]["a.obj"]["stale"]),
        (1.0, &true.into())
    );
    assert!(manifest()["failed"]["a.obj"].as_str().unwrap().contains("missing.png"));

    project.triangle("assets/a.obj", 1);
    project.remove("assets/a.mtl");
    project.build("--check").exits(1).says("its last build failed");
    assert!(project.build("").cooked().is_empty());
    assert_eq!((&manifest()["assets"]["a.obj"], manifest().get("failed")), (&good, None));
}

#[test]
fn a_failure_leaves_the_manifest_with_its_source() {
    let project = Project::with(&["assets/a.obj"]);
    project.write("assets/b.obj", "");
    project.run("build assets missing.ply -o cache").exits(1);
    assert!(project.manifest("cache").contains("b.obj"));
    project.remove("assets/b.obj");
    project.build("").exits(0);
    assert!(!project.manifest("cache").contains("failed"));
}

#[test]
fn a_build_does_not_take_a_name_that_another_gave_to_a_different_file() {
    let project = Project::with(&["rocks/model.obj", "trees/model.obj"]);
    project.run("build rocks -o cache").exits(0);
    for input in ["trees", "trees/model.obj"] {
        project
            .run(&format!("build {input} -o cache --prune"))
            .exits(1)
            .says("rocks")
            .says("--root");
    }
    assert!(project.width("model.obj") == 1.0 && !project.manifest("cache").contains("stale"));
    project.run("build trees -o cache --replace").exits(0);
    assert_eq!(project.width("model.obj"), 2.0);

    std::fs::rename(project.path("trees"), project.path("forest")).unwrap();
    project.triangle("forest/model.obj", 3);
    assert_eq!(project.run("build forest -o cache").cooked(), ["model.obj"]);
}

#[test]
fn the_longest_source_names_cook() {
    let names = ["a", "b"].map(|end| format!("{}{end}.obj", "é".repeat(125)));
    let paths = names.each_ref().map(|name| format!("assets/{name}"));
    let project = Project::with(&[&paths[0], &paths[1]]);
    assert_eq!(project.build("").cooked(), names);
    assert_eq!(names.map(|name| project.width(&name)), [1.0, 2.0]);
}

#[test]
fn an_unsupported_model_is_named_and_fails_a_strict_build() {
    let project = Project::with(&["assets/a.obj", "assets/b.blend"]);
    let run = project.build("").exits(0).says("warning: b.blend");
    assert!(run.json["warnings"][0].as_str().unwrap().contains("b.blend"));
    assert_eq!(project.build("--strict").exits(1).with("failed"), ["b.blend"]);
}

#[test]
fn a_budget_too_small_even_with_temporary_files_is_refused_with_the_figure() {
    let project = Project::with(&["assets/a.obj"]);
    project.sculpt("assets/large.ply", 50_000, 1);
    let run = project.build("--memory 3M").exits(1).says("large.ply: needs about").says("3.00 MiB");
    assert_eq!(run.with("cooked"), ["a.obj"]);
}

#[test]
fn nodes_instances_and_meshes_count_towards_memory() {
    let project = Project::with(&[]);
    let gltf = |nodes: serde_json::Value| {
        serde_json::json!({
            "asset": {"version": "2.0"},
            "nodes": nodes,
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": ([3, 100_000].map(|count| serde_json::json!({"componentType": 5126, "count": count, "type": "VEC3"}))),
        }).to_string()
    };
    let instancing =
        serde_json::json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}});
    project.write(
        "assets/instances.gltf",
        gltf(serde_json::json!([{"mesh": 0, "extensions": instancing}])),
    );
    project.write("assets/nodes.gltf", gltf(vec![serde_json::json!({"mesh": 0}); 30_000].into()));
    let objects: String = (0..10_000).map(|number| format!("o {number}\nf 1 2 3\n")).collect();
    project.write("assets/meshes.obj", format!("v 0 0 0\nv 1 0 0\nv 0 1 0\n{objects}"));
    let run = project.build("--memory 16M").exits(1);
    assert_eq!(run.stderr.matches("needs about").count(), 3, "{run:?}");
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
