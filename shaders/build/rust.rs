//! Writes the linked shaders as Rust, for `lib.rs` to include.

use crate::Result;
use crate::link::{Flags, Linked, Shader};
use crate::module::PREFIX;
use std::collections::BTreeSet;
use std::fmt::Write;

pub fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

pub fn write(linked: &Linked) -> Result<String> {
    let mut out = String::new();
    write_pieces(&mut out, linked)?;

    let shaders = linked.modules.values().flat_map(|exports| &exports.shaders);
    let features: Flags = shaders.flat_map(|it| it.variants.keys().flatten().cloned()).collect();
    writeln!(out, "impl Features {{")?;
    for (bit, name) in features.iter().enumerate() {
        writeln!(out, "/// `@if({name})`.\npub const {name}: Self = Self(1 << {bit});")?;
    }
    writeln!(out, "}}")?;

    let mut all = String::new();
    writeln!(out, "/// Each module's entry points, and its constants that are a `u32` literal.")?;
    writeln!(out, "#[allow(missing_docs, clippy::module_inception)]\npub mod wgsl {{")?;
    for folder in BTreeSet::from_iter(linked.modules.keys().map(|[folder, _]| folder)) {
        writeln!(out, "pub mod {folder} {{")?;
        for ([_, file], exports) in linked.modules.iter().filter(|(path, _)| path[0] == *folder) {
            writeln!(out, "pub mod {file} {{")?;
            for (name, value) in &exports.constants {
                writeln!(out, "pub const {name}: u32 = {value};")?;
            }
            for shader in &exports.shaders {
                write_shader(&mut out, shader, &features)?;
                write!(all, "&wgsl::{folder}::{file}::{}, ", shader.name.to_uppercase())?;
            }
            writeln!(out, "}}")?;
        }
        writeln!(out, "}}")?;
    }
    writeln!(out, "}}\n/// Every shader.\npub static ALL: &[&Shader] = &[{all}];")?;
    Ok(out)
}

/// A resource's binding number is the rank of its name.
fn write_pieces(out: &mut String, linked: &Linked) -> Result<()> {
    let resources = linked.pieces.iter().filter_map(|piece| piece.resource.as_ref());
    let names = BTreeSet::from_iter(resources.map(|resource| &resource.name));
    writeln!(out, "/// A buffer, texture or sampler, by the name that the shaders give it.")?;
    writeln!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\npub enum Binding {{")?;
    for name in &names {
        writeln!(out, "/// `{name}`.\n{},", camel_case(name))?;
    }
    writeln!(out, "}}\nstatic PIECES: &[Piece] = &[")?;
    // They have no ray queries, and download every byte.
    let is_for_browsers = std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|it| it == "wasm");
    for piece in &linked.pieces {
        let slot = match &piece.resource {
            None => "None".into(),
            Some(resource) => format!(
                "Some(Slot {{ binding: Binding::{}, kind: SlotKind::{} }})",
                camel_case(&resource.name),
                resource.slot_kind(&linked.pieces)?
            ),
        };
        let module = &piece.module;
        let text = if is_for_browsers && module.starts_with("rays::") { "" } else { &piece.text };
        writeln!(out, "Piece {{ module: {module:?}, text: {text:?}, slot: {slot} }},")?;
    }
    Ok(writeln!(out, "];")?)
}

fn write_shader(out: &mut String, shader: &Shader, features: &Flags) -> Result<()> {
    let Shader { name, is_compute, variants } = shader;
    writeln!(out, "pub static {}: crate::Shader = crate::Shader {{", name.to_uppercase())?;
    writeln!(out, "entry_point: \"{PREFIX}{name}\", is_compute: {is_compute}, variants: &[")?;
    for (enabled, pieces) in variants {
        let bits = features.iter().enumerate().filter(|(_, flag)| enabled.contains(*flag));
        let bits: u32 = bits.map(|(bit, _)| 1 << bit).sum();
        writeln!(out, "(crate::Features({bits}), &{pieces:?}),")?;
    }
    Ok(writeln!(out, "] }};")?)
}
