//! Every shader that the runtime can compile is valid, and translates for every native back end.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::error::Error;

fn translate(source: &str) -> Result<(), Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source).map_err(|e| e.emit_to_string(source))?;
    // Only the variants that join depth and id in one atomic may need a feature.
    let mut capabilities = Capabilities::default();
    if source.contains("atomic<u64>") {
        capabilities |= Capabilities::SHADER_INT64 | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX;
    }
    let mut validator = Validator::new(ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).map_err(|e| e.emit_to_string(source))?;

    spv::write_vec(&module, &info, &spv::Options::default(), None)?;

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default())?;
    metal.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;

    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_6, ..Default::default() };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let direct3d = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None)?;
    direct3d.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(())
}

#[test]
fn every_variant_validates_and_translates_to_spirv_msl_and_hlsl() {
    let variants = vgeo_shaders::variants();
    assert!(variants.len() > 30);
    let failures: Vec<_> = variants
        .iter()
        .filter_map(|(name, source)| Some(format!("{name}: {}", translate(source).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
