//! A default shader that does the lighting, and shaders that discard pixels and move vertices.

use super::stage::{BALL, SIZE, at, hit_of, project, storage, unproject};
use crate::assets::{cook, cook_scene, scene};
use crate::rig::{PLAIN, Rig, camera, covered};
use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};
use vgeo::asset::AssetId;
use vgeo::format::MaterialRecord;
use vgeo::shade::{GBuffer, Lighting, ShadeError, ShaderDescriptor, ShaderId, Targets};
use vgeo::{Camera, InstanceOptions, ViewDescriptor, ViewKind};
use wgpu::TextureFormat::Rgba32Float;
use wgpu::util::DeviceExt;

/// A shader whose one binding is a storage buffer.
fn shader(rig: &mut Rig, wgsl: &str, values: &[Vec4]) -> Result<ShaderId, ShadeError> {
    let (contents, usage) = (bytemuck::cast_slice(values), wgpu::BufferUsages::STORAGE);
    let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
    let buffer = PLAIN.device.create_buffer_init(&descriptor);
    let ty = wgpu::BufferBindingType::Storage { read_only: true };
    let entries = &[wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    }];
    let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries };
    let layout = &PLAIN.device.create_bind_group_layout(&descriptor);
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
    let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries };
    let group = &PLAIN.device.create_bind_group(&descriptor);
    rig.vgeo.create_shader(&ShaderDescriptor {
        label: "test",
        wgsl,
        bindings: Some((layout, group)),
    })
}

/// A green square that covers half of each pixel.
fn open_pane(rig: &mut Rig) -> AssetId {
    let mut pane = scene(&vgeo_testdata::plane(1).into());
    let (flags, base_color) = (MaterialRecord::BLENDED, [0.2, 0.9, 0.2, 0.5]);
    let record = MaterialRecord { flags, base_color, ..Default::default() };
    pane.materials = vec![vgeo_cook::Material { name: "pane".into(), record }];
    rig.vgeo.assets_mut().open_source("pane", cook_scene(pane))
}

fn lit(rig: &mut Rig, camera: &Camera, lighting: &Lighting) -> Vec<Vec4> {
    rig.settle(camera);
    let color = storage(camera.size, Rgba32Float);
    let targets = Targets { clear: Some(wgpu::Color::TRANSPARENT), ..Targets::color(&color) };
    rig.frame(camera, |vgeo, encoder, view| vgeo.shade_lit(encoder, view, &targets, lighting))
        .unwrap();
    PLAIN.read_texture(&color)
}

/// As docs/materials.md has it.
const LAMPS: &str = "
struct Lamp { position: vec3f, intensity: vec3f }
@group(1) @binding(0) var<storage> lamps: array<Lamp>;

fn material(in: Fragment) -> Surface {
    var surface = asset_surface(in);
    for (var i = 0u; i < arrayLength(&lamps); i++) {
        let to_lamp = lamps[i].position - in.position;
        surface.emissive += vgeo_reflected(in, surface, to_lamp) * lamps[i].intensity / dot(to_lamp, to_lamp);
    }
    return surface;
}";

