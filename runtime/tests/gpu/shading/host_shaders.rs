//! Materials that the host writes, and the exactness of what they are given.

use super::stage::*;
use crate::assets::{BOX, cook};
use crate::rig::{PLAIN, camera};
use glam::{DAffine3, DMat3, DVec3, UVec2, Vec2, Vec3, Vec4};
use vgeo::shade::{GBuffer, ShadeError, ShaderDescriptor, ShaderId};
use vgeo::{Camera, InstanceId, InstanceOptions};
use wgpu::TextureFormat::Rgba32Float;

/// One shader serves these tests, since every shader of the shared renderer is compiled for all.
fn probe(
    stage: &mut Stage,
    bindings: Option<(&wgpu::BindGroupLayout, &wgpu::BindGroup)>,
    wgsl: &str,
) -> Result<ShaderId, ShadeError> {
    static SHADER: std::sync::OnceLock<ShaderId> = std::sync::OnceLock::new();
    let blank = ShaderDescriptor { wgsl: BLANK, ..Default::default() };
    let id = *SHADER.get_or_init(|| stage.vgeo.create_shader(&blank).unwrap());
    stage.vgeo.replace_shader(id, &ShaderDescriptor { label: "probe", wgsl, bindings }).map(|()| id)
}

const BLANK: &str = "fn material(in: Fragment) -> Surface { var out = Surface(); out.base_color.g = 1.0; return out; }";

fn set_shader(stage: &mut Stage, instance: InstanceId, shader: ShaderId, data: Vec4) {
    stage
        .vgeo
        .set_options(instance, InstanceOptions { shader, data, ..Default::default() })
        .unwrap();
}

/// The base colour and emission of each pixel, unrounded.
fn surfaces(stage: &mut Stage, camera: &Camera) -> Vec<[Vec3; 2]> {
    stage.settle(camera);
    let targets = [(); 2].map(|()| storage(camera.size, Rgba32Float));
    let [albedo, emissive] = targets.each_ref().map(|view| Some(view.into()));
    let gbuffer = GBuffer { albedo, emissive, ..Default::default() };
    stage.frame(camera, |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer)).unwrap();
    let [albedo, emissive] = targets.map(|target| PLAIN.read_texture::<Vec4>(&target));
    albedo
        .iter()
        .zip(emissive)
        .map(|(albedo, emissive)| [albedo.truncate(), emissive.truncate()])
        .collect()
}

