//! A colonnaded courtyard of statues in a wood.

pub(crate) mod masonry;

use std::io;
use std::path::Path;

use glam::{Vec3, vec3};
use serde_json::{Value, json};

use self::masonry::{BAY, PEDESTAL_HEIGHT};
use crate::scene::{SceneFolder, lawn};
use crate::{Material, Mesh, Model, Pose, Random, broadleaf, pine, statue};

const SIDE_BAYS: usize = 12;
const END_BAYS: usize = 7;
const HALF_WIDTH: f32 = END_BAYS as f32 * BAY / 2.0;
/// The far end of the courtyard; its sides run towards +Z.
const END: f32 = -24.0;
const SHADOWED_LIGHTS: usize = 64;

/// Writes the museum's models and `scene.json` into a folder, and returns its triangle count.
/// `lamps.json` is the same scene with 64 lights that cast shadows.
///
/// It has 72 statues. At `scale` 1 the largest has 28 million triangles, and with 162 `trees` the
/// scene has over 777 million; other scales change the detail, not the layout.
pub fn save_museum(folder: &Path, scale: f64, trees: usize) -> io::Result<u64> {
    let mut scene = SceneFolder::create(folder)?;
    let detail = |full: f64, least: usize| ((full * scale) as usize).max(least);
    place_statues(&mut scene, detail)?;
    place_masonry(&mut scene, detail)?;
    if trees > 0 {
        place_trees(&mut scene, trees, detail)?;
    }

    let lamps: Vec<Vec3> =
        bays().map(|(at, turn)| at - facing(turn) * 2.6 + Vec3::Y * 4.6).collect();
    let globe = |at: &Vec3| {
        let rod = (*at + Vec3::Y * 1.1).to_array();
        [
            json!({ "shape": "sphere", "position": at.to_array(), "scale": 0.3, "emissive": [9, 5.5, 2.5] }),
            json!({ "shape": "box", "position": rod, "scale": [0.03, 2.0, 0.03], "color": [0.03, 0.03, 0.03] }),
        ]
    };
    let mut meshes: Vec<Value> =
        lamps.iter().flat_map(globe).chain([lawn([0.1, 0.13, 0.05])]).collect();
    // The sun never reaches the lamps.
    meshes.iter_mut().for_each(|mesh| mesh["casts_shadow"] = false.into());
    let lamp = |at: &Vec3| json!({ "position": at.to_array(), "color": [1, 0.6, 0.3], "intensity": 4, "range": 7 });
    let floodlight = |x: f32| json!({ "position": [x, 0.3, -3], "target": [0, 8, -9], "angle": 50, "color": [1, 0.8, 0.6], "intensity": 25, "range": 20 });
    let mut rest = json!({
        "camera": { "eye": [1.6, 2.3, 8.0], "target": [-2.6, 5.0, -9], "fov": 50 },
        "sun": { "azimuth": 42, "elevation": 36 },
        "meshes": meshes,
        "lights": lamps.iter().map(lamp).chain([-3.0, 3.0].map(floodlight)).collect::<Value>(),
    });
    let triangles = scene.write("scene.json", rest.clone())?;

    let spot = |(at, _): (Vec3, f32)| json!({ "position": [0.8 * at.x, 5, at.z + 1.5], "target": [at.x, 1.5, at.z], "angle": 50, "color": [1, 0.9, 0.8], "intensity": 20, "range": 10 });
    let lights = rest["lights"].as_array().into_iter().flatten().cloned().chain(rows().map(spot));
    let mut lights = Vec::from_iter(lights.take(SHADOWED_LIGHTS));
    lights.iter_mut().for_each(|light| light["casts_shadow"] = true.into());
    rest["lights"] = lights.into();
    scene.write("lamps.json", rest)?;
    Ok(triangles)
}

/// The middle of each arch, and the turn in degrees that faces it into the courtyard.
fn bays() -> impl Iterator<Item = (Vec3, f32)> {
    let along = |index: usize| (index as f32 + 0.5) * BAY;
    let sides = (0..SIDE_BAYS).flat_map(move |index| {
        [-1.0, 1.0].map(|side| (vec3(side * HALF_WIDTH, 0.0, END + along(index)), -90.0 * side))
    });
    sides.chain((0..END_BAYS).map(move |index| (vec3(along(index) - HALF_WIDTH, 0.0, END), 0.0)))
}

/// The same for the statues that stand in the open.
fn rows() -> impl Iterator<Item = (Vec3, f32)> {
    (0..40).map(|index| {
        let x = [-9.5f32, -5.0, 5.0, 9.5][index % 4];
        (vec3(x, 0.0, END + 4.0 + (index / 4) as f32 * 4.4), -55.0 * x.signum())
    })
}

