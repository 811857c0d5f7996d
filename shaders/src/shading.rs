//! From a visibility buffer to the host's targets: resolve, materials, lighting and debug views.

mod namespace;

use crate::streaming::PoolKind;
use crate::texturing::TEXTURES;
use crate::visibility::{CUT, MOTION, OVERDRAW, VISIBILITY, geometry};

macro_rules! wgsl {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../wgsl/", $name, ".wgsl"))),+) };
}

/// The entry point of [`kernel`] and [`pick`].
pub const ENTRY_POINT: &str = "vgeo_main";
/// The entry points of [`bin_pixels`], in the order in which they run.
pub const BIN_ENTRY_POINTS: [&str; 3] = ["count_pixels", "place_bins", "scatter_pixels"];

const BUILT_IN_MATERIAL: &str =
    "fn material(in: Fragment) -> Surface { return asset_surface(in); }\n";

/// What a kernel computes for each pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    /// A lit colour.
    Lit,
    /// Albedo, normal, occlusion-roughness-metalness, emissive and motion, as outputs 0 to 4.
    GBuffer,
    /// Depth alone.
    Depth,
    /// The colour of a debug view.
    Debug,
    /// The colour of a debug view that shows the rasterizers' counters.
    DebugCounters,
}

/// A storage texture that a kernel writes. Formats have their WGSL names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sink {
    /// One of the host's textures takes an output.
    Direct {
        /// Which output.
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
    /// Its number in group 0.
    pub fn binding(self) -> u32 {
        match self {
            Self::Direct { output, .. } => 60 + output,
            Self::Staged { .. } => 65,
            Self::StagedDepth => 66,
            Self::HostDepth => 67,
        }
    }

    fn texture_type(self) -> String {
        match self {
            Self::Direct { format, .. } => format!("texture_storage_2d<{format}, write>"),
            Self::Staged { format, .. } => format!("texture_storage_2d_array<{format}, write>"),
            Self::StagedDepth => "texture_storage_2d<r32float, write>".into(),
            Self::HostDepth => "texture_storage_2d<r32float, read_write>".into(),
        }
    }
}

/// A material function of the host's.
#[derive(Clone, Copy, Debug)]
pub struct HostMaterial<'a> {
    /// The bin whose pixels it shades, from 1.
    pub number: u8,
    /// WGSL that defines `fn material(in: Fragment) -> Surface`.
    pub source: &'a str,
}

fn resolve(pool: PoolKind) -> String {
    [&geometry(pool), VISIBILITY, wgsl!("shade_settings", "resolve")].concat()
}

/// The kernel that runs `program` on the pixels of a host's material, or on all the others.
pub fn kernel(
    pool: PoolKind,
    program: Program,
    sinks: &[Sink],
    host: Option<HostMaterial>,
) -> String {
    let surface = || [&resolve(pool), wgsl!("tiles"), TEXTURES, wgsl!("surface")].concat();
    let body = match program {
        Program::Lit => surface() + wgsl!("lit"),
        Program::GBuffer => surface() + MOTION + wgsl!("gbuffer"),
        Program::Depth => geometry(pool) + VISIBILITY + wgsl!("shade_settings", "depth"),
        Program::Debug => surface() + CUT + wgsl!("legend", "debug"),
        Program::DebugCounters => resolve(pool) + OVERDRAW + wgsl!("legend", "debug_counters"),
    };
    let body = body + wgsl!("shade") + &stores(sinks);
    match host {
        None if matches!(program, Program::Lit | Program::GBuffer) => {
            body + BUILT_IN_MATERIAL + wgsl!("shade_view")
        }
        None => body + wgsl!("shade_view"),
        Some(HostMaterial { number, source }) => {
            let ours =
                format!("{body}const SHADER = {number}u;\n{}", wgsl!("bin_layout", "shade_bin"));
            // The host's text comes first, so that errors have its own line numbers.
            format!(
                "{source}\n{}",
                namespace::hide(&ours, &["Fragment", "Surface", "asset_surface"])
            )
        }
    }
}

