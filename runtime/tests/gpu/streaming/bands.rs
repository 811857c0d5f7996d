//! Tables that load when a view needs them.

use crate::assets::{cook_scene, scene};
use crate::rig::{PLAIN, Rig, camera};
use glam::{DAffine3, DVec3};
use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use vgeo::Camera;
use vgeo::asset::{AssetEvent, AssetId, Detail, PageSource};
use vgeo::format::Reader;
use vgeo_cook::{Node, Scene};

/// Meshes in a square, with groups enough for two bands.
static HEAP: LazyLock<Arc<Vec<u8>>> = LazyLock::new(|| {
    let mesh = |seed| scene(&vgeo_testdata::sculpt(600, seed).into()).meshes.remove(0);
    let node = |mesh: u32| Node {
        mesh: Some(mesh),
        parent_from_node: DAffine3::from_translation(
            DVec3::new((mesh % 8).into(), (mesh / 8).into(), 0.0) * 2.5,
        ),
        ..Node::default()
    };
    let (meshes, nodes) = ((0..64).map(mesh).collect(), (0..64).map(node).collect());
    cook_scene(Scene { meshes, nodes, ..Scene::default() })
});

/// Fails to read the last bytes of the file, which are its last band, while the flag is set.
struct Worn(Arc<AtomicBool>);

impl PageSource for Worn {
    fn size(&self) -> u64 {
        HEAP.size()
    }

    fn read(&self, offset: u64, length: usize) -> std::io::Result<Cow<'_, [u8]>> {
        if self.0.load(Relaxed) && offset + length as u64 == self.size() {
            return Err(std::io::ErrorKind::TimedOut.into());
        }
        HEAP.read(offset, length)
    }
}

fn facing(distance: f64) -> Camera {
    camera([9.0, 9.0, distance], [9.0, 9.0, 0.0], [96, 96])
}

fn groups(rig: &Rig, asset: AssetId) -> usize {
    rig.vgeo.assets().tables(asset).unwrap().groups.len()
}

#[test]
fn finer_tables_load_only_for_a_view_that_needs_them_and_outlast_failed_reads() {
    let reader = Reader::new(HEAP.clone()).unwrap();
    let is_worn = Arc::new(AtomicBool::new(false));
    let mut rig = Rig::new(&PLAIN);
    rig.view.switches().no_culling = true;
    let asset = rig.vgeo.assets_mut().open_source("heap", Worn(is_worn.clone()));
    rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
    let full = rig.vgeo.assets_mut().cut(asset, Detail::Full).unwrap();
    assert_eq!(full.triangles.len() as u64, reader.tables().scene_triangles);

    let far = rig.settle(&facing(200.0));
    let first_band = groups(&rig, asset);
    assert!(first_band < reader.tables().groups.len() / 2 && !far.clusters.is_empty());

    is_worn.store(true, Relaxed);
    rig.view.settings.tau = 0.0;
    let stuck = rig.settle(&facing(20.0));
    assert!(groups(&rig, asset) == first_band && stuck.clusters.len() >= 64);
    assert!(matches!(rig.events[..], [AssetEvent::Ready(_), AssetEvent::Fault(..)]));

    is_worn.store(false, Relaxed);
    PLAIN.wait_for(|| {
        rig.frame(&facing(20.0), |_, _, _| ());
        (groups(&rig, asset) == reader.tables().groups.len()).then_some(())
    });
    let tables = reader.tables();
    let groups = tables.source_meshes().iter().flat_map(|mesh| tables.groups_of(mesh));
    let leaves = groups.filter(|group| group.level == 0);
    let leaves: usize = leaves.map(|group| usize::from(group.cluster_count)).sum();
    assert_eq!(rig.settle(&facing(20.0)).clusters.len(), leaves);
    assert_eq!(rig.events.len(), 2);
}
