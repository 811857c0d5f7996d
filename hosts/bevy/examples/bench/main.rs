//! Draws grids of one model with vgeo and with Bevy's own meshlets, under the same light, and times
//! whole frames on the GPU. It prints a line of JSON for each renderer and grid.

mod ballast;
mod meshlets;
#[path = "../../tests/headless/offscreen.rs"]
mod offscreen;
mod timing;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::light::cluster::GlobalClusterSettings;
use bevy::log::LogPlugin;
use bevy::pbr::experimental::meshlet::{MeshletMesh3d, MeshletPlugin};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::renderer::RenderAdapterInfo;
use bevy::render::settings::{InstanceFlags, WgpuSettings};
use bevy_vgeo::vgeo::format::Reader;
use bevy_vgeo::{Vgeo3d, VgeoPlugin};
use clap::{Parser, ValueEnum};
use std::path::PathBuf;

const SPACING: f32 = 1.25;

#[derive(Parser)]
struct Options {
    /// A cooked model of one material. Its meshlets are built from its full detail, and kept beside it.
    model: PathBuf,
    /// Each draws N × N copies.
    #[arg(long, value_delimiter = ',', default_value = "1,10,100,300,1000")]
    grids: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_value = "vgeo,meshlets")]
    renderers: Vec<Renderer>,
    /// The frames that are timed.
    #[arg(long, default_value = "50")]
    frames: std::num::NonZeroU32,
    /// The frames before those.
    #[arg(long, default_value_t = 30)]
    warm_up: u32,
    #[arg(long, default_value_t = 1920)]
    width: u32,
    #[arg(long, default_value_t = 1080)]
    height: u32,
    /// Bevy's room for clusters, by default the most that it allows. With too few it drops some.
    #[arg(long, default_value_t = 1 << 25)]
    slots: u32,
    /// Gives the sun its shadows.
    #[arg(long)]
    shadows: bool,
    /// Also times each pass, which slows the frame a little.
    #[arg(long)]
    passes: bool,
    /// A folder for a picture of each run. With it, each line also has the share of pixels covered.
    #[arg(long)]
    pictures: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Renderer {
    Vgeo,
    Meshlets,
}

/// Spawns a copy of the model, centred and with a longest side of 1.
type Spawn = Box<dyn Fn(&mut World, Transform) -> Entity>;

fn main() -> Result {
    let options = Options::parse();
    LogPlugin { level: bevy::log::Level::WARN, ..default() }.build(&mut App::new());
    for &renderer in &options.renderers {
        let (mut app, spawn) = start(renderer, &options)?;
        for &grid in &options.grids {
            run(&mut app, &spawn, renderer, grid, &options)?;
        }
    }
    Ok(())
}

fn start(renderer: Renderer, options: &Options) -> Result<(App, Spawn)> {
    let path = options.model.canonicalize()?;
    let reader = Reader::open(&path)?;
    let [min, max] = reader.tables().bounds.map(|corner| Vec3::from(corner.as_vec3().to_array()));
    let scale = (max - min).max_element().recip();
    let fitted =
        Transform::from_translation(-min.midpoint(max) * scale).with_scale(Vec3::splat(scale));

    // As in a release build of Bevy, indirect calls are not validated.
    let wgpu = WgpuSettings { instance_flags: InstanceFlags::empty(), ..default() };
    let assets = AssetPlugin {
        unapproved_path_mode: bevy::asset::UnapprovedPathMode::Allow,
        watch_for_changes_override: Some(false),
        ..default()
    };
    let plugins =
        offscreen::plugins(assets, RenderPlugin { render_creation: wgpu.into(), ..default() });
    let mut app = App::new();
    app.add_plugins(plugins.disable::<LogPlugin>()).insert_resource(ClearColor(Color::BLACK));
    timing::add_to(&mut app, options.passes);
    match renderer {
        Renderer::Vgeo => app.add_plugins(VgeoPlugin::default()),
        Renderer::Meshlets => {
            app.add_plugins(MeshletPlugin { cluster_buffer_slots: options.slots })
        }
    };
    app.finish();
    app.cleanup();
    // There are no lamps to sort into clusters.
    app.world_mut().resource_mut::<GlobalClusterSettings>().gpu_clustering = None;

    let server = app.world().resource::<AssetServer>().clone();
    let (asset, spawn): (UntypedHandle, Spawn) = match renderer {
        Renderer::Vgeo => {
            let model = Vgeo3d(server.load(path));
            (
                model.0.clone().into(),
                Box::new(move |world, at| world.spawn((model.clone(), at * fitted)).id()),
            )
        }
        Renderer::Meshlets => {
            let mesh = MeshletMesh3d(server.load(meshlets::build(&path, &reader, fitted)?));
            let material = MeshMaterial3d(
                app.world_mut().add_asset::<StandardMaterial>(meshlets::material(&reader)),
            );
            (
                mesh.0.clone().into(),
                Box::new(move |world, at| world.spawn((mesh.clone(), material.clone(), at)).id()),
            )
        }
    };
    offscreen::draw_until(&mut app, "the model", |_| server.is_loaded(&asset));
    Ok((app, spawn))
}

