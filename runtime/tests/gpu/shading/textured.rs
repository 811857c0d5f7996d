//! The G-buffer beside an ordinary draw of the same material, and texture filtering.

use super::stage::*;
use crate::assets::{cook_scene, scene};
use crate::rig::{PLAIN, camera};
use glam::{Affine3A, DAffine3, DMat4, DVec3, UVec2, Vec2, Vec3, Vec4};
use std::f32::consts::TAU;
use vgeo::Camera;
use vgeo::format::{MaterialRecord, TextureSlot};
use vgeo::shade::GBuffer;
use vgeo_cook::{Image, ImageData, Material, Scene};
use wgpu::util::DeviceExt;
use wgpu::{AddressMode, TextureFormat::*};

const TEXELS: u32 = 64;

/// glTF's material, as a renderer with a vertex stage and samplers has it.
const PLAIN_DRAW: &str = "
struct Vertex { @builtin(position) clip: vec4f, @location(0) normal: vec4f, @location(1) tangent: vec4f,
                @location(2) uvs: vec4f, @location(3) color: vec4f }
@group(0) @binding(0) var<storage> vertices: array<Vertex>;
@group(0) @binding(1) var srgb: texture_2d<f32>;
@group(0) @binding(2) var data: texture_2d<f32>;
@group(0) @binding(3) var repeating: sampler;
@group(0) @binding(4) var mirroring: sampler;
@group(0) @binding(5) var clamping: sampler;

@vertex fn pull(@builtin(vertex_index) index: u32) -> Vertex { return vertices[index]; }

struct GBuffer { @location(0) albedo: vec4f, @location(1) normal: vec4f, @location(2) orm: vec4f, @location(3) emissive: vec4f }

@fragment fn shade(in: Vertex, @builtin(front_facing) front: bool) -> GBuffer {
    let turned = mat3x2(0.8, 0.6, -0.6, 0.8, 0.25, 0.5) * vec3(in.uvs.xy, 1.0);
    let albedo = textureSample(srgb, repeating, turned).rgb * in.color.rgb * vec3(0.9, 0.8, 0.7);
    let bent = (textureSample(data, repeating, in.uvs.xy).rgb * 2.0 - 1.0) * vec3(0.7, 0.7, 1.0);
    let n = normalize(in.normal.xyz);
    let t = normalize(in.tangent.xyz);
    let normal = normalize(mat3x3(t, cross(n, t) * in.tangent.w, n) * bent) * select(-1.0, 1.0, front);
    let occlusion = mix(1.0, textureSample(data, repeating, in.uvs.zw).r, 0.8);
    let rough_metal = textureSample(data, mirroring, in.uvs.zw).gb * vec2(0.9, 0.6);
    let emissive = textureSample(srgb, clamping, in.uvs.zw).rgb * vec3(1.0, 0.5, 0.25);
    return GBuffer(vec4(albedo, 1.0), vec4(normal * 0.5 + 0.5, 1.0), vec4(occlusion, rough_metal, 1.0), vec4(emissive, 1.0));
}";

fn picture(side: u32, paint: impl Fn(Vec2) -> Vec3) -> Vec<u8> {
    let centre = |at: u32| (UVec2::new(at % side, at / side).as_vec2() + 0.5) / side as f32;
    (0..side * side)
        .flat_map(|at| (paint(centre(at)).extend(1.0) * 255.0).to_array().map(|v| v.round() as u8))
        .collect()
}

fn image(side: u32, texels: Vec<u8>) -> Image {
    Image { name: "paint".into(), data: ImageData::Rgba8 { width: side, height: side, texels } }
}

