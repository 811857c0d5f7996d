//! The levels above the meshes: bundles, stand-ins, and what instances take of a file.

use crate::scenes::{cooked, mesh};
use std::collections::{HashMap, HashSet};
use vgeo_cook::format::cut::Cut;
use vgeo_cook::format::{Reader, StandIn, Tables};
use vgeo_cook::glam::{DAffine3, DVec3, Quat, Vec3};
use vgeo_cook::{Node, Scene, Settings, audit, cook_to_vec, import};
use vgeo_testdata::{Kit, Random, Spot};

/// A terrain in `side` by `side` meshes.
fn chunks(triangles: usize, side: usize) -> Scene {
    let whole = vgeo_testdata::terrain(triangles, 3);
    let (min, max) = whole.bounds();
    let mut lots = vec![Vec::new(); side * side];
    for &triangle in &whole.triangles {
        let middle = triangle.iter().map(|&v| whole.positions[v as usize]).sum::<Vec3>() / 3.0;
        let cell = ((middle - min) / (max - min) * side as f32).as_uvec3();
        lots[cell.x as usize * side + cell.z as usize].push(triangle);
    }
    let chunk = |triangles| vgeo_cook::Mesh {
        triangles,
        positions: whole.positions.clone(),
        ..Default::default()
    };
    Scene { meshes: lots.into_iter().map(chunk).collect(), ..Scene::default() }
}

fn load(kit: &Kit) -> Scene {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kit.glb");
    vgeo_testdata::save_kit(kit, &path).unwrap();
    import::load(&path, &Settings::default(), &Default::default(), &()).unwrap().scene
}

/// The leaves of a stand-in, in the scene's space.
fn triangles_of(reader: &Reader, stand_in: usize) -> Vec<[DVec3; 3]> {
    let instance = reader.tables().stand_in_instances()[stand_in];
    let plain = Cut::opening(reader.tables(), instance.mesh, |_| true).to_mesh(reader).unwrap();
    let corner =
        |vertex: u32| instance.world_from_mesh.transform_point3(plain.positions[vertex as usize]);
    plain.triangles.iter().map(|triangle| triangle.map(corner)).collect()
}

/// The triangles that are drawn of a whole scene that is so many pixels across.
fn drawn_at(tables: &Tables, pixels: f64) -> u64 {
    let root = &tables.assembly.bundles[0];
    let error = 2.0 * root.radius / pixels;
    let stand_in = root.stand_ins().find(|&it| tables.assembly.stand_ins[it].lod_error <= error);
    let mesh =
        &tables.meshes[tables.source_meshes().len() + stand_in.expect("no stand-in is so fine")];
    let groups = tables.groups_of(mesh).iter().zip(tables.counts_of(mesh));
    let open = groups.filter(|(group, _)| f64::from(group.lod_error) > error);
    open.map(|(group, counts)| i64::from(group.triangles) - i64::from(counts.coarser_triangles))
        .sum::<i64>() as u64
}

#[test]
fn sealed_chunks_come_unpinned_and_stay_sealed_between_bundles() {
    let reader = cooked(chunks(400_000, 10));
    let tables = reader.tables();
    assert!(audit::verify(&reader, None).problems.is_empty());
    assert!(drawn_at(tables, 7.0) < 200, "{} triangles", drawn_at(tables, 7.0));

    // The stand-ins below the root, side by side, are open only at the terrain's own rim.
    let bundles = &tables.assembly.bundles;
    assert!(bundles[0].child_count >= 4);
    let mut edges: HashMap<_, i32> = HashMap::new();
    for child in &bundles[bundles[0].children()] {
        assert_eq!(tables.assembly.stand_ins[child.stand_ins().start].flags, 0);
        for [a, b, c] in triangles_of(&reader, child.stand_ins().start) {
            for edge in [[a, b], [b, c], [c, a]] {
                let [from, to] = edge.map(|point| point.to_array().map(f64::to_bits));
                *edges.entry([from.min(to), from.max(to)]).or_default() +=
                    if from < to { 1 } else { -1 };
            }
        }
    }
    let [min, max] = tables.bounds;
    for (edge, _) in edges.into_iter().filter(|&(_, balance)| balance != 0) {
        let middle =
            edge.map(|point| DVec3::from(point.map(f64::from_bits))).iter().sum::<DVec3>() / 2.0;
        let inset = ((middle - min).min(max - middle) / (max - min)).with_y(1.0).min_element();
        assert!(inset < 0.02, "an edge is open at {middle}");
    }
}

