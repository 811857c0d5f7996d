//! The shape of the hierarchy, and the cuts through it.

use crate::{Drawn, build, corners_of, mesh_of, open_edges};
use glam::{DAffine3, DVec3, Vec3};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use vgeo_cook::format::cut::{Cut, Viewpoint};
use vgeo_cook::format::{PageId, ROOT_ERROR, Reader};
use vgeo_cook::{Material, Monitor, Scene, Settings, cook_to_vec, dag};
use vgeo_testdata::{Random, pine, sculpt, sculpt_with_uvs};

#[test]
fn every_camera_and_residency_gives_a_closed_cut_with_one_cluster_on_each_path() {
    let file = cook_to_vec(mesh_of(sculpt(24_000, 1)).into(), &Settings::default(), &()).unwrap();
    let reader = Reader::new(file).unwrap();
    let tables = reader.tables();
    // Inner edges cancel within a cluster, so only the outlines need to be kept.
    let mut clusters = Vec::new();
    for page in (0..tables.pages.len() as u32).map(|page| reader.read_page(PageId(page)).unwrap()) {
        for (index, record) in page.records().iter().enumerate() {
            let corners = corners_of(&page.cluster(index))
                .map(|t| t.map(|p| p.to_array()))
                .collect::<Vec<_>>();
            clusters.push((*record, open_edges(corners.into_iter())));
        }
    }
    let mut sizes = std::collections::HashSet::new();
    for seed in 0..1200 {
        let random = &mut Random::new(seed);
        let scale = 10f32.powf(random.range(-2.0, 2.0));
        let eye = random.direction() * scale * 10f32.powf(random.range(-0.3, 1.5));
        let view_from_mesh = DAffine3::from_translation(eye.as_dvec3())
            * DAffine3::from_scale(DVec3::splat(scale.into()));
        let viewpoint =
            Viewpoint { view_from_mesh, scale, pixels_per_unit: 900.0, near: Some(0.01 * scale) };
        let (mut resident, chance) = (Vec::<bool>::new(), random.range(0.6, 1.4));
        for page in 0..tables.pages.len() as u32 {
            let ready = tables
                .dependencies_of(PageId(page))
                .iter()
                .all(|parent| resident[parent.0 as usize]);
            resident.push(page < tables.root_pages || ready && random.unit() < chance);
        }
        let cut = Cut::for_view(tables, 0, &viewpoint, random.range(0.0, 3.0).powi(3), |page| {
            resident[page.0 as usize]
        });

        let drawn_twice = |record: &vgeo_cook::format::ClusterRecord| {
            cut.is_open(record.finer_group) && !cut.is_open(record.group)
        };
        assert!(!clusters.iter().any(|cluster| drawn_twice(&cluster.0)), "seed {seed}");
        let drawn = clusters.iter().filter(|cluster| cut.draws(&cluster.0));
        let mut outlines: Vec<_> = drawn.clone().flat_map(|cluster| &cluster.1).collect();
        outlines.sort_unstable();
        assert!(outlines.chunk_by(|a, b| a == b).all(|edge| edge.len() > 1), "seed {seed}");
        sizes.insert(drawn.count());
    }
    assert!(!sizes.contains(&0) && sizes.len() > 40, "{sizes:?}");
}

#[test]
fn errors_rise_and_spheres_nest_towards_the_root() {
    for mesh in [sculpt_with_uvs(12_000, 2), pine(20_000, 2).mesh] {
        let dag = build(&mesh_of(mesh));
        for group in &dag.groups {
            let (center, radius) = (Vec3::from(group.lod_sphere.center), group.lod_sphere.radius);
            assert!(group.deviation > 0.0 && group.lod_error >= group.deviation);
            for cluster in &group.clusters {
                assert!(
                    cluster
                        .positions
                        .iter()
                        .all(|point| center.distance(point.as_vec3() * dag.step) <= radius)
                );
                let Some(finer) = cluster.finer_group.map(|finer| &dag.groups[finer.0 as usize])
                else {
                    continue;
                };
                assert!(group.deviation >= finer.deviation && group.level > finer.level);
                assert!(
                    group.lod_error == ROOT_ERROR || group.lod_error >= finer.lod_error * 1.001
                );
                assert!(
                    center.distance(finer.lod_sphere.center.into()) + finer.lod_sphere.radius
                        < radius
                );
            }
        }
    }
}

#[test]
fn every_budget_has_a_cut_that_uses_most_of_it() {
    let dag = build(&mesh_of(sculpt(30_000, 3)));
    let mut budget = Drawn::leaves(&dag).size() - 1;
    while budget >= 256 {
        let used = Drawn::within(&dag, budget).size();
        assert!(used <= budget && used * 10 >= budget * 7, "{used} of {budget}");
        budget = used - 1;
    }
    assert!(Drawn::roots(&dag).size() <= 12);
}

#[test]
fn one_thread_and_many_write_the_same_bytes() {
    let meshes = vec![mesh_of(sculpt_with_uvs(20_000, 4)), mesh_of(pine(20_000, 4).mesh)];
    let scene = Scene { meshes, materials: vec![Material::default(); 2], ..Scene::default() };
    let cook_on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| cook_to_vec(scene.clone(), &Settings::default(), &()).unwrap())
    };
    assert!(cook_on(1) == cook_on(7));
}

#[test]
fn a_cancelled_build_stops_within_a_few_groups() {
    struct CancelsLater(AtomicUsize);
    impl Monitor for CancelsLater {
        fn is_cancelled(&self) -> bool {
            self.0.fetch_add(1, Relaxed) >= 5
        }
    }
    let monitor = CancelsLater(AtomicUsize::new(0));
    let built =
        dag::build_all(vec![mesh_of(sculpt(20_000, 5))], &[], &[], &Settings::default(), &monitor);
    assert_eq!(built.err(), Some(dag::BuildError::Cancelled));
    assert!(monitor.0.into_inner() < 20);
}