/// A sculpt and a sheet seen from behind, with every texture, both UV sets and vertex colours.
fn full_material(texels: &[u8]) -> Scene {
    let mut mesh = vgeo_testdata::sculpt_with_uvs(3_000, 2).with_normals();
    let behind =
        Affine3A::from_translation(Vec3::new(0.9, 0.0, -1.3)) * Affine3A::from_rotation_y(2.8);
    mesh.append(&vgeo_testdata::plane(3).transformed(behind));
    let mut scene =
        scene(&mesh.with_colors(|point| 0.8 + 0.1 * point.clamp_length_max(1.5)).into());
    let mesh = &mut scene.meshes[0];
    mesh.uvs[1] = mesh.positions.iter().map(|point| point.truncate() * 0.6 + 0.1).collect();
    let slot =
        |uv_set, wrap| TextureSlot { texture: 0, uv_set, wrap: [wrap; 2], ..Default::default() };
    let record = MaterialRecord {
        base_color: [0.9, 0.8, 0.7, 1.0],
        emissive: [1.0, 0.5, 0.25],
        metallic: 0.6,
        roughness: 0.9,
        normal_scale: 0.7,
        occlusion_strength: 0.8,
        flags: MaterialRecord::TWO_SIDED,
        textures: [
            TextureSlot {
                transform: [[0.8, 0.6], [-0.6, 0.8], [0.25, 0.5]],
                ..slot(0, TextureSlot::REPEAT)
            },
            slot(1, TextureSlot::MIRROR),
            slot(0, TextureSlot::REPEAT),
            slot(1, TextureSlot::REPEAT),
            slot(1, TextureSlot::CLAMP),
            TextureSlot::default(),
        ],
        ..Default::default()
    };
    scene.materials = vec![Material { name: "everything".into(), record }];
    scene.images = vec![image(TEXELS, texels.to_vec())];
    vgeo_cook::generate_tangents(&mut scene.meshes[0], &scene.materials);
    scene
}

fn plain_vertices(mesh: &vgeo_cook::Mesh, transform: DAffine3, camera: &Camera) -> Vec<[Vec4; 5]> {
    let clip_from_mesh = camera.clip_from_view.as_dmat4()
        * DMat4::from(camera.world_from_view.inverse() * transform);
    let axes = transform.matrix3.as_mat3();
    let mirror = axes.determinant().signum();
    let corners = mesh
        .triangles
        .iter()
        .flat_map(|&[a, b, c]| if mirror < 0.0 { [a, c, b] } else { [a, b, c] });
    let vertex = |at: usize| {
        let ([u, v], [u1, v1]) = (mesh.uvs[0][at].to_array(), mesh.uvs[1][at].to_array());
        [
            (clip_from_mesh * mesh.positions[at].as_dvec3().extend(1.0)).as_vec4(),
            (axes.inverse().transpose() * mesh.normals[at]).normalize().extend(0.0),
            (axes * mesh.tangents[at].truncate()).normalize().extend(mesh.tangents[at].w * mirror),
            Vec4::new(u, v, u1, v1),
            mesh.colors[at]
                .map(|byte| ((f32::from(byte) / 255.0 + 0.055) / 1.055).powf(2.4))
                .into(),
        ]
    };
    corners.map(|at| vertex(at as usize)).collect()
}

