//! Each mistake gets one line that says where it is.

use crate::Folder;

fn assert_fails(folder: &Folder, arguments: &str, status: i32, expected: &str) {
    let output = folder.command(arguments).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{messages}");
    assert!(messages.contains(expected), "`{expected}` is not in: {messages}");
    assert_eq!(messages.matches("error:").count(), 1, "{messages}");
    assert!(output.stdout.is_empty() && !folder.path("out.png").exists());
}

#[test]
fn a_mistake_in_a_scene_is_reported_with_its_place() {
    let folder = Folder::new();
    for (scene, expected) in [
        ("{\n\"asets\": []}", "scene.json:2:7: unknown field `asets`"),
        (
            "{\"meshes\": [\n{\"shape\": \"box\", \"roughness\": 2}]}",
            "scene.json:2:32: expected a number from 0 to 1",
        ),
        ("{\"passes\": {\"fog\":\n{\"densty\": 1}}}", "scene.json:2:9: unknown field `densty`"),
        (
            "{\"assets\": [{\"path\": \"ball.ply\", \"scale\": [1, 0, 1]}]}",
            "a scale is a number or a list",
        ),
        (
            "{\"assets\": [{\"path\": \"ball.ply\"}, {\"path\": \"gone.ply\"}]}",
            "scene.json: assets[1]: gone.ply: ",
        ),
        (
            "{\"assets\": [{\"path\": \"ball.ply\", \"part\": \"lid\"}]}",
            "assets[0]: the asset has no part named \"lid\"",
        ),
    ] {
        folder.write("scene.json", scene);
        assert_fails(&folder, "--scene scene.json --png out.png", 1, expected);
    }
}

#[test]
fn a_mistake_in_a_shot_list_is_reported_with_its_place() {
    let folder = Folder::new();
    for (shots, expected) in [
        (r#"{"name": "a", "view": "clusters"}"#, "shots.json:2:33: "),
        (r#"{"name": "../a"}"#, "shots.json:2:16: a name has only letters"),
        (r#"{"name": "a", "path": []}"#, "two or more keyframes"),
        (
            r#"{"name": "a"}, {"name": "A"}"#,
            "shots.json: shots[1]: an earlier shot also writes A.png",
        ),
    ] {
        folder.write("shots.json", format!("{{\"shots\": [\n{shots}]}}"));
        assert_fails(&folder, "ball.ply --shots shots.json", 1, expected);
    }
}

#[test]
fn bad_inputs_exit_with_1_and_bad_usage_with_2() {
    let folder = Folder::new();
    folder.write("empty.ply", "");
    folder.write(
        "other.vgeo",
        "a file of some other product, long enough to hold a header".repeat(20),
    );
    for input in ["gone.ply", "empty.ply", "other.vgeo"] {
        assert_fails(&folder, &format!("{input} --png out.png"), 1, &format!("{input}: "));
    }
    for option in [
        "--size 0x9",
        "--tau=-1",
        "--tau nan",
        "--eye 1,2",
        "--view lid",
        "--eye 1,1,1 --target 1,1,1",
    ] {
        assert_fails(&folder, &format!("ball.ply --png out.png {option}"), 2, &option[..5]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_it_says_to_use_png() {
    assert_fails(&Folder::new(), "ball.ply", 1, "use --png");
}