#[test]
fn a_default_shader_with_a_far_lamp_lights_opaque_and_blended_surfaces_as_the_sun_does() {
    let mut rig = Rig::new(&PLAIN);
    let pane = open_pane(&mut rig);
    rig.vgeo.place(pane, at(0.0, 1.0, 1.2)).unwrap();
    let ball = rig.open(&BALL);
    let balls = [-1.0, 1.0].map(|x| rig.vgeo.place(ball, at(x, 0.0, 0.0)).unwrap());
    let camera = camera([0.0, 0.0, 4.0], [0.0; 3], SIZE);

    let (to_sun, sun, far) = (Vec3::new(0.6, 0.0, 0.8), Vec3::new(3.0, 2.0, 1.0), 1e4);
    let sunlit = lit(&mut rig, &camera, &Lighting { to_sun, sun, ..Lighting::NONE });
    assert!(sunlit.iter().filter(|color| color.x > 0.2).count() > 1000);
    let lamps = shader(&mut rig, LAMPS, &[to_sun * far, sun * far * far].map(|it| it.extend(0.0)));
    let lamps = lamps.unwrap();
    rig.vgeo.set_default_shader(lamps).unwrap();
    // An instance that names a shader has the pixels sorted, and the others keep the default.
    for shader in [ShaderId::default(), lamps] {
        rig.vgeo.set_options(balls[0], InstanceOptions { shader, ..Default::default() }).unwrap();
        for (color, expected) in lit(&mut rig, &camera, &Lighting::NONE).iter().zip(&sunlit) {
            assert!(color.abs_diff_eq(*expected, 0.01), "{color} for {expected}");
        }
    }

    rig.vgeo.set_default_shader(ShaderId::default()).unwrap();
    let colors = lit(&mut rig, &camera, &Lighting::NONE);
    let row = &colors[(SIZE.x * (SIZE.y / 2 + 5)) as usize..];
    assert!(row[40].x > 0.1 && row[65] == Vec4::W, "{} and {}", row[40], row[65]);
}

/// The instance's data is a shift in this frame, and the height of ripples. `values` has the last
/// frame's shift, and the height above which pixels are discarded.
const HOOKS: &str = "
@group(1) @binding(0) var<storage> values: vec4f;

fn material(in: Fragment) -> Surface {
    var surface = Surface();
    surface.emissive = in.position;
    return surface;
}

fn vgeo_offset(vertex: vgeo_Vertex) -> vec3f {
    return select(vertex.data.xyz, values.xyz, vertex.is_previous) + vertex.data.w * sin(5.0 * vertex.position.yzx);
}

fn vgeo_discards(in: Fragment) -> bool {
    return in.position.y > values.w;
}";

#[test]
fn culling_shadows_picks_and_motion_follow_a_shader_that_moves_and_discards() {
    let mut rig = Rig::new(&PLAIN);
    let (shift, last_shift, top) = (DVec3::new(-6.0, 0.0, 0.0), DVec3::new(-5.8, 0.1, 0.0), 0.4);
    let shader = shader(&mut rig, HOOKS, &[last_shift.as_vec3().extend(top as f32)]).unwrap();
    let (ball, wall) = (rig.open(&BALL), rig.open(&cook(vgeo_testdata::plane(1))));
    rig.vgeo.place(wall, at(0.0, 1.0, -2.0)).unwrap();
    let camera = camera([0.0, 0.0, 3.0], [0.0; 3], SIZE);
    rig.view.settings.tau = 0.0;
    let behind = rig.settle(&camera).depth;
    let ball = rig.vgeo.place(ball, DAffine3::IDENTITY).unwrap();
    let whole = rig.settle(&camera).depth;

    // It lies outside the view, and asks for twice the shift that it may have.
    rig.vgeo.set_transform(ball, DAffine3::from_translation(-shift)).unwrap();
    let data = (2.0 * shift).as_vec3().extend(0.0);
    let options = InstanceOptions { shader, max_offset: 6.0, data, ..Default::default() };
    rig.vgeo.set_options(ball, options).unwrap();
    let settings = rig.view.settings;
    let descriptor = ViewDescriptor { kind: ViewKind::Shadow, settings, ..Default::default() };
    let mut other = rig.vgeo.create_view(&descriptor);
    let point = |pixel: usize| unproject(&camera, pixel, whole[pixel].into());
    let on_ball = Vec::from_iter((0..whole.len()).filter(|&pixel| whole[pixel] > behind[pixel]));
    for _ in ["colour", "shadow"] {
        let depth = rig.settle(&camera).depth;
        let is_wrong = |&pixel: &usize| {
            let is_kept = whole[pixel] > behind[pixel] && point(pixel).y < top;
            (depth[pixel] - if is_kept { whole[pixel] } else { behind[pixel] }).abs() > 1e-5
        };
        assert!(on_ball.len() > 1000 && (0..whole.len()).filter(is_wrong).count() <= 2);
        std::mem::swap(&mut rig.view, &mut other);
    }

    let targets = [(); 2].map(|()| storage(SIZE, Rgba32Float));
    let [emissive, motion] = targets.each_ref().map(|view| Some(view.into()));
    let pick = rig.frame(&camera, |vgeo, encoder, view| {
        let gbuffer = GBuffer { emissive, motion, ..Default::default() };
        vgeo.write_gbuffer(encoder, view, &gbuffer).unwrap();
        vgeo.pick(encoder, view, SIZE / 2).unwrap()
    });
    let [positions, motions] = targets.map(|target| PLAIN.read_texture::<Vec4>(&target));
    for &pixel in on_ball.iter().filter(|&&it| point(it).y < top - 0.01 && point(it).z > 0.5) {
        let now = point(pixel);
        assert!(positions[pixel].truncate().as_dvec3().abs_diff_eq(now, 1e-3));
        let moved = project(&camera, now) - project(&camera, now - shift + last_shift);
        let motion = Vec2::new(motions[pixel].x, motions[pixel].y).as_dvec2();
        assert!(motion.abs_diff_eq(moved.truncate(), 1e-4), "{motion} for {moved}");
    }
    let hit = hit_of(&rig, &pick);
    assert!(hit.instance == ball && hit.position.abs_diff_eq(DVec3::Z, 1e-2), "{hit:?}");

    rig.vgeo.set_options(ball, InstanceOptions { max_offset: 0.0, ..options }).unwrap();
    assert!(rig.settle(&camera).depth == behind);

    let pane = open_pane(&mut rig);
    let pane = rig.vgeo.place(pane, DAffine3::from_translation(-shift)).unwrap();
    rig.vgeo.set_options(pane, options).unwrap();
    rig.settle(&camera);
    let picks = rig.frame(&camera, |vgeo, encoder, view| {
        [top - 0.1, top + 0.1].map(|y| {
            let pixel = project(&camera, DVec3::Y * y).truncate() * SIZE.as_dvec2();
            vgeo.pick_nearest(encoder, view, pixel.as_uvec2()).unwrap()
        })
    });
    assert_eq!(picks.map(|pick| hit_of(&rig, &pick).instance == pane), [true, false]);
}

