//! The optional passes, against values that physics gives or a path-traced reference.
//!
//! Each test draws all its pictures in one run, since compiling the pipelines takes most of its time.

use glam::Vec3;
use image::RgbImage;
use serde_json::{Value, json};

use crate::Folder;

const NIGHT: &str = "--sun 0,-40";

impl Folder {
    /// Draws the shots of a scene, and returns the run's messages.
    fn shoot(&self, scene: Value, shots: Value, options: &str) -> String {
        self.write("scene.json", scene);
        self.write("shots.json", json!({ "fps": 2, "shots": shots }));
        let usual =
            "--scene scene.json --shots shots.json -o . --size 64x64 --frames 1 --samples 2";
        self.run(&format!("{usual} --sharpen 0 {options}")).1
    }

    fn shot(&self, name: &str) -> Light {
        Light(self.picture(&format!("{name}.png")))
    }

    fn ran(&self, shot: &str, pass: &str) -> bool {
        let statistics = std::fs::read(self.path(&format!("{shot}.json"))).unwrap();
        serde_json::from_slice::<Value>(&statistics).unwrap()["passes"].get(pass).is_some()
    }
}

/// A picture, read as the exposed radiance before tone mapping.
struct Light(RgbImage);

impl Light {
    fn at(&self, x: u32, y: u32) -> Vec3 {
        Vec3::from(self.0.get_pixel(x, y).0.map(|byte| {
            let srgb = f32::from(byte) / 255.0;
            let shown =
                if srgb < 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) };
            let [a, b, c] = [2.51 - 2.43 * shown, 0.03 - 0.59 * shown, -0.14 * shown];
            ((b * b - 4.0 * a * c).sqrt() - b) / (2.0 * a) / 0.7
        }))
    }

    /// The mean over the square that reaches so far from a pixel.
    fn around(&self, [x, y]: [u32; 2], reach: u32) -> Vec3 {
        let rows = (y - reach..=y + reach)
            .map(|y| (x - reach..=x + reach).map(|x| self.at(x, y)).sum::<Vec3>());
        rows.sum::<Vec3>() / (2 * reach + 1).pow(2) as f32
    }
}

#[track_caller]
fn assert_near(found: f32, expected: f32, share: f32) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}

fn camera(eye: [f32; 3], target: [f32; 3], fov: f32) -> Value {
    json!({ "eye": eye, "target": target, "fov": fov })
}

fn block(position: [f32; 3], scale: [f32; 3], color: [f32; 3]) -> Value {
    json!({ "shape": "box", "position": position, "scale": scale, "color": color, "roughness": 1 })
}

/// A block that reflects nothing, and has this radiance.
fn glowing(position: [f32; 3], scale: [f32; 3], radiance: [f32; 3]) -> Value {
    let mut block = block(position, scale, [0.0; 3]);
    block["emissive"] = json!(radiance);
    block
}

/// The field of view in which 64 pixels are one unit high at a distance of 1.
const UNIT_FOV: f32 = 53.130_1;

