//! The command line.

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{ArgGroup, CommandFactory, Parser, ValueEnum, value_parser};
use glam::UVec2;
use vgeo::shade::DebugView;
use vgeo_cook::UpAxis;
use vgeo_tools::{Link, Look, Setup, is_textured_scan};

use crate::bounded::{Finite, Fraction, NonNegative, Opening, Positive, RenderScale, Triple};
use crate::camera::Pose;
use crate::render::{Renderer, Settings};
use crate::scene::{Passes, Stage, Sun, grid};

const PICTURE: &str = "Picture";
const CAPTURE: &str = "Capture (needs no display)";
const RUNTIME: &str = "Runtime";
const BENCHMARK: &str = "Benchmark";

/// Shows virtual geometry in a window, or captures and times it.
#[derive(Clone, Parser)]
#[command(name = "vgeo-view", version, args_override_self = true)]
#[command(group(ArgGroup::new("content").args(["inputs", "scene"]).multiple(true)))]
pub struct Arguments {
    /// .vgeo files, cooked folders, or sources, which are cooked first.
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// A JSON file that places assets, lights and ordinary meshes.
    #[arg(long, value_name = "FILE")]
    pub scene: Option<PathBuf>,
    /// Where sources are cooked to [default: vgeo in the user's cache folder].
    #[arg(long, value_name = "DIR", env = "VGEO_CACHE")]
    pub cache: Option<PathBuf>,
    /// The axis that points up in the assets.
    #[arg(long, default_value = "y")]
    pub up: UpAxis,
    /// Plots times, counters and the pool on a page for this machine [default: a free port].
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "0")]
    pub dashboard: Option<u16>,

    /// Width and height in pixels [default: 1920x1080, or 1280x720 for the window].
    #[arg(long, value_name = "WxH", value_parser = parse_size, help_heading = PICTURE)]
    pub size: Option<UVec2>,
    /// The error allowed, in pixels; 0 draws the source triangles.
    #[arg(long, value_name = "PX", default_value = "1", help_heading = PICTURE)]
    pub tau: NonNegative,
    /// Where the camera is [default: where it frames the scene].
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, help_heading = PICTURE)]
    pub eye: Option<Triple>,
    /// What it looks at, with Y up [default: the middle of the scene].
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, help_heading = PICTURE)]
    pub target: Option<Triple>,
    /// The vertical field of view [default: 60].
    #[arg(long, value_name = "DEG", help_heading = PICTURE)]
    pub fov: Option<Opening>,
    /// A debug view in place of the shaded picture.
    #[arg(long, value_name = "NAME", value_parser = view_parser(), help_heading = PICTURE)]
    pub view: Option<DebugView>,
    /// [default: deferred; studio for a textured scan or with its options; direct with --grid]
    #[arg(long, help_heading = PICTURE)]
    pub renderer: Option<Renderer>,
    /// What surfaces show in the studio [default: lit, or unlit for a textured scan].
    #[arg(long, value_parser = look_parser(), help_heading = PICTURE)]
    pub look: Option<Look>,
    /// Drops the perspective, in the studio.
    #[arg(long, help_heading = PICTURE)]
    pub orthographic: bool,
    /// A saved view: its file, or a link from the browser.
    #[arg(long, value_name = "FILE|LINK", value_parser = read_view, help_heading = PICTURE)]
    pub restore: Option<Link>,
    /// The sun's azimuth, from +Z towards +X, and its elevation, in degrees.
    #[arg(long, value_name = "AZ,EL", value_parser = parse_sun, allow_hyphen_values = true)]
    #[arg(help_heading = PICTURE)]
    pub sun: Option<Sun>,
    /// Multiplies the light before tone mapping [default: 1].
    #[arg(long, value_name = "X", help_heading = PICTURE)]
    pub exposure: Option<Positive>,
    /// The deferred renderer's pixels, along each side, for each of the picture's.
    #[arg(long, value_name = "X", default_value = "1", help_heading = PICTURE)]
    pub render_scale: RenderScale,
    /// Sharpening after TAA, from 0 to 1.
    #[arg(long, value_name = "X", default_value = "0.3", help_heading = PICTURE)]
    pub sharpen: Fraction,
    /// Draws the bounds of the first 10,000 instances.
    #[arg(long, help_heading = PICTURE)]
    pub bounds: bool,
    /// Turns optional passes on, with the scene's settings or their defaults.
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = PICTURE)]
    #[arg(value_parser = Passes::default().switches().map(|(name, _)| name))]
    pub passes: Vec<String>,
    /// The editor mode, which shows an icon for each light.
    #[arg(long, help_heading = PICTURE)]
    pub editor: bool,

    /// Writes a picture, once streaming has settled.
    #[arg(long, value_name = "OUT", requires = "content", help_heading = CAPTURE)]
    pub png: Option<PathBuf>,
    /// Prints the statistics as one JSON object.
    #[arg(long, requires = "content", help_heading = CAPTURE)]
    pub json: bool,
    /// The frames to time after settling.
    #[arg(long, value_name = "N", default_value_t = 8, help_heading = CAPTURE)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub frames: u32,
    /// The least number of frames that TAA gathers into a picture.
    #[arg(long, value_name = "N", default_value_t = 16, help_heading = CAPTURE)]
    pub samples: u32,
    /// A JSON list of poses and paths; each frame gets a PNG and a statistics file.
    #[arg(long, value_name = "FILE", requires = "content", conflicts_with = "png")]
    #[arg(help_heading = CAPTURE)]
    pub shots: Option<PathBuf>,
    /// The folder for the files of --shots [default: shots], or the pictures of --fidelity.
    #[arg(short, long, value_name = "DIR", help_heading = CAPTURE)]
    pub output: Option<PathBuf>,

    /// The budget of the page pool.
    #[arg(long, value_name = "N", default_value_t = 512, help_heading = RUNTIME)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub pool_mib: u32,
    /// The rasterizer.
    #[arg(long, default_value = "auto", help_heading = RUNTIME)]
    pub raster: Raster,
    /// The longest edge that the compute rasterizer keeps [default: measured].
    #[arg(long, value_name = "PX", help_heading = RUNTIME)]
    pub crossover: Option<NonNegative>,
    /// Turns occlusion culling off.
    #[arg(long, help_heading = RUNTIME)]
    pub no_occlusion: bool,
    /// Resolves dense tiles with rays, on a device with ray queries.
    #[arg(long, value_name = "WHEN", default_value = "never", help_heading = RUNTIME)]
    pub trace_tiles: TraceTiles,
    /// What to ask of the adapter.
    #[arg(long, default_value = "best", help_heading = RUNTIME)]
    pub device: Tier,

    /// Draws N x N copies of the inputs, as the Bevy benchmark does.
    #[arg(long, value_name = "N", conflicts_with = "scene", requires = "inputs")]
    #[arg(value_parser = value_parser!(u32).range(1..=4000), help_heading = BENCHMARK)]
    pub grid: Option<u32>,
    /// Swings the camera about its target during the timed frames.
    #[arg(long, help_heading = BENCHMARK)]
    pub move_camera: bool,
    /// Turns the sun a little in each timed frame.
    #[arg(long, help_heading = BENCHMARK)]
    pub move_sun: bool,
    /// Moves N instances in each timed frame.
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = BENCHMARK)]
    pub move_instances: usize,
    /// Hides this fraction of the picture's width behind a wall of virtual geometry.
    #[arg(long, value_name = "FRACTION", help_heading = BENCHMARK)]
    pub wall: Option<Fraction>,
    /// Says whether the picture at --tau is that at 0; then compares them this many pixels tall.
    #[arg(long, value_name = "PX,...", num_args = 0..=1, value_delimiter = ',')]
    #[arg(default_missing_value = "1000,300,100,30,18", requires = "inputs")]
    #[arg(value_parser = value_parser!(u32).range(1..=2000), help_heading = BENCHMARK)]
    #[arg(conflicts_with_all = ["png", "shots", "grid", "scene"])]
    pub fidelity: Option<Vec<u32>>,
    /// The sizes at which --fidelity judges the picture, in pixels across the inputs' bounding sphere.
    #[arg(long, value_name = "PX,...", value_delimiter = ',', default_value = "240,80,28")]
    #[arg(value_parser = value_parser!(u32).range(4..=1000), requires = "fidelity")]
    #[arg(help_heading = BENCHMARK)]
    pub across: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Raster {
    /// Each cluster goes to the faster rasterizer for its triangles.
    Auto,
    /// The GPU's own rasterizer.
    Hardware,
    /// Compute shaders, with 64-bit atomics where the device has them.
    Compute,
    /// Compute shaders without 64-bit atomics.
    Portable,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TraceTiles {
    /// Everything is rasterized, and no structures are kept for tiles.
    Never,
    /// While the runtime measures that it is faster.
    Auto,
    /// Wherever the rays' cuts meet the threshold.
    Always,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Tier {
    /// Every feature and limit that makes the runtime faster.
    Best,
    /// wgpu's default limits, and timestamps as the only feature.
    Timed,
    /// wgpu's default limits and no feature, and so no GPU times.
    Minimal,
}

impl Arguments {
    pub fn is_headless(&self) -> bool {
        self.png.is_some() || self.json || self.shots.is_some() || self.fidelity.is_some()
    }

    /// What clap cannot see.
    pub fn check(&self) -> Result<(), clap::Error> {
        if self.eye.is_some() && self.eye == self.target {
            let message = "--eye and --target must differ";
            return Err(Self::command().error(ErrorKind::ValueValidation, message));
        }
        Ok(())
    }

    /// Adds the command line's passes to the scene file's.
    pub fn turn_on_passes(&self, stage: &mut Stage) {
        stage.is_editing |= self.editor;
        for (name, is_on) in stage.passes.switches() {
            if self.passes.iter().any(|named| named == name) {
                *is_on = Some(true);
            }
        }
    }

    /// The renderer that suits the other options and the inputs, and what the studio starts with.
    fn renderer_and_setup(&self, stage: &Stage) -> (Renderer, Setup) {
        let assets = stage.vgeo.assets();
        let is_scan = (self.scene.is_none() && !self.inputs.is_empty())
            && assets.ids().all(|id| assets.tables(id).is_some_and(is_textured_scan));
        let usual = if is_scan { Setup::as_photographed() } else { Setup::default() };
        let mut setup = self.restore.map_or(usual, |link| link.setup);
        setup.look = self.look.unwrap_or(setup.look);
        setup.orthographic |= self.orthographic;

        let needs_deferred =
            (self.scene.is_some() || self.sun.is_some() || self.exposure.is_some())
                || (self.bounds
                    || self.editor
                    || !self.passes.is_empty()
                    || self.render_scale.0 != 1.0);
        let renderer = if setup != usual || self.look.is_some() {
            Renderer::Studio
        } else if self.grid.is_some() {
            Renderer::Direct
        } else if (is_scan || self.restore.is_some()) && !needs_deferred {
            Renderer::Studio
        } else {
            Renderer::Deferred
        };
        (self.renderer.unwrap_or(renderer), setup)
    }

    /// The command line first, then the scene file, then the defaults.
    pub fn settings(&self, stage: &Stage, size: UVec2) -> Settings {
        let restored = self.restore.map(|link| link.pose);
        let given = restored.or(self.grid.map(grid::pose)).or(stage.camera);
        let fov = self.fov.map(|fov| fov.0).or(given.map(|pose| pose.fov));
        let fov = fov.unwrap_or(Pose::DEFAULT_FOV);
        let pose = given.unwrap_or_else(|| Pose::framing(stage.bounds(), fov, size));
        let (renderer, setup) = self.renderer_and_setup(stage);
        Settings {
            size,
            pose: Pose {
                eye: self.eye.map_or(pose.eye, |eye| eye.0),
                target: self.target.map_or(pose.target, |target| target.0),
                fov,
            },
            near: self.grid.map(|_| grid::NEAR),
            shift: glam::Vec2::ZERO,
            frozen: None,
            renderer,
            setup,
            debug: self.view,
            view: vgeo::ViewSettings {
                tau: self.tau.0 as f32,
                raster: match self.raster {
                    Raster::Auto => vgeo::Raster::Auto,
                    Raster::Hardware => vgeo::Raster::Hardware,
                    Raster::Compute | Raster::Portable => vgeo::Raster::Compute,
                },
                portable: self.raster == Raster::Portable,
                crossover_px: self.crossover.map(|px| px.0 as f32),
                occlusion: !self.no_occlusion,
                trace_tiles: match self.trace_tiles {
                    TraceTiles::Never => vgeo::rays::TileTracing::Never,
                    TraceTiles::Auto => vgeo::rays::TileTracing::Auto,
                    TraceTiles::Always => vgeo::rays::TileTracing::Always,
                },
                ..Default::default()
            },
            sun: self.sun.or(stage.sun).unwrap_or_default(),
            exposure: self.exposure.or(stage.exposure).map_or(1.0, |exposure| exposure.0 as f32),
            render_scale: self.render_scale.0 as f32,
            sharpness: self.sharpen.0 as f32,
            bounds: self.bounds,
        }
    }
}

pub fn parse_size(text: &str) -> Result<UVec2, String> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=16_384).contains(side));
    (text.split_once(['x', 'X']))
        .and_then(|(width, height)| Some(UVec2::new(side(width)?, side(height)?)))
        .ok_or_else(|| "expected WIDTHxHEIGHT, each from 1 to 16384".into())
}

/// Takes a link itself, or the name of a file that holds one.
pub fn read_view(text: &str) -> Result<Link, String> {
    let saved = match text.contains("eye=") {
        true => text.into(),
        false => std::fs::read_to_string(text).map_err(|error| error.to_string())?,
    };
    saved.parse().map_err(|error: vgeo_tools::LinkError| error.to_string())
}

fn look_parser() -> impl TypedValueParser<Value = Look> {
    let named = |name: String| Look::ALL.into_iter().find(|look| look.name() == name);
    PossibleValuesParser::new(Look::ALL.map(Look::name)).try_map(move |name| named(name).ok_or(""))
}

fn parse_sun(text: &str) -> Result<Sun, String> {
    let (azimuth, elevation) = text.split_once(',').ok_or("expected AZIMUTH,ELEVATION")?;
    Ok(Sun { azimuth: Finite::from_str(azimuth)?, elevation: Finite::from_str(elevation)? })
}

fn view_parser() -> impl TypedValueParser<Value = DebugView> {
    let names = DebugView::ALL.map(|view| PossibleValue::new(view.name()).help(view.description()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<DebugView>())
}
