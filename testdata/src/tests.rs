//! What other crates' tests take for granted.

use glam::Vec3;

use crate::*;

fn volume(mesh: &Mesh) -> f32 {
    let corners =
        mesh.triangles.iter().map(|triangle| triangle.map(|v| mesh.positions[v as usize]));
    corners.map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
}

#[test]
fn solids_are_closed_face_outwards_and_have_the_size_asked_for() {
    for (name, mesh) in [
        ("sphere", sphere(20_000)),
        ("sculpt", sculpt(20_000, 3)),
        ("sculpt with UVs", sculpt_with_uvs(20_000, 3)),
        ("photogrammetry", photogrammetry(20_000, 600, 3, 32, 3).mesh),
        ("machine part", machine_part(20_000, 3)),
        ("bevelled part", bevelled_part(20_000).mesh),
        ("brick wall", brick_wall(20_000, 3).mesh),
        ("fence", fence(20_000).mesh),
        ("statue", statue(20_000, Pose::Victory)),
    ] {
        assert_eq!(mesh.open_edges(), 0, "{name}");
        assert!(volume(&mesh) > 0.0, "{name}");
        assert!(mesh.triangles.len().abs_diff(20_000) < 3_000, "{name}: {}", mesh.triangles.len());
    }
    assert!((volume(&cuboid(Vec3::new(1.0, 2.0, 3.0), 3)) - 6.0).abs() < 1e-4);
}

#[test]
fn subdividing_keeps_a_sphere_closed_and_round() {
    let mesh = isosurface::subdivide(Mesh { normals: sphere(300).positions, ..sphere(300) });
    assert_eq!((mesh.triangles.len(), mesh.open_edges()), (1200, 0));
    assert!(mesh.positions.iter().all(|point| (point.length() - 1.0).abs() < 0.002));
}

#[test]
fn terrain_tiles_share_their_borders_exactly() {
    let [left, right] = [[-1, 2], [0, 2]].map(|tile| terrain_tile(200, tile, 5));
    let apart = left.open_edges() + right.open_edges();
    assert_eq!([left, right].into_iter().collect::<Mesh>().open_edges(), apart - 20);
}

#[test]
fn a_pine_is_mostly_loose_needles_with_open_edges() {
    let mesh = pine(70_000, 1).mesh;
    let needles = mesh.materials.iter().filter(|&&material| material == 1).count() / 11;
    assert!(mesh.triangles.len().abs_diff(70_000) < 5_000, "{}", mesh.triangles.len());
    assert!(needles.abs_diff(4_000) < 300, "{needles}");
    assert_eq!(mesh.open_edges(), needles * 13);
}

#[test]
fn an_atlas_holds_the_colour_of_the_surface_under_each_uv() {
    let Model { mesh, images, .. } = photogrammetry(3_000, 100, 4, 128, 2);
    for (triangle, &atlas) in mesh.triangles.iter().zip(&mesh.materials) {
        let vertex = triangle[0] as usize;
        let texel = (mesh.uvs[vertex] * 128.0).as_uvec2();
        let [r, g, b, _] = images[atlas as usize].get_pixel(texel.x, texel.y).0.map(f32::from);
        let expected = photogrammetry_color(mesh.positions[vertex], 2);
        assert!(expected.distance(Vec3::new(r, g, b) / 255.0) < 0.05);
    }
}

#[test]
fn files_are_the_same_on_any_number_of_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut bytes = Vec::new();
        pool.install(|| {
            write_ply(&colored_sculpt(10_000, 1), &mut bytes).unwrap();
            write_glb(&broadleaf(5_000, 1), &mut bytes).unwrap();
        });
        bytes
    });
    assert!(one == three);
}
