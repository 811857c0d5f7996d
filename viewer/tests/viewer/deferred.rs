//! The complete renderer, through `--scene` and `--shots`.

use serde_json::json;

use crate::Folder;

/// One run serves every check, since compiling the pipelines takes most of its time.
#[test]
fn shots_show_shadows_lamps_and_both_kinds_of_mesh_and_repeat_exactly() {
    let folder = Folder::new();
    folder.write(
        "scene.json",
        json!({
            "assets": [
                { "path": "ball.ply", "position": [0, 1, 0] },
                { "path": "ball.ply", "position": [0, -0.5, 4] },
            ],
            "meshes": [
                { "shape": "plane", "scale": 12, "casts_shadow": false },
                { "shape": "box", "position": [0, 1, -4], "scale": [1, 2, 1], "color": [0, 0.8, 0] },
            ],
            "lights": [
                { "position": [4, 1, 4], "color": [1, 0, 0], "intensity": 5, "range": 2 },
                { "position": [4, 2, -4], "target": [4, 0, -4], "color": [0, 0, 1], "intensity": 20, "range": 9 },
            ],
            // From above, with 8 pixels to a unit of the ground.
            "camera": { "eye": [0, 48, 0], "target": [0, 0, 0], "fov": 14.25 },
            "sun": { "azimuth": 90, "elevation": 30 },
        }),
    );
    let key = |time: u32, z: i32| json!({ "time": time, "eye": [0, 1, z], "target": [0, 1, 0] });
    folder.write(
        "shots.json",
        json!({ "fps": 2, "shots": [
            { "name": "day" },
            { "name": "night", "sun": { "azimuth": 0, "elevation": -30 } },
            { "name": "walk", "view": "mask", "tau": 2, "size": "40x30", "path": [key(0, 30), key(1, 12)] },
            { "name": "again" },
        ] }),
    );
    let (json, _) = folder
        .run("--scene scene.json --shots shots.json -o out --size 96x96 --frames 1 --samples 4");
    assert_eq!(json["pictures"].as_array().unwrap().len(), 6);

    let [day, night] = ["out/day.png", "out/night.png"].map(|name| folder.picture(name));
    let at = |picture: &image::RgbImage, x: f32, z: f32| {
        picture.get_pixel((48.0 + 8.0 * x) as u32, (48.0 + 8.0 * z) as u32).0.map(i32::from)
    };
    let sunlit = at(&day, -2.2, 2.0)[1];
    assert!(at(&day, -2.2, 0.0)[1] < sunlit - 40, "the ball casts a shadow");
    assert!(at(&day, -2.2, -4.0)[1] < sunlit - 40, "the box casts a shadow");
    assert!(
        at(&day, 0.4, 0.0)[1] > sunlit,
        "the ball shows above the ground, and is not in its own shadow"
    );
    assert!((at(&day, 0.0, 4.95)[1] - sunlit).abs() < 25, "the ground hides the buried ball's rim");
    let [red, green, _] = at(&day, 0.0, -4.1);
    assert!(green > red + 60, "the box has its colour");
    assert!(matches!(at(&night, 4.0, 4.0), [150..256, ..20, ..20]), "the point light is red");
    assert!(matches!(at(&night, 4.0, -4.0), [..20, ..20, 150..256]), "the spot light is blue");
    assert!(matches!(at(&night, 4.0, -2.5), [..20, ..20, ..20]), "and ends at its cone");
    assert!(day == folder.picture("out/again.png"));

    let covered = [0, 1, 2].map(|frame| {
        let statistics = std::fs::read(folder.path(&format!("out/walk-0000{frame}.json"))).unwrap();
        serde_json::from_slice::<serde_json::Value>(&statistics).unwrap()["covered_pixels"].as_u64()
    });
    assert!(covered[0] < covered[1] && covered[1] < covered[2], "{covered:?}");
}
