//! A bath hall that uses each of the viewer's optional passes.

mod hall;

use std::path::Path;
use std::{fs, io};

use glam::{Vec3, vec3};
use serde_json::{Value, json};

use self::hall::{BED, CEILING, HALL, POOL, RIM};
use crate::museum::masonry::{self, BAY, PEDESTAL_HEIGHT};
use crate::museum::{bronze, facing, made_of, marble, stone};
use crate::scene::SceneFolder;
use crate::{Material, Pose, sphere, statue};

const WATER_LEVEL: f32 = -0.1;

/// Writes the showroom's models, `scene.json` and `shots.json` into a folder, and returns its
/// triangle count. `scale` changes the detail, not the layout.
pub fn save_showroom(folder: &Path, scale: f64) -> io::Result<u64> {
    let mut scene = SceneFolder::create(folder)?;
    let detail = |full: f64, least: usize| ((full * scale) as usize).max(least);
    place_hall(&mut scene, detail)?;
    place_exhibits(&mut scene, detail)?;
    fs::write(folder.join("shots.json"), serde_json::to_vec_pretty(&shots())?)?;

    let lamps = arches().map(|(at, turn)| at - facing(turn) * 1.6 + Vec3::Y * 4.4);
    let lamp = |at: Vec3| json!({ "position": at.to_array(), "color": [1, 0.62, 0.32], "intensity": 3, "range": 7 });
    let spot = |x: f32| json!({ "position": [x, 6.8, -4], "target": [0, 3.4, -8.6], "angle": 36, "color": [1, 0.85, 0.65], "intensity": 45, "range": 14, "casts_shadow": true });
    let sunken = |z: f32| json!({ "position": [0, -0.5, z], "color": [0.8, 0.95, 1], "intensity": 0.7, "range": 6 });
    scene.finish(json!({
        "camera": { "eye": [-3.9, 1.6, 7.6], "target": [0.4, 1.9, -8], "fov": 56 },
        "sun": { "azimuth": 118, "elevation": 36 },
        "exposure": 3,
        "lights": lamps.map(lamp).chain([-4.0, 4.0].map(spot)).chain([-3.5, 1.5].map(sunken)).collect::<Value>(),
        "editor": true,
        "time": 3,
        "passes": passes(),
    }))
}

fn passes() -> Value {
    let [[left, far], [right, near]] = POOL;
    let size = [right - left, near - far];
    let probes = json!({
        "min": [HALL[0][0] - BAY, BED, HALL[0][1] - BAY],
        "max": [HALL[1][0] + 1.0, CEILING + 1.0, HALL[1][1] + 1.0],
    });
    json!({
        "reflections": true,
        "global_illumination": probes,
        "fog": { "density": 0.015, "falloff": 0.05, "anisotropy": 0.55, "distance": 30 },
        "lens": {
            "focal_length": 50, "aperture": 2.8, "bloom": 0.06,
            // Under water, only what is near is sharp, and lights glow.
            "volumes": [{
                "min": [left, BED, far], "max": [right, WATER_LEVEL, near], "blend": 0.2,
                "focus_distance": 3, "bloom": 0.15,
            }],
        },
        "water": {
            "position": [(left + right) / 2.0, WATER_LEVEL, (far + near) / 2.0],
            "size": size,
            "depth": WATER_LEVEL - BED,
            "color": [0.62, 0.88, 0.9],
            "wind": [2.2, -2.8],
            "rain": 0.7,
            "drops": [{ "position": [-1.2, 1.6], "time": 2.6, "radius": 0.12, "depth": 0.12 }],
            "boxes": [{
                "position": [1.3, WATER_LEVEL, -2], "scale": [0.8, 0.5, 0.8],
                "swing": [0, 0.06, 0.1], "period": 1.6, "color": [0.5, 0.22, 0.07],
            }],
        },
        "billboards": { "size": 28 },
    })
}

fn shots() -> Value {
    let still = |name: &str, eye: [f32; 3], target: [f32; 3], fov: f32| json!({ "name": name, "editor": false, "camera": { "eye": eye, "target": target, "fov": fov } });
    let focus = |time: f32, distance: f32| {
        let lens = json!({ "focal_length": 85, "aperture": 1.4, "focus_distance": distance });
        json!({ "time": time, "eye": [-2.9, 0.75, 6.6], "target": [-0.9, 0.9, -2], "fov": 38, "lens": lens })
    };
    json!({
        "fps": 4,
        "shots": [
            { "name": "hall", "editor": false },
            { "name": "editor", "editor": true },
            still("pool", [-2.6, 2.6, 5.0], [0.8, -0.9, 0.0], 55.0),
            still("underwater", [-1.8, -0.75, 3.2], [1.5, 0.9, -1.5], 84.0),
            still("arcade", [4.6, 1.7, 6.0], [-6.0, 2.2, -4.0], 55.0),
            { "name": "dusk", "editor": false, "sun": { "azimuth": 100, "elevation": 4 } },
            { "name": "rack-focus", "editor": false, "path": [focus(0.0, 2.3), focus(1.0, 15.5)] },
        ],
    })
}