#[test]
fn barycentrics_are_within_2e_5_and_derivatives_are_analytic() {
    let mut stage = Stage::new();
    stage.view.settings.tau = 0.0;
    let shader = probe(
        &mut stage,
        None,
        "fn material(in: Fragment) -> Surface {
        var out = Surface();
        out.base_color = in.barycentrics;
        out.emissive = vec3(in.uv.x, in.uv_dx.x, in.uv_dy.y);
        return out;
    }",
    )
    .unwrap();
    let (floor, size) = (
        DAffine3::from_rotation_x(-1.4) * DAffine3::from_scale(DVec3::splat(4.0)),
        UVec2::new(256, 192),
    );
    // The eye is over the floor, so triangles cross the near plane; the farthest are a few pixels.
    let (cells, camera) = (8, camera([0.3, 0.9, 2.0], [0.0; 3], size));
    let instance = stage.add(&cook(vgeo_testdata::plane(cells)).bytes, floor);
    set_shader(&mut stage, instance, shader, Vec4::ZERO);

    let cells = f64::from(cells);
    let on_floor = |pixel: usize, offset: DVec3| {
        let [near, far] = [1.0, 0.5].map(|depth| {
            let point = unproject(&camera, pixel, depth);
            let step = DMat3::from_cols(
                unproject(&camera, 1, depth),
                unproject(&camera, size.x as usize, depth),
                DVec3::ZERO,
            ) * offset;
            floor.inverse().transform_point3(
                point + step - unproject(&camera, 0, depth) * offset.element_sum(),
            )
        });
        (near.lerp(far, near.z / (near.z - far.z)).truncate() + 1.0) / 2.0
    };
    let mut checked = 0;
    for (pixel, [weights, uv]) in surfaces(&mut stage, &camera).into_iter().enumerate() {
        let point = on_floor(pixel, DVec3::ZERO);
        let [x, y] = (point * cells).fract().to_array();
        // For either diagonal of the cell; pixels that snapping could give to a neighbour are left out.
        let exact = [
            [x.min(y), (x - y).abs(), 1.0 - x.max(y)],
            [x.min(1.0 - y), (x + y - 1.0).abs(), y.min(1.0 - x)],
        ];
        if weights == Vec3::ZERO || exact.as_flattened().iter().any(|&weight| weight < 0.01) {
            continue;
        }
        let sorted = |mut weights: [f64; 3]| {
            weights.sort_by(f64::total_cmp);
            DVec3::from(weights)
        };
        let is_exact = |exact| sorted(exact).abs_diff_eq(sorted(weights.as_dvec3().into()), 2e-5);
        assert!(exact.into_iter().any(is_exact), "{weights} for {exact:?}");
        let slope =
            |axis: DVec3| (on_floor(pixel, axis * 1e-3) - on_floor(pixel, axis * -1e-3)) / 2e-3;
        let derivatives = Vec2::new(slope(DVec3::X).x as f32, -slope(DVec3::Y).y as f32);
        assert!((f64::from(uv.x) - point.x).abs() < 1e-5);
        assert!(
            (Vec2::new(uv.y, uv.z) / derivatives).abs_diff_eq(Vec2::ONE, 1e-4),
            "{uv} for {derivatives}"
        );
        checked += 1;
    }
    assert!(checked > 20_000, "{checked}");
}

/// As many buffers, textures and samplers as the docs promise, and `more` storage buffers.
fn full_bindings(more: usize) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    use wgpu::{BindingResource, BindingType, BufferBindingType, BufferUsages, util::DeviceExt};
    let device = &PLAIN.device;
    let (contents, usage) =
        (bytemuck::bytes_of(&[0.25f32; 4]), BufferUsages::STORAGE | BufferUsages::UNIFORM);
    let buffer = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents,
        usage,
    });
    let texture = PLAIN.texture(
        UVec2::ONE,
        wgpu::TextureFormat::Rgba8Unorm,
        1,
        wgpu::TextureUsages::TEXTURE_BINDING,
    );
    let sampler = device.create_sampler(&Default::default());
    let buffer_type =
        |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let texture_type = BindingType::Texture {
        sample_type: Default::default(),
        view_dimension: Default::default(),
        multisampled: false,
    };
    let bindings = [
        vec![
            (
                buffer_type(BufferBindingType::Storage { read_only: true }),
                buffer.as_entire_binding()
            );
            2 + more
        ],
        vec![(buffer_type(BufferBindingType::Uniform), buffer.as_entire_binding()); 10],
        vec![(texture_type, BindingResource::TextureView(&texture)); 11],
        vec![
            (
                BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
                BindingResource::Sampler(&sampler)
            );
            15
        ],
    ];
    let (types, entries): (Vec<_>, Vec<_>) = (0..)
        .zip(bindings.concat())
        .map(|(binding, (ty, resource))| {
            let visibility = wgpu::ShaderStages::COMPUTE;
            (
                wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None },
                wgpu::BindGroupEntry { binding, resource },
            )
        })
        .unzip();
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &types,
    });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &entries,
    });
    (layout, group)
}

