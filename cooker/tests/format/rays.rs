//! Ray casts, against every triangle of the same cut.

use crate::scenes::{cooked, kit, mesh};
use vgeo_cook::format::cut::{Detail, PlainMesh, SceneCut};
use vgeo_cook::format::ray::{Ray, RayCaster};
use vgeo_cook::glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use vgeo_cook::{Material, Mesh, Node, Scene};

/// The distance and the face normal of the nearest hit, by solving for each triangle.
fn by_search(mesh: &PlainMesh, ray: Ray) -> Option<(f64, DVec3)> {
    let hits = mesh.triangles.iter().filter_map(|triangle| {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        let solved =
            DMat3::from_cols(b - a, c - a, -ray.direction.normalize()).inverse() * (ray.origin - a);
        (solved.min_element() >= 0.0 && solved.x + solved.y <= 1.0)
            .then(|| (solved.z, (b - a).cross(c - a).normalize()))
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0))
}

#[test]
fn a_ray_meets_the_cut_of_its_error_under_any_transform() {
    let caster = RayCaster::new(cooked(kit(5e6)));
    let reader = caster.reader();
    let leaves = SceneCut::new(reader.tables(), Detail::Full).to_mesh(reader).unwrap();
    let mut counts = Vec::new();
    for error in [0.0, 0.05, 0.5] {
        let detail = if error > 0.0 { Detail::Error(error) } else { Detail::Full };
        let cut = SceneCut::new(reader.tables(), detail).to_mesh(reader).unwrap();
        let mut nodes = std::collections::BTreeSet::new();
        for (step, target) in leaves.positions.iter().step_by(29).enumerate() {
            let from = (DVec3::new(1.3, 2.9, 4.7) * (step + 1) as f64).map(f64::sin);
            let ray = Ray::new(*target + from * 20.0 + 0.01, -3.0 * from);
            let (hit, expected) = (caster.cast(ray, error).unwrap(), by_search(&cut, ray));
            assert_eq!(hit.is_some(), expected.is_some(), "{ray:?}");
            let Some((hit, (distance, normal))) = hit.zip(expected) else { continue };
            assert!(
                (hit.distance - distance).abs() < 1e-6
                    && hit.face_normal.as_dvec3().dot(normal) > 0.999,
                "{hit:?}"
            );
            assert_eq!(
                caster.cast(Ray { max_distance: distance - 1e-5, ..ray }, error).unwrap(),
                None
            );
            nodes.insert(hit.node);
        }
        assert_eq!(Vec::from_iter(nodes), [1, 2, 3]);
        counts.push(cut.triangles.len());
    }
    assert!(counts.is_sorted_by(|a, b| a > b), "{counts:?}");
}

#[test]
fn no_ray_leaves_a_closed_mesh_through_a_vertex_or_an_edge() {
    let caster = RayCaster::new(cooked(mesh(vgeo_testdata::sphere(2000))));
    for error in [0.0, 0.02] {
        let cut = SceneCut::new(caster.reader().tables(), Detail::Error(error));
        let cut = cut.to_mesh(caster.reader()).unwrap();
        for [a, b, _] in cut.triangles.iter().map(|it| it.map(|at| cut.positions[at as usize])) {
            for direction in [a, a.midpoint(b)] {
                let hit = caster.cast(Ray::new(DVec3::ZERO, direction), error).unwrap().unwrap();
                assert!(
                    hit.is_back_face && hit.normal.as_dvec3().dot(direction.normalize()) > 0.99,
                    "{hit:?}"
                );
            }
        }
    }
}

#[test]
fn a_hit_names_its_node_and_material_and_can_be_passed_over() {
    let corners = [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE];
    let pane = Mesh {
        positions: corners.map(|corner| corner.extend(0.0)).into(),
        uvs: [corners.into(), Vec::new()],
        triangles: vec![[0, 1, 2], [2, 1, 3]],
        materials: vec![0, 1],
        ..Default::default()
    };
    // A hundred panes behind one another, each flattened along its normal.
    let nodes = (0..100).map(|depth| Node {
        mesh: Some(0),
        parent_from_node: DAffine3::from_mat3_translation(
            DMat3::from_diagonal(DVec3::new(1.0, 1.0, 0.0)),
            DVec3::NEG_Z * f64::from(depth),
        ),
        ..Default::default()
    });
    let mut materials = vec![Material::default(); 2];
    materials[1].record.textures[0].texture = 0;
    let texels = vgeo_cook::ImageData::Rgba8 {
        width: 2,
        height: 1,
        texels: vec![9, 9, 9, 255, 200, 9, 9, 255],
    };
    let images = vec![vgeo_cook::Image { name: "paint".into(), data: texels }];
    let caster = RayCaster::new(cooked(Scene {
        meshes: vec![pane],
        nodes: nodes.collect(),
        materials,
        images,
    }));

    let ray = Ray::new(DVec3::new(1.5, 1.0, -21.0), DVec3::NEG_Z);
    let doubled = DAffine3::from_scale(DVec3::splat(2.0));
    let hit = caster.cast_placed(doubled, ray, 0.0, |hit| hit.node > 40).unwrap().unwrap();
    assert_eq!(
        (hit.node, hit.material, hit.distance, hit.position),
        (41, 1, 61.0, DVec3::new(1.5, 1.0, -82.0))
    );
    assert_eq!(
        (hit.face_normal, hit.is_back_face, hit.uvs[0]),
        (Vec3::Z, false, Vec2::new(0.75, 0.5))
    );
    let near = caster
        .cast(Ray::between(DVec3::new(0.1, 0.1, -7.5), DVec3::new(0.2, 0.2, -6.9)), 0.0)
        .unwrap()
        .unwrap();
    assert_eq!((near.node, near.material, near.is_back_face), (7, 0, true));
    assert_eq!(caster.cast(Ray::new(DVec3::ZERO, DVec3::ZERO), 0.0).unwrap(), None);
}
