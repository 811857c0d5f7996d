//! What the importers produce and the cooker consumes.

use glam::{DVec3, Vec2, Vec3, Vec4};
pub use vgeo_format::Node;
use vgeo_format::{MaterialRecord, TextureRole};

/// Meshes, and the nodes that place them.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Each is cooked once, however many nodes use it.
    pub meshes: Vec<Mesh>,
    /// A parent comes before its children. When this is empty, each mesh is placed once, unmoved.
    pub nodes: Vec<Node>,
    /// When this is empty, every triangle has the default material.
    pub materials: Vec<Material>,
    /// What the materials' texture slots index.
    pub images: Vec<Image>,
}

impl From<Mesh> for Scene {
    /// One mesh, placed once.
    fn from(mesh: Mesh) -> Self {
        let node = Node { name: mesh.name.clone(), mesh: Some(0), ..Default::default() };
        Self { meshes: vec![mesh], nodes: vec![node], ..Default::default() }
    }
}

/// Indexed triangles. A vertex attribute is empty or has one value for each position.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    /// The name that the source gave it.
    pub name: String,
    /// Added to every position, so that survey coordinates keep their detail.
    pub origin: DVec3,
    /// Positions, which need not be welded.
    pub positions: Vec<Vec3>,
    /// Generated where empty or zero.
    pub normals: Vec<Vec3>,
    /// Generated where empty and a normal texture needs them; `w` is the bitangent's sign.
    pub tangents: Vec<Vec4>,
    /// Two UV sets, with v running down as in glTF.
    pub uvs: [Vec<Vec2>; 2],
    /// sRGB colours with linear alpha.
    pub colors: Vec<[u8; 4]>,
    /// Counter-clockwise triangles.
    pub triangles: Vec<[u32; 3]>,
    /// An index into [`Scene::materials`] for each triangle; one index for all; or empty for 0.
    pub materials: Vec<u32>,
    /// Empty, or for each triangle its group: generated normals are smooth within a group, and
    /// flat in group 0.
    pub smoothing_groups: Vec<u32>,
}

impl Mesh {
    /// The most triangles that a mesh may have. Its corners are numbered in 32 bits, with room for
    /// those that cleaning adds.
    pub const MAX_TRIANGLES: usize = 1 << 30;

    /// The material of one triangle.
    pub fn material_of(&self, triangle: usize) -> u32 {
        self.materials.get(triangle).or(self.materials.first()).copied().unwrap_or(0)
    }

    /// The normal of one triangle, as long as twice its area.
    pub(crate) fn area_normal(&self, triangle: usize) -> DVec3 {
        let [a, b, c] = self.triangles[triangle].map(|v| self.positions[v as usize].as_dvec3());
        (b - a).cross(c - a)
    }
}

/// A named material, whose texture slots index [`Scene::images`].
#[derive(Clone, Debug, Default)]
pub struct Material {
    /// The name that the source gave it.
    pub name: String,
    /// Its factors and slots. The mask slot is set only for a separate opacity map; otherwise a
    /// masked material takes its mask from the alpha of the base colour.
    pub record: MaterialRecord,
}

impl Material {
    /// Empties a slot whose image is missing or cannot be decoded.
    pub(crate) fn lose_texture(&mut self, role: TextureRole) {
        self.record.textures[role as usize] = Default::default();
        // A factor of 1 was meant for the map: alone, it would make the whole surface glow or mirror.
        match role {
            TextureRole::Emissive => self.record.emissive = [0.0; 3],
            TextureRole::MetallicRoughness => self.record.metallic = 0.0,
            _ => {}
        }
    }
}

/// A picture that a material uses. It is decoded only when its texture is cooked.
#[derive(Clone, Debug)]
pub struct Image {
    /// Its file name or label, for messages and as a hint of its format.
    pub name: String,
    /// Its content.
    pub data: ImageData,
}

/// The content of an [`Image`].
#[derive(Clone, Debug)]
pub enum ImageData {
    /// A PNG, JPEG, WebP, KTX2, DDS, OpenEXR, TGA, TIFF or BMP file.
    Encoded(Vec<u8>),
    /// Rows of texels from the top down.
    Rgba8 {
        /// Texels in a row.
        width: u32,
        /// Rows.
        height: u32,
        /// Four bytes a texel.
        texels: Vec<u8>,
    },
}
