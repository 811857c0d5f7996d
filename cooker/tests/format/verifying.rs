//! `verify` passes sound files, and finds each kind of broken promise.

use crate::scenes::{SCULPT, cooked, kit, small_sculpt};
use std::io::Cursor;
use std::sync::LazyLock;
use vgeo_cook::audit::verify;
use vgeo_cook::format::{Cluster, EncodedPage, PageId, PageRecord, Reader, Tables, Writer};
use vgeo_cook::glam::Vec3;
use vgeo_cook::{Settings, import};

static SMALL: LazyLock<Reader> = LazyLock::new(|| cooked(small_sculpt()));

/// The small sculpt with valid checksums, after an edit of each cluster and of the tables.
fn forged(mut edit_cluster: impl FnMut(&mut Cluster), edit_tables: impl Fn(&mut Tables)) -> Reader {
    let mut tables = SMALL.tables().clone();
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = Writer::new(&mut bytes).unwrap();
    for (id, record) in (0..).zip(&mut tables.pages) {
        let mut clusters: Vec<_> = SMALL.read_page(PageId(id)).unwrap().clusters().collect();
        clusters.iter_mut().for_each(&mut edit_cluster);
        let page = EncodedPage::new(&clusters.iter().collect::<Vec<_>>()).unwrap();
        let PageRecord { stored, decoded_bytes, .. } = writer.write_page(&page).unwrap();
        *record = PageRecord { stored, decoded_bytes, ..*record };
    }
    edit_tables(&mut tables);
    writer.finish(&tables).unwrap();
    Reader::new(bytes.into_inner()).unwrap()
}

#[track_caller]
fn assert_finds(problems: Vec<String>, words: &str) {
    assert!(problems.iter().any(|problem| problem.contains(words)), "{problems:?}");
}

#[test]
fn a_triangle_with_no_area_may_be_kept_or_left_out() {
    // Three points in a line, which stay a triangle, and a line between two, which does not.
    let positions = vec![Vec3::ZERO, Vec3::X, Vec3::Y, 2.0 * Vec3::X, 3.0 * Vec3::X, Vec3::Z];
    let triangles = vec![[0, 1, 2], [1, 3, 4], [0, 5, 5]];
    let scene =
        vgeo_cook::Scene::from(vgeo_cook::Mesh { positions, triangles, ..Default::default() });
    let file = cooked(scene.clone());
    assert_eq!(file.tables().groups[0].triangles, 2);
    assert_eq!(verify(&file, Some(scene)).problems, [""; 0]);
}

#[test]
fn sound_files_pass_and_their_claims_are_near_the_truth() {
    assert_eq!(verify(&SCULPT, None).problems, [""; 0]);
    let found = verify(&cooked(kit(1e6)), Some(kit(1e6)));
    assert_eq!(found.problems, [""; 0]);
    let coarse: Vec<_> = found.measurements.iter().filter(|cut| cut.mesh == 0).skip(1).collect();
    assert!(
        coarse.len() >= 3 && coarse.iter().all(|cut| cut.measured > 0.4 * cut.claimed),
        "{coarse:?}"
    );
}

#[test]
fn an_understated_error_is_found() {
    let reader = forged(
        |_| {},
        |tables| {
            let roots = tables.meshes[0].root_groups as usize;
            tables.groups[roots..].iter_mut().for_each(|group| group.deviation *= 0.6);
        },
    );
    assert_eq!(verify(&reader, None).problems, [""; 0]);
    assert_finds(verify(&reader, Some(small_sculpt())).problems, "beyond the claimed");
}

#[test]
fn a_part_of_the_source_that_the_file_lacks_is_found() {
    let mut source = small_sculpt();
    let (mesh, first) = (&mut source.meshes[0], small_sculpt().meshes[0].positions.len() as u32);
    mesh.positions.extend([Vec3::X, Vec3::Y, Vec3::Z].map(|corner| corner * 0.01 + 3.0));
    mesh.triangles.push([first, first + 1, first + 2]);
    assert_finds(verify(&SMALL, Some(source.clone())).problems, "not cooked from this source");
    let reader = forged(|_| {}, |tables| tables.meshes[0].source_triangles += 1);
    assert_finds(verify(&reader, Some(source)).problems, "the cut of mesh");
}

#[test]
fn a_crack_of_one_lattice_step_is_found() {
    let last = SMALL.tables().groups.len() as u32 - 1;
    let shift = |cluster: &mut Cluster| {
        if cluster.finer_group.is_some_and(|finer| finer.0 == last) {
            cluster.positions.iter_mut().for_each(|position| position.x += 1);
        }
    };
    assert_finds(verify(&forged(shift, |_| {}), None).problems, "crack");
}

#[test]
fn a_hole_inside_a_replacement_is_found() {
    // A group near the top has no neighbours, so no crack gives the hole away.
    let top = SMALL.tables().meshes[0].root_groups + 3;
    let mut is_whole = true;
    let pierce = |cluster: &mut Cluster| {
        if cluster.finer_group.is_some_and(|finer| finer.0 == top) && std::mem::take(&mut is_whole)
        {
            cluster.triangles.swap_remove(0);
        }
    };
    let recount = |tables: &mut Tables| {
        tables.groups[top as usize - 1].triangles -= 1;
        tables.group_counts[top as usize].coarser_triangles -= 1;
    };
    assert_finds(verify(&forged(pierce, recount), None).problems, "a hole in it");
}

#[test]
fn coverage_is_measured_and_its_loss_is_found() {
    let sound = verify(&SMALL, Some(small_sculpt())).coverages;
    assert!(sound.len() > 1 && sound.iter().all(|cut| (cut.ratio - 1.0).abs() < 0.05), "{sound:?}");
    let shrink = |cluster: &mut Cluster| {
        if cluster.finer_group.is_some() {
            cluster.positions.iter_mut().for_each(|position| *position = *position * 3 / 4);
        }
    };
    assert_finds(verify(&forged(shrink, |_| {}), Some(small_sculpt())).problems, "covers only 56%");
}

#[test]
fn an_interior_of_non_manifold_parts_has_no_false_cracks() {
    let Some(corpus) = std::env::var_os("VGEO_CORPUS") else {
        return eprintln!("skipped: VGEO_CORPUS is not set");
    };
    let path = std::path::Path::new(&corpus).join("scenes/dream-apartment.glb");
    let settings = Settings { textures: false, ..Default::default() };
    let imported = import::load(&path, &settings, &import::Access::new([corpus]), &()).unwrap();
    assert_eq!(verify(&cooked(imported.scene), None).problems, [""; 0]);
}

#[test]
fn false_bounds_and_counts_are_found() {
    type Edit = fn(&mut Tables);
    let cases: [(Edit, &str); 5] = [
        (
            |tables| tables.groups.iter_mut().skip(1).for_each(|g| g.lod_error = 0.9 * g.deviation),
            "below its deviation",
        ),
        (|tables| tables.groups[1].lod_sphere.radius /= 2.0, "does not contain a finer"),
        (|tables| tables.groups[2].max = tables.groups[2].min, "outside its box"),
        (|tables| tables.tree[0].lod_error = 1e-9, "not enclosed"),
        (|tables| tables.group_counts[2].coarser_triangles += 1, "another count"),
    ];
    for (edit, words) in cases {
        assert_finds(verify(&forged(|_| {}, edit), None).problems, words);
    }
}
