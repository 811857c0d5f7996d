//! Rays on the GPU. Most software drivers have no ray queries, so `scripts/test` runs these in a step of
//! their own, on one that has.

use crate::assets::{SCULPT, cook};
use crate::rig::{Gpu, PLAIN, Rig};
use crate::shading::stage::{BALL, at};
use crate::visibility::masks::striped;
use glam::{DAffine3, DVec3, UVec2, Vec4};
use std::sync::LazyLock;
use vgeo::asset::Ray;
use vgeo::rays::{self, RaySettings, RayStats};
use vgeo::{Error, InstanceOptions, MaterialOverride};
use wgpu::util::DeviceExt;
use wgpu::{TextureFormat, TextureUsages};

pub static TRACING: LazyLock<Gpu> = LazyLock::new(|| {
    let adapter = &*vgeo_rig::ADAPTER;
    let descriptor = wgpu::DeviceDescriptor {
        required_features: rays::FEATURES | vgeo::wanted_features(adapter),
        required_limits: rays::wanted_limits(adapter, Default::default()),
        #[expect(unsafe_code)]
        // SAFETY: a fault in the driver would only fail the test.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Gpu { device, queue }
});

/// Traces from the eye towards each target. It has names that a material shader could not have.
const PROBE: &str = "
struct Surface { color: vec4f }
@group(0) @binding(0) var<storage> directions: array<vec4f>;
@group(0) @binding(1) var answers: texture_storage_2d<rgba32float, write>;

@compute @workgroup_size(1)
fn probe(@builtin(global_invocation_id) id: vec3u) {
    let direction = directions[id.x].xyz;
    let hit = vgeo_trace(vec3(0.0), direction, 1e6);
    if hit.is_hit {
        let surface = vgeo_hit_surface(hit);
        let onwards = vgeo_is_blocked(vgeo_ray_start(hit.position, surface.normal), direction, 1e6);
        textureStore(answers, vec2(id.x, 0u), vec4(surface.normal, hit.distance));
        textureStore(answers, vec2(id.x, 1u), vec4(surface.base_color, select(-1.0, vgeo_ray_error(hit.position), onwards)));
    }
}";

#[derive(Debug)]
struct Hit {
    position: DVec3,
    normal: DVec3,
    color: glam::Vec3,
    /// Negative if a ray from just before the hit finds nothing.
    error: f64,
}

struct Tracer {
    rig: Rig,
    pipeline: wgpu::ComputePipeline,
}

impl Tracer {
    fn new(settings: RaySettings) -> Self {
        let (mut rig, device) = (Rig::new(&TRACING), &TRACING.device);
        rig.vgeo.set_rays(Some(settings)).unwrap();
        let types = [
            wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: true },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            wgpu::BindingType::StorageTexture {
                access: wgpu::StorageTextureAccess::WriteOnly,
                format: TextureFormat::Rgba32Float,
                view_dimension: Default::default(),
            },
        ];
        let visibility = wgpu::ShaderStages::COMPUTE;
        let entry =
            |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries = &Vec::from_iter((0..).zip(types).map(entry));
        let own = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let bind_group_layouts = &[Some(&own), rig.vgeo.rays().map(|rays| rays.layout())];
        let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
        let source = wgpu::ShaderSource::Wgsl((rays::wgsl(1) + PROBE).into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&layout)),
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self { rig, pipeline }
    }

    /// One frame.
    fn trace(&mut self, eye: DVec3, targets: &[DVec3]) -> Vec<Option<Hit>> {
        let directions =
            Vec::from_iter(targets.iter().map(|&it| (it - eye).normalize().as_vec3().extend(0.0)));
        let (contents, usage) = (bytemuck::cast_slice(&directions), wgpu::BufferUsages::STORAGE);
        let buffer = TRACING.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        });
        let (size, usage) = (
            UVec2::new(targets.len() as u32, 2),
            TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC,
        );
        let answers = TRACING.texture(size, TextureFormat::Rgba32Float, 1, usage);
        let resources = [buffer.as_entire_binding(), wgpu::BindingResource::TextureView(&answers)];
        let entries = &Vec::from_iter(
            (0..)
                .zip(resources)
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
        );
        let layout = &self.pipeline.get_bind_group_layout(0);
        let own = TRACING.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries,
        });
        TRACING.run(|encoder| {
            self.rig.vgeo.prepare(encoder);
            let group = self.rig.vgeo.update_rays(encoder, eye).unwrap();
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &own, &[]);
            pass.set_bind_group(1, group.as_ref(), &[]);
            pass.dispatch_workgroups(size.x, 1, 1);
        });
        let texels = TRACING.read_texture::<Vec4>(&answers);
        let hit = |index: usize| {
            let (first, second) = (texels[index].as_dvec4(), texels[targets.len() + index]);
            let position = eye + directions[index].truncate().as_dvec3() * first.w;
            (first.w > 0.0).then(|| Hit {
                position,
                normal: first.truncate(),
                color: second.truncate(),
                error: second.w.into(),
            })
        };
        (0..targets.len()).map(hit).collect()
    }

    /// Traces until nothing is loading, and shows `check` every frame.
    fn settle(
        &mut self,
        eye: DVec3,
        targets: &[DVec3],
        check: impl Fn(&[Option<Hit>]),
    ) -> Vec<Option<Hit>> {
        let mut quiet_frames = 0;
        TRACING.wait_for(|| {
            let hits = self.trace(eye, targets);
            check(&hits);
            let vgeo = &self.rig.vgeo;
            let is_quiet = vgeo.assets().is_settled() && vgeo.rays().unwrap().is_settled();
            quiet_frames = if is_quiet { quiet_frames + 1 } else { 0 };
            // Tile requests come back a few frames later.
            (quiet_frames == 8).then_some(hits)
        })
    }

    fn stats(&self) -> RayStats {
        self.rig.vgeo.rays().unwrap().stats()
    }
}

