//! `inspect`, `verify` and `export`, run as a user runs them.

use serde_json::{Value, json};
use std::fs;
use std::process::Command;

struct Cache {
    folder: tempfile::TempDir,
    file: String,
}

impl Cache {
    /// A quad of 2 by 1, cooked at ten times its size.
    fn new() -> Self {
        let mut cache = Self { folder: tempfile::tempdir().unwrap(), file: String::new() };
        let quad = "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nf 1 2 3 4\n";
        fs::write(cache.folder.path().join("quad.obj"), quad).unwrap();
        let built = cache.json("build quad.obj -o cache --scale 10", 0);
        cache.file = format!("cache/{}", built["assets"][0]["file"].as_str().unwrap());
        cache
    }

    /// Stdout and stderr. `FILE` stands for the cooked file.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vgeo-cook"));
        command.args(line.replace("FILE", &self.file).split(' ')).current_dir(self.folder.path());
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}: {err}");
        (out, err)
    }

    #[track_caller]
    fn json(&self, line: &str, status: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), status).0).unwrap()
    }
}

#[test]
fn inspect_takes_a_file_or_a_folder() {
    let cache = Cache::new();
    let file = cache.json("inspect FILE", 0);
    let bytes = fs::metadata(cache.folder.path().join(&cache.file)).unwrap().len();
    let expected = json!({
        "format_version": 2, "bytes": bytes, "geometry_bytes": bytes, "root_pages": 1,
        "source_triangles": 2, "scene_triangles": 2,
        "extent": [20.0, 10.0, 0.0], "root_triangles": 2,
        "bounds": { "min": [0.0, 0.0, 0.0], "max": [20.0, 10.0, 0.0] },
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&file[key], value, "{key}");
    }
    let listed = &cache.json("inspect cache", 0)["assets"][0];
    assert_eq!(
        (&listed["source"], &listed["content_hash"]),
        (&json!("quad.obj"), &file["content_hash"])
    );
    assert!(cache.run("inspect FILE", 0).0.contains("level"));
    assert!(cache.run("inspect FILE cache", 0).0.contains("total of 2"));
}

#[test]
fn verify_reads_the_source_with_the_settings_of_the_manifest() {
    let cache = Cache::new();
    let found = cache.json("verify FILE --source quad.obj", 0);
    assert_eq!((&found["ok"], &found["problems"]), (&json!(true), &json!([])));
    assert!(cache.run("verify FILE --source quad.obj --scale 1", 1).1.contains("--scale"));
    assert!(cache.run("verify FILE --source gone.obj", 1).1.contains("gone.obj"));
}

#[test]
fn export_writes_the_file_that_it_reports() {
    let cache = Cache::new();
    let exported = cache.json("export FILE -o out/quad.PLY --error 0.5", 0);
    assert_eq!((&exported["triangles"], &exported["error_kind"]), (&json!(2), &json!("bound")));
    let bytes = fs::read(cache.folder.path().join("out/quad.PLY")).unwrap();
    assert!(bytes.starts_with(
        b"ply\nformat binary_little_endian 1.0\nelement vertex 4\nproperty float x\n"
    ));
    cache.run("export FILE -o quad.glb --meshopt --max-texture-size 512", 0);
    cache.run("export FILE -o quad.ply --meshopt", 2);
    cache.run("export FILE -o quad.obj", 2);
    cache.run("export FILE -o quad.glb --triangles 5 --error 1", 2);
}

#[test]
fn a_damaged_or_foreign_file_gets_one_line_and_leaves_no_output() {
    let cache = Cache::new();
    let path = cache.folder.path().join(&cache.file);
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(path, bytes).unwrap();
    let message = format!("error: {}: page 0 fails its checksum; cook it again\n", cache.file);
    assert_eq!(cache.run("verify FILE", 1).1, message);
    assert_eq!(cache.json("verify cache", 1)["ok"], false);
    assert_eq!(cache.run("export FILE -o out/quad.glb", 1).1, message);
    assert_eq!(fs::read_dir(cache.folder.path().join("out")).unwrap().count(), 0);
    fs::write(cache.folder.path().join("other.vgeo"), "another product's").unwrap();
    assert!(cache.run("inspect other.vgeo", 1).1.contains("other.vgeo: not a file cooked by"));
    for line in ["inspect quad.obj", "verify quad.obj", "export quad.obj -o a.glb", "inspect out"] {
        assert!(cache.run(line, 1).1.contains("cook it first, with `vgeo-cook build "), "{line}");
    }
    assert_eq!(cache.json("inspect gone.vgeo", 1)["ok"], false);
}
