//! Loading, cooking and reloading through Bevy's asset server.

use crate::offscreen;
use crate::stage::Stage;
use crate::twins::{cook, glb, import, sculpture};
use bevy::asset::LoadState;
use bevy::prelude::*;
use bevy_vgeo::{Vgeo3d, VgeoModel};
use std::path::Path;

const RED: usize = 0;
const GREEN: usize = 1;
const BLUE: usize = 2;

fn pure(channel: usize) -> [f32; 3] {
    [RED, GREEN, BLUE].map(|each| f32::from(each == channel))
}

fn stage_in(folder: &Path, mode: AssetMode) -> Stage {
    let path = |name| folder.join(name).display().to_string();
    let (file_path, processed_file_path) = (path("assets"), path("imported"));
    let mut stage =
        Stage::with_assets(AssetPlugin { file_path, processed_file_path, mode, ..default() });
    stage.add_sun();
    stage
}

fn load(stage: &mut Stage, path: &'static str) -> Handle<VgeoModel> {
    stage.world().resource::<AssetServer>().load(path)
}

fn wait_for_color(stage: &mut Stage, channel: usize) {
    let target = stage.target.clone();
    offscreen::draw_until(&mut stage.app, "the model's colour", |app| {
        // Leaves the cores to the cook.
        std::thread::sleep(std::time::Duration::from_millis(100));
        let is_pure =
            |pixel: &&image::Rgb<u8>| (0..3).all(|c| c == channel || pixel[c] < pixel[channel] / 2);
        offscreen::capture(app, &target).pixels().filter(is_pure).count() > 1000
    });
}

#[test]
fn a_cooked_file_streams_and_reloads_and_a_source_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let assets = folder.path().join("assets");
    std::fs::create_dir(&assets).unwrap();
    let save = |channel| {
        std::fs::write(assets.join("ball.vgeo"), cook(import(&sculpture(pure(channel))))).unwrap()
    };
    save(RED);
    std::fs::write(assets.join("ball.glb"), glb(&sculpture(pure(RED)))).unwrap();

    let mut stage = stage_in(folder.path(), AssetMode::Unprocessed);
    let [cooked, source] = ["ball.vgeo", "ball.glb"].map(|path| load(&mut stage, path));
    stage.add(Vgeo3d(cooked.clone()));
    stage.add(Vgeo3d(source.clone()));
    wait_for_color(&mut stage, RED);
    let [min, max] = stage.world().resource::<Assets<VgeoModel>>().get(&cooked).unwrap().bounds();
    let expected = sculpture(pure(RED)).mesh.bounds();
    assert!((max.x - min.x - f64::from(expected.1.x - expected.0.x)).abs() < 1e-3);

    offscreen::settle(&mut stage.app);
    let state = stage.world().resource::<AssetServer>().load_state(&source);
    assert!(
        matches!(&state, LoadState::Failed(error) if error.to_string().contains("not cooked")),
        "{state:?}"
    );

    save(GREEN);
    wait_for_color(&mut stage, GREEN);
}

#[test]
fn the_asset_processor_cooks_again_when_a_source_or_its_companion_changes() {
    let folder = tempfile::tempdir().unwrap();
    let assets = folder.path().join("assets");
    std::fs::create_dir_all(assets.join("props")).unwrap();
    let save_glb = |channel| {
        std::fs::write(assets.join("ball.vgeo.glb"), glb(&sculpture(pure(channel)))).unwrap()
    };
    let save_mtl = |channel| {
        let [r, g, b] = pure(channel);
        std::fs::write(assets.join("props/sign.mtl"), format!("newmtl paint\nKd {r} {g} {b}\n"))
            .unwrap();
    };
    save_glb(RED);
    save_mtl(BLUE);
    let sign = "mtllib sign.mtl\nusemtl paint\nv -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 3\n";
    std::fs::write(assets.join("props/sign.obj"), sign).unwrap();

    let meta = r#"(
        meta_format_version: "1.0",
        asset: Process(processor: "VgeoProcessor", settings: (scale: 1.25, r#keep-bound: true)),
    )"#;
    std::fs::write(assets.join("props/sign.obj.meta"), meta).unwrap();

    let mut stage = stage_in(folder.path(), AssetMode::Processed);
    let [ball, sign] = ["ball.vgeo.glb", "props/sign.obj"].map(|path| load(&mut stage, path));
    let entity = stage.add(Vgeo3d(ball));
    wait_for_color(&mut stage, RED);
    save_glb(GREEN);
    wait_for_color(&mut stage, GREEN);

    stage.edit(entity).insert(Vgeo3d(sign.clone()));
    wait_for_color(&mut stage, BLUE);
    assert_eq!(
        stage.world().resource::<Assets<VgeoModel>>().get(&sign).unwrap().bounds()[1].x,
        1.25
    );
    save_mtl(RED);
    wait_for_color(&mut stage, RED);
}