fn all_hit(hits: &[Option<Hit>]) {
    assert!(hits.iter().all(Option::is_some), "a hole");
}

/// Points of a square around a centre, `side` by `side` and spread along two axes.
fn square(center: DVec3, axes: [DVec3; 2], side: u32) -> Vec<DVec3> {
    let along = |step: u32| (f64::from(step) + 0.5) / f64::from(side) * 2.0 - 1.0;
    (0..side * side)
        .map(|it| center + axes[0] * along(it % side) + axes[1] * along(it / side))
        .collect()
}

#[test]
#[ignore = "needs ray queries"]
fn cuts_follow_the_eye_and_the_scene_with_no_hole_in_any_frame() {
    let mut tracer = Tracer::new(RaySettings::default());
    let far = DVec3::new(5_000_000.0, 0.0, -70_000.0);
    let ball = tracer.rig.open(&BALL);
    let mirrored =
        DAffine3::from_translation(far) * DAffine3::from_scale(DVec3::new(-2.0, 2.0, 2.0));
    let placed = tracer.rig.vgeo.place(ball, mirrored).unwrap();
    tracer.rig.vgeo.place(ball, at(far.x + 9000.0, 0.0, far.z)).unwrap();
    let targets = square(far, [DVec3::X * 0.6, DVec3::Y * 0.6], 6);

    tracer.settle(far + DVec3::Z * 150.0, &targets, |_| ());
    let mut sizes = Vec::new();
    for distance in [150.0, 20.0, 3.0, 150.0] {
        for hit in tracer.settle(far + DVec3::Z * distance, &targets, all_hit).into_iter().flatten()
        {
            let from_center = hit.position - far;
            assert!((from_center.length() - 2.0).abs() <= hit.error + 0.003, "{hit:?}");
            assert!(hit.normal.dot(from_center.normalize()) > 0.9, "{hit:?}");
        }
        assert_eq!(tracer.stats().instances, 1);
        sizes.push(tracer.stats().triangles);
    }
    assert!(sizes[0] < sizes[1] && 2 * sizes[1] < sizes[2] && sizes[3] == sizes[0], "{sizes:?}");

    // The host drops the encoders in which cuts are built.
    let eye = far + DVec3::Z * 3.0;
    let vgeo = &mut tracer.rig.vgeo;
    TRACING.wait_for(|| {
        let mut encoder = TRACING.device.create_command_encoder(&Default::default());
        vgeo.prepare(&mut encoder);
        vgeo.update_rays(&mut encoder, eye).unwrap();
        (vgeo.rays().unwrap().stats().triangles > sizes[0]).then_some(())
    });
    all_hit(&tracer.settle(eye, &targets, |_| ()));

    tracer.rig.vgeo.set_transform(placed, DAffine3::from_translation(far)).unwrap();
    let moved = tracer.trace(eye, &[far]);
    assert!((moved[0].as_ref().unwrap().position.z - far.z - 1.0).abs() < 0.02, "{moved:?}");
    tracer.rig.vgeo.assets_mut().unload(ball);
    assert!(tracer.trace(eye, &[far])[0].is_none());
    tracer.settle(eye, &[far], |_| ());
    assert_eq!((tracer.stats().cuts, tracer.stats().geometry_bytes), (0, 0));
}

