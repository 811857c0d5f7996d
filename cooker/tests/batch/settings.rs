//! Settings from `vgeo.toml` and the command line, and merged assets.

use crate::project::Project;
use vgeo_cook::{MaterialMaps, Settings, UpAxis, batch};

#[test]
fn later_rules_deeper_files_and_flags_win() {
    let project = Project::with(&[]);
    let names = ["a.obj", "cad/b.obj", "cad/inch/c.obj"];
    names.iter().for_each(|name| project.triangle(&format!("assets/{name}"), 1));
    project.write("vgeo.toml", "scale = 2\n[[rule]]\nmatch = 'assets/cad'\nscale = 4");
    project.write("assets/cad/inch/vgeo.toml", "scale = 8");
    project.build("").exits(0);
    assert_eq!(names.map(|name| project.width(name)), [2.0, 4.0, 8.0]);

    project.write("vgeo.toml", "# Edited.\nscale = 4");
    assert_eq!(project.build("").cooked(), ["a.obj"]);
    assert_eq!(project.build("--scale 8").cooked(), ["a.obj", "cad/b.obj"]);
}

#[test]
fn every_setting_has_a_flag_and_a_key() {
    let project = Project::with(&["assets/a.obj"]);
    let flags = "--precision 0.25 --lock-borders --keep-bound --up Z --scale 2 --smooth-normals \
                 --no-textures --max-texture-size 3000 --texture-quality high --map leaf:opacity=a.png";
    project.build(flags).exits(0);
    let (material, opacity) = (Some("leaf".into()), Some("a.png".into()));
    let expected = Settings {
        precision: Some(0.25),
        lock_borders: true,
        keep_bound: true,
        up: UpAxis::Z,
        scale: 2.0,
        smooth_normals: true,
        textures: false,
        max_texture_size: Some(3000),
        texture_quality: vgeo_cook::TextureQuality::High,
        maps: vec![MaterialMaps { material, opacity, ..Default::default() }],
    };
    assert_eq!(batch::settings_of(&project.cooked("a.obj")).as_ref(), Some(&expected));

    project.write("assets/vgeo.toml", toml::to_string(&expected).unwrap());
    assert!(project.build("").cooked().is_empty());
}

#[test]
fn excluded_sources_leave_the_manifest() {
    let project =
        Project::with(&["assets/a.obj", "assets/a_old.obj", "assets/wip/b.obj", "assets/c.blend"]);
    project.build("").exits(0);
    project.write("assets/vgeo.toml", "exclude = ['wip/', '*_old.*', '*.blend']");
    project.build("--strict").exits(0);
    assert_eq!(project.listed("cache"), ["a.obj"]);
}

#[test]
fn a_mistake_in_the_configuration_stops_the_build() {
    let project = Project::with(&["assets/a.obj"]);
    project.write("assets/vgeo.toml", "lock_border = true");
    let run = project.build("").exits(1).says("vgeo.toml: unknown field `lock_border`");
    assert_eq!(run.json["ok"], false);
    assert!(!project.path("cache").exists());
}

#[test]
fn merged_sources_become_one_asset_that_follows_each_of_them() {
    let project = Project::with(&["assets/tiles/0.obj", "assets/tiles/1.obj"]);
    assert_eq!(project.run("build --merge assets/tiles -o cache").cooked(), ["tiles"]);
    assert_eq!(project.width("tiles"), 2.0);

    project.triangle("assets/a.obj", 1);
    project.write("assets/vgeo.toml", "[[rule]]\nmatch = 'tiles'\nmerge = 'tiles'");
    assert_eq!(project.build("").cooked(), ["a.obj"]);
    project.triangle("assets/tiles/2.obj", 5);
    assert_eq!(project.build("").cooked(), ["tiles"]);
    assert_eq!(project.width("tiles"), 5.0);

    project.write("assets/tiles/1.obj", "");
    project.build("").exits(1).says("error: tiles: 1.obj: ");
}