pub(crate) fn facing(turn: f32) -> Vec3 {
    vec3(turn.to_radians().sin(), 0.0, turn.to_radians().cos())
}

pub(crate) fn made_of(mesh: Mesh, material: Material) -> Model {
    Model { mesh, materials: vec![material], images: Vec::new() }
}

pub(crate) fn stone(mesh: Mesh) -> Model {
    made_of(mesh, Material { roughness: 0.7, ..Material::matte("stone", [1.0; 3]) })
}

pub(crate) fn marble() -> Material {
    Material { roughness: 0.4, ..Material::matte("marble", [0.72, 0.69, 0.63]) }
}

pub(crate) fn bronze() -> Material {
    Material { metallic: 1.0, roughness: 0.36, ..Material::matte("bronze", [0.85, 0.56, 0.24]) }
}

fn place_statues(scene: &mut SceneFolder, detail: impl Fn(f64, usize) -> usize) -> io::Result<()> {
    let pedestal = scene.add("pedestal", &stone(masonry::pedestal(detail(1e5, 0))))?;
    let erect = |scene: &mut SceneFolder, figure, at: Vec3, turn: f32, [plinth, size]: [f32; 2]| {
        scene.place(pedestal, at, 0.0, plinth);
        scene.place(figure, at + Vec3::Y * PEDESTAL_HEIGHT * plinth, turn, size);
    };
    let colossus = made_of(statue(detail(28e6, 20_000), Pose::Victory), bronze());
    let colossus = scene.add("victory", &colossus)?;
    erect(scene, colossus, vec3(0.0, 0.0, -9.0), 5.0, [2.6, 3.5]);

    let mut figures = Vec::new();
    for (name, pose) in [
        ("guardian", Pose::Guardian),
        ("water-bearer", Pose::WaterBearer),
        ("orator", Pose::Orator),
    ] {
        figures.push(scene.add(name, &made_of(statue(detail(5e6, 10_000), pose), marble()))?);
    }
    for (index, (at, turn)) in bays().chain(rows()).enumerate() {
        erect(scene, figures[index % figures.len()], at, turn, [1.0, 1.25]);
    }
    Ok(())
}

fn place_masonry(scene: &mut SceneFolder, detail: impl Fn(f64, usize) -> usize) -> io::Result<()> {
    let column = scene.add("column", &stone(masonry::column(detail(5e5, 0))))?;
    let bay = scene.add("bay", &stone(masonry::bay(detail(5e5, 0))))?;
    let paving = scene.add("paving", &stone(masonry::paving(detail(1e5, 0))))?;
    for (at, turn) in bays() {
        scene.place(bay, at, turn, 1.0);
        scene.place(column, at + facing(turn + 90.0) * BAY / 2.0, 0.0, 1.0);
    }
    // Two bays cross in each corner, to close its walls and roof.
    for side in [-1.0, 1.0] {
        scene.place(bay, vec3(side * (HALF_WIDTH + BAY / 2.0), 0.0, END), 0.0, 1.0);
        scene.place(bay, vec3(side * HALF_WIDTH, 0.0, END - BAY / 2.0), -90.0 * side, 1.0);
    }
    scene.place(column, vec3(-HALF_WIDTH, 0.0, END + SIDE_BAYS as f32 * BAY), 0.0, 1.0);
    for (x, z) in (0..END_BAYS + 2).flat_map(|x| (0..=SIDE_BAYS).map(move |z| (x, z))) {
        let at = vec3((x as f32 - 0.5) * BAY - HALF_WIDTH, 0.0, (z as f32 - 0.5) * BAY + END);
        scene.place(paving, at, ((x * 3 + z) % 4) as f32 * 90.0, 1.0);
    }
    Ok(())
}

/// Three ranks of trees stand behind the galleries.
fn place_trees(
    scene: &mut SceneFolder,
    trees: usize,
    detail: impl Fn(f64, usize) -> usize,
) -> io::Result<()> {
    let pine = scene.add("pine", &pine(detail(7e6, 5_000), 1))?;
    let broadleaf = scene.add("broadleaf", &broadleaf(detail(4e5, 30_000), 1))?;
    let mut random = Random::new(2);
    for index in 0..trees {
        let behind = 11.5 + (index % 3) as f32 * 6.0 + random.range(0.0, 3.0);
        let (half, end, near) = (HALF_WIDTH + behind, END - behind, END + SIDE_BAYS as f32 * BAY);
        let along = (index as f32 / trees as f32 * 2.0 - 1.0) * (half + near - end);
        let at = vec3(along.clamp(-half, half), -0.1, end + (along.abs() - half).max(0.0));
        let kind = if index % 2 == 0 { pine } else { broadleaf };
        scene.place(kind, at, random.range(0.0, 360.0), random.range(1.5, 2.3));
    }
    Ok(())
}
