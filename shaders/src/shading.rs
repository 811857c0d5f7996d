//! The modules that depend on the host, and so are written at run time: its targets and its materials.

use crate::host::HostMaterial;
use crate::{Access, Binding, Features, Shader, Slot, SlotKind, Source, Texel, wgsl};
use std::ops::Range;

/// A storage texture that a program writes. Formats have their WGSL names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sink {
    /// One of the host's textures takes an output.
    Direct {
        /// Which output, from 0 to 4.
        output: u32,
        /// The texture's format.
        format: &'static str,
    },
    /// Outputs wait for [`copy`], each in a layer of an array.
    Staged {
        /// A bit for each output.
        outputs: u32,
        /// The array's format.
        format: &'static str,
    },
    /// Depth waits for [`copy`], and marks the pixels that it must leave alone.
    StagedDepth,
    /// The host's `r32float` depth is tested and written.
    HostDepth,
}

impl Sink {
    /// Where it is bound.
    pub fn binding(self) -> Binding {
        use Binding::*;
        match self {
            Self::Direct { output, .. } => {
                [Output0, Output1, Output2, Output3, Output4][output as usize]
            }
            Self::Staged { .. } => StagedColors,
            Self::StagedDepth => StagedDepth,
            Self::HostDepth => HostDepth,
        }
    }

    /// Declares it, and returns its name.
    fn declare(self, source: &mut Source) -> String {
        let (format, array) = match self {
            Self::Direct { format, .. } => (format, false),
            Self::Staged { format, .. } => (format, true),
            Self::StagedDepth | Self::HostDepth => ("r32float", false),
        };
        let (access, mode) = match self {
            Self::HostDepth => (Access::ReadWrite, "read_write"),
            _ => (Access::Write, "write"),
        };
        let (binding, suffix) = (self.binding(), if array { "_array" } else { "" });
        let name = format!("vgeo_sink_{}", binding as u32);
        let slot = Slot { binding, kind: SlotKind::StorageTexture { format, access, array } };
        let text = format!("var {name}: texture_storage_2d{suffix}<{format}, {mode}>;");
        source.declare(&text, Some(slot));
        name
    }
}

/// A shader that imports `shade::sinks`, with a host's material or with the built-in one. With
/// [`Features::HOST_MATERIAL`] it runs over that material's bin.
pub fn program(
    shader: &Shader,
    features: Features,
    sinks: &[Sink],
    host: Option<HostMaterial>,
) -> Source {
    let mut source = match host {
        None => shader.source_without(features, &["shade::sinks"]),
        Some(host) => host.joined_without(shader, features, &["shade::sinks"]),
    };
    declare_sinks(&mut source, sinks);
    source
}

fn texel_type(is_integer: bool) -> &'static str {
    if is_integer { "vec4u" } else { "vec4f" }
}

/// Writes `shade/sinks.wesl`.
fn declare_sinks(source: &mut Source, sinks: &[Sink]) {
    let (mut stores, mut skips, mut stored) = (String::new(), String::new(), "absent".to_owned());
    for &sink in sinks {
        let name = sink.declare(source);
        let mut store =
            |arguments: &str| stores += &format!("textureStore({name}, {arguments});\n");
        match sink {
            Sink::Direct { output, format } => {
                let ty = texel_type(format.ends_with("uint"));
                store(&format!("texel, {ty}(outputs[{output}])"));
            }
            Sink::Staged { outputs, .. } => (0..5)
                .filter(|output| outputs >> output & 1 != 0)
                .enumerate()
                .for_each(|(layer, output)| store(&format!("pixel, {layer}, outputs[{output}]"))),
            Sink::StagedDepth => {
                store("pixel, vec4(depth)");
                skips = format!("textureStore({name}, pixel, vec4(-1.0));");
            }
            Sink::HostDepth => {
                store("texel, vec4(depth)");
                stored = format!("textureLoad({name}, texel).x");
            }
        }
    }
    source.wgsl += &format!(
        "fn vgeo_store_outputs(pixel: vec2u, texel: vec2u, outputs: array<vec4f, 5>, depth: f32) {{
            {stores}
        }}
        fn vgeo_store_nothing(pixel: vec2u) {{ {skips} }}
        fn vgeo_stored_depth(texel: vec2u, absent: f32) -> f32 {{ return {stored}; }}\n"
    );
}

/// The kernel that mixes blended layers with a storage texture of the host's. This writes
/// `blend/backdrop.wesl`.
pub fn mix_layers(format: &'static str, mixed_format: &'static str) -> Source {
    let mut source =
        wgsl::blend::mix::MIX_LAYERS.source_without(Features::NONE, &["blend::backdrop"]);
    for (name, binding, format, access, mode) in [
        ("backdrop", Binding::Backdrop, format, Access::Read, "read"),
        ("mixed_colors", Binding::MixedColors, mixed_format, Access::Write, "write"),
    ] {
        let slot =
            Slot { binding, kind: SlotKind::StorageTexture { format, access, array: false } };
        source.declare(
            &format!("var vgeo_{name}: texture_storage_2d<{format}, {mode}>;"),
            Some(slot),
        );
    }
    source
}

/// The full-screen pass that gives staged layers to attachments. This writes `shade/attachments.wesl`.
pub fn copy(layers: Range<u32>, writes_depth: bool, is_integer: bool) -> Source {
    let mut source =
        wgsl::shade::copy::COPY.source_without(Features::NONE, &["shade::attachments"]);
    if !layers.is_empty() {
        let kind = SlotKind::Texture { texel: Texel::Float, array: true, multisampled: false };
        let slot = Slot { binding: Binding::StagedColors, kind };
        source.declare("var vgeo_staged_colors: texture_2d_array<f32>;", Some(slot));
    }
    let (mut fields, mut values) = (String::new(), String::new());
    let ty = texel_type(is_integer);
    for (location, layer) in layers.enumerate() {
        fields += &format!("@location({location}) color_{location}: {ty}, ");
        values += &format!("{ty}(textureLoad(vgeo_staged_colors, pixel, {layer}, 0)), ");
    }
    if writes_depth {
        fields += "@builtin(frag_depth) depth: f32";
        values += "depth";
    }
    source.wgsl += &format!(
        "struct vgeo_Copied {{ {fields} }}
        fn vgeo_copied(pixel: vec2u, depth: f32) -> vgeo_Copied {{ return vgeo_Copied({values}); }}\n"
    );
    source
}
