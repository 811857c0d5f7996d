//! `cook`, as a library call.

use crate::scenes::{cooked, kit, mesh, small_sculpt};
use std::sync::Mutex;
use vgeo_cook::glam::Vec3;
use vgeo_cook::{CookError, Material, Mesh, Monitor, Scene, Settings, Stage, cook, cook_to_vec};

#[derive(Default)]
struct Log {
    stages: Mutex<Vec<(Stage, f32)>>,
    warnings: Mutex<Vec<String>>,
    cancel_in: Option<Stage>,
}

impl Monitor for Log {
    fn progress(&self, stage: Stage, fraction: f32) {
        self.stages.lock().unwrap().push((stage, fraction));
    }

    fn warn(&self, message: String) {
        self.warnings.lock().unwrap().push(message);
    }

    fn is_cancelled(&self) -> bool {
        self.stages.lock().unwrap().iter().any(|(stage, _)| Some(*stage) == self.cancel_in)
    }
}

fn failure(scene: Scene) -> CookError {
    cook_to_vec(scene, &Settings::default(), &()).unwrap_err()
}

fn line() -> Mesh {
    let positions = vec![Vec3::ZERO, Vec3::X];
    Mesh { name: "line".into(), positions, triangles: vec![[0, 1, 1]], ..Default::default() }
}

#[test]
fn one_thread_and_many_write_the_same_bytes() {
    let [one, many] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut scene = kit(0.0);
        scene.meshes[1] = mesh(vgeo_testdata::sculpt_with_uvs(14_000, 4));
        pool.install(|| cook_to_vec(scene, &Settings::default(), &()).unwrap())
    });
    assert!(one == many);
}

#[test]
fn nodes_names_and_counts_are_kept() {
    let scene = kit(5447439.535584584);
    let [sculpt, plane] = [0, 1].map(|mesh| scene.meshes[mesh].triangles.len() as u64);
    let reader = cooked(scene.clone());
    assert_eq!(reader.tables().nodes, scene.nodes);
    assert_eq!(reader.tables().source_triangles(), sculpt + plane);
    assert_eq!(reader.tables().scene_triangles, 2 * sculpt + plane);
}

#[test]
fn progress_ends_complete_and_a_cook_can_be_cancelled_in_any_stage() {
    let log = Log::default();
    cook_to_vec(small_sculpt(), &Settings::default(), &log).unwrap();
    assert_eq!(log.stages.lock().unwrap().last(), Some(&(Stage::Pack, 1.0)));
    for stage in [Stage::Hierarchy, Stage::Pack] {
        let log = Log { cancel_in: Some(stage), ..Default::default() };
        let result = cook_to_vec(small_sculpt(), &Settings::default(), &log);
        assert!(matches!(result, Err(CookError::Cancelled)), "{stage:?}");
    }
}

#[test]
fn a_scene_that_makes_no_sense_is_refused_with_the_cause() {
    type Edit = fn(&mut Scene);
    let cases: [(Edit, &str); 5] = [
        (|scene| scene.nodes[0].parent = Some(0), "precedes its parent"),
        (|scene| scene.nodes[0].mesh = Some(1), "mesh that does not exist"),
        (|scene| scene.nodes[0].parent_from_node.translation.x = f64::NAN, "not finite"),
        (|scene| scene.materials[0].record.roughness = f32::INFINITY, "not finite"),
        (|scene| scene.materials[0].record.textures[0].texture = 0, "image that does not exist"),
    ];
    for (edit, cause) in cases {
        let mut scene = Scene::from(mesh(vgeo_testdata::plane(1)));
        scene.materials.push(Material::default());
        edit(&mut scene);
        let error = failure(scene).to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(matches!(failure(Scene::default()), CookError::NoTriangles));
    assert!(matches!(failure(line().into()), CookError::NoTriangles));
}

#[test]
fn a_mesh_with_no_area_is_left_out_with_a_warning() {
    let scene = Scene { meshes: vec![line(), mesh(vgeo_testdata::plane(1))], ..Default::default() };
    let log = Log::default();
    let bytes = cook_to_vec(scene, &Settings::default(), &log).unwrap();
    let reader = vgeo_cook::format::Reader::new(bytes).unwrap();
    assert_eq!((reader.tables().instances().len(), reader.tables().scene_triangles), (1, 3));
    assert!(log.warnings.lock().unwrap().iter().any(|warning| warning.contains("\"line\"")));
}

#[test]
fn roots_that_would_pin_too_much_are_refused_with_the_figures() {
    let mut random = vgeo_testdata::Random::new(1);
    let positions = (0..3 * 72_000).map(|_| random.direction());
    let mut confetti = Mesh { name: "confetti".into(), ..Default::default() };
    for (corner, position) in positions.enumerate() {
        let first = confetti.positions.get(corner - corner % 3).copied();
        confetti.positions.push(first.map_or(position, |first| first + position * 0.002));
    }
    confetti.triangles = (0..72_000).map(|t| [3 * t, 3 * t + 1, 3 * t + 2]).collect();
    let settings = Settings { lock_borders: true, ..Default::default() };
    let error = cook_to_vec(confetti.into(), &settings, &()).map(|file| file.len()).unwrap_err();
    assert!(matches!(error, CookError::TooManyRootPages { pages: 17.., .. }), "{error}");
    assert!(error.to_string().contains("\"confetti\" does not reduce"));
}

#[test]
fn a_full_output_is_an_io_error() {
    let output = std::io::Cursor::new([0; 300]);
    let result = cook(mesh(vgeo_testdata::plane(1)).into(), &Settings::default(), &(), output);
    assert!(matches!(result, Err(CookError::Io(_))));
}
