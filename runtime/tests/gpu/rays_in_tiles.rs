//! Dense tiles that primary rays resolve. Like the other ray tests, these run on a driver of their own.

use crate::assets::{SCULPT, cook_scene, scene};
use crate::rays::TRACING;
use crate::rig::{Rig, camera};
use crate::shading::stage::{at, difference};
use crate::visibility::masks::striped;
use glam::{DAffine3, DQuat, DVec3, IVec2, UVec2};
use vgeo::format::MaterialRecord;
use vgeo::rays::{RaySettings, TileTracing};
use vgeo::shade::{Lighting, Targets};
use vgeo::{Camera, InstanceOptions, Renderer, View, Visibility};
use vgeo_testdata::Random;
use wgpu::{CommandEncoder, TextureFormat, TextureUsages};

/// Not whole tiles.
const SIZE: UVec2 = UVec2::new(76, 60);
const TILE: u32 = 16;
/// Frames in which every tile is surveyed, and then can start being traced.
const FILLING: usize = 40;

/// Hundreds of masked cards, half of them one-sided and some mirrored, around a few rocks.
struct Thicket {
    rig: Rig,
    camera: Camera,
    /// So large that its cut gets coarser away from the eye.
    cliff: vgeo::InstanceId,
}

impl Thicket {
    fn new(mode: TileTracing, size: UVec2) -> Self {
        let (mut rig, mut random) = (Rig::new(&TRACING), Random::new(3));
        let cards = [false, true].map(|two_sided| rig.open(&striped(1, 1, two_sided)));
        let rock = rig.open(&SCULPT);
        for index in 0..600 {
            let place = DVec3::from([(); 3].map(|()| random.range(-2.0, 2.0).into()));
            let turn =
                DQuat::from_rotation_arc(DVec3::Z, random.direction().as_dvec3().normalize());
            let (asset, size) = if index < 12 { (rock, 0.6) } else { (cards[index % 2], 0.6) };
            let scale = DVec3::new(if index % 3 == 0 { -size } else { size }, size, size);
            let transform = DAffine3::from_scale_rotation_translation(scale, turn, place);
            rig.vgeo.place(asset, transform).unwrap();
        }
        let behind = at(0.0, 0.0, -26.0) * DAffine3::from_scale(DVec3::splat(20.0));
        let cliff = rig.vgeo.place(rock, behind).unwrap();
        rig.view.settings.trace_tiles = mode;
        let camera = camera([0.0, 0.0, 6.0], [0.0; 3], size);
        let coarse = RaySettings { error_angle: 1.0, ..Default::default() };
        rig.vgeo.set_rays(Some(coarse.fine_enough_for(&camera, 1.0))).unwrap();
        Self { rig, camera, cliff }
    }

    fn frame<T>(
        &mut self,
        then: impl FnOnce(&mut Renderer, &mut CommandEncoder, &mut View) -> T,
    ) -> T {
        let Rig { vgeo, view, .. } = &mut self.rig;
        TRACING.run(|encoder| {
            vgeo.prepare(encoder);
            vgeo.update_rays(encoder, self.camera.eye()).unwrap();
            vgeo.rasterize(encoder, view, &self.camera).unwrap();
            then(vgeo, encoder, view)
        })
    }

    fn draw(&mut self) -> Visibility {
        let mut snapshot = self.frame(|vgeo, encoder, view| vgeo.snapshot(encoder, view)).unwrap();
        TRACING.wait_for(|| snapshot.try_read())
    }

    /// Draws until nothing has been loading for so many frames.
    fn settle(&mut self, frames: usize) {
        let mut quiet_frames = 0;
        TRACING.wait_for(|| {
            self.frame(|_, _, _| ());
            let vgeo = &self.rig.vgeo;
            let is_quiet = vgeo.assets().is_settled() && vgeo.rays().unwrap().is_settled();
            quiet_frames = if is_quiet { quiet_frames + 1 } else { 0 };
            (quiet_frames == frames).then_some(())
        });
    }

    fn lit(&mut self) -> Vec<[u8; 4]> {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
        let [color, depth] = [TextureFormat::Rgba8UnormSrgb, TextureFormat::Depth32Float]
            .map(|format| TRACING.texture(SIZE, format, 1, usage));
        let targets = Targets { clear: Some(wgpu::Color::BLACK), ..Targets::new(&color, &depth) };
        self.frame(|vgeo, encoder, view| {
            vgeo.shade_lit(encoder, view, &targets, &Lighting::default())
        })
        .unwrap();
        TRACING.read_texture(&color)
    }

