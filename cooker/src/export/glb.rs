//! Binary glTF 2.0.

use super::ExportError;
use super::primitive::Primitive;
use bytemuck::Pod;
use glam::{DVec3, Vec3};
use serde_json::{Value, json};
use std::io::{self, Write};
use vgeo_format::{MaterialRecord, Tables};

const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// The binary chunk, laid out before any of it is made.
#[derive(Default)]
struct Buffer<'a> {
    bytes: u64,
    views: Vec<Value>,
    accessors: Vec<Value>,
    fills: Vec<Fill<'a>>,
}

impl<'a> Buffer<'a> {
    /// Adds an accessor of indices, or of vectors of floats, and returns its index.
    fn add<T: Pod>(&mut self, count: u64, mut values: impl Iterator<Item = T> + 'a) -> usize {
        let (kind, component, target) = match size_of::<T>() / 4 {
            1 => ("SCALAR".into(), UNSIGNED_INT, ELEMENT_ARRAY_BUFFER),
            floats => (format!("VEC{floats}"), FLOAT, ARRAY_BUFFER),
        };
        let (index, bytes) = (self.views.len(), count * size_of::<T>() as u64);
        self.views.push(json!({
            "buffer": 0, "byteOffset": self.bytes, "byteLength": bytes, "target": target,
        }));
        self.accessors.push(json!({
            "bufferView": index, "componentType": component, "count": count, "type": kind,
        }));
        self.fills.push(Box::new(move |output| {
            values.try_for_each(|value| output.write_all(bytemuck::bytes_of(&value)))
        }));
        self.bytes += bytes;
        index
    }

    fn add_primitive(&mut self, primitive: &'a Primitive) -> Value {
        let count = primitive.vertex_count();
        let positions = || primitive.positions().map(|position| position.as_vec3());
        let position = self.add(count, positions());
        self.accessors[position]["min"] = json!(positions().fold(Vec3::MAX, Vec3::min).to_array());
        self.accessors[position]["max"] = json!(positions().fold(Vec3::MIN, Vec3::max).to_array());
        let mut attributes = json!({ "POSITION": position });
        attributes["NORMAL"] = self.add(count, primitive.normals()).into();
        if let Some(tangents) = primitive.tangents() {
            attributes["TANGENT"] = self.add(count, tangents).into();
        }
        // glTF allows no gap in the numbers of the sets.
        for (set, uvs) in (0..2).filter_map(|set| primitive.uvs(set)).enumerate() {
            attributes[format!("TEXCOORD_{set}")] = self.add(count, uvs).into();
        }
        if let Some(colors) = primitive.colors() {
            attributes["COLOR_0"] = self.add(count, colors.map(linear_color)).into();
        }
        let indices = self.add(3 * primitive.triangle_count(), primitive.triangles().flatten());
        json!({ "attributes": attributes, "indices": indices, "material": primitive.material() })
    }
}

fn linear_color(color: [u8; 4]) -> [f32; 4] {
    let [r, g, b, alpha] = color.map(|byte| f32::from(byte) / 255.0);
    let linear = |v: f32| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) };
    [linear(r), linear(g), linear(b), alpha]
}

fn material((record, name): (&MaterialRecord, &String)) -> Value {
    let unit = |value: f32| value.clamp(0.0, 1.0);
    json!({
        "name": name,
        "pbrMetallicRoughness": {
            "baseColorFactor": record.base_color.map(unit),
            "metallicFactor": unit(record.metallic),
            "roughnessFactor": unit(record.roughness),
        },
        "doubleSided": record.flags & MaterialRecord::TWO_SIDED != 0,
    })
}

/// Writes a node for each mesh, moved by `offset`, that holds all the mesh's instances.
pub fn write(
    primitives: &[Primitive],
    tables: &Tables,
    offset: DVec3,
    output: &mut dyn Write,
) -> Result<(), ExportError> {
    let mut buffer = Buffer::default();
    let (mut meshes, mut nodes) = (Vec::new(), Vec::new());
    for parts in primitives.chunk_by(|a, b| a.mesh == b.mesh) {
        let name = &tables.mesh_names[parts[0].mesh as usize];
        let parts: Vec<_> = parts.iter().map(|part| buffer.add_primitive(part)).collect();
        nodes.push(json!({ "name": name, "mesh": meshes.len(), "translation": offset.to_array() }));
        meshes.push(json!({ "name": name, "primitives": parts }));
    }
    let materials: Vec<_> =
        tables.materials.iter().zip(&tables.material_names).map(material).collect();
    let document = json!({
        "asset": { "version": "2.0", "generator": "vgeo-cook" },
        "scene": 0,
        "scenes": [{ "nodes": (0..nodes.len()).collect::<Vec<_>>() }],
        "nodes": nodes,
        "meshes": meshes,
        "materials": materials,
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{ "byteLength": buffer.bytes }],
    });
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');

    let total = u32::try_from(28 + text.len() as u64 + buffer.bytes)
        .map_err(|_| ExportError::TooLarge("the 4 GiB of a GLB file"))?;
    let [two, total, text_bytes, buffer_bytes] =
        [2, total, text.len() as u32, buffer.bytes as u32].map(u32::to_le_bytes);
    output.write_all([*b"glTF", two, total, text_bytes, *b"JSON"].as_flattened())?;
    output.write_all(&text)?;
    output.write_all([buffer_bytes, *b"BIN\0"].as_flattened())?;
    Ok(buffer.fills.into_iter().try_for_each(|fill| fill(output))?)
}
