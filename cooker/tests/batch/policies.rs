//! What sources may read, accepted warnings, and budgets.

use crate::project::Project;
use serde_json::json;

#[test]
fn the_working_directory_is_not_readable_until_a_folder_of_it_is_added() {
    let project = Project::with(&[]);
    let gltf = |uri: &str| {
        let document = json!({
            "asset": {"version": "2.0"},
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [{"bufferView": 0, "componentType": 5121, "count": 3, "type": "VEC3"}],
            "bufferViews": [{"buffer": 0, "byteLength": 9}],
            "buffers": [{"uri": uri}],
        });
        project.write("assets/a.gltf", document.to_string());
    };
    for secret in [".env", "keys.txt", "shared/a.bin"] {
        project.write(secret, "TOKEN=hunter2");
        gltf(&format!("../{secret}"));
        for inputs in ["assets", "assets/a.gltf", "assets --root ."] {
            project.run(&format!("build {inputs} -o cache")).exits(1).says("is refused");
        }
    }
    project.build("--read-from shared").exits(0);
    project.build("--check").exits(1).says("\"../shared/a.bin\" is gone or refused");
    project.write("assets/vgeo.toml", "read-from = '..'");
    project.build("--check").exits(0);
    for secret in ["../.env", "../keys.txt"] {
        gltf(secret);
        project.build("").exits(1).says("is refused");
    }
}

#[test]
fn a_rule_accepts_a_warning_by_its_code_without_cooking_again() {
    let project = Project::with(&[]);
    project.textured("assets/oak", "bark.png");
    project.textured("assets/elm", "bark.png");
    let run = project.build("").exits(0).says("[missing-texture]");
    assert_eq!(run.json["assets"][0]["warning_codes"], json!(["missing-texture"]));

    project.write(
        "assets/vgeo.toml",
        "accept = 'skinned'\n[[rule]]\nmatch = 'elm.*'\naccept = ['missing-texture']",
    );
    let run = project.build("--strict").exits(1);
    assert_eq!([run.with("cached"), run.with("failed")], [["elm.obj"], ["oak.obj"]]);
    let elm = &run.json["assets"][0];
    assert!(elm["warnings"] == json!([]) && elm["accepted_warnings"][0].is_string(), "{elm}");

    let run = project.build("--strict --accept blended,missing-texture");
    assert!(!run.stderr.contains("warning") && run.cooked().is_empty());
    project.build("--accept missing").exits(2).says("missing-texture");
}

#[test]
fn an_asset_over_any_budget_fails_whether_it_is_cooked_or_cached() {
    let project = Project::with(&["assets/plain.obj"]);
    project.textured("assets/oak", "bark.png");
    project.image("assets/bark.png", 1);
    project.write("assets/vgeo.toml", "[budget]\ntexture-bytes = 0");
    assert_eq!(project.build("").exits(1).says("`texture-bytes` is").with("failed"), ["oak.obj"]);
    assert_eq!(project.listed("cache"), ["plain.obj"]);

    project.write(
        "assets/vgeo.toml",
        "[budget]\ntexture-bytes = 0\n[[rule]]\nmatch = 'oak.obj'\nbudget.texture-bytes = '1 MiB'",
    );
    assert_eq!(project.build("").cooked(), ["oak.obj"]);
    let costs = project.run(&format!("inspect {}", project.cooked("oak.obj").display())).json;
    for key in ["bytes", "texture-bytes", "pinned-bytes", "root-triangles"] {
        let cost = costs[key.replace('-', "_")].as_u64().unwrap();
        let limit = |most| {
            project.write(
                "assets/vgeo.toml",
                format!("[[rule]]\nmatch = 'oak.obj'\nbudget.{key} = {most}"),
            )
        };
        limit(cost - 1);
        project.build("--check").exits(1).says(key);
        project.build("").exits(1).says(key);
        limit(cost);
        assert!(project.build("").cooked().is_empty());
    }
}