    /// What `draw` gives in a view of its own that never traces.
    fn rasterized<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> T {
        let settings =
            vgeo::ViewSettings { trace_tiles: TileTracing::Never, ..self.rig.view.settings };
        let other =
            self.rig.vgeo.create_view(&vgeo::ViewDescriptor { settings, ..Default::default() });
        let own = std::mem::replace(&mut self.rig.view, other);
        self.settle(2);
        let result = draw(self);
        self.rig.view = own;
        result
    }
}

fn tile_of(pixel: usize) -> usize {
    let (x, y) = (pixel as u32 % SIZE.x, pixel as u32 / SIZE.x);
    (y / TILE * SIZE.x.div_ceil(TILE) + x / TILE) as usize
}

/// Whether each tile is traced.
fn mask(picture: &Visibility) -> Vec<bool> {
    let mut mask = vec![false; tile_of(picture.depth.len() - 1) + 1];
    for (pixel, shown) in picture.triangles.iter().enumerate() {
        mask[tile_of(pixel)] |= shown.is_some_and(|(cluster, _)| cluster.traced);
    }
    mask
}

fn traced_tiles(picture: &Visibility) -> usize {
    mask(picture).into_iter().filter(|&is_traced| is_traced).count()
}

/// Nearly every pixel shows the same instance in both, within the threshold of either. The others lie
/// on an outline, and have such a pixel beside them in the other picture.
#[track_caller]
fn assert_agree(traced: &Visibility, raster: &Visibility) {
    let row = |picture: &Visibility, pixel: usize| picture.triangles[pixel].map(|it| it.0.row);
    let agree = |a: usize, b: usize| {
        // Errors lie across a surface, which a ray may meet at a slant.
        let allowed = 4.0 / (SIZE.y as f32 * 0.866) * raster.depth[b];
        row(traced, a) == row(raster, b) && (traced.depth[a] - raster.depth[b]).abs() <= allowed
    };
    let differing = Vec::from_iter((0..raster.depth.len()).filter(|&pixel| !agree(pixel, pixel)));
    assert!(differing.len() < raster.depth.len() / 200, "{} pixels differ", differing.len());
    let is_on_outline = |pixel: usize| {
        let at = UVec2::new(pixel as u32 % SIZE.x, pixel as u32 / SIZE.x).as_ivec2();
        let mut around = (0..9).map(|step| {
            let beside =
                (at + IVec2::new(step % 3, step / 3) - 1).clamp(IVec2::ZERO, SIZE.as_ivec2() - 1);
            (beside.y * SIZE.x as i32 + beside.x) as usize
        });
        around.any(|beside| agree(pixel, beside) || agree(beside, pixel))
    };
    let astray = Vec::from_iter(differing.iter().filter(|&&pixel| !is_on_outline(pixel)));
    // Rasterizers snap vertices, so they may miss a sliver that a ray hits.
    assert!(astray.len() <= raster.depth.len() / 2000, "pixels {astray:?} are wrong");
}

#[test]
#[ignore = "needs ray queries"]
fn traced_tiles_show_what_raster_shows_with_fewer_clusters_and_a_steady_mask() {
    // One scene serves all three, since filling the mask takes most of the time.
    let mut thicket = Thicket::new(TileTracing::Always, SIZE);
    thicket.settle(FILLING);
    rests(&mut thicket);
    moves_slowly(&mut thicket);
    rasterizes_where_rays_would_be_wrong(&mut thicket);
}

fn rests(thicket: &mut Thicket) {
    let (raster, lit_raster) = thicket.rasterized(|it| (it.draw(), it.lit()));
    let first = thicket.draw();
    assert!(traced_tiles(&first) >= 4 && traced_tiles(&raster) == 0, "{}", traced_tiles(&first));

    // A whole cycle of surveys, without 64-bit atomics and with them.
    let mut clusters = 0;
    for frame in 0..32 {
        thicket.rig.view.settings.portable = frame < 16;
        let picture = thicket.draw();
        assert_eq!(mask(&picture), mask(&first), "frame {frame}");
        assert_agree(&picture, &raster);
        clusters += picture.clusters.len();
    }
    assert!(clusters / 32 < raster.clusters.len() * 3 / 4, "{clusters} in 32 frames");
    assert_eq!(thicket.rig.view.stats().counters.traced_tiles, traced_tiles(&first) as u64);
    let lit = thicket.lit();
    let apart = lit.iter().zip(&lit_raster).filter(|(a, b)| difference(**a, **b) > 32).count();
    assert!(apart < lit.len() / 100, "{apart} pixels are lit differently");
}