#[test]
fn mirrors_lenses_and_icons_show_what_optics_predicts() {
    let folder = Folder::new();
    let floor = |x: f32, roughness: f32| json!({ "shape": "plane", "position": [x, 0, 0], "scale": 20, "color": [1, 1, 1], "metallic": 1, "roughness": roughness });
    let lamp = |x: f32, z: f32| json!({ "position": [x, 0, z], "color": [0, 1, 0], "intensity": 1, "range": 0.1 });
    let scene = json!({
        "meshes": [
            floor(0.0, 0.0), glowing([0.0, 1.0, 0.0], [2.0, 2.0, 0.1], [0.8, 0.2, 0.0]),
            floor(50.0, 0.35), glowing([50.0, 1.0, 0.0], [2.0, 2.0, 0.1], [0.8, 0.2, 0.0]),
            // Its left edge is in the middle of the picture, before a black wall.
            glowing([105.0, 0.0, -0.05], [10.0, 10.0, 0.1], [0.5; 3]),
            glowing([100.0, 0.0, -0.2], [20.0, 10.0, 0.1], [0.0; 3]),
        ],
        "lights": [lamp(99.0, 1.0), lamp(101.0, -2.0)],
        "camera": camera([100.0, 0.0, 4.0], [100.0, 0.0, 0.0], UNIT_FOV),
    });
    let mirror = |name, x, is_on| json!({ "name": name, "camera": camera([x, 1.0, 6.0], [x, 0.0, 0.0], UNIT_FOV), "passes": { "reflections": is_on } });
    let key = |time: u32, focus: f32| {
        let lens =
            json!({ "focal_length": 200, "aperture": 1, "focus_distance": focus, "bloom": 0 });
        json!({ "time": time, "eye": [100, 0, 4], "target": [100, 0, 0], "fov": UNIT_FOV, "lens": lens })
    };
    let shots = json!([
        mirror("dull", 0.0, false), mirror("mirror", 0.0, true), mirror("rough", 50.0, true),
        { "name": "plain" },
        { "name": "rack", "size": "32x192", "path": [key(0, 2.0), key(1, 6.0)] },
        { "name": "bloom", "passes": { "lens": { "bloom": 0.5 } } },
        { "name": "editor", "editor": true, "passes": { "billboards": { "size": 16 } } },
    ]);
    folder.shoot(scene, shots, &format!("{NIGHT} --samples 4"));

    let [dull, mirror, rough] = ["dull", "mirror", "rough"].map(|name| folder.shot(name));
    assert!(dull.around([32, 42], 3).x < 0.01 && !folder.ran("dull", "reflections"));
    assert_near(mirror.around([32, 42], 3).x, 0.8, 0.1);
    assert_near(mirror.around([32, 42], 3).y, 0.2, 0.1);
    let beside = |picture: &Light| picture.around([46, 46], 1).x;
    assert!(
        beside(&mirror) < 0.01 && beside(&rough) > 0.02,
        "{} {}",
        beside(&mirror),
        beside(&rough)
    );

    // A disc of radius r carries 2r / 3π pixels' worth of light over an edge.
    let spilt = [0, 1, 2].map(|frame| {
        let picture = folder.shot(&format!("rack-0000{frame}"));
        (80..112)
            .flat_map(|y| (0..16).map(move |x| (x, y)))
            .map(|(x, y)| picture.at(x, y).x)
            .sum::<f32>()
            / 32.0
            / 0.5
    });
    for (frame, focus) in [(0, 2.0f32), (2, 6.0)] {
        let radius = 0.2 / (focus - 0.2) * (1.0 - focus / 4.15).abs() * 192.0 / 2.0;
        let expected = (2.0 * radius / (3.0 * std::f32::consts::PI)).hypot(spilt[1]);
        assert_near(spilt[frame], expected, 0.25);
    }
    assert!(spilt[1] < 0.25, "in focus: {spilt:?}");

    let [plain, bloom, editor] = ["plain", "bloom", "editor"].map(|name| folder.shot(name));
    assert!(plain.around([28, 32], 1).x < 0.005 && bloom.around([28, 32], 1).x > 0.02);
    assert_near(bloom.around([32, 32], 30).x, plain.around([32, 32], 30).x, 0.03);

    assert!(
        matches!(editor.0.get_pixel(10, 32).0, [..10, 245..=255, ..10]),
        "a lamp in view has an icon"
    );
    assert!(plain.at(10, 32).y < 0.01 && !folder.ran("plain", "billboards"));
    assert!(editor.around([43, 32], 4) == plain.around([43, 32], 4), "the wall hides the other");
}

