//! Which files a source may read.

use std::path::Path;

use vgeo_cook::Settings;
use vgeo_cook::format::ContentHash;
use vgeo_cook::import::{self, Access, Format, ImportError, Kind};

use crate::gltf::File;
use crate::rig::{Folder, OBJ_VERTICES, TRIANGLE, png};

fn load_with_buffer(folder: &Folder, uri: &str, access: &Access) -> Result<(), ImportError> {
    folder.write("assets/models/a.gltf", File::new().gltf(uri));
    let loaded = folder.try_load("assets/models/a.gltf", &Settings::default(), access)?;
    assert_eq!(loaded.triangles(), [TRIANGLE]);
    Ok(())
}

fn textured(texture: &str) -> Folder {
    let folder = Folder::new();
    folder.write("models/a.obj", format!("{OBJ_VERTICES}f 1/1 2/2 3/3"));
    folder.write("models/a.mtl", format!("newmtl m\nmap_Kd {texture}"));
    folder
}

#[test]
fn a_buffer_is_read_only_from_allowed_folders() {
    let folder = Folder::new();
    for name in [
        "assets/models/my data.bin",
        "assets/models/50%25.bin",
        "assets/shared.bin",
        "assets/textures/x.png",
        "secret.bin",
    ] {
        folder.write(name, File::new().binary);
    }
    let (own, inputs) = (Access::default(), Access::new([folder.path("assets")]));
    for uri in ["my%20data.bin", "MY DATA.BIN", "50%25.bin", "C:\\exports\\my data.bin"] {
        load_with_buffer(&folder, uri, &own).unwrap();
    }
    load_with_buffer(&folder, "../shared.bin", &inputs).unwrap();

    let absolute = folder.path("secret.bin").display().to_string();
    let root = Access::new(folder.path("").ancestors().last());
    for (uri, access) in [
        ("../shared.bin", &own),
        ("../textures/x.png", &own),
        ("..%2F..%2Fsecret.bin", &inputs),
        (&absolute, &inputs),
        (&absolute, &root),
    ] {
        assert!(
            matches!(load_with_buffer(&folder, uri, access), Err(ImportError::ForbiddenBuffer(_))),
            "{uri}"
        );
    }
    assert!(matches!(
        load_with_buffer(&folder, "gone.bin", &own),
        Err(ImportError::MissingBuffer(_))
    ));
}

#[test]
fn nothing_hidden_is_read_and_a_library_gives_only_files_of_the_kind() {
    let folder = Folder::new();
    let hidden = ["assets/models/.env", "assets/.git/a.bin", "library/.old/a.bin"];
    for name in hidden.iter().chain(&["library/a.bin", "library/id_rsa"]) {
        folder.write(name, File::new().binary);
    }
    let access = Access::new([folder.path("assets")]).with_libraries([folder.path("library")]);
    load_with_buffer(&folder, "../../library/a.bin", &access).unwrap();
    for name in hidden.iter().chain(&["library/id_rsa"]) {
        let result = load_with_buffer(&folder, &format!("../../{name}"), &access);
        assert!(matches!(result, Err(ImportError::ForbiddenBuffer(_))), "{name}");
    }
    let loaded = textured("../textures/.cache/a.png")
        .write("textures/.cache/a.png", png(&[[1; 4]]))
        .load("models/a.obj");
    loaded.assert_warnings(&[&["refused"]]);

    // Only names below the allowed folder count.
    folder
        .write(".cache/a.gltf", File::new().gltf("a.bin"))
        .write(".cache/a.bin", File::new().binary);
    assert_eq!(folder.load(".cache/a.gltf").triangles(), [TRIANGLE]);
}

#[test]
fn an_image_of_the_same_name_in_another_folder_does_not_pass_for_a_missing_one() {
    let (missing, guess): (&[&[&str]], &[&[&str]]) = (&[&["missing"]], &[&["may be another"]]);
    for (name, file, is_used, warnings) in [
        ("rock/albedo.png", "models/albedo.png", false, missing),
        ("rock/albedo.png", "textures/albedo.png", false, missing),
        ("rock/textures/albedo.png", "models/textures/albedo.png", false, missing),
        ("../moss/albedo.png", "models/albedo.png", false, missing),
        ("../rock/albedo.png", "models/albedo.png", true, guess),
        ("kit/rock/albedo.png", "models/rock/albedo.png", true, guess),
        ("rock/albedo.png", "textures/rock/albedo.png", true, &[]),
        ("textures/albedo.png", "models/albedo.png", true, &[]),
        ("models/textures/albedo.png", "models/textures/albedo.png", true, &[]),
        ("D:/art/rock/albedo.png", "models/albedo.png", true, &[]),
    ] {
        let folder = textured(name);
        let loaded =
            folder.write(file, png(&[[1; 4]])).write("moss/normal.png", "").load("models/a.obj");
        assert_eq!(loaded.scene.images.len(), usize::from(is_used), "{name} {file}");
        loaded.assert_warnings(warnings);
    }

    let two = textured("D:/rock/albedo.png\nmap_Ke D:/moss/albedo.png");
    let loaded = two.write("models/albedo.png", png(&[[1; 4]])).load("models/a.obj");
    loaded.assert_warnings(&[&["D:/rock", "may be another"], &["D:/moss", "may be another"]]);

    // An absolute path that is true wins over a file that has only its name.
    two.write(
        "models/a.mtl",
        format!("newmtl m\nmap_Kd {}", two.path("models/x/y/z/albedo.png").display()),
    );
    let loaded = two.write("models/x/y/z/albedo.png", png(&[[2; 4]])).load("models/a.obj");
    assert_eq!(loaded.references[1].path.as_deref(), Some("x/y/z/albedo.png"));
}

