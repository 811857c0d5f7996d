//! Attributes survive, and steer.

use crate::{Drawn, build, mesh_of};
use glam::{Vec2, Vec3, Vec4};
use std::collections::HashMap;
use vgeo_cook::Mesh;
use vgeo_cook::format::Cluster;
use vgeo_testdata::{Random, plane, sphere};

/// Each vertex of a cut, with its position.
fn vertices<'a>(drawn: &'a Drawn) -> impl Iterator<Item = (&'a Cluster, usize, Vec3)> {
    drawn.clusters.iter().flat_map(move |&cluster| {
        let place =
            |point: &glam::IVec3| drawn.dag.origin.as_vec3() + point.as_vec3() * drawn.dag.step;
        cluster
            .positions
            .iter()
            .enumerate()
            .map(move |(vertex, point)| (cluster, vertex, place(point)))
    })
}

#[test]
fn a_painted_flat_wall_keeps_its_painting() {
    let red_at = |position: Vec3| if position.length() < 0.6 { 255 } else { 0 };
    let mut mesh = mesh_of(plane(80));
    mesh.colors = mesh.positions.iter().map(|&position| [red_at(position), 0, 0, 255]).collect();
    let dag = build(&mesh);
    // The wall is two units wide: this is one pixel of error at 200 pixels.
    let drawn = Drawn::new(&dag, |group| group.lod_error <= 0.01);
    assert!((40..4000).contains(&drawn.size()), "{}", drawn.size());
    let mut wrong_area = 0.0;
    for cluster in &drawn.clusters {
        for triangle in cluster.triangles.iter().map(|triangle| triangle.map(usize::from)) {
            let [a, b, c] =
                triangle.map(|v| dag.origin.as_vec3() + cluster.positions[v].as_vec3() * dag.step);
            let red = triangle.iter().map(|&v| f32::from(cluster.colors[v][0])).sum::<f32>() / 3.0;
            wrong_area += (red - f32::from(red_at((a + b + c) / 3.0))).abs() / 255.0
                * (b - a).cross(c - a).length()
                / 2.0;
        }
    }
    // No more than a band two pixels wide around the disc.
    assert!(wrong_area < 0.02 * std::f32::consts::TAU * 0.6, "{wrong_area}");
}

#[test]
fn both_uv_sets_and_the_tangents_follow_moved_vertices() {
    let mut mesh = mesh_of(plane(60));
    mesh.positions.iter_mut().for_each(|p| p.z = 0.1 * (3.0 * p.x).sin() * (2.0 * p.y).cos());
    let uvs_at = |p: Vec3| [p.truncate() * 0.5, Vec2::new(p.y, -p.x) * 40.0 + 1000.0];
    mesh.uvs =
        [0, 1].map(|set| mesh.positions.iter().map(|&position| uvs_at(position)[set]).collect());
    mesh.tangents = vec![Vec4::new(1.0, 0.0, 0.0, -1.0); mesh.positions.len()];
    let dag = build(&mesh);
    let drawn = Drawn::within(&dag, 500);
    for (cluster, vertex, position) in vertices(&drawn) {
        for (set, scale) in [(0, 0.5), (1, 40.0)] {
            assert!(
                cluster.uvs[set][vertex].distance(uvs_at(position)[set]) / scale
                    <= 2.0 * drawn.error as f32
            );
        }
        assert!(cluster.tangents[vertex].abs_diff_eq(mesh.tangents[0], 1e-3));
    }
}

#[test]
fn uvs_and_colours_neither_slide_nor_tear_at_creases() {
    let mut mesh = mesh_of(vgeo_testdata::terrain(8_000, 1).flat_shaded());
    let uv_at = |p: Vec3| Vec2::new(p.x, p.z) / 100.0;
    mesh.uvs[0] = mesh.positions.iter().copied().map(uv_at).collect();
    mesh.colors = mesh.positions.iter().map(|p| [(p.x * 2.5) as u8, 0, 0, 255]).collect();
    let dag = build(&mesh);
    for budget in [4000, 1000, 250] {
        let (drawn, mut looks) = (Drawn::within(&dag, budget), HashMap::new());
        for (cluster, vertex, position) in vertices(&drawn) {
            let look @ (uv, _) = (cluster.uvs[0][vertex], cluster.colors[vertex]);
            let slide = uv.distance(uv_at(position)) * 100.0;
            assert!(slide <= drawn.error as f32, "{slide} at an error of {}", drawn.error);
            assert_eq!(*looks.entry(cluster.positions[vertex]).or_insert(look), look);
        }
    }
}