#[test]
fn at_threshold_zero_the_gbuffer_matches_a_plain_draw() {
    let texels = picture(TEXELS, |uv| {
        Vec3::new(
            0.5 + 0.3 * (uv.x * TAU).sin(),
            0.5 + 0.3 * (uv.y * TAU + 1.0).sin(),
            0.85 + 0.1 * (uv.x * TAU).cos(),
        )
    });
    let scene = full_material(&texels);
    let (device, size) = (&PLAIN.device, UVec2::new(256, 192));
    let [srgb, data] = [Rgba8UnormSrgb, Rgba8Unorm].map(|format| {
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let view = PLAIN.texture(UVec2::splat(TEXELS), format, 1, usage);
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * TEXELS), ..Default::default() };
        PLAIN.queue.write_texture(
            view.texture().as_image_copy(),
            &texels,
            layout,
            view.texture().size(),
        );
        view
    });
    let samplers =
        [AddressMode::Repeat, AddressMode::MirrorRepeat, AddressMode::ClampToEdge].map(|mode| {
            let (mag_filter, min_filter) = (wgpu::FilterMode::Linear, wgpu::FilterMode::Linear);
            device.create_sampler(&wgpu::SamplerDescriptor {
                address_mode_u: mode,
                address_mode_v: mode,
                mag_filter,
                min_filter,
                ..Default::default()
            })
        });
    let camera = camera([0.4, 0.3, 2.6], [0.2, 0.0, 0.0], size);
    let mut stage = Stage::new();
    stage.view.settings.tau = 0.0;
    let instance = stage.add(&cook_scene(scene.clone()), DAffine3::IDENTITY);

    for transform in
        [DAffine3::from_rotation_z(0.4), DAffine3::from_scale(DVec3::new(-1.1, 0.9, 1.0))]
    {
        let targets = || {
            [Rgba8UnormSrgb, Rgba8Unorm, Rgba8Unorm, Rgba8UnormSrgb, Depth32Float]
                .map(|format| attachment(size, format))
        };
        let (plain, ours, motion) = (targets(), targets(), attachment(size, Rg32Float));
        let vertices = plain_vertices(&scene.meshes[0], transform, &camera);
        let (contents, usage) = (bytemuck::cast_slice(&vertices), wgpu::BufferUsages::STORAGE);
        let buffer = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        });
        let textures = [&srgb, &data].map(wgpu::BindingResource::TextureView);
        let samplers = samplers.each_ref().map(wgpu::BindingResource::Sampler);
        let resources = &[&[buffer.as_entire_binding()][..], &textures, &samplers].concat();
        let (colors, vertices) = (&plain.each_ref()[..4], vertices.len() as u32);
        Draw {
            source: PLAIN_DRAW,
            resources,
            vertices,
            colors,
            resolve: None,
            depth: &plain[4],
            camera: &camera,
            clear: true,
        }
        .run();

        stage.vgeo.set_transform(instance, transform).unwrap();
        stage.settle(&camera);
        // With motion, this is more than default limits allow in one render pass.
        let [albedo, normal, orm, emissive, depth] = ours.each_ref().map(|view| Some(view.into()));
        let gbuffer = GBuffer {
            albedo,
            normal,
            orm,
            emissive,
            depth,
            motion: Some((&motion).into()),
            clear: true,
            ..Default::default()
        };
        stage
            .frame(&camera, |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer))
            .unwrap();

        let [plain_depth, our_depth] =
            [&plain[4], &ours[4]].map(|depth| PLAIN.read_texture::<f32>(depth));
        let covered = plain_depth.iter().filter(|&&depth| depth > 0.0).count();
        let apart = plain_depth
            .iter()
            .zip(&our_depth)
            .filter(|(a, b)| (**a - **b).abs() > 1e-3 * **a)
            .count();
        assert!(covered > 15_000 && apart < 10, "{apart} of {covered} depths differ");
        for (name, (plain, ours)) in
            ["albedo", "normal", "orm", "emissive"].into_iter().zip(plain.iter().zip(&ours))
        {
            let pairs = PLAIN.read_texture(plain).into_iter().zip(PLAIN.read_texture(ours));
            let mut errors = Vec::from_iter(pairs.map(|(a, b)| u32::from(difference(a, b))));
            errors.sort_unstable_by(|a, b| b.cmp(a));
            let mean = f64::from(errors.iter().sum::<u32>()) / covered as f64;
            // What block compression takes from a picture that changes in two directions.
            assert!(
                mean < 2.5 && errors[covered / 100] <= 8,
                "{name}: mean {mean}, 99% within {}",
                errors[covered / 100]
            );
        }
    }
}