#[test]
fn a_name_in_a_legacy_encoding_is_said_to_be_one() {
    let folder = textured("");
    folder
        .write("models/a.mtl", b"newmtl m\nmap_Kd b\xe9ton.png")
        .write("models/béton.png", png(&[[1; 4]]));
    folder.load("models/a.obj").assert_warnings(&[&["ton.png", "not UTF-8"]]);
}

/// Saves over a file as soon as the import is under way.
struct Saves(std::path::PathBuf);

impl vgeo_cook::Monitor for Saves {
    fn progress(&self, _: vgeo_cook::Stage, _: f32) {
        std::fs::write(&self.0, "v 0").unwrap();
    }
}

// Windows refuses to cut a mapped file short.
#[cfg(unix)]
#[test]
fn saving_over_a_large_source_or_buffer_during_import_is_an_error() {
    let folder = Folder::new();
    let padding = format!("# {}\n", "x".repeat(1000)).repeat(17_000);
    folder.write("a.obj", format!("{OBJ_VERTICES}{padding}f 1 2 3"));
    let mut file = File::new();
    file.binary.resize(17 << 20, 0);
    folder.write("a.gltf", file.gltf("a.bin")).write("a.bin", file.binary);
    for (source, saved, message) in
        [("a.obj", "a.obj", "it changed"), ("a.gltf", "a.bin", "\"a.bin\" changed")]
    {
        let monitor = Saves(folder.path(saved));
        let result =
            import::load(&folder.path(source), &Settings::default(), &Access::default(), &monitor);
        assert!(result.unwrap_err().to_string().starts_with(message));
    }
}

#[test]
fn a_url_is_never_fetched() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a.bin", server.local_addr().unwrap());
    assert!(matches!(
        load_with_buffer(&Folder::new(), &url, &Access::default()),
        Err(ImportError::RemoteBuffer(_))
    ));
    assert!(server.accept().is_err());
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_the_allowed_folders() {
    let folder = Folder::new();
    folder.write("secret.bin", File::new().binary).write("assets/models/a.gltf", "");
    std::os::unix::fs::symlink(folder.path("secret.bin"), folder.path("assets/models/link.bin"))
        .unwrap();
    assert!(matches!(
        load_with_buffer(&folder, "link.bin", &Access::default()),
        Err(ImportError::ForbiddenBuffer(_))
    ));
}

#[test]
fn an_image_outside_is_read_only_from_a_texture_folder_beside_the_source() {
    let loaded = textured("../textures/bark.png")
        .write("textures/bark.png", png(&[[1; 4]]))
        .load("models/a.obj");
    assert_eq!(loaded.scene.images.len(), 1);
    let loaded =
        textured("../photos/me.png").write("photos/me.png", png(&[[1; 4]])).load("models/a.obj");
    assert_eq!(loaded.scene.images.len(), 0);
    loaded.assert_warnings(&[&["me.png", "refused"]]);
}

#[test]
fn a_reference_finds_a_file_that_appears_later() {
    let folder = textured("Bark.png");
    let is_bark = |reference: &import::Reference| reference.name == "Bark.png";
    let missing = folder.load("models/a.obj").references.into_iter().find(is_bark).unwrap();
    let locate = || missing.locate(&folder.path("models/a.obj"), &Access::default());
    assert_eq!((missing.hash, locate()), (None, None));

    let image = png(&[[1; 4]; 3]);
    folder.write("textures/bark.PNG", &image);
    assert_eq!(locate(), folder.path("textures/bark.PNG").canonicalize().ok());
    let found = folder.load("models/a.obj").references.into_iter().find(is_bark).unwrap();
    assert_eq!(
        (found.path.as_deref(), found.hash),
        (Some("../textures/bark.PNG"), Some(ContentHash::of(&image)))
    );
    let estimate =
        import::estimate(&folder.path("models/a.obj"), &Settings::default(), &Access::default());
    assert_eq!((estimate.triangles, estimate.texture_bytes), (1, 12));
}

#[test]
fn a_converted_texture_stands_in_but_a_pointer_fails() {
    let folder = textured("bark.dds");
    let loaded = folder.write("models/bark.png", png(&[[1; 4]])).load("models/a.obj");
    assert_eq!(loaded.scene.images.len(), 1);
    loaded.assert_warnings(&[&["bark.dds", "bark.png"]]);

    folder.write("models/bark.png", "version https://git-lfs.github.com/spec/v1\n");
    let error =
        folder.try_load("models/a.obj", &Settings::default(), &Access::default()).unwrap_err();
    assert!(error.to_string().starts_with("\"bark.png\" is a Git LFS pointer"));
}

#[test]
fn extensions_are_known_in_any_case() {
    let kinds = ["a.GlB", "a.BLEND", "a.png", "._a.obj"].map(|name| import::kind(Path::new(name)));
    assert_eq!(
        kinds,
        [Kind::Supported(Format::Gltf), Kind::UnsupportedModel, Kind::NotAModel, Kind::NotAModel]
    );
}