#[test]
#[ignore = "needs ray queries"]
fn a_large_mesh_is_fine_only_near_the_eye_and_a_small_budget_makes_it_coarser() {
    let settings = RaySettings { error_angle: 1.0 / 32.0, ..Default::default() };
    let mut tracer = Tracer::new(settings);
    let rock = tracer.rig.open(&SCULPT);
    let transform = DAffine3::from_scale(DVec3::splat(40.0));
    tracer.rig.vgeo.place(rock, transform).unwrap();
    let exact = tracer.rig.vgeo.assets_mut().ray_caster(rock).unwrap();
    let cast = |eye: DVec3, target: DVec3| {
        exact.cast_placed(transform, Ray::new(eye, target - eye), 0.0, |_| true).unwrap().unwrap()
    };
    // Inside it, near its wall.
    let eye = cast(DVec3::ZERO, DVec3::Y).position - DVec3::Y * 3.0;
    let targets = [1.0, -9.0]
        .map(|y| square(eye + DVec3::Y * y, [DVec3::X * 0.3, DVec3::Z * 0.3], 4))
        .concat();
    let check = |hits: Vec<Option<Hit>>| {
        for (hit, &target) in hits.into_iter().zip(&targets) {
            let (hit, exact) = (hit.unwrap(), cast(eye, target));
            let apart = (hit.position - exact.position).dot(hit.normal).abs();
            assert!(apart <= hit.error, "{hit:?} is {apart} from the source");
        }
    };
    check(tracer.settle(eye, &targets, |_| ()));
    let ample = tracer.stats();
    assert!(ample.triangles < 33_000 && ample.coarseness == 1.0, "{ample:?}");

    let geometry_bytes = ample.geometry_bytes / 2;
    tracer.rig.vgeo.set_rays(Some(RaySettings { geometry_bytes, ..settings })).unwrap();
    check(tracer.settle(eye, &targets, |_| ()));
    let tight = tracer.stats();
    assert!(
        tight.coarseness > 1.0 && tight.cuts == 2 && tight.geometry_bytes <= geometry_bytes,
        "{tight:?}"
    );
}

#[test]
#[ignore = "needs ray queries"]
fn rays_go_through_alpha_masks_and_masked_out_instances_and_find_the_colour_behind() {
    let mut tracer = Tracer::new(RaySettings { mask: 1, ..Default::default() });
    let materials = vec![vgeo_testdata::Material::matte("wall", [0.1, 0.2, 0.9])];
    let wall = cook(vgeo_testdata::Model { materials, ..vgeo_testdata::plane(4).into() });
    let (wall, stripes) = (tracer.rig.open(&wall), tracer.rig.open(&striped(2, 4, false)));
    let vgeo = &mut tracer.rig.vgeo;
    vgeo.place(wall, at(0.0, 0.0, -1.0) * DAffine3::from_scale(DVec3::splat(3.0))).unwrap();
    let hidden = vgeo.place(wall, at(0.0, 0.0, 1.0)).unwrap();
    vgeo.set_options(hidden, InstanceOptions { mask: 2, ..Default::default() }).unwrap();
    let targets = Vec::from_iter(
        (0..32).map(|step| DVec3::new((f64::from(step) + 0.5) / 16.0 - 1.0, 0.3, 0.0)),
    );

    for (asset, material) in
        [(stripes, None), (wall, Some(MaterialOverride { asset: stripes, material: 0 }))]
    {
        let screen = tracer.rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
        tracer
            .rig
            .vgeo
            .set_options(screen, InstanceOptions { material, ..Default::default() })
            .unwrap();
        for (step, hit) in tracer.settle(DVec3::Z * 2.0, &targets, |_| ()).into_iter().enumerate() {
            let hit = hit.unwrap();
            let (z, color) = if step % 8 < 2 { (0.0, [1.0; 3]) } else { (-1.0, [0.1, 0.2, 0.9]) };
            assert!(
                (hit.position.z - z).abs() < 1e-4 && hit.color.abs_diff_eq(color.into(), 0.02),
                "{step}: {hit:?}"
            );
        }
        tracer.rig.vgeo.remove(screen).unwrap();
    }
}

#[test]
fn a_device_without_ray_queries_is_told_what_it_lacks() {
    let mut rig = Rig::new(&PLAIN);
    let refusal = rig.vgeo.set_rays(Some(RaySettings::default()));
    assert!(matches!(refusal, Err(Error::InvalidRays(cause)) if cause.contains("FEATURES")));
    assert_eq!(PLAIN.run(|encoder| rig.vgeo.update_rays(encoder, DVec3::ZERO)), Ok(None));
}
