//! Binary glTF 2.0.

use super::buffer::{Buffer, MESHOPT};
use super::materials::Materials;
use super::primitive::Primitive;
use super::{ExportError, ExportOptions};
use crate::import::color::linear_from_srgb;
use glam::{DVec3, Vec2, Vec3};
use serde_json::{Value, json};
use std::io::Write;
use vgeo_format::Reader;

pub const TOO_LARGE: ExportError = ExportError::TooLarge("the 4 GiB of a GLB file");

/// Writes a node for each mesh, moved by `offset`, that holds all the mesh's instances. Returns
/// warnings.
pub fn write(
    primitives: &[Primitive],
    reader: &Reader,
    offset: DVec3,
    options: &ExportOptions,
    output: &mut dyn Write,
) -> Result<Vec<String>, ExportError> {
    let materials = Materials::of(reader.tables(), options.textures);
    let mut buffer = Buffer::default();
    buffer.is_compressed = options.meshopt;
    let (mut meshes, mut nodes) = (Vec::new(), Vec::new());
    for parts in primitives.chunk_by(|a, b| a.mesh == b.mesh) {
        let name = &reader.tables().mesh_names[parts[0].mesh as usize];
        let add = |part| add_primitive(&mut buffer, part, &materials);
        let parts = parts.iter().map(add).collect::<Result<Vec<_>, _>>()?;
        nodes.push(json!({ "name": name, "mesh": meshes.len(), "translation": offset.to_array() }));
        meshes.push(json!({ "name": name, "primitives": parts }));
    }
    let images = super::images::encode(
        reader,
        &materials.images,
        options.max_texture_size.unwrap_or(u32::MAX),
    )?;
    let image = |(mime, bytes)| json!({ "mimeType": mime, "bufferView": buffer.add_image(bytes) });
    let images: Vec<_> = images.into_iter().map(image).collect();

    let mut buffers = vec![json!({ "byteLength": buffer.bytes })];
    let mut required = Vec::new();
    if options.meshopt {
        buffers.push(json!({ "byteLength": buffer.decoded_bytes, "extensions": { MESHOPT: { "fallback": true } } }));
        required.extend([MESHOPT, "KHR_mesh_quantization"]);
    }
    let mut document = json!({
        "asset": { "version": "2.0", "generator": "vgeo-cook" },
        "extensionsUsed": Vec::from_iter(materials.extensions.iter().chain(&required)),
        "extensionsRequired": required,
        "scene": 0,
        "scenes": [{ "nodes": (0..nodes.len()).collect::<Vec<_>>() }],
        "nodes": nodes,
        "meshes": meshes,
        "materials": materials.json,
        "textures": materials.textures,
        "samplers": materials.samplers,
        "images": images,
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": buffers,
    });
    if let Value::Object(lists) = &mut document {
        // glTF allows no empty list.
        lists.retain(|_, list| list.as_array().is_none_or(|list| !list.is_empty()));
    }
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');

    let total = u32::try_from(28 + text.len() as u64 + buffer.bytes).map_err(|_| TOO_LARGE)?;
    let [two, total, text_bytes, buffer_bytes] =
        [2, total, text.len() as u32, buffer.bytes as u32].map(u32::to_le_bytes);
    output.write_all([*b"glTF", two, total, text_bytes, *b"JSON"].as_flattened())?;
    output.write_all(&text)?;
    output.write_all([buffer_bytes, *b"BIN\0"].as_flattened())?;
    buffer.write(output)?;
    Ok(materials.warnings)
}

fn add_primitive<'a>(
    buffer: &mut Buffer<'a>,
    primitive: &'a Primitive,
    materials: &Materials,
) -> Result<Value, ExportError> {
    let count = primitive.vertex_count();
    let positions = || primitive.positions().map(|position| position.as_vec3());
    let position = buffer.add_floats(count, positions())?;
    let (min, max) =
        positions().fold((Vec3::MAX, Vec3::MIN), |(min, max), at| (min.min(at), max.max(at)));
    buffer.accessors[position]["min"] = json!(min.to_array());
    buffer.accessors[position]["max"] = json!(max.to_array());

    let mut attributes = json!({ "POSITION": position });
    attributes["NORMAL"] =
        buffer.add_directions(count, primitive.normals().map(|it| it.to_array()))?.into();
    if let Some(tangents) = primitive.tangents() {
        attributes["TANGENT"] =
            buffer.add_directions(count, tangents.map(|it| it.to_array()))?.into();
    }
    // glTF allows no gap in the numbers of the sets, and a texture must have the one that it reads.
    let held = (0..2).rposition(|set| primitive.uvs(set).is_some()).map_or(0, |last| last + 1);
    for set in 0..held.max(materials.uv_sets[primitive.material() as usize]) {
        let accessor = match primitive.uvs(set) {
            Some(uvs) => buffer.add_floats(count, uvs),
            None => buffer.add_floats(count, std::iter::repeat_n(Vec2::ZERO, count as usize)),
        };
        attributes[format!("TEXCOORD_{set}")] = accessor?.into();
    }
    if let Some(colors) = primitive.colors() {
        attributes["COLOR_0"] = buffer.add_colors(count, colors.map(linear_color))?.into();
    }
    let indices = buffer.add_indices(
        3 * primitive.triangle_count(),
        count,
        primitive.triangles().flatten(),
    )?;
    Ok(json!({ "attributes": attributes, "indices": indices, "material": primitive.material() }))
}

/// In 16 bits, which tell all sRGB bytes apart.
fn linear_color([red, green, blue, alpha]: [u8; 4]) -> [u16; 4] {
    static LINEAR: std::sync::LazyLock<[u16; 256]> = std::sync::LazyLock::new(|| {
        std::array::from_fn(|byte| (linear_from_srgb(byte as f32 / 255.0) * 65535.0).round() as u16)
    });
    let [red, green, blue] = [red, green, blue].map(|byte| LINEAR[usize::from(byte)]);
    [red, green, blue, u16::from(alpha) * 257]
}