#[test]
fn a_room_is_lit_through_its_door_as_a_bake_finds_it() {
    let folder = Folder::new();
    let (grey, thin) = ([0.7; 3], 0.02);
    // The cascades round an opening to whole cells, so these are 0.4 wide and fit the door.
    let probes = json!({ "min": [-2, 0, -2], "max": [3.6, 2, 2], "probes": 1344, "paths": 128 });
    let scene = json!({
        "assets": [{ "path": "ball.ply", "position": [0.8, 0.4, -1.2], "scale": 0.4 }],
        "meshes": [
            block([0.0, -0.1, 0.0], [8.0, 0.2, 4.0], grey),
            block([0.0, 2.0, 0.0], [4.0, thin, 4.0], grey),
            block([-2.0, 1.0, 0.0], [thin, 2.0, 4.0], [0.8, 0.05, 0.05]),
            block([0.0, 1.0, -2.0], [4.0, 2.0, thin], grey),
            block([0.0, 1.0, 2.0], [4.0, 2.0, thin], grey),
            block([2.0, 1.0, -1.4], [thin, 2.0, 1.2], grey),
            block([2.0, 1.0, 1.4], [thin, 2.0, 1.2], grey),
            // A cupboard with no door, in the sun.
            block([3.2, 0.6, 1.5], [thin, 1.2, 1.0], grey), block([2.6, 0.6, 1.0], [1.2, 1.2, thin], grey),
            block([2.6, 0.6, 2.0], [1.2, 1.2, thin], grey), block([2.6, 1.2, 1.5], [1.2, thin, 1.0], grey),
        ],
        "camera": camera([0.0, 1.0, 1.9], [0.0, 0.8, -2.0], 80.0),
        "sun": { "azimuth": 90, "elevation": 40 },
        "exposure": 3,
        "passes": { "baked": probes, "global_illumination": probes },
    });
    let few = json!({ "baked": { "probes": 64, "paths": 16 } });
    let live = json!({ "baked": false });
    let shots = json!([
        { "name": "baked" },
        { "name": "live", "passes": live },
        { "name": "shut", "passes": live, "camera": camera([2.2, 0.6, 1.5], [3.2, 0.6, 1.5], 30.0) },
        { "name": "again" },
        { "name": "few", "passes": few },
        { "name": "later", "passes": few, "sun": { "azimuth": 80, "elevation": 40 } },
    ]);
    let messages = folder.shoot(scene, shots, "");
    assert_eq!(messages.matches("baked ").count(), 3, "only `again` is cached: {messages}");
    let [baked, live, shut] = ["baked", "live", "shut"].map(|name| folder.shot(name));
    assert!(baked.0 == folder.shot("again").0);
    assert!(folder.ran("baked", "baked") && !folder.ran("baked", "ambient_occlusion"));
    assert!(
        folder.ran("live", "global_illumination") && !folder.ran("baked", "global_illumination")
    );

    let (ceiling, back, floor, by_red_wall) = ([32, 8], [28, 28], [30, 43], [10, 47]);
    for place in [ceiling, back] {
        assert!(baked.around(place, 3).x > 0.05, "the door lets light in");
        assert_near(live.around(place, 3).x, baked.around(place, 3).x, 0.2);
    }
    for picture in [&baked, &live] {
        let redness = |place| picture.around(place, 1).x / picture.around(place, 1).y;
        assert!(
            redness(by_red_wall) > 1.1 * redness(floor),
            "{} {}",
            redness(by_red_wall),
            redness(floor)
        );
    }
    assert!(shut.around([32, 32], 20).max_element() < 0.01, "no light passes a thin wall");
}

