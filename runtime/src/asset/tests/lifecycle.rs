use super::*;
use vgeo_format::{Manifest, ManifestEntry};

/// Writes what a cook of `props/statue.ply` would.
fn publish(folder: &Path, sample: &Sample, bytes: &[u8]) {
    let content_hash = sample.reader.content_hash();
    let file = format!("statue.{content_hash:.8}.vgeo");
    std::fs::write(folder.join("new"), bytes).unwrap();
    std::fs::rename(folder.join("new"), folder.join(&file)).unwrap();
    let entry = ManifestEntry { file, content_hash, ..Default::default() };
    let manifest =
        Manifest { assets: [("props/statue.ply".into(), entry)].into(), ..Default::default() };
    std::fs::write(folder.join(Manifest::FILE_NAME), manifest.to_json()).unwrap();
}

#[test]
fn a_recooked_asset_is_swapped_in_one_frame_and_nothing_of_the_old_one_stays() {
    let folder = tempfile::tempdir().unwrap();
    publish(folder.path(), &SMALL, &SMALL.bytes);
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_cooked(folder.path(), "./props/statue.ply").unwrap();
    assert!(matches!(probe.assets.status(id), AssetStatus::Loading));
    probe.settle();
    let sizes = |it: StreamingStats| (it.resident_bytes, it.pinned_bytes, it.table_bytes);
    let before = probe.assets.stats();

    probe.assets.reload_all();
    probe.settle();
    assert!(matches!(probe.events[..], [AssetEvent::Ready(_)]), "an equal file was swapped in");

    for sample in [&*LARGE, &*SMALL] {
        publish(folder.path(), sample, &sample.bytes);
        probe.assets.reload(id);
        probe.events.clear();
        probe.run_until("reloaded", |probe| {
            assert!(probe.assets.is_ready(id));
            !probe.events.is_empty()
        });
        assert!(matches!(probe.events[..], [AssetEvent::Reloaded(_)]));
        probe.settle();
        assert_eq!(probe.resident[&id], all_pages(sample));
    }
    assert_eq!(sizes(probe.assets.stats()), sizes(before));

    publish(folder.path(), &LARGE, b"half a file");
    probe.assets.reload(id);
    probe.settle();
    assert!(matches!(probe.events[..], [_, AssetEvent::Fault(..)]));
    assert_eq!(probe.resident[&id], all_pages(&SMALL));

    probe.assets.unload(id);
    assert!(probe.assets.is_ready(id), "it left in the middle of a frame");
    probe.run_until("emptied the cache", |probe| probe.assets.stats().cpu_cache.bytes == 0);
    let page_table_bytes = 4096;
    assert_eq!(sizes(probe.assets.stats()), (0, 0, page_table_bytes));
    let successor = probe.assets.open_source("next", TINY.bytes.clone());
    assert_eq!(successor.index(), id.index());
    assert!(matches!(probe.assets.status(id), AssetStatus::Unloaded));
}

#[test]
fn a_damaged_file_that_is_cooked_again_to_the_same_hash_is_reloaded() {
    let folder = tempfile::tempdir().unwrap();
    let mut damaged = SMALL.bytes.clone();
    damaged[SMALL.reader.tables().pages[1].stored.offset as usize] ^= 1;
    publish(folder.path(), &SMALL, &damaged);
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_cooked(folder.path(), "props/statue.ply").unwrap();
    probe.settle();
    assert_eq!(probe.resident[&id], [0]);
    publish(folder.path(), &SMALL, &SMALL.bytes);
    probe.assets.reload(id);
    probe.settle();
    assert_eq!(probe.resident[&id], all_pages(&SMALL));
}

#[test]
fn a_wrong_path_fails_at_once_and_says_what_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let assets = &mut Probe::new(&Default::default()).assets;
    let message = |result: Result<AssetId, AssetError>| result.unwrap_err().to_string();
    assert!(message(assets.open_cooked(folder.path(), "statue.ply")).contains("manifest.json"));
    publish(folder.path(), &TINY, &TINY.bytes);
    let slip = message(assets.open_cooked(folder.path(), "assets/Statue.ply"));
    assert!(slip.ends_with("did you mean \"props/statue.ply\"?"), "{slip}");
    assert!(message(assets.open(folder.path().join("absent.vgeo"))).contains("absent.vgeo: "));
    assert_eq!(assets.ids().count(), 0);
}

#[test]
fn roots_take_pool_space_by_their_size_and_the_first_that_does_not_fit_is_refused() {
    let root_granules = TINY.reader.tables().pinned_bytes().div_ceil(1024);
    let fitting = 8 * (128 / root_granules);
    assert!(fitting >= 500, "a root of {root_granules} KiB is not tiny");
    let mut probe = Probe::new(&with_pool(8 * SLOT));
    let shared: Arc<[u8]> = TINY.bytes.clone().into();
    let ids: Vec<_> =
        (0..fitting).map(|_| probe.assets.open_source("tiny", shared.clone())).collect();
    probe.settle();
    assert!(ids.iter().all(|id| probe.resident[id] == [0]));

    let extra = probe.assets.open_source("extra", shared);
    probe.settle();
    let AssetStatus::Failed(AssetError::RootsDoNotFit { pinned_bytes, budget_bytes, .. }) =
        probe.assets.status(extra)
    else {
        panic!("{:?}", probe.assets.status(extra));
    };
    assert_eq!((pinned_bytes, budget_bytes), (fitting * root_granules * 1024, 8 * SLOT));
    let lowered = probe.assets.set_pool_budget(7 * SLOT);
    assert!(matches!(lowered, Err(AssetError::BudgetBelowRoots { .. })));

    probe.assets.set_pool_budget(9 * SLOT).unwrap();
    probe.assets.reload(extra);
    probe.settle();
    assert!(probe.assets.is_ready(extra));
}

#[test]
fn a_page_that_returns_to_the_pool_comes_from_the_cpu_cache() {
    let mut probe = Probe::new(&Default::default());
    let id = probe.assets.open_source("sculpt", LARGE.bytes.clone());
    probe.settle();
    assert!(probe.assets.stats().pool_bytes <= 4 << 20, "the pool did not start small");
    for (budget, pages) in [(SLOT, vec![0]), (64 * SLOT, all_pages(&LARGE))] {
        probe.assets.set_pool_budget(budget).unwrap();
        probe.settle();
        assert_eq!(probe.resident[&id], pages);
        assert!(probe.assets.stats().pool_bytes <= budget);
    }
    let (cache, streamed) = (probe.assets.stats().cpu_cache, u64::from(LARGE.pages()) - 1);
    assert_eq!((cache.misses, cache.hits, cache.pages), (streamed, streamed, streamed));
}

#[test]
fn a_cut_is_a_closed_mesh_within_its_budget_and_needs_no_frame() {
    let assets = &mut Probe::new(&Default::default()).assets;
    let id = assets.open_source("sculpt", SMALL.bytes.clone());
    let PlainMesh { positions, triangles } = assets.cut(id, Detail::Triangles(1500)).unwrap();
    assert!((750..=1500).contains(&triangles.len()));
    let positions = positions.iter().map(|point| point.as_vec3()).collect();
    assert_eq!(vgeo_testdata::Mesh { positions, triangles, ..Default::default() }.open_edges(), 0);
}
