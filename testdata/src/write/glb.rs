//! Binary glTF.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Cursor, Write};
use std::path::Path;

use bytemuck::{Pod, cast_slice};
use glam::Vec3;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::{Kit, Material, Mesh, Model, Spot};

const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// Writes a model to a new GLB file.
pub fn save_glb(model: &Model, path: impl AsRef<Path>) -> io::Result<()> {
    write_glb(model, BufWriter::new(File::create(path)?))
}

/// Writes a model as a GLB of one node, with a primitive for each material.
pub fn write_glb(model: &Model, out: impl Write) -> io::Result<()> {
    write([(&model.mesh, None)], &model.materials, &model.images, out)
}

/// Writes a new GLB file with a node for each mesh, whose instances use `EXT_mesh_gpu_instancing`.
pub fn save_kit(kit: &Kit, path: impl AsRef<Path>) -> io::Result<()> {
    let parts = kit.parts.iter().map(|(mesh, spots)| (mesh, Some(&spots[..])));
    write(parts, &kit.materials, &[], BufWriter::new(File::create(path)?))
}

fn write<'a>(
    parts: impl IntoIterator<Item = (&'a Mesh, Option<&'a [Spot]>)>,
    materials: &[Material],
    images: &[image::RgbaImage],
    mut out: impl Write,
) -> io::Result<()> {
    let (mut buffer, mut meshes, mut nodes) = (Buffer::default(), Vec::new(), Vec::new());
    for (mesh, spots) in parts {
        let mut primitives = Vec::new();
        for (material, part) in split_by_material(mesh) {
            let mut primitive = buffer.primitive(&part);
            if !materials.is_empty() {
                primitive["material"] = json!(material);
            }
            primitives.push(primitive);
        }
        let mut node = json!({ "mesh": meshes.len() });
        if let Some(spots) = spots {
            node["extensions"] = json!({ INSTANCING: buffer.instances(spots) });
        }
        nodes.push(node);
        meshes.push(json!({ "primitives": primitives }));
    }
    let encode = |image: &image::RgbaImage| {
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, image::ImageFormat::Png).map(|()| png.into_inner())
    };
    let pngs: Result<Vec<_>, _> = images.par_iter().map(encode).collect();
    let images: Vec<Value> = (pngs.map_err(io::Error::other)?.iter())
        .map(|png| json!({ "bufferView": buffer.view(png), "mimeType": "image/png" }))
        .collect();

    let mut document = json!({
        "asset": { "version": "2.0", "generator": "vgeo-testdata" },
        "scene": 0,
        "scenes": [{ "nodes": Vec::from_iter(0..nodes.len()) }],
        "nodes": nodes,
        "meshes": meshes,
        "buffers": [{ "byteLength": buffer.bytes.len() }],
        "bufferViews": buffer.views,
        "accessors": buffer.accessors,
    });
    // glTF forbids empty lists.
    if nodes.iter().any(|node| node.get("extensions").is_some()) {
        document["extensionsUsed"] = json!([INSTANCING]);
    }
    if !materials.is_empty() {
        document["materials"] = materials.iter().map(material).collect();
    }
    if !images.is_empty() {
        document["textures"] = (0..images.len()).map(|image| json!({ "source": image })).collect();
        document["images"] = images.into();
    }
    let mut text = serde_json::to_vec(&document)?;
    text.resize(text.len().next_multiple_of(4), b' ');

    let length = u32::try_from(28 + text.len() + buffer.bytes.len())
        .map_err(|_| io::Error::other("a GLB holds at most 4 GiB; write a PLY"))?;
    out.write_all([*b"glTF", 2u32.to_le_bytes(), length.to_le_bytes()].as_flattened())?;
    for (kind, chunk) in [(b"JSON", &text), (b"BIN\0", &buffer.bytes)] {
        out.write_all(&(chunk.len() as u32).to_le_bytes())?;
        out.write_all(kind)?;
        out.write_all(chunk)?;
    }
    out.flush()
}