#[test]
fn fog_and_water_dim_scatter_and_bend_light_by_their_laws() {
    let folder = Folder::new();
    let scene = json!({
        "meshes": [
            glowing([0.0, 0.0, -0.05], [20.0, 20.0, 0.1], [0.5; 3]),
            // A roof over the left half of the air before a black wall.
            glowing([50.0, 0.0, -0.05], [20.0, 20.0, 0.1], [0.0; 3]),
            block([45.0, 3.0, 3.0], [10.0, 0.1, 8.0], [0.0; 3]),
            // A screen, edge on, with a lamp on its left.
            block([58.0, 0.0, 1.9], [0.02, 8.0, 3.8], [0.0; 3]),
            // A bed that glows beyond X = 100, and a plain one.
            glowing([110.0, -1.05, 0.0], [20.0, 0.1, 20.0], [0.5; 3]),
            glowing([90.0, -1.05, 0.0], [20.0, 0.1, 20.0], [0.0; 3]),
            block([150.0, -1.05, 0.0], [20.0, 0.1, 20.0], [0.3; 3]),
        ],
        "lights": [
            { "position": [53, 0, 2], "intensity": 20, "range": 2.5 },
            { "position": [57.7, 0, 2], "intensity": 20, "range": 2.5, "casts_shadow": true },
        ],
    });
    let (night, noon) =
        (json!({ "azimuth": 0, "elevation": -40 }), json!({ "azimuth": 0, "elevation": 90 }));
    let fog = |name, x, sun, grey: f32| {
        let fog = json!({ "density": 0.1, "anisotropy": 0, "color": [grey, grey, grey] });
        json!({ "name": name, "sun": sun, "camera": camera([x, 0.0, 4.0], [x, 0.0, 0.0], UNIT_FOV), "passes": { "fog": fog } })
    };
    let water = |name, sun, camera, x: f32, size: f32, time: f32| {
        let drops = json!([{ "position": [x, 0], "radius": 0.2, "depth": 0.1, "time": 0.01 }]);
        let water = json!({
            "position": [x, 0, 0], "size": [size, size], "depth": 1, "color": [0.5, 1, 1], "wind": [0, 0],
            "drops": if time > 0.0 { drops } else { json!([]) },
        });
        json!({ "name": name, "sun": sun, "camera": camera, "time": time, "passes": { "water": water } })
    };
    let under = camera([150.0, -0.05, 0.0], [150.0, -1.0, 0.0], 120.0);
    let above = camera([104.0, 3.0, 0.0], [104.0, 0.0, 0.0], UNIT_FOV);
    let mut windy = water("windy", &noon, under.clone(), 150.0, 3.0, 0.0);
    (windy["passes"]["water"]["wind"], windy["time"]) = (json!([6, 0]), json!(0.5));
    // It sinks by 0.8 in two seconds, in a corner of four times its area.
    let mut raised = water("raised", &night, above.clone(), 104.0, 2.2, 0.0);
    let body = json!({ "position": [103.5, 0.5, -0.5], "scale": [1.1, 1, 1.1], "swing": [0, -0.8, 0], "period": 8 });
    (raised["passes"]["water"]["boxes"], raised["time"]) = (json!([body]), json!(2));
    let shots = json!([
        windy,
        raised,
        fog("dim", 0.0, &night, 0.0),
        fog("shafts", 50.0, &noon, 1.0),
        fog("lamp", 53.0, &night, 1.0),
        fog("screened", 58.0, &night, 1.0),
        water("down", &night, above, 104.0, 4.0, 0.0),
        water(
            "bent",
            &night,
            camera([97.0, 2.0, 0.0], [99.0, 0.0, 0.0], UNIT_FOV),
            100.0,
            12.0,
            0.0
        ),
        water("up", &noon, camera([90.0, -0.5, 0.0], [90.0, 0.0, 0.0], 120.0), 90.0, 4.0, 0.0),
        water("calm", &noon, under.clone(), 150.0, 3.0, 0.0),
        water("ring", &noon, under, 150.0, 3.0, 0.3),
    ]);
    folder.shoot(scene, shots, "");

    assert_near(folder.shot("dim").around([32, 32], 2).x, 0.5 * (-0.4f32).exp(), 0.03);
    let shafts = folder.shot("shafts");
    // The sun gives about 4.5 of green, evenly in all directions.
    let sunlit = shafts.around([38, 6], 3).y - shafts.around([25, 6], 3).y;
    assert_near(sunlit, 4.5 / (4.0 * std::f32::consts::PI) * (1.0 - (-0.43f32).exp()), 0.2);
    let glow = (0..400).map(|step| step as f32 / 100.0).map(|along| {
        let point = Vec3::new(16.5 / 64.0, 0.0, -1.0).normalize() * along;
        let squared = point.distance_squared(Vec3::NEG_Z * 2.0);
        let falloff = (1.0 - (squared / 6.25).powi(2)).max(0.0).powi(2) / squared;
        20.0 * falloff / (4.0 * std::f32::consts::PI) * 0.1 * (-0.1 * along).exp() / 100.0
    });
    assert_near(folder.shot("lamp").around([48, 32], 1).x, glow.sum(), 0.2);
    let screened = folder.shot("screened");
    let [open, shadowed] = [16, 48].map(|x| screened.around([x, 32], 2).x);
    assert!(open > 0.3 && shadowed < 0.1 * open, "{open} {shadowed}");

    // Light goes down a unit and up again, and the surface reflects 2% of it.
    let down = folder.shot("down").around([32, 32], 3);
    assert_near(down.x, 0.5 * 0.25 * 0.98, 0.06);
    assert_near(down.y, 0.5 * 0.98, 0.04);
    assert_near(folder.shot("raised").around([42, 42], 3).x / down.x, 0.25f32.powf(0.2), 0.06);
    // By Snell's law the edge of the glow is seen 48.4° from the vertical; unbent it would be 45°.
    let bent = folder.shot("bent");
    let edge = (0..64).filter(|&y| bent.at(32, y).y > 0.25).count();
    assert!((27..=29).contains(&edge), "the glow ends at row {edge}");
    // Snell's window is 48.6° wide, or 21 pixels.
    let up = folder.shot("up");
    assert!(up.at(50, 32).z > 2.0 * up.at(56, 32).z, "{} {}", up.at(50, 32), up.at(56, 32));

    // A ring travels 0.91 in 0.29 s, or 17.7 pixels on the bed, and moves light without making any.
    let [calm, ring] = ["calm", "ring"].map(|name| folder.shot(name));
    let change = |x: &u32| ((ring.at(*x, 32).y / calm.at(*x, 32).y - 1.0).abs() * 1e3) as u32;
    let windy = folder.shot("windy");
    let ripples = (8..56).map(|x| (windy.at(x, 32).y / calm.at(x, 32).y - 1.0).abs());
    assert!(ripples.sum::<f32>() / 48.0 > 0.03, "wind focuses the sun");
    let strongest = (34..64).max_by_key(change).unwrap();
    assert!(
        (46..=53).contains(&strongest) && change(&strongest) > 100,
        "{strongest}: {}",
        change(&strongest)
    );
    assert_near(ring.around([32, 32], 28).y, calm.around([32, 32], 28).y, 0.03);
}