/// The picture slides by a few pixels, in which time every tile is surveyed.
fn moves_slowly(thicket: &mut Thicket) {
    let first = thicket.draw();
    let (mut last, mut flips) = (mask(&first), vec![0; mask(&first).len()]);
    for _ in 0..FILLING {
        thicket.camera.world_from_view.translation.x += 0.008;
        let next = mask(&thicket.draw());
        (0..next.len()).for_each(|tile| flips[tile] += usize::from(next[tile] != last[tile]));
        last = next;
    }
    assert!(flips.iter().all(|&count| count <= 1), "{flips:?}");
    assert!(flips.iter().sum::<usize>() <= traced_tiles(&first) / 2, "{flips:?}");
    let (moved, raster) = (thicket.draw(), thicket.rasterized(Thicket::draw));
    assert_agree(&moved, &raster);
}

fn rasterizes_where_rays_would_be_wrong(thicket: &mut Thicket) {
    let all = traced_tiles(&thicket.draw());
    let rock = thicket.rig.open(&SCULPT);
    let mut glass = scene(&vgeo_testdata::plane(1).into());
    let record = MaterialRecord { flags: MaterialRecord::BLENDED, ..Default::default() };
    glass.materials = vec![vgeo_cook::Material { name: "glass".into(), record }];
    let glass = thicket.rig.vgeo.assets_mut().open_source("glass", cook_scene(glass));
    thicket.rig.vgeo.assets_mut().wait(glass).unwrap();
    thicket.settle(1);

    let usual = InstanceOptions::default();
    for (what, asset, z, options) in [
        ("roots", rock, 3.0, InstanceOptions { force_root: true, ..usual }),
        ("a finer threshold", rock, 3.0, InstanceOptions { error_scale: 8.0, ..usual }),
        ("blended", glass, 3.0, usual),
        ("nearer than the cuts serve", rock, 5.0, usual),
    ] {
        let ahead = at(thicket.camera.eye().x, 0.0, z);
        let transform = ahead * DAffine3::from_scale(DVec3::splat(0.04 * (9.0 - z)));
        let instance = thicket.rig.vgeo.place(asset, transform).unwrap();
        thicket.rig.vgeo.set_options(instance, options).unwrap();
        let at_once = thicket.draw();
        thicket.settle(8);
        let (picture, raster) = (thicket.draw(), thicket.rasterized(Thicket::draw));
        let center = (SIZE.y / 2 * SIZE.x + SIZE.x / 2) as usize;
        let row = |picture: &Visibility| picture.triangles[center].map(|it| it.0.row);
        assert!(asset == glass || row(&at_once) == row(&raster), "{what} came late");
        assert!(!mask(&picture)[tile_of(center)], "{what} was traced");
        assert!((1..all).contains(&traced_tiles(&picture)), "{what}");
        assert_agree(&picture, &raster);
        thicket.rig.vgeo.remove(instance).unwrap();
    }

    // New settings start the structures afresh, and these stay too coarse for the rocks.
    thicket.rig.vgeo.remove(thicket.cliff).unwrap();
    let raster = thicket.rasterized(Thicket::draw);
    thicket
        .rig
        .vgeo
        .set_rays(Some(RaySettings { error_angle: 0.06, ..Default::default() }))
        .unwrap();
    (0..3).for_each(|_| assert_agree(&thicket.draw(), &raster));
    thicket.settle(8);
    let picture = thicket.draw();
    let shown = picture.triangles.iter().flatten();
    assert!(traced_tiles(&picture) < all);
    assert!(shown.filter(|it| it.0.row < 12).all(|it| !it.0.traced));
    assert_agree(&picture, &raster);
}

#[test]
#[ignore = "needs ray queries"]
fn rays_are_tried_and_then_stay_off_unless_they_were_faster() {
    let mut thicket = Thicket::new(TileTracing::Auto, UVec2::splat(32));
    let traces = |times: &vgeo::FrameTimes| times.passes.iter().any(|it| it.name == "trace tiles");
    // The times of each way, and the frames that traced tiles.
    let (mut times_ms, mut traced_frames) = ([Vec::new(), Vec::new()], Vec::new());
    thicket.rasterized(|_| ());
    thicket.rig.vgeo.take_timings();
    for _ in 0..112 {
        thicket.frame(|_, _, _| ());
        traced_frames.push(thicket.rig.view.stats().counters.traced_tiles > 0);
        for times in thicket.rig.vgeo.take_timings() {
            times_ms[usize::from(traces(&times))]
                .push(times.visibility_ms(thicket.rig.view.label()));
        }
    }
    assert!(traced_frames[70..90].iter().all(|&traced| traced), "no trial");
    let [raster_ms, traced_ms] = times_ms.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    assert!(raster_ms > 0.0 && traced_ms > 0.0);
    thicket.rig.vgeo.set_timing(true);
    (0..4).for_each(|_| thicket.frame(|_, _, _| ()));
    let is_on = thicket.rig.vgeo.take_timings().last().map(traces).unwrap();
    assert!(!is_on || traced_ms < raster_ms, "on, at {traced_ms} ms against {raster_ms} ms");
}