/// Each material's triangles, with only the vertices that they use.
fn split_by_material(mesh: &Mesh) -> impl Iterator<Item = (u32, Mesh)> {
    let mut parts = BTreeMap::<u32, Vec<[u32; 3]>>::new();
    for (index, &triangle) in mesh.triangles.iter().enumerate() {
        parts.entry(mesh.materials.get(index).copied().unwrap_or(0)).or_default().push(triangle);
    }
    let mut renumbered = vec![u32::MAX; mesh.positions.len()];
    parts.into_iter().map(move |(material, mut triangles)| {
        let mut vertices = Vec::new();
        for corner in triangles.as_flattened_mut() {
            let number = &mut renumbered[*corner as usize];
            if vertices.get(*number as usize) != Some(corner) {
                *number = vertices.len() as u32;
                vertices.push(*corner);
            }
            *corner = *number;
        }
        (material, mesh.gather(&vertices, triangles))
    })
}

fn material(material: &Material) -> Value {
    let mut value = json!({
        "name": material.name,
        "doubleSided": material.two_sided,
        "alphaMode": if material.masked { "MASK" } else { "OPAQUE" },
        "pbrMetallicRoughness": {
            "baseColorFactor": Vec3::from(material.base_color).extend(1.0).to_array(),
            "metallicFactor": material.metallic,
            "roughnessFactor": material.roughness,
        },
    });
    if let Some(index) = material.base_color_image {
        value["pbrMetallicRoughness"]["baseColorTexture"] = json!({ "index": index });
    }
    if let Some(index) = material.normal_image {
        value["normalTexture"] = json!({ "index": index });
    }
    value
}

/// glTF's vertex colours are linear.
fn linear([r, g, b, a]: [u8; 4]) -> [u16; 4] {
    let decode = |byte: u8| match f32::from(byte) / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    };
    [decode(r), decode(g), decode(b), f32::from(a) / 255.0].map(|v| (v * 65535.0 + 0.5) as u16)
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Buffer {
    fn view(&mut self, bytes: &[u8]) -> usize {
        let offset = self.bytes.len();
        self.views.push(json!({ "buffer": 0, "byteOffset": offset, "byteLength": bytes.len() }));
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.views.len() - 1
    }

    fn accessor<T: Pod>(&mut self, values: &[T], kind: &str, component: u32) -> usize {
        let view = self.view(cast_slice(values));
        self.accessors.push(json!({
            "bufferView": view,
            "count": values.len(),
            "type": kind,
            "componentType": component,
            "normalized": component == UNSIGNED_SHORT,
        }));
        self.accessors.len() - 1
    }

    fn instances(&mut self, spots: &[Spot]) -> Value {
        let translations = Vec::from_iter(spots.iter().map(|spot| spot.translation));
        let rotations = Vec::from_iter(spots.iter().map(|spot| spot.rotation));
        let scales = Vec::from_iter(spots.iter().map(|spot| Vec3::splat(spot.scale)));
        json!({ "attributes": {
            "TRANSLATION": self.accessor(&translations, "VEC3", FLOAT),
            "ROTATION": self.accessor(&rotations, "VEC4", FLOAT),
            "SCALE": self.accessor(&scales, "VEC3", FLOAT),
        } })
    }

    fn primitive(&mut self, mesh: &Mesh) -> Value {
        let positions = self.accessor(&mesh.positions, "VEC3", FLOAT);
        let (min, max) = mesh.bounds();
        self.accessors[positions]["min"] = json!(min.to_array());
        self.accessors[positions]["max"] = json!(max.to_array());
        let mut attributes = json!({ "POSITION": positions });
        if !mesh.normals.is_empty() {
            attributes["NORMAL"] = self.accessor(&mesh.normals, "VEC3", FLOAT).into();
        }
        if !mesh.uvs.is_empty() {
            attributes["TEXCOORD_0"] = self.accessor(&mesh.uvs, "VEC2", FLOAT).into();
        }
        if !mesh.colors.is_empty() {
            let colors: Vec<_> = mesh.colors.par_iter().copied().map(linear).collect();
            attributes["COLOR_0"] = self.accessor(&colors, "VEC4", UNSIGNED_SHORT).into();
        }
        let indices = self.accessor(mesh.triangles.as_flattened(), "SCALAR", UNSIGNED_INT);
        json!({ "attributes": attributes, "indices": indices })
    }
}
