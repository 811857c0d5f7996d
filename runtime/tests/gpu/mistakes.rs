//! A host's mistake is an error of the call that made it, and leaves the encoder fit to submit.

use crate::assets::{BOX, cook_scene, scene};
use crate::rig::{PLAIN, Rig, camera, covered};
use glam::{DAffine3, UVec2};
use std::task::Poll;
use vgeo::asset::{AssetError, AssetEvent};
use vgeo::shade::{DepthTarget, Lighting, ShadeError, ShaderDescriptor, Target, Targets};
use vgeo::{Camera, Error, InstanceOptions, MaterialOverride, Occluder};
use wgpu::TextureFormat::{self, *};
use wgpu::{TextureUsages, TextureView};

const SIZE: UVec2 = UVec2::new(16, 12);
const MATERIAL: &str = "fn material(in: Fragment) -> Surface { return Surface(); }";

fn near() -> Camera {
    camera([0.0, 0.0, 3.0], [0.0; 3], SIZE)
}

#[test]
fn a_renderer_and_what_it_hands_out_can_be_shared_between_threads() {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(vgeo::Renderer, vgeo::View, vgeo::Snapshot, vgeo::Warming, vgeo::shade::Pick)>();
}

#[test]
fn one_renderer_refuses_the_handles_and_views_of_another() {
    let [mut ours, mut theirs] = [(); 2].map(|()| Rig::new(&PLAIN));
    let descriptor = ShaderDescriptor { wgsl: MATERIAL, ..Default::default() };
    let [(_, own, _), (asset, instance, shader)] = [&mut ours, &mut theirs].map(|rig| {
        let asset = rig.open(&BOX);
        let instance = rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
        (asset, instance, rig.vgeo.create_shader(&descriptor).unwrap())
    });
    let seen = covered(&ours.settle(&near()));
    theirs.settle(&near());
    let pick = theirs.frame(&near(), |vgeo, encoder, view| vgeo.pick(encoder, view, SIZE / 2));
    let pick = pick.unwrap();
    PLAIN.wait_for(|| matches!(theirs.vgeo.picked(&pick), Poll::Ready(Some(_))).then_some(()));

    let vgeo = &mut ours.vgeo;
    assert_eq!(vgeo.picked(&pick), Poll::Ready(None));
    assert_eq!(vgeo.remove(instance), Err(Error::UnknownInstance));
    assert_eq!(vgeo.set_transform(instance, DAffine3::ZERO), Err(Error::UnknownInstance));
    assert_eq!(vgeo.place(asset, DAffine3::IDENTITY), Err(Error::UnknownAsset));
    assert_eq!(vgeo.replace_shader(shader, &descriptor), Err(ShadeError::UnknownShader));
    let (plain, material) =
        (InstanceOptions::default(), Some(MaterialOverride { asset, material: 0 }));
    assert_eq!(
        vgeo.set_options(own, InstanceOptions { shader, ..plain }),
        Err(Error::UnknownShader)
    );
    assert_eq!(
        vgeo.set_options(own, InstanceOptions { material, ..plain }),
        Err(Error::UnknownAsset)
    );

    let depth = PLAIN.texture(SIZE, R32Float, 1, TextureUsages::STORAGE_BINDING);
    let (target, refusal) = (DepthTarget::cleared(&depth), Error::UnknownView("view 1".into()));
    ours.frame(&near(), |vgeo, encoder, view| {
        let foreign = &mut theirs.view;
        assert_eq!(vgeo.rasterize(encoder, foreign, &near()), Err(refusal.clone()));
        assert_eq!(vgeo.write_depth(encoder, foreign, &target), Err(refusal.clone().into()));
        assert_eq!(vgeo.write_shadow(encoder, view, &target, foreign), Err(refusal.into()));
        assert!(vgeo.snapshot(encoder, foreign).is_none());
    });
    assert!(seen > 50 && covered(&ours.draw(&near())) == seen);
}

#[test]
fn a_misspelt_part_and_an_unloaded_asset_are_reported() {
    let mut kit = scene(&BOX.model);
    kit.nodes[0].name = "door".into();
    let mut rig = Rig::new(&PLAIN);
    // Nothing is heard of the tables before a `wait` or a `prepare`.
    let asset = rig.vgeo.assets_mut().open_source("kit.vgeo", cook_scene(kit));
    for part in ["door", "dor", "dor"] {
        rig.vgeo.place_part(asset, part, DAffine3::IDENTITY).unwrap();
    }
    assert!(covered(&rig.settle(&near())) > 50);
    let faults = Vec::from_iter(rig.events.iter().filter_map(|event| match event {
        AssetEvent::Fault(_, error @ AssetError::UnknownPart { .. }) => Some(error.to_string()),
        _ => None,
    }));
    assert_eq!(faults, [r#"kit.vgeo: it has no part named "dor""#]);

    rig.vgeo.assets_mut().unload(asset);
    assert_eq!(rig.vgeo.place(asset, DAffine3::IDENTITY), Err(Error::UnknownAsset));
    rig.draw(&near());
    assert_eq!(rig.vgeo.place(asset, DAffine3::IDENTITY), Err(Error::UnknownAsset));
}

fn layered(format: TextureFormat, usage: TextureUsages, [mips, layers]: [u32; 2]) -> wgpu::Texture {
    PLAIN.device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIZE.x, height: SIZE.y, depth_or_array_layers: layers },
        mip_level_count: mips,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

fn whole(texture: &wgpu::Texture) -> TextureView {
    texture.create_view(&Default::default())
}

fn last_layer(texture: &wgpu::Texture, base_mip_level: u32) -> TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::D2),
        base_mip_level,
        mip_level_count: Some(1),
        base_array_layer: texture.depth_or_array_layers() - 1,
        ..Default::default()
    })
}

