//! Every shader that the runtime can compile is valid, and translates for every native back end.

mod sources;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Expression, Function, Module, Statement, TypeInner};
use sources::sources;
use std::error::Error;

fn translate(source: &str) -> Result<(), Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source).map_err(|e| e.emit_to_string(source))?;
    // Only the variants that join depth and id in one atomic may need a feature.
    let has_atomic64 = source.contains("atomic<u64>");
    let mut capabilities = Capabilities::default();
    if has_atomic64 {
        capabilities |= Capabilities::SHADER_INT64 | Capabilities::SHADER_INT64_ATOMIC_MIN_MAX;
    }
    let mut validator = Validator::new(ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).map_err(|e| e.emit_to_string(source))?;
    if let Some(function) = write_that_fxc_refuses(&module) {
        return Err(format!("{function} writes inside a local value at a variable index").into());
    }

    spv::write_vec(&module, &info, &spv::Options::default(), None)?;

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default())?;
    metal.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;

    // FXC, wgpu's fallback on DX12, stops at 5.1.
    let shader_model = if has_atomic64 { hlsl::ShaderModel::V6_6 } else { hlsl::ShaderModel::V5_1 };
    let options = hlsl::Options { shader_model, ..Default::default() };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let direct3d = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None)?;
    direct3d.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(())
}

/// FXC can write at a variable index only to a local that is itself an array: not to an array in a
/// struct, nor to a vector or matrix (its error X3500). Returns a function that does.
fn write_that_fxc_refuses(module: &Module) -> Option<String> {
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    let mut functions = module.functions.iter().map(|(_, it)| it).chain(entry_points);
    functions.find(|it| has_refused_write(module, it, &it.body)).and_then(|it| it.name.clone())
}

fn has_refused_write(module: &Module, function: &Function, block: &naga::Block) -> bool {
    let within = |block| has_refused_write(module, function, block);
    block.iter().any(|statement| match statement {
        Statement::Block(block) => within(block),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        Statement::Store { pointer, .. } => is_refused(module, function, *pointer),
        _ => false,
    })
}

fn is_refused(module: &Module, function: &Function, pointer: naga::Handle<Expression>) -> bool {
    // Whether each index is variable, from the last to the first.
    let (mut indices, mut at) = (Vec::new(), pointer);
    let root = loop {
        match function.expressions[at] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                indices.push(matches!(function.expressions[at], Expression::Access { .. }));
                at = base;
            }
            Expression::LocalVariable(local) => break function.local_variables[local].ty,
            Expression::FunctionArgument(index) => {
                match module.types[function.arguments[index as usize].ty].inner {
                    TypeInner::Pointer { base, .. } => break base,
                    _ => return false,
                }
            }
            _ => return false,
        }
    };
    if matches!(module.types[root].inner, TypeInner::Array { .. }) {
        indices.pop();
    }
    indices.contains(&true)
}

#[test]
fn every_variant_validates_and_translates_to_spirv_msl_and_hlsl() {
    let sources = sources();
    assert!(sources.len() > 60);
    let failures: Vec<_> = (sources.iter())
        .filter_map(|it| Some(format!("{}: {}", it.entry_point, translate(&it.wgsl).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_search_for_writes_that_fxc_refuses_finds_each_kind() {
    for (body, is_refused) in [
        ("var s: S; s.corners[i] = 1u;", true),
        ("var v: vec4u; if i > 0u { v[i] = 1u; }", true),
        ("var a: array<vec4u, 4>; a[0][i] = 1u;", true),
        ("var a: array<vec4u, 4>; a[i].x = 1u;", false),
    ] {
        let source = format!("struct S {{ corners: array<u32, 4> }} fn f(i: u32) {{ {body} }}");
        let module = naga::front::wgsl::parse_str(&source).unwrap();
        assert_eq!(write_that_fxc_refuses(&module).is_some(), is_refused, "{body}");
    }
}