#[test]
#[ignore = "needs ray queries"]
fn with_rays_a_mirror_shows_what_is_behind_the_camera_and_a_wall_lights_the_floor_by_its_form_factor()
 {
    let folder = Folder::new();
    let mirror = json!({ "shape": "box", "position": [0, 1, 0], "scale": [6, 4, 0.1], "color": [1, 1, 1], "metallic": 1, "roughness": 0 });
    let scene = json!({
        // Behind the camera a glowing wall, before which hangs a ball.
        "assets": [{ "path": "ball.ply", "position": [0, 1, 4], "scale": 0.8 }],
        "meshes": [
            mirror,
            glowing([0.0, 1.0, 6.0], [8.0, 8.0, 0.1], [0.8, 0.2, 0.0]),
            block([0.0, -1.0, 3.0], [8.0, 0.2, 6.0], [0.7; 3]),
        ],
        "lights": [{ "position": [0, 1, 2.2], "color": [0, 0, 1], "intensity": 2, "range": 20 }],
        "camera": camera([0.0, 1.0, 2.0], [0.0, 1.0, 0.0], UNIT_FOV),
    });
    let down = camera([2.0, 1.0, 4.0], [2.0, -1.0, 4.2], 30.0);
    let probes = json!({ "probes": 300, "bounces": 1 });
    let shots = json!([
        { "name": "screen", "passes": { "reflections": true, "rays": false } },
        { "name": "traced", "passes": { "reflections": true } },
        { "name": "bounced", "camera": down, "passes": { "global_illumination": probes } },
    ]);
    folder.shoot(scene, shots, NIGHT);
    assert_eq!(
        ["screen", "traced", "bounced"].map(|shot| folder.ran(shot, "rays")),
        [false, true, true]
    );

    let [screen, traced, bounced] = ["screen", "traced", "bounced"].map(|name| folder.shot(name));
    let (wall, ball) = ([50, 20], [34, 32]);
    assert!(screen.around(wall, 2).x < 0.01);
    assert_near(traced.around(wall, 2).x, 0.8, 0.1);
    assert!(traced.around(ball, 1).x < 0.05, "the ball hides the wall");
    assert!(traced.around(ball, 1).z - screen.around(ball, 1).z > 0.2, "the lamp lights the ball");

    // Lambert's formula, for the part of the wall above the floor, from the point in view.
    let corners =
        [[-6.0, 0.0], [2.0, 0.0], [2.0, 5.9], [-6.0, 5.9]].map(|[x, y]| Vec3::new(x, y, 1.76));
    let edges = (0..4).map(|edge| (corners[edge], corners[(edge + 1) % 4]));
    let turns: f32 = edges.map(|(a, b)| a.angle_between(b) * a.cross(b).normalize().y).sum();
    assert_near(
        bounced.around([32, 32], 8).x,
        0.7 * 0.8 * turns.abs() / std::f32::consts::TAU,
        0.1,
    );
}
