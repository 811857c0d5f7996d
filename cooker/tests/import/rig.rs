//! Loading test files and looking at the scenes.

use std::path::PathBuf;
use std::sync::Mutex;

use glam::{DAffine3, DVec3};
use vgeo_cook::format::{MaterialRecord, TextureRole};
use vgeo_cook::import::{self, Access, Format, ImportError, Reference};
use vgeo_cook::{Image, Monitor, Scene, Settings};

#[derive(Default)]
pub struct Warnings(pub Mutex<Vec<String>>);

impl Monitor for Warnings {
    fn warn(&self, message: String) {
        self.0.lock().unwrap().push(message);
    }
}

#[derive(Debug)]
pub struct Loaded {
    pub scene: Scene,
    pub warnings: Vec<String>,
    pub references: Vec<Reference>,
}

pub fn try_load(format: Format, bytes: impl AsRef<[u8]>) -> Result<Loaded, ImportError> {
    let warnings = Warnings::default();
    let scene = import::load_bytes(bytes.as_ref(), format, &Settings::default(), &warnings)?;
    Ok(Loaded { scene, warnings: warnings.0.into_inner().unwrap(), references: Vec::new() })
}

#[track_caller]
pub fn load(format: Format, bytes: impl AsRef<[u8]>) -> Loaded {
    try_load(format, bytes).unwrap()
}

#[track_caller]
pub fn assert_refused(format: Format, bytes: impl AsRef<[u8]>, cause: &str) {
    let message = try_load(format, bytes).unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn try_load(
        &self,
        name: &str,
        settings: &Settings,
        access: &Access,
    ) -> Result<Loaded, ImportError> {
        let warnings = Warnings::default();
        let import::Imported { scene, references } =
            import::load(&self.path(name), settings, access, &warnings)?;
        Ok(Loaded { scene, warnings: warnings.0.into_inner().unwrap(), references })
    }

    #[track_caller]
    pub fn load(&self, name: &str) -> Loaded {
        self.try_load(name, &Settings::default(), &Access::default()).unwrap()
    }
}

/// One row of texels.
pub fn png(texels: &[[u8; 4]]) -> Vec<u8> {
    let image = image::RgbaImage::from_raw(texels.len() as u32, 1, texels.concat()).unwrap();
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Every triangle of every instance, in world space.
pub fn world_triangles(scene: &Scene) -> Vec<[DVec3; 3]> {
    let mut transforms: Vec<DAffine3> = Vec::new();
    let mut triangles = Vec::new();
    for node in &scene.nodes {
        let world_from_parent =
            node.parent.map_or(DAffine3::IDENTITY, |at| transforms[at as usize]);
        let world_from_node = world_from_parent * node.parent_from_node;
        transforms.push(world_from_node);
        let Some(mesh) = node.mesh.map(|mesh| &scene.meshes[mesh as usize]) else { continue };
        let corner = |at: u32| {
            world_from_node.transform_point3(mesh.origin + mesh.positions[at as usize].as_dvec3())
        };
        triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(corner)));
    }
    triangles
}

impl Loaded {
    pub fn triangles(&self) -> Vec<[[f64; 3]; 3]> {
        world_triangles(&self.scene).iter().map(|corners| corners.map(DVec3::into)).collect()
    }

    /// One attribute of the first mesh at each corner.
    pub fn at_corners<T: Copy>(&self, attribute: impl Fn(&vgeo_cook::Mesh) -> &Vec<T>) -> Vec<T> {
        let mesh = &self.scene.meshes[0];
        mesh.triangles.as_flattened().iter().map(|&at| attribute(mesh)[at as usize]).collect()
    }

    pub fn node_names(&self) -> Vec<&str> {
        self.scene.nodes.iter().map(|node| node.name.as_str()).collect()
    }

    pub fn material(&self, index: usize) -> &MaterialRecord {
        &self.scene.materials[index].record
    }

    pub fn image(&self, material: usize, role: TextureRole) -> Option<&Image> {
        self.scene.images.get(self.material(material).textures[role as usize].texture as usize)
    }

    pub fn image_name(&self, material: usize, role: TextureRole) -> Option<&str> {
        self.image(material, role).map(|image| image.name.as_str())
    }

    /// There is one warning for each entry, and it holds all of the entry's words.
    #[track_caller]
    pub fn assert_warnings(&self, expected: &[&[&str]]) {
        assert_eq!(self.warnings.len(), expected.len(), "{:#?}", self.warnings);
        for words in expected {
            let says_all = |warning: &String| words.iter().all(|word| warning.contains(word));
            assert!(
                self.warnings.iter().any(says_all),
                "none of {:#?} says {words:?}",
                self.warnings
            );
        }
    }
}

pub const TRIANGLE: [[f64; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
pub const OBJ_VERTICES: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n";