#[test]
fn ripples_open_no_crack_in_a_ragged_cut() {
    let mut rig = Rig::new(&PLAIN);
    let (moves, _) = HOOKS.split_once("fn vgeo_discards").unwrap();
    let wrong = moves
        .replace("-> vec3f", "-> vec3f { return vec3(); } fn other(vertex: vgeo_Vertex) -> vec3f");
    let wrong = wrong.replacen("vertex: vgeo_Vertex", "vertex: vec3f", 1);
    let message = shader(&mut rig, &wrong, &[Vec4::ZERO]).unwrap_err().to_string();
    assert!(message.contains("fn vgeo_offset(vertex: vgeo_Vertex)"), "{message}");
    let ripples = shader(&mut rig, moves, &[Vec4::ZERO]).unwrap();
    rig.vgeo.set_default_shader(ripples).unwrap();

    // From inside a closed surface, every pixel is covered.
    let ball = rig.open(&BALL);
    let ball = rig.vgeo.place(ball, DAffine3::IDENTITY).unwrap();
    rig.view.settings.back_faces = true;
    for (turn, tau) in [0.0, 0.5, 1.0, 2.0].into_iter().enumerate() {
        rig.view.settings.tau = tau;
        let camera = camera([0.6, 0.0, 0.1], [0.2 * turn as f64, 0.3, 1.0], [192, 128]);
        let [still, rippled] = [0.0, 0.2].map(|max_offset| {
            let options = InstanceOptions { max_offset, data: Vec4::W * 0.1, ..Default::default() };
            rig.vgeo.set_options(ball, options).unwrap();
            rig.settle(&camera)
        });
        let moved = still.depth.iter().zip(&rippled.depth).filter(|(a, b)| (*a - *b).abs() > 1e-3);
        assert!(moved.count() > 10_000);
        assert_eq!(covered(&rippled), 192 * 128, "tau {tau}");
    }
}
