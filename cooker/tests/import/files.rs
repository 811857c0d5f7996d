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
