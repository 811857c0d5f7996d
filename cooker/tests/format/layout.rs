//! Pages, sizes and bounds.

use crate::scenes::{SCULPT, cooked, kit, mesh};
use vgeo_cook::format::cut::{Detail, SceneCut};
use vgeo_cook::format::{Opening, PageId, Progress};
use vgeo_cook::glam::DVec3;
use vgeo_cook::{Scene, audit, cook_to_vec};

#[test]
fn a_scan_is_small_on_disk_and_in_the_pool() {
    let file = audit::inspect(&SCULPT);
    assert!(file.geometry_bytes <= 11 * file.source_triangles, "{}", file.geometry_bytes);
    assert!(file.pool_bytes <= 24 * file.source_triangles, "{}", file.pool_bytes);
    assert!(file.root_pages == 1 && file.pinned_bytes <= 1024, "{}", file.pinned_bytes);
    assert_eq!(file.flags, [""; 0]);
}

#[test]
fn normals_are_rounded_only_as_far_as_the_surface_is_rough() {
    let worst_degrees = |source: vgeo_testdata::Mesh| {
        let reader = cooked(mesh(source.clone()));
        let step = reader.tables().meshes[0].step;
        let origin = DVec3::from(reader.tables().meshes[0].origin).as_vec3();
        let last = PageId(reader.tables().pages.len() as u32 - 1);
        let leaf = reader.read_page(last).unwrap().clusters().find(|it| it.finer_group.is_none());
        let leaf = leaf.unwrap();
        let errors = leaf.positions.iter().zip(&leaf.normals).map(|(point, normal)| {
            let at = origin + point.as_vec3() * step;
            let same = source.positions.iter().position(|it| it.distance(at) < 2.0 * step);
            source.normals[same.unwrap()].distance(*normal).to_degrees()
        });
        errors.fold(0.0, f32::max)
    };
    let ball = vgeo_testdata::sphere(5_000);
    assert!(worst_degrees(vgeo_testdata::Mesh { normals: ball.positions.clone(), ..ball }) < 0.15);
    assert!((0.2..0.6).contains(&worst_degrees(vgeo_testdata::sculpt(5_000, 1).with_normals())));
}

#[test]
fn the_levels_add_up_to_the_file() {
    let file = audit::inspect(&SCULPT);
    assert_eq!(file.levels[0].triangles, file.source_triangles);
    assert!(file.levels.is_sorted_by(|a, b| a.triangles > b.triangles && a.error <= b.error));
    let bytes: u64 = file.levels.iter().map(|level| level.bytes).sum();
    assert!((file.bytes * 95 / 100..file.bytes).contains(&bytes));
}

#[test]
fn a_coarse_cut_needs_only_the_first_few_bytes() {
    let tables = SCULPT.tables();
    let cut = SceneCut::new(tables, Detail::Triangles(100));
    let PageId(last) = *cut.shapes()[0].cut.pages(tables).last().unwrap();
    let bytes: u32 = tables.pages[..=last as usize].iter().map(|page| page.decoded_bytes).sum();
    assert!(bytes <= 24 * 1024, "{bytes}");
}

#[test]
fn one_read_opens_a_file_of_many_groups_and_holds_its_roots() {
    let meshes = (0..60).map(|seed| mesh(vgeo_testdata::sculpt(600, seed))).collect();
    let file =
        cook_to_vec(Scene { meshes, ..Default::default() }, &Default::default(), &()).unwrap();
    let first = &file[..Opening::default().wanted().end as usize];
    let Ok(Progress::Opened(index)) = Opening::default().feed(first, None) else { panic!() };
    let roots: u32 = index.tables().meshes.iter().map(|mesh| mesh.root_groups).sum();
    assert_eq!(index.tables().groups.len() as u32, roots + 128);
    assert!(index.tables().pages[0].stored.range().end < first.len() as u64);

    let reader = vgeo_cook::format::Reader::resume(file, *index).unwrap();
    assert!(reader.tables().groups.len() as u32 > roots + 256);
    assert_eq!(audit::verify(&reader, None).problems, [""; 0]);
}

#[test]
fn many_small_meshes_share_pages() {
    let meshes = (0..200).map(|seed| mesh(vgeo_testdata::sculpt(48, seed))).collect();
    let reader = cooked(Scene { meshes, ..Default::default() });
    let tables = reader.tables();
    assert!(tables.root_pages == 1 && tables.pages.len() < 20, "{}", tables.pages.len());
    assert_eq!(audit::verify(&reader, None).problems, [""; 0]);
}

#[test]
fn the_bounds_are_those_of_the_vertices_under_any_transform() {
    let reader = cooked(kit(5_447_439.5));
    let points = SceneCut::new(reader.tables(), Detail::Full).to_mesh(&reader).unwrap().positions;
    let [min, max] = reader.tables().bounds;
    assert!(points.iter().fold(DVec3::MAX, |low, &p| low.min(p)).abs_diff_eq(min, 1e-8));
    assert!(points.iter().fold(DVec3::MIN, |high, &p| high.max(p)).abs_diff_eq(max, 1e-8));
}