#[test]
fn each_instance_gets_its_own_shader_bindings_and_data() {
    let mut stage = Stage::new();
    let (layout, group) = full_bindings(0);
    // It uses names that the runtime's own WGSL has too.
    let tinted = probe(
        &mut stage,
        Some((&layout, &group)),
        "
        struct Material { tint: vec4f }
        @group(1) @binding(1) var<storage> view: Material;
        fn project(color: vec3f) -> vec3f { return color + view.tint.rgb; }
        fn material(in: Fragment) -> Surface {
            return Surface(project(in.data.rgb), in.normal, 1.0, 1.0, 0.0, in.position, false);
        }",
    )
    .unwrap();
    let wgsl = "fn material(in: Fragment) -> Surface { var out = Surface(); out.base_color = in.tangent.xyz; return out; }";
    let tangents =
        stage.vgeo.create_shader(&ShaderDescriptor { wgsl, ..Default::default() }).unwrap();
    let sheet = cook(vgeo_testdata::plane(2));
    let looks = [
        (tinted, Vec4::X, Vec3::new(1.25, 0.25, 0.25)),
        (ShaderId::default(), Vec4::X, Vec3::splat(0.8)),
        (tangents, Vec4::ZERO, Vec3::X),
        (tinted, Vec4::Z, Vec3::new(0.25, 0.25, 1.25)),
    ];
    for (column, (shader, data, _)) in (0..).zip(looks) {
        let instance = stage.add(&sheet.bytes, at(f64::from(2 * column - 3), 0.0, 0.0));
        set_shader(&mut stage, instance, shader, data);
    }
    let projection = glam::camera::rh::proj::directx::orthographic(-4.0, 4.0, -1.0, 1.0, 1.0, 9.0);
    let camera = Camera::new(at(0.0, 0.0, 5.0), projection, UVec2::new(164, 75));
    for (pixel, [color, emitted]) in surfaces(&mut stage, &camera).into_iter().enumerate() {
        let (shader, _, expected) = looks[pixel % 164 / 41];
        assert!(color.abs_diff_eq(expected, 1e-3), "{color} at {pixel}");
        assert!(
            shader != tinted || emitted.abs_diff_eq(unproject(&camera, pixel, 0.5).as_vec3(), 1e-4)
        );
    }
}

#[test]
fn a_faulty_shader_is_an_error_with_its_own_line_and_the_last_good_one_stays() {
    let mut stage = Stage::new();
    let instance = stage.add(&BOX.bytes, DAffine3::IDENTITY);
    let shader = probe(&mut stage, None, BLANK).unwrap();
    set_shader(&mut stage, instance, shader, Vec4::ZERO);
    // This device's pool is a texture, which leaves one buffer more than is promised.
    let (layout, group) = full_bindings(2);
    let body = |text| {
        format!(
            "@group(1) @binding(0) var<uniform> tint: vec4f;\nfn material(in: Fragment) -> Surface {{\n{text}; var out = Surface(); out.metallic = x.x; return out; }}"
        )
    };
    let mut unclear = Vec::new();
    for (bindings, wgsl, cause) in [
        (None, body("let x = missing"), "wgsl:3:9"),
        (None, body("let x = dpdx(in.uv)"), "forbidden at this stage"),
        (None, body("let x = tint"), "group: 1, binding: 0"),
        (None, String::new(), "`material`"),
        (None, "\nfn material(in: Fragment) -> f32 { return 1.0; }".into(), "wgsl:2: "),
        (Some((&layout, &group)), BLANK.into(), "max_storage_buffers_per_shader_stage"),
    ] {
        let message = probe(&mut stage, bindings, &wgsl).expect_err(cause).to_string();
        if !message.contains("probe") || !message.contains(cause) {
            unclear.push(message);
        }
    }
    assert!(unclear.is_empty(), "{}", unclear.join("\n"));
    assert_eq!(
        stage.vgeo.set_shader_bindings(ShaderId::default(), &group),
        Err(ShadeError::UnknownShader)
    );
    let pixels = surfaces(&mut stage, &camera([0.0, 0.0, 1.5], [0.0; 3], SIZE));
    assert!(pixels.iter().all(|[color, _]| *color == Vec3::Y));
}
