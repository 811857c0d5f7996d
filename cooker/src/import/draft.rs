//! What every format's reader is given, and what it hands back.

use std::collections::HashMap;

use vgeo_format::MaterialRecord;

use super::error::ImportError;
use crate::{Image, Material, Mesh, Monitor, Node, Scene, Settings, WarningCode};

/// A warning names this many things, and counts the rest.
const MAX_NAMES: usize = 100;

pub struct Job<'a> {
    /// The source's file name without its extension, for parts that have no name.
    pub name: String,
    pub settings: &'a Settings,
    pub monitor: &'a dyn Monitor,
}

impl Job<'_> {
    pub fn warn(&self, code: WarningCode, message: String) {
        self.monitor.warn_with_code(code, message);
    }

    /// One warning for all of `names`, if there are any.
    pub fn warn_of(
        &self,
        code: WarningCode,
        what: &str,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        let mut names: Vec<_> =
            names.into_iter().map(|name| format!("{:?}", name.as_ref())).collect();
        names.sort();
        names.dedup();
        if names.len() > MAX_NAMES {
            let more = names.drain(MAX_NAMES..).count();
            names.push(format!("and {more} more"));
        }
        if !names.is_empty() {
            self.warn(code, format!("{what}: {}", names.join(", ")));
        }
    }

    /// Nothing animates once it is cooked.
    pub fn warn_of_poses<S: AsRef<str>>(
        &self,
        skinned: impl IntoIterator<Item = S>,
        morphing: impl IntoIterator<Item = S>,
    ) {
        self.warn_of(
            WarningCode::Skinned,
            "skinned meshes are frozen in the pose of their joints",
            skinned,
        );
        self.warn_of(
            WarningCode::Morphing,
            "meshes with morph targets are frozen at their default weights",
            morphing,
        );
    }

    pub fn warn_of_points_and_lines(&self, count: usize) {
        if count > 0 {
            self.warn(
                WarningCode::NotTriangles,
                format!("points and lines are left out ({count} of them)"),
            );
        }
    }
}

/// A scene whose images have not been read: its texture slots index `pictures`.
#[derive(Default)]
pub struct Draft {
    pub scene: Scene,
    pub pictures: Vec<Picture>,
    numbers: HashMap<Picture, u32>,
    /// The images that the source itself holds.
    pub embedded: Vec<Image>,
    /// The materials that the source draws with transparency.
    pub blended: Vec<u32>,
    /// The names of the nodes that lost their mesh because the source hides them.
    pub hidden: Vec<String>,
}

/// Where a texture comes from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Picture {
    File(String),
    /// Indexes [`Draft::embedded`].
    Embedded(usize),
    /// A normal map or a height map; only its content tells which.
    Bump(Box<Picture>),
    /// Grey maps, to be packed into one.
    RoughnessAndMetalness([Option<Box<Picture>>; 2]),
    /// One of the two textures of the equivalent metallic-roughness material.
    SpecularGlossiness {
        is_base_color: bool,
        diffuse: Option<Box<Picture>>,
        specular_glossiness: Option<Box<Picture>>,
        /// The bits of the two textures' factors.
        factors: [[u32; 4]; 2],
    },
}

impl Picture {
    /// The files and embedded images that it is made from.
    pub fn leaves(&mut self) -> Vec<&mut Self> {
        let children = match self {
            Self::File(_) | Self::Embedded(_) => return vec![self],
            Self::Bump(picture) => return picture.leaves(),
            Self::RoughnessAndMetalness([roughness, metalness]) => [roughness, metalness],
            Self::SpecularGlossiness { diffuse, specular_glossiness, .. } => {
                [diffuse, specular_glossiness]
            }
        };
        children.into_iter().flatten().flat_map(|picture| picture.leaves()).collect()
    }
}

impl Draft {
    /// With a node for each mesh.
    pub fn of_meshes(meshes: Vec<Mesh>) -> Self {
        let node = |(mesh, index): (&Mesh, u32)| Node {
            name: mesh.name.clone(),
            mesh: Some(index),
            ..Node::default()
        };
        let nodes = meshes.iter().zip(0..).map(node).collect();
        Self { scene: Scene { meshes, nodes, ..Scene::default() }, ..Self::default() }
    }

    pub fn embed(&mut self, image: Image) -> Picture {
        self.embedded.push(image);
        Picture::Embedded(self.embedded.len() - 1)
    }

    pub fn add_picture(&mut self, picture: Picture) -> u32 {
        *self.numbers.entry(picture).or_insert_with_key(|picture| {
            self.pictures.push(picture.clone());
            self.pictures.len() as u32 - 1
        })
    }
}

/// For formats that do not say which sides show: the tools that write them draw both.
pub fn two_sided_material(name: &str) -> Material {
    let record = MaterialRecord { flags: MaterialRecord::TWO_SIDED, ..MaterialRecord::default() };
    Material { name: name.into(), record }
}

pub fn point_cloud(points: usize) -> ImportError {
    ImportError::NoTriangles(format!(
        "it is a point cloud of {points} points; reconstruct a surface from it first"
    ))
}