/// The middle of each arch, and the turn in degrees that faces it into the hall.
fn arches() -> impl Iterator<Item = (Vec3, f32)> {
    let [[left, far], [right, near]] = HALL;
    let along = |from: f32, to: f32| {
        (0..((to - from) / BAY) as u32).map(move |index| from + (index as f32 + 0.5) * BAY)
    };
    let side = along(far, near).map(move |z| (vec3(left, 0.0, z), 90.0));
    side.chain(along(left, right).map(move |x| (vec3(x, 0.0, far), 0.0)))
}

fn place_hall(scene: &mut SceneFolder, detail: impl Fn(f64, usize) -> usize) -> io::Result<()> {
    let polished = Material { roughness: 0.12, ..Material::matte("polished", [1.0; 3]) };
    let whole = [
        ("floor", made_of(hall::floor(), polished)),
        ("pool", stone(hall::pool())),
        ("shell", stone(hall::shell())),
    ];
    for (name, model) in whole {
        let model = scene.add(name, &model)?;
        scene.place(model, Vec3::ZERO, 0.0, 1.0);
    }
    let column = scene.add("column", &stone(masonry::column(detail(1e5, 0))))?;
    let bay = scene.add("bay", &stone(masonry::bay(detail(5e4, 0))))?;
    for (at, turn) in arches() {
        scene.place(bay, at, turn, 1.0);
        scene.place(column, at + facing(turn + 90.0) * BAY / 2.0, 0.0, 1.0);
    }
    // Two bays cross in the corner, to close its walls and roof.
    let corner = vec3(HALL[0][0], 0.0, HALL[0][1]);
    scene.place(bay, corner - Vec3::X * BAY / 2.0, 0.0, 1.0);
    scene.place(bay, corner - Vec3::Z * BAY / 2.0, 90.0, 1.0);
    scene.place(column, corner.with_z(HALL[1][1]), 0.0, 1.0);
    Ok(())
}

fn place_exhibits(scene: &mut SceneFolder, detail: impl Fn(f64, usize) -> usize) -> io::Result<()> {
    let pedestal = scene.add("pedestal", &stone(masonry::pedestal(0)))?;
    let victory = made_of(statue(detail(1e6, 20_000), Pose::Victory), bronze());
    let victory = scene.add("victory", &victory)?;
    let at = vec3(0.0, 0.0, -8.6);
    scene.place(pedestal, at, 0.0, 1.4);
    scene.place(victory, at + Vec3::Y * PEDESTAL_HEIGHT * 1.4, -5.0, 1.9);

    let mut figures = Vec::new();
    for (name, pose) in [("water-bearer", Pose::WaterBearer), ("guardian", Pose::Guardian)] {
        figures.push(scene.add(name, &made_of(statue(detail(3e5, 10_000), pose), marble()))?);
    }
    for (index, (at, turn)) in arches().filter(|(at, _)| at.x != 0.0).enumerate() {
        scene.place(pedestal, at, 0.0, 1.0);
        scene.place(figures[index % figures.len()], at + Vec3::Y * PEDESTAL_HEIGHT, turn, 1.25);
    }

    // A row of balls on the near rim, each rougher than the last.
    for (index, (name, color)) in
        [("silver", [0.95, 0.93, 0.88]), ("gold", [1.0, 0.77, 0.34]), ("copper", [0.95, 0.6, 0.5])]
            .into_iter()
            .enumerate()
    {
        let roughness = 0.08 + 0.15 * index as f32;
        let metal = Material { metallic: 1.0, roughness, ..Material::matte(name, color) };
        let ball = scene.add(name, &made_of(sphere(detail(2e4, 2_000)).with_normals(), metal))?;
        let at = vec3(POOL[0][0] + 0.2 + 0.7 * index as f32, RIM + 0.22, POOL[1][1] + 0.22);
        scene.place(ball, at, 0.0, 0.22);
    }
    Ok(())
}