#[test]
fn a_wall_whose_every_brick_is_a_node_stays_a_wall() {
    let pitch = DVec3::new(0.22, 0.075, 0.1);
    let brick = |index: u32| {
        let (column, row) = (f64::from(index % 30), f64::from(index / 30));
        let at = DVec3::new(column + row % 2.0 / 2.0, row, 0.0) * pitch;
        Node { mesh: Some(0), parent_from_node: DAffine3::from_translation(at), ..Node::default() }
    };
    let cuboid = vgeo_testdata::cuboid(pitch.as_vec3() - 0.002, 1).flat_shaded();
    let nodes = (0..30 * 90).map(brick).collect();
    let reader = cooked(Scene { meshes: vec![mesh(cuboid)], nodes, ..Scene::default() });
    let tables = reader.tables();
    assert!(audit::verify(&reader, None).problems.is_empty());
    assert!(drawn_at(tables, 100.0) < 8000 && drawn_at(tables, 7.0) < 200);

    let (mut random, [min, max]) = (Random::new(1), tables.bounds);
    for (index, stand_in) in tables.assembly.stand_ins.iter().enumerate() {
        assert_eq!(stand_in.flags, StandIn::BAKED);
        let (triangles, inset) = (triangles_of(&reader, index), stand_in.lod_error + pitch.x);
        for _ in 0..500 {
            let share = DVec3::new(random.unit().into(), random.unit().into(), 0.0);
            let point = (min + inset + share * (max - min - 2.0 * inset)).truncate();
            let faces = |[a, b, c]: &[DVec3; 3]| {
                let sides = [(a, b), (b, c), (c, a)];
                sides
                    .iter()
                    .all(|(p, q)| (**q - **p).truncate().perp_dot(point - p.truncate()) >= 0.0)
            };
            assert!(triangles.iter().any(faces), "stand-in {index} has a hole at {point}");
        }
    }
}

#[test]
fn a_gpu_instance_takes_at_most_32_bytes_of_the_tables() {
    let bytes = |count: u64| {
        let spot = |index| {
            let random = &mut Random::for_item(7, index);
            let rotation = Quat::from_axis_angle(random.direction(), random.range(0.0, 6.0));
            Spot {
                translation: random.direction() * 900.0,
                rotation,
                scale: random.range(0.5, 2.0),
            }
        };
        let parts = vec![(vgeo_testdata::cuboid(Vec3::ONE, 1), (0..count).map(spot).collect())];
        let scene = load(&Kit { parts, materials: Vec::new() });
        let reader = cooked(scene.clone());
        assert_eq!(reader.tables().nodes, scene.nodes);
        let pages = reader.tables().pages.iter();
        reader.file_bytes() - pages.map(|page| page.stored.bytes).sum::<u64>()
    };
    let each = (bytes(3000) - bytes(500)) as f64 / 2500.0;
    assert!(each <= 32.0, "{each} bytes");
}

#[test]
fn a_tree_stores_each_twig_once_and_its_bytes_do_not_depend_on_the_threads() {
    let scene = load(&vgeo_testdata::instanced_tree(40_000, 1));
    let [one, many] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| cook_to_vec(scene.clone(), &Settings::default(), &()).unwrap())
    });
    assert!(one == many);
    let reader = Reader::new(one).unwrap();
    let summary = audit::inspect(&reader);
    assert!(summary.meshes.len() == 4 && summary.scene_triangles > 20 * summary.source_triangles);
    assert_eq!(summary.materials, ["bark", "leaves"]);
    assert!(summary.root_triangles <= 32, "{} triangles", summary.root_triangles);
    let parts: HashSet<_> = reader.tables().assembly.parts.iter().collect();
    assert_eq!(parts.len(), summary.instances);
}

#[test]
fn with_keep_bound_no_stand_in_is_baked() {
    let settings = Settings { keep_bound: true, ..Settings::default() };
    let reader =
        Reader::new(cook_to_vec(crate::scenes::kit(0.0), &settings, &()).unwrap()).unwrap();
    let tables = reader.tables();
    assert_eq!(Vec::from_iter(tables.assembly.stand_ins.iter().map(|it| it.flags)), [0]);
    assert!(tables.materials.len() == 1 && tables.groups.iter().all(|group| !group.is_aggregate()));
}
