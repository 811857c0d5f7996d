//! The GPU selects the reference cut.

use super::*;
use crate::rig::{PLAIN, Rig, camera};
use std::collections::{BTreeSet, HashMap};
use vgeo::format::cut::{Cut, Viewpoint};
use vgeo::format::{PageId, Reader};
use vgeo::{Camera, InstanceOptions};

#[test]
fn the_gpu_selects_the_reference_cut_at_any_camera_threshold_scale_and_residency() {
    let reader = Reader::new(SCULPT.bytes.clone()).unwrap();
    let tables = reader.tables();
    assert!(tables.meshes[0].tree_depth >= 2 && tables.pages.len() > 4);
    let pages: Vec<_> =
        (0..tables.pages.len() as u32).map(|id| reader.read_page(PageId(id)).unwrap()).collect();

    let mut rig = Rig::new(&PLAIN);
    rig.view.switches().no_culling = true;
    rig.view.settings.initial_capacity = Some(1 << 15);
    let mut random = Random::new(5);
    let (mut compared, mut partly_resident, mut sizes) = (0, 0, BTreeSet::new());
    for _ in 0..8 {
        // A fresh copy starts from its roots, so the cuts below meet many states of residency.
        let asset = rig.open(&SCULPT);
        let placed: Vec<_> =
            (0..20).map(|_| rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap()).collect();
        while !rig.vgeo.assets().is_ready(asset) {
            rig.draw(&camera([0.0, 0.0, 1e6], [0.0; 3], [1, 1]));
        }
        for frame in 0..8 {
            let mut camera = camera(random.direction().as_dvec3(), [0.0; 3], [8, 8]);
            if frame % 4 == 3 {
                let projection =
                    glam::camera::rh::proj::directx::orthographic(-9.0, 9.0, -9.0, 9.0, 0.1, 99.0);
                camera = Camera::new(camera.world_from_view, projection, camera.size);
            }
            let tau =
                if frame == 7 { 0.0 } else { 0.05 * 0.5_f32.powf(frame as f32 * random.unit()) };
            rig.view.settings.tau = tau;
            let mut states = Vec::new();
            for (turn, &instance) in placed.iter().enumerate() {
                let distance = 2_f64.powf(range(&mut random, -1.0, 10.0));
                let scale =
                    DAffine3::from_scale(DVec3::splat(2_f64.powf(range(&mut random, -3.0, 3.0))));
                let transform = at(random.direction().as_dvec3() * distance)
                    * scale
                    * any_linear(&mut random, turn);
                let options = InstanceOptions {
                    error_scale: [1.0, 0.5, 4.0][turn % 3],
                    force_root: turn == 7,
                    ..Default::default()
                };
                rig.vgeo.set_transform(instance, transform).unwrap();
                rig.vgeo.set_options(instance, options).unwrap();
                states.push((transform * tables.instances()[0].world_from_mesh, options));
            }

            let picture = rig.draw(&camera);
            let resident = rig.vgeo.assets().resident_pages(asset);
            partly_resident += usize::from(resident.len() < pages.len());
            let mut on_gpu: HashMap<u32, Vec<_>> = HashMap::new();
            for cluster in &picture.clusters {
                on_gpu.entry(cluster.row).or_default().push((cluster.page, cluster.index));
            }
            let mut on_gpu: Vec<_> = on_gpu.into_values().collect();
            for (world_from_mesh, options) in states {
                let view_from_mesh = camera.world_from_view.inverse() * world_from_mesh;
                let mut viewpoint = Viewpoint::new(view_from_mesh, camera.clip_from_view, 8, 0.05);
                // The bound on a shear depends on the axes, and the GPU's are the world's.
                viewpoint.scale = vgeo::format::cut::scale_bound(world_from_mesh.matrix3) as f32;
                let reference = |rounding: f32| {
                    let tau = if options.force_root {
                        f32::MAX
                    } else {
                        tau * rounding / options.error_scale
                    };
                    let cut =
                        Cut::for_view(tables, 0, &viewpoint, tau, |page| resident.contains(&page));
                    let mut clusters = Vec::new();
                    for &page in &resident {
                        let records = (0..).zip(pages[page.0 as usize].records());
                        let drawn = records.filter(|(_, record)| cut.draws(record));
                        clusters.extend(drawn.map(|(index, _)| (page, index)));
                    }
                    clusters.sort_unstable();
                    clusters
                };
                let allowed = [1.0, 0.9999, 1.0001].map(reference);
                let found = on_gpu.iter().position(|cut| allowed.contains(cut));
                sizes.insert(
                    on_gpu.swap_remove(found.expect("no instance has the reference cut")).len(),
                );
                compared += 1;
            }
            assert!(on_gpu.is_empty());
        }
        placed.into_iter().for_each(|instance| rig.vgeo.remove(instance).unwrap());
        rig.vgeo.assets_mut().unload(asset);
    }
    assert!(
        compared > 1000 && partly_resident >= 8 && sizes.len() > 20,
        "{partly_resident}, {sizes:?}"
    );
}