#[test]
fn a_target_that_wgpu_would_refuse_is_an_error_that_names_it() {
    let mut rig = Rig::new(&PLAIN);
    let (attach, store) = (TextureUsages::RENDER_ATTACHMENT, TextureUsages::STORAGE_BINDING);
    let mut shade = |targets: Targets| {
        let result = rig.frame(&near(), |vgeo, encoder, view| {
            vgeo.shade_lit(encoder, view, &targets, &Lighting::default())
        });
        result.err().map(|error| match error {
            ShadeError::Target { target, .. } => target,
            ShadeError::Refused(_) => "all",
            other => panic!("{other}"),
        })
    };

    let color = PLAIN.texture(SIZE, Rgba8Unorm, 4, attach);
    for (size, format, usage, blamed) in [
        (SIZE, Rgba8Unorm, attach, None),
        (SIZE + 1, Rgba8Unorm, attach, Some("resolve")),
        (SIZE, Rgba16Float, attach, Some("resolve")),
        (SIZE, Rgba8Unorm, store, Some("resolve")),
        (SIZE, Rgba8UnormSrgb, attach, Some("all")),
    ] {
        let resolve = PLAIN.texture(size, format, 1, usage);
        assert_eq!(shade(Targets { resolve: Some(&resolve), ..Targets::color(&color) }), blamed);
    }

    let color = PLAIN.texture(SIZE, Rgba8Unorm, 1, attach);
    for shape in [[2, 1], [1, 2]] {
        for usage in [attach, store] {
            let texture = layered(Rgba8Unorm, usage, shape);
            assert_eq!(shade(Targets::color(&last_layer(&texture, 0))), None);
            assert_eq!(shade(Targets::color(&whole(&texture))), Some("colour"), "{shape:?}");
        }
        let depth = layered(Depth32Float, attach, shape);
        assert_eq!(shade(Targets::new(&color, &whole(&depth))), Some("depth"), "{shape:?}");
    }
    let small_mip = last_layer(&layered(Rgba8Unorm, attach, [2, 1]), 1);
    assert_eq!(shade(Targets::color(&small_mip)), Some("colour"));
    assert_eq!(shade(Targets::color(Target { view: &color, format: Bgra8Unorm })), Some("all"));
}

#[test]
fn an_occluder_of_several_layers_or_with_its_stencil_is_an_error() {
    let mut rig = Rig::new(&PLAIN);
    for (format, layers, is_usable) in
        [(Depth32Float, 1, true), (Depth32Float, 2, false), (Depth24PlusStencil8, 1, false)]
    {
        let depth = &whole(&layered(format, TextureUsages::TEXTURE_BINDING, [1, layers]));
        let result = PLAIN.run(|encoder| {
            rig.vgeo.prepare(encoder);
            let occluder = Occluder { depth, origin: UVec2::ZERO };
            rig.vgeo.rasterize_behind(encoder, &mut rig.view, &near(), &occluder)
        });
        assert_eq!(matches!(result, Err(Error::InvalidOccluder(_))), !is_usable, "{result:?}");
    }
}

fn uniform(
    binding: u32,
    has_dynamic_offset: bool,
    size: u64,
) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let (device, ty) = (&PLAIN.device, wgpu::BufferBindingType::Uniform);
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
    let visibility = wgpu::ShaderStages::COMPUTE;
    let entries = &[wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }];
    let layout =
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let usage = wgpu::BufferUsages::UNIFORM;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    let entries = &[wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });
    (layout, group)
}

#[test]
fn bindings_of_another_layout_or_with_a_dynamic_offset_are_an_error() {
    let mut rig = Rig::new(&PLAIN);
    let wgsl = "@group(1) @binding(0) var<uniform> tint: vec4f;
        fn material(in: Fragment) -> Surface { var out = Surface(); out.metallic = tint.w; return out; }";
    let [right, again, other, dynamic, short] =
        [(0, false, 16), (0, false, 32), (1, false, 16), (0, true, 16), (0, false, 4)]
            .map(|(binding, is_dynamic, size)| uniform(binding, is_dynamic, size));
    let is_invalid = |error| matches!(error, Some(ShadeError::InvalidShader { .. }));
    let mut create = |layout, group| {
        rig.vgeo.create_shader(&ShaderDescriptor {
            label: "tint",
            wgsl,
            bindings: Some((layout, group)),
        })
    };
    assert!(is_invalid(create(&dynamic.0, &dynamic.1).err()));
    assert!(is_invalid(create(&right.0, &other.1).err()));
    let shader = create(&right.0, &right.1).unwrap();
    assert!(is_invalid(rig.vgeo.set_shader_bindings(shader, &other.1).err()));
    assert!(is_invalid(rig.vgeo.set_shader_bindings(shader, &dynamic.1).err()));

    let cube = rig.open(&BOX);
    let instance = rig.vgeo.place(cube, DAffine3::IDENTITY).unwrap();
    rig.vgeo.set_options(instance, InstanceOptions { shader, ..Default::default() }).unwrap();
    rig.settle(&near());
    // Only the shader itself knows how long a buffer must be.
    let color = PLAIN.texture(SIZE, Rgba8UnormSrgb, 1, TextureUsages::RENDER_ATTACHMENT);
    for (group, is_usable) in [(&short.1, false), (&again.1, true)] {
        rig.vgeo.set_shader_bindings(shader, group).unwrap();
        let result = rig.frame(&near(), |vgeo, encoder, view| {
            vgeo.shade_lit(encoder, view, &Targets::color(&color), &Lighting::default())
        });
        assert_eq!(result.is_ok(), is_usable, "{result:?}");
    }
}
