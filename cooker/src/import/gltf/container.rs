//! From the bytes of a `.gltf` or `.glb` file to its document.

use serde_json::Value;

use super::json::Document;
use crate::import::error::{ImportError, Result};
use crate::import::text;

/// Those that a file may require. The ones that only refine shading are named in a warning.
const SUPPORTED: &[&str] = &[
    "CESIUM_RTC",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_lod",
    "MSFT_texture_dds",
];
const REFINEMENTS: &str = "anisotropy clearcoat diffuse_transmission dispersion ior iridescence sheen specular transmission variants volume";

pub fn is_refinement(extension: &str) -> bool {
    extension
        .strip_prefix("KHR_materials_")
        .is_some_and(|name| REFINEMENTS.split(' ').any(|known| known == name))
}

/// The document, and the binary chunk if there is one.
pub fn open(file: &[u8]) -> Result<(Document, Option<&[u8]>)> {
    let (json, binary) = if file.starts_with(b"glTF") { split_glb(file)? } else { (file, None) };
    let json = String::from_utf8_lossy(&json[text::start(json)..]);
    let document = parse(json.trim_end_matches(['\0', '\x1a']))?;
    check_version(&document.asset.version)?;
    let is_unknown = |name: &&String| !SUPPORTED.contains(&name.as_str()) && !is_refinement(name);
    match document.extensions_required.iter().find(is_unknown) {
        Some(name) => Err(ImportError::RequiredExtension(name.clone())),
        None => Ok((document, binary)),
    }
}

fn split_glb(file: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let cut_short = || {
        ImportError::Truncated(format!(
            "the GLB header promises more than the file's {} bytes",
            file.len()
        ))
    };
    let word = |bytes: &[u8], at: usize| {
        Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
    };
    match word(file, 4).ok_or_else(cut_short)? {
        2 => {}
        version => return Err(ImportError::UnsupportedVersion(version.to_string())),
    }
    if word(file, 8).is_none_or(|length| length > file.len()) {
        return Err(cut_short());
    }
    let (mut json, mut binary) = (None, None);
    let mut rest = &file[12..];
    while binary.is_none() && rest.len() >= 8 {
        let split = word(rest, 0).and_then(|length| rest[8..].split_at_checked(length));
        let (content, after) = split.ok_or_else(cut_short)?;
        match &rest[4..8] {
            b"JSON" => json = json.or(Some(content)),
            b"BIN\0" => binary = Some(content),
            _ => {}
        }
        rest = after;
    }
    Ok((
        json.ok_or_else(|| ImportError::Malformed("the GLB file has no JSON chunk".into()))?,
        binary,
    ))
}

fn parse(json: &str) -> Result<Document> {
    let error = match serde_json::from_str(json) {
        Ok(document) => return Ok(document),
        Err(error) => error,
    };
    // A tree of values takes many times the memory, so only the documents that need it get one.
    if let Ok(mut value) = serde_json::from_str::<Value>(json) {
        check_version(value.pointer("/asset/version").unwrap_or(&Value::Null))?;
        normalize(&mut value);
        if let Ok(document) = serde_json::from_value(value) {
            return Ok(document);
        }
    }
    let line = json.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let found = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    Err(if found.starts_with("NaN") || found.starts_with("Infinity") {
        ImportError::NonFinite(format!("in line {} of the JSON", error.line()))
    } else if error.is_eof() {
        ImportError::Truncated(format!("the JSON ends early: {error}"))
    } else {
        ImportError::Malformed(format!("not valid glTF: {error}"))
    })
}

/// Scripts write `null` for a property that they leave out, and `3.0` for an integer.
fn normalize(value: &mut Value) {
    match value {
        Value::Object(properties) => {
            properties.retain(|_, value| !value.is_null());
            properties.values_mut().for_each(normalize);
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        _ => {
            if let Some(whole) = value.as_f64().filter(|&number| number as u32 as f64 == number) {
                *value = (whole as u32).into();
            }
        }
    }
}

fn check_version(version: &Value) -> Result<()> {
    let text = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
    match text.split('.').next() {
        Some("2" | "null") => Ok(()),
        _ => Err(ImportError::UnsupportedVersion(text.escape_debug().take(20).collect())),
    }
}
