//! Meshes that stall other builders.

use crate::distance::Shape;
use crate::{Drawn, build, is_closed, mesh_of, triangles_of};
use glam::{DVec3, Vec3};
use std::collections::HashSet;
use vgeo_cook::Mesh;
use vgeo_cook::dag::Dag;
use vgeo_testdata::{Random, machine_part, photogrammetry, plane, sculpt};

/// Builds a mesh, and checks that its root is small and that closed leaves stay closed.
fn reduced(mesh: &Mesh) -> Dag {
    let dag = build(mesh);
    let (leaves, roots) = (Drawn::leaves(&dag), Drawn::roots(&dag));
    let materials: HashSet<u32> = leaves.clusters.iter().map(|cluster| cluster.material).collect();
    assert!(
        (1..=materials.len()).contains(&roots.clusters.len()),
        "{} root clusters",
        roots.clusters.len()
    );
    assert!(roots.size() <= 16 * materials.len(), "{} root triangles", roots.size());
    if is_closed(&leaves) {
        let random = &mut Random::new(1);
        assert!(
            is_closed(&roots)
                && (0..4).all(|_| is_closed(&Drawn::new(&dag, |_| random.unit() < 0.85)))
        );
    }
    dag
}

/// The mean, in triangles or vertices, below the top levels.
fn fill(dag: &Dag) -> f32 {
    let clusters =
        dag.groups.iter().filter(|group| group.level < 3).flat_map(|group| &group.clusters);
    let used: usize =
        clusters.clone().map(|cluster| cluster.triangles.len().max(cluster.positions.len())).sum();
    used as f32 / (128 * clusters.count()) as f32
}

#[test]
fn flat_shaded_faces_reduce_in_full_clusters_and_share_vertices_further_up() {
    let dag = reduced(&mesh_of(sculpt(12_000, 1).flat_shaded()));
    assert!(fill(&dag) >= 0.85, "{}", fill(&dag));
    let coarse = Drawn::within(&dag, 1500);
    assert!(
        coarse.clusters.iter().map(|cluster| cluster.positions.len()).sum::<usize>()
            < 2 * coarse.size()
    );
}

#[test]
fn a_machined_part_with_slivers_reduces_in_full_clusters() {
    let dag = reduced(&mesh_of(machine_part(20_000, 1)));
    assert!(fill(&dag) >= 0.85, "{}", fill(&dag));
}

#[test]
fn islands_over_more_atlases_than_a_group_has_clusters_reduce() {
    let dag = reduced(&mesh_of(photogrammetry(60_000, 2_000, 50, 16, 1).mesh));
    assert!(fill(&dag) >= 0.85, "{}", fill(&dag));
}

#[test]
fn a_random_material_on_every_triangle_reduces() {
    let (mut mesh, random) = (mesh_of(sculpt(12_000, 2)), &mut Random::new(2));
    mesh.materials = mesh.triangles.iter().map(|_| (random.bits() % 5) as u32).collect();
    let dag = reduced(&mesh);
    assert!(fill(&dag) >= 0.85, "{}", fill(&dag));
}

#[test]
fn thousands_of_triangles_on_one_edge_or_one_vertex_reduce() {
    let rim =
        (0..5000).map(|index| Vec3::from((glam::Vec2::from_angle(index as f32 / 796.0), 0.3)));
    let positions: Vec<Vec3> = [Vec3::ZERO, Vec3::Z].into_iter().chain(rim).collect();
    let book = (2..5002).map(|leaf| [0, 1, leaf]).collect();
    reduced(&Mesh { positions: positions.clone(), triangles: book, ..Mesh::default() });
    let cone = (2..5001).map(|spoke| [0, spoke, spoke + 1]).collect();
    reduced(&Mesh { positions, triangles: cone, ..Mesh::default() });
}

#[test]
fn copies_and_collapsed_faces_go_and_back_faces_stay() {
    let mut mesh = mesh_of(sculpt(4_000, 3));
    let clean = mesh.triangles.clone();
    mesh.triangles.extend(clean.iter().flat_map(|&[a, b, c]| [[b, c, a], [a, a, b], [a, c, b]]));
    assert_eq!(Drawn::leaves(&reduced(&mesh)).size(), 2 * clean.len());
}

#[test]
fn no_triangle_of_a_flat_terrain_is_ever_flipped() {
    let (mut mesh, random) = (mesh_of(plane(70)), &mut Random::new(4));
    let inner = mesh.positions.iter_mut().filter(|position| position.abs().max_element() < 0.99);
    inner.for_each(|position| *position += random.direction().with_z(0.0) * 0.008);
    mesh.uvs[0].clear();
    let dag = reduced(&mesh);
    for [a, b, c] in dag.groups.iter().flat_map(|group| &group.clusters).flat_map(crate::corners_of)
    {
        assert!((b - a).as_i64vec3().cross((c - a).as_i64vec3()).z > 0);
    }
    assert!(Drawn::roots(&dag).error < 1e-3);
}

#[test]
fn tiny_triangles_beside_a_huge_one_keep_their_shape() {
    let mut mesh = mesh_of(sculpt(4_000, 5));
    let (first, tiny) = (mesh.positions.len() as u32, mesh.triangles.len());
    mesh.positions.extend([
        Vec3::new(-9e3, -1.5, -9e3),
        Vec3::new(0.0, -1.5, 9e3),
        Vec3::new(9e3, -1.5, -9e3),
    ]);
    mesh.triangles.push([first, first + 1, first + 2]);
    let dag = reduced(&mesh);
    assert_eq!(Drawn::leaves(&dag).size(), tiny + 1);
    assert!(dag.quantization_error < 0.003, "{}", dag.quantization_error);
}

#[test]
fn a_single_triangle_is_its_own_root() {
    let mesh = Mesh {
        positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y],
        triangles: vec![[0, 1, 2]],
        ..Mesh::default()
    };
    let dag = reduced(&mesh);
    assert_eq!((dag.groups.len(), Drawn::roots(&dag).triangles()), (1, triangles_of(&mesh)));
}

#[test]
fn units_and_distance_from_the_origin_do_not_change_the_quality() {
    let unit = mesh_of(sculpt(4_000, 6));
    let relative_error = |scale: f32, origin: DVec3| {
        let positions = unit.positions.iter().map(|&position| position * scale).collect();
        let mesh = Mesh { positions, origin, ..unit.clone() };
        let dag = reduced(&mesh);
        let cut = Drawn::within(&dag, 520);
        let source = Shape::new(triangles_of(&mesh));
        assert!(source.farthest_of_grids(&cut.triangles(), 6) <= cut.error);
        cut.error / f64::from(scale)
    };
    let usual = relative_error(1.0, DVec3::ZERO);
    for (scale, origin) in [
        (1e-6, DVec3::ZERO),
        (1e9, DVec3::ZERO),
        (1.0, DVec3::new(5_447_439.535, 0.0, -412_345.678)),
    ] {
        assert!(
            (0.6..1.6).contains(&(relative_error(scale, origin) / usual)),
            "{scale} at {origin}"
        );
    }
}