#[test]
fn the_rims_of_a_shaft_of_slivers_do_not_bend_its_normals() {
    let dag = build(&mesh_of(vgeo_testdata::machine_part(40_000, 1)));
    let drawn = Drawn::new(&dag, |group| group.lod_error <= 0.008);
    let (mut bent, mut all) = (0.0, 0.0);
    for cluster in &drawn.clusters {
        for triangle in cluster.triangles.iter().map(|triangle| triangle.map(usize::from)) {
            let [a, b, c] = triangle.map(|vertex| cluster.positions[vertex].as_vec3() * dag.step);
            let face = (b - a).cross(c - a);
            if face.y.abs() < 0.05 * face.length() {
                let tilt: f32 = triangle.iter().map(|&v| cluster.normals[v].y.abs() / 3.0).sum();
                (bent, all) = (bent + tilt * face.length(), all + face.length());
            }
        }
    }
    assert!(bent < 0.011 * all, "upright faces tilt by {}", bent / all);
}

#[test]
fn no_triangle_samples_a_foreign_chart() {
    // Each chart has a unit square of UV space to itself, two units from the next.
    let mut mesh = mesh_of(sphere(8_000).flat_shaded());
    mesh.uvs[0] = vec![Vec2::ZERO; mesh.positions.len()];
    for triangle in &mesh.triangles {
        let cell =
            (triangle.map(|v| mesh.positions[v as usize]).iter().sum::<Vec3>() * 1.5 + 5.0).floor();
        let corner = 2.0 * Vec2::new(cell.x + 10.0 * cell.z, cell.y);
        triangle.iter().for_each(|&v| {
            mesh.uvs[0][v as usize] = corner + 0.5 + mesh.positions[v as usize].truncate() * 0.45
        });
    }
    let dag = build(&mesh);
    assert!(Drawn::roots(&dag).size() <= 12);
    for cluster in dag.groups.iter().flat_map(|group| &group.clusters) {
        for uvs in cluster
            .triangles
            .iter()
            .map(|triangle| triangle.map(|v| cluster.uvs[0][usize::from(v)]))
        {
            assert!(
                uvs.iter().all(|uv| uv.floor() == uvs[0].floor() && uv.floor() % 2.0 == Vec2::ZERO),
                "{uvs:?}"
            );
        }
    }
}

#[test]
fn noisy_normals_do_not_keep_a_mesh_dense_and_average_out() {
    let (mut mesh, random) = (mesh_of(sphere(20_000)), &mut Random::new(1));
    mesh.normals = mesh
        .positions
        .iter()
        .map(|position| position.normalize() + random.direction() * 0.5)
        .collect();
    let dag = build(&Mesh { uvs: Default::default(), ..mesh });
    // The noise is as wide as an edge, which is 0.04: at this error it is one pixel.
    let drawn = Drawn::new(&dag, |group| group.lod_error <= 0.04);
    assert!(drawn.size() < 1500, "{}", drawn.size());
    let errors: Vec<f32> = vertices(&drawn)
        .map(|(c, v, position)| c.normals[v].distance(position.normalize()))
        .collect();
    let mean = errors.iter().sum::<f32>() / errors.len() as f32;
    assert!(mean < 0.2, "{mean}");
}

#[test]
fn a_flat_face_keeps_its_normal_whatever_happens_to_its_bevel() {
    let mesh = mesh_of(vgeo_testdata::bevelled_part(12_000).mesh);
    let dag = build(&mesh);
    for budget in [3_000, 600, 150] {
        let (drawn, mut bent, mut all) = (Drawn::within(&dag, budget), 0.0, 0.0);
        for cluster in &drawn.clusters {
            for triangle in cluster.triangles.iter().map(|triangle| triangle.map(usize::from)) {
                let [a, b, c] =
                    triangle.map(|vertex| cluster.positions[vertex].as_vec3() * dag.step);
                let face = (b - a).cross(c - a);
                let axis = Vec3::AXES[face.abs().max_position()];
                if face.dot(axis).abs() > 0.999 * face.length() {
                    let tilts = triangle.map(|v| cluster.normals[v].reject_from(axis).length());
                    bent += tilts.iter().sum::<f32>() / 3.0 * face.length();
                    all += face.length();
                }
            }
        }
        assert!(bent < 0.01 * all, "flat faces tilt by {} at {budget}", bent / all);
    }
}