fn run(app: &mut App, spawn: &Spawn, renderer: Renderer, grid: u32, options: &Options) -> Result {
    let target = offscreen::target(app, uvec2(options.width, options.height));
    let mut entities = spawn_view(app.world_mut(), grid, &target, options.shadows).to_vec();
    for (i, j) in (0..grid).flat_map(|i| (0..grid).map(move |j| (i as f32, j as f32))) {
        let turned = Transform::from_rotation(Quat::from_rotation_y((7.0 * i + 13.0 * j) / 10.0));
        entities.push(spawn(app.world_mut(), turned.with_translation(vec3(i, 0.0, -j) * SPACING)));
        // Shaders compile while frames are still quick.
        if entities.len() == 3 {
            offscreen::settle(app);
        }
    }
    offscreen::settle(app);
    (0..options.warm_up).for_each(|_| offscreen::frame(app));

    // Several of these programs can prepare at once, and take turns to measure.
    let turn = std::fs::File::create(options.model.with_added_extension("lock"))?;
    turn.lock()?;
    let times = timing::measure(app, options.frames.get());
    drop(turn);

    let renderer = format!("{renderer:?}").to_lowercase();
    let mut line = serde_json::json!({
        "adapter": app.world().resource::<RenderAdapterInfo>().name,
        "renderer": renderer,
        "grid": grid,
        "gpu_ms": times,
    });
    if let Some(folder) = &options.pictures {
        let picture = offscreen::capture(app, &target);
        let covered = picture.pixels().filter(|pixel| pixel.0 != [0; 3]).count();
        line["coverage"] = (covered as f64 / picture.pixels().len() as f64).into();
        picture.save(folder.join(format!("{renderer}-{grid}.png")))?;
    }
    println!("{line}");
    entities.into_iter().for_each(|entity| _ = app.world_mut().despawn(entity));
    Ok(())
}

/// A sun, and the camera of `vgeo-view --grid`.
fn spawn_view(world: &mut World, grid: u32, target: &Handle<Image>, shadows: bool) -> [Entity; 2] {
    let middle = SPACING * (grid - 1) as f32 / 2.0;
    let (eye, focus) = match grid {
        1 => (vec3(0.0, 0.0, 1.2), Vec3::ZERO),
        _ => (vec3(middle, 1.5, 2.0), vec3(middle, 0.0, -(SPACING * grid as f32 / 2.0).min(6.0))),
    };
    let lens =
        PerspectiveProjection { fov: 60_f32.to_radians(), near: 0.05, far: 1e5, ..default() };
    let camera = (
        (Camera3d::default(), RenderTarget::from(target.clone()), Projection::from(lens)),
        Transform::from_translation(eye).looking_at(focus, Vec3::Y),
        (Msaa::Off, Tonemapping::None, DebandDither::Disabled),
    );
    let sun = DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: shadows, ..default() };
    let from = Transform::from_xyz(0.4, 0.8, 0.6).looking_at(Vec3::ZERO, Vec3::Y);
    [world.spawn(camera).id(), world.spawn((sun, from)).id()]
}