#[test]
fn stripes_stay_sharp_along_a_grazing_floor_and_fade_to_their_mean_across_it() {
    let mut scene = scene(&vgeo_testdata::plane(1).into());
    let stripes = |across: fn(Vec2) -> f32| {
        image(256, picture(256, |uv| Vec3::splat((across(uv) * 32.0).floor() % 2.0)))
    };
    scene.images = vec![stripes(|uv| uv.x), stripes(|uv| uv.y)];
    let mut record =
        MaterialRecord { base_color: [1.0; 4], emissive: [1.0; 3], ..Default::default() };
    (record.textures[0].texture, record.textures[4].texture) = (0, 1);
    scene.materials = vec![Material { name: "stripes".into(), record }];

    let mut stage = Stage::new();
    stage.add(&cook_scene(scene), DAffine3::from_rotation_x(-(1.0_f64 / 8.0).acos()));
    // 128 by 16 pixels for the floor: stripes 4 pixels wide one way, and half a pixel the other.
    let projection = glam::camera::rh::proj::directx::orthographic(-1.0, 1.0, -0.1, 0.1, 1.0, 9.0);
    let camera = Camera::new(at(0.0, 0.0, 5.0), projection, UVec2::new(128, 13));
    stage.settle(&camera);
    let targets = [(); 2].map(|()| storage(camera.size, Rgba32Float));
    let [albedo, emissive] = targets.each_ref().map(|view| Some(view.into()));
    let gbuffer = GBuffer { albedo, emissive, ..Default::default() };
    stage
        .frame(&camera, |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer))
        .unwrap();
    let [along, across] = targets.map(|target| PLAIN.read_texture::<[f32; 4]>(&target));
    for (pixel, (along, across)) in along.iter().zip(across).enumerate() {
        assert!((along[0] - (pixel / 4 % 2) as f32).abs() < 0.05, "{along:?} at {pixel}");
        assert!((across[0] - 0.5).abs() < 0.08, "{across:?} at {pixel}");
    }
}

#[test]
fn tiles_follow_what_a_view_sees_and_where_a_host_shader_samples() {
    const TILE_BYTES: u64 = 64 << 10;
    let mut scene = scene(&vgeo_testdata::plane(1).into());
    let bands = |uv: Vec2| Vec3::new((uv.x * 1024.0).floor() % 2.0, (uv.x * 2.0).floor(), 0.0);
    scene.images = vec![image(1024, picture(1024, bands))];
    let mut record = MaterialRecord { base_color: [1.0; 4], ..Default::default() };
    record.textures[0].texture = 0;
    scene.materials = vec![Material { name: "bands".into(), record }];
    let mut stage = Stage::new();
    let instance = stage.add(&cook_scene(scene), DAffine3::IDENTITY);
    let resident = |stage: &Stage| stage.vgeo.assets().stats().textures.resident_bytes;

    // A texel for each pixel, in the middle of the first tile.
    let (size, half) = (UVec2::splat(32), 32.0 / 1024.0);
    let projection =
        glam::camera::rh::proj::directx::orthographic(-half, half, -half, half, 1.0, 9.0);
    stage.settle(&Camera::new(at(-0.875, 0.875, -5.0), projection, size));
    assert_eq!(resident(&stage), TILE_BYTES / 4);
    let camera = Camera::new(at(-0.875, 0.875, 5.0), projection, size);
    stage.settle(&camera);
    assert_eq!(resident(&stage), TILE_BYTES / 4 + 5 * TILE_BYTES);

    let target = storage(size, Rgba32Float);
    let gbuffer = GBuffer { albedo: Some((&target).into()), ..Default::default() };
    let shows = |stage: &mut Stage, green: f32| {
        stage
            .frame(&camera, |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer))
            .unwrap();
        let is_right = |(pixel, color): (usize, [f32; 4])| {
            (color[0] - (pixel % 2) as f32).abs() < 0.02 && (color[1] - green).abs() < 0.02
        };
        PLAIN.read_texture(&target).into_iter().enumerate().all(is_right)
    };
    assert!(shows(&mut stage, 0.0));

    let wgsl = "fn material(in: Fragment) -> Surface {
        var moved = in;
        moved.uv.x += 0.5;
        return asset_surface(moved);
    }";
    let descriptor = vgeo::shade::ShaderDescriptor { wgsl, ..Default::default() };
    let shader = stage.vgeo.create_shader(&descriptor).unwrap();
    stage
        .vgeo
        .set_options(instance, vgeo::InstanceOptions { shader, ..Default::default() })
        .unwrap();
    assert!(!shows(&mut stage, 1.0));
    PLAIN.wait_for(|| shows(&mut stage, 1.0).then_some(()));
}