/// The sinks' declarations, and the functions through which `shade.wgsl` reaches them.
fn stores(sinks: &[Sink]) -> String {
    let (mut declarations, mut stores, mut skips) = (String::new(), String::new(), String::new());
    let mut test = "false".to_owned();
    for &sink in sinks {
        let (binding, texture) = (sink.binding(), sink.texture_type());
        let name = format!("sink_{binding}");
        declarations += &format!("@group(0) @binding({binding}) var {name}: {texture};\n");
        let mut store =
            |arguments: &str| stores += &format!("    textureStore({name}, {arguments});\n");
        match sink {
            Sink::Direct { output, .. } => {
                store(&format!("pixel + settings.origin, outputs[{output}]"))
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
                store("pixel + settings.origin, vec4(depth)");
                test = format!("is_behind(depth, textureLoad({name}, pixel + settings.origin).x)");
            }
        }
    }
    format!(
        "{declarations}\
         fn store_outputs(pixel: vec2<u32>, outputs: Outputs, depth: f32) {{\n{stores}}}\n\
         fn store_nothing(pixel: vec2<u32>) {{ {skips} }}\n\
         fn is_behind_host(pixel: vec2<u32>, depth: f32) -> bool {{ return {test}; }}\n"
    )
}

/// The full-screen pass, `cover_viewport` and `copy`, that gives staged layers to attachments.
pub fn copy(layers: std::ops::Range<u32>, writes_depth: bool) -> String {
    let (mut fields, mut values) = (String::new(), String::new());
    for (location, layer) in layers.enumerate() {
        fields += &format!("@location({location}) color_{location}: vec4<f32>, ");
        values += &format!("textureLoad(staged_colors, pixel, {layer}, 0), ");
    }
    if writes_depth {
        fields += "@builtin(frag_depth) depth: f32";
        values += "depth";
    }
    let shared = wgsl!("shade_settings", "copy");
    format!(
        "{shared}
struct Copied {{ {fields} }}

@fragment
fn copy(@builtin(position) position: vec4<f32>) -> Copied {{
    let pixel = vec2<u32>(position.xy) - settings.origin;
    let depth = textureLoad(staged_depth, pixel, 0).x;
    if depth < 0.0 {{
        discard;
    }}
    return Copied({values});
}}
"
    )
}

/// The kernels that sort pixels by host material.
pub fn bin_pixels(pool: PoolKind) -> String {
    resolve(pool) + wgsl!("bin_layout", "bin_pixels")
}

/// The kernel that reports what lies under one pixel.
pub fn pick(pool: PoolKind) -> String {
    resolve(pool) + wgsl!("pick")
}

/// The name and whole source of each program, with every kind of sink, and of the other shaders.
pub fn variants() -> Vec<(String, String)> {
    use Program::*;
    let sinks = [
        Sink::Direct { output: 0, format: "rgba8unorm" },
        Sink::Staged { outputs: 0b11110, format: "rgba16float" },
        Sink::StagedDepth,
        Sink::HostDepth,
    ];
    let host = Some(HostMaterial { number: 1, source: BUILT_IN_MATERIAL });
    let mut variants = vec![
        ("copy colours".into(), copy(0..4, false)),
        ("copy depth".into(), copy(0..0, true)),
        ("copy both".into(), copy(4..5, true)),
    ];
    for pool in PoolKind::ALL {
        for program in [Lit, GBuffer, Depth, Debug, DebugCounters] {
            variants
                .push((format!("shade {program:?} {pool:?}"), kernel(pool, program, &sinks, None)));
        }
        for program in [Lit, GBuffer] {
            variants
                .push((format!("host {program:?} {pool:?}"), kernel(pool, program, &sinks, host)));
        }
        variants.push((format!("bin pixels {pool:?}"), bin_pixels(pool)));
        variants.push((format!("pick {pool:?}"), pick(pool)));
    }
    variants
}
