//! `manifest.json`.

use vgeo_format::{ContentHash, Manifest, ManifestError};

fn naming(file: &str) -> Result<Manifest, ManifestError> {
    let entry = serde_json::json!({ "file": file, "content_hash": ContentHash::of(b""), "key": 7 });
    Manifest::from_json(
        serde_json::json!({ "assets": { "a/rock.obj": entry } }).to_string().as_bytes(),
    )
}

#[test]
fn a_source_is_found_however_its_path_is_typed() {
    let manifest = naming("a/rock.obj.12.vgeo").unwrap();
    for path in ["a/rock.obj", "./a/rock.obj", "a\\rock.obj"] {
        assert_eq!(manifest.find(path).unwrap().file, "a/rock.obj.12.vgeo");
    }
    assert!(manifest.find("rock.obj").is_none());
}

#[test]
fn the_keys_of_the_cooker_survive() {
    let again = Manifest::from_json(naming("x.vgeo").unwrap().to_json().as_bytes()).unwrap();
    assert_eq!(again.assets["a/rock.obj"].cooker["key"], 7);
}

#[test]
fn a_file_outside_the_folder_is_refused() {
    for file in ["../x.vgeo", "a/../../x.vgeo", "/x.vgeo", ""] {
        assert!(matches!(naming(file), Err(ManifestError::Escapes(_))), "{file}");
    }
}
