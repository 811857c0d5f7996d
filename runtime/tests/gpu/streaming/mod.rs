//! Streaming as it shows in the picture. The pool's own rules are tested beside their code.

mod bands;

use crate::assets::{SCULPT, cook};
use crate::rig::{Gpu, PLAIN, Rig, assert_same_picture, camera, covered};
use glam::{DAffine3, DVec3, IVec3};
use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use vgeo::asset::{AssetId, PageSource};
use vgeo::format::{PageId, Reader};
use vgeo::stream::StreamingDescriptor;
use vgeo::{Camera, RendererDescriptor, Visibility};
use vgeo_testdata::Random;

const SLOT: u64 = 128 << 10;

static READER: LazyLock<Reader> = LazyLock::new(|| Reader::new(SCULPT.bytes.clone()).unwrap());

/// For each cluster of each page, a sum over its edges in which an edge and its reverse cancel.
static OUTLINES: LazyLock<Vec<Vec<u64>>> = LazyLock::new(|| {
    let hash = |edge: [IVec3; 2]| {
        let mut hasher = DefaultHasher::new();
        edge.hash(&mut hasher);
        hasher.finish()
    };
    let outline = |cluster: vgeo::format::Cluster| {
        let edges = cluster.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let edges = edges.map(|edge| edge.map(|corner| cluster.positions[usize::from(corner)]));
        edges.fold(0u64, |sum, [a, b]| sum.wrapping_add(hash([a, b])).wrapping_sub(hash([b, a])))
    };
    let pages = (0..READER.tables().pages.len() as u32).map(|page| READER.read_page(PageId(page)));
    pages.map(|page| page.unwrap().clusters().map(outline).collect()).collect()
});

/// Delays reads at random, and fails a quarter of those of streamed pages.
struct Unreliable(Mutex<Random>);

impl PageSource for Unreliable {
    fn size(&self) -> u64 {
        SCULPT.bytes.size()
    }

    fn read(&self, offset: u64, length: usize) -> std::io::Result<Cow<'_, [u8]>> {
        let dice = self.0.lock().unwrap().bits();
        std::thread::sleep(Duration::from_millis(dice % 15));
        let mut streamed = READER.tables().pages.iter().skip(1);
        if dice.is_multiple_of(4) && streamed.any(|page| page.stored.offset == offset) {
            return Err(std::io::ErrorKind::TimedOut.into());
        }
        SCULPT.bytes.read(offset, length)
    }
}

fn rig_with(streaming: StreamingDescriptor) -> Rig {
    Rig::with(&PLAIN, &RendererDescriptor { streaming, ..Default::default() })
}

/// Four assets of their own in a row along X, so that they share no pages.
fn place_row(rig: &mut Rig, mut open: impl FnMut(&mut Rig) -> AssetId) -> [AssetId; 4] {
    [-3.0, -1.0, 1.0, 3.0].map(|x| {
        let asset = open(rig);
        rig.vgeo.place(asset, DAffine3::from_translation(DVec3::X * x * 1.3)).unwrap();
        asset
    })
}

fn facing_row(x: f64, distance: f64) -> Camera {
    camera([x, 0.3, distance], [x, 0.0, 0.0], [128, 64])
}

/// Every asset that is ready is drawn, from its resident pages, as a surface with no open edge.
fn assert_sealed(rig: &Rig, assets: &[AssetId], picture: &Visibility) {
    let mut clusters = HashMap::new();
    for &asset in assets {
        for page in rig.vgeo.assets().resident_pages(asset) {
            let outlines = OUTLINES[page.0 as usize].iter().map(|&outline| (asset, outline));
            clusters.extend((0..).map(|index| (asset, page, index)).zip(outlines));
        }
    }
    let mut sums = HashMap::new();
    for drawn in &picture.clusters {
        let (asset, outline) = clusters
            .remove(&(drawn.asset, drawn.page, drawn.index))
            .expect("drawn once, and resident");
        let sum: &mut u64 = sums.entry(asset).or_default();
        *sum = sum.wrapping_add(outline);
    }
    for &asset in assets {
        assert_eq!(sums.get(&asset), rig.vgeo.assets().is_ready(asset).then_some(&0));
    }
}

#[test]
fn every_frame_is_sealed_with_any_pool_through_delays_failed_reads_and_lost_feedback() {
    let mut rig = rig_with(StreamingDescriptor { feedback_capacity: 1, ..Default::default() });
    rig.view.switches().no_culling = true;
    rig.view.settings.tau = 0.1;
    let mut random = Random::new(5);
    let assets = place_row(&mut rig, |rig| {
        let source = Unreliable(Mutex::new(Random::new(random.bits())));
        rig.vgeo.assets_mut().open_source("unreliable", source)
    });
    let mut cut_sizes = Vec::new();
    for slots in [40, 9, 1, 3, 16] {
        rig.vgeo.assets_mut().set_pool_budget(slots * SLOT).unwrap();
        for _ in 0..3 {
            let camera = facing_row(random.range(-4.0, 4.0).into(), random.range(1.6, 3.0).into());
            for _ in 0..10 {
                if random.bits().is_multiple_of(4) {
                    let mut dropped = PLAIN.device.create_command_encoder(&Default::default());
                    rig.vgeo.prepare(&mut dropped);
                    rig.vgeo.rasterize(&mut dropped, &mut rig.view, &camera).unwrap();
                }
                let picture = rig.draw(&camera);
                assert_sealed(&rig, &assets, &picture);
                cut_sizes.push(picture.clusters.len());
            }
        }
    }
    let stats = rig.vgeo.assets().stats();
    assert!(stats.evictions > 0 && stats.failed_loads > 0 && stats.feedback_overflows > 0);
    cut_sizes.sort_unstable();
    cut_sizes.dedup();
    assert!(cut_sizes.len() > 10, "too few cuts were seen: {cut_sizes:?}");
}

#[test]
fn a_full_pool_shows_the_picture_of_one_higher_threshold_and_stays_still() {
    let mut rig = rig_with(Default::default());
    place_row(&mut rig, |rig| rig.open(&SCULPT));
    let camera = facing_row(0.5, 4.0);
    rig.view.settings.tau = 0.01;
    rig.settle(&camera);
    let ideal = rig.vgeo.assets().stats().wanted_bytes;

    rig.vgeo.assets_mut().set_pool_budget(ideal / 4).unwrap();
    let pressed = rig.settle(&camera);
    let settled = rig.vgeo.assets().stats();
    assert!(settled.tau_scale > 1.5 && settled.pool_bytes <= ideal / 4, "{settled:?}");
    for _ in 0..20 {
        rig.frame(&camera, |_, _, _| ());
        assert_eq!(rig.vgeo.assets().stats(), settled);
    }

    rig.vgeo.assets_mut().set_pool_budget(2 * ideal).unwrap();
    rig.view.settings.tau *= settled.tau_scale;
    assert_same_picture(&pressed, &rig.settle(&camera), "an ample pool");
    assert_eq!(rig.vgeo.assets().tau_scale(), 1.0);
}

#[test]
fn the_first_frame_after_an_announced_teleport_has_its_detail() {
    let mut rig = rig_with(Default::default());
    place_row(&mut rig, |rig| rig.open(&SCULPT));
    let (here, there) = (facing_row(-3.9, 1.8), facing_row(3.9, 1.8));
    rig.view.settings.tau = 0.1;
    rig.settle(&here);
    let loads = rig.vgeo.assets().stats().loads;
    PLAIN.wait_for(|| {
        rig.frame(&here, |vgeo, encoder, _| vgeo.prefetch(encoder, &there, 0.1).unwrap());
        rig.vgeo.assets().is_settled().then_some(())
    });
    assert!(rig.vgeo.assets().stats().loads > loads);
    let first = rig.draw(&there);
    assert_same_picture(&first, &rig.settle(&there), "the frame of the teleport");
}

#[test]
fn a_texture_that_assets_share_is_uploaded_once_and_leaves_with_the_last() {
    let textured = cook(vgeo_testdata::normal_mapped(200, 64, 1));
    let mut rig = Rig::new(&PLAIN);
    let settled = |rig: &mut Rig| {
        PLAIN.wait_for(|| {
            PLAIN.run(|encoder| rig.vgeo.prepare(encoder));
            rig.vgeo.assets().is_settled().then(|| rig.vgeo.assets().stats().textures)
        })
    };
    let first = rig.open(&textured);
    let alone = settled(&mut rig);
    assert!(alone.textures > 0 && alone.uploaded_bytes > 0);
    let second = rig.open(&textured);
    assert_eq!(settled(&mut rig), alone);
    rig.vgeo.assets_mut().unload(first);
    assert_eq!(settled(&mut rig), alone);
    rig.vgeo.assets_mut().unload(second);
    assert_eq!(settled(&mut rig).textures, 0);
}

#[test]
fn after_a_lost_device_a_new_renderer_draws_the_same_picture() {
    static DOOMED: LazyLock<Gpu> =
        LazyLock::new(|| Gpu::new(Default::default(), Default::default()));
    let camera = facing_row(0.0, 3.0);
    let mut old = Rig::new(&DOOMED);
    place_row(&mut old, |rig| rig.open(&SCULPT));
    let before = old.settle(&camera);
    assert!(covered(&before) > 1000);

    // The loss finds loads and readbacks in flight, and the host notices only some frames later.
    old.view.settings.tau = 0.0;
    (0..2).for_each(|_| old.frame(&camera, |_, _, _| ()));
    DOOMED.device.destroy();
    for _ in 0..10 {
        let mut encoder = DOOMED.device.create_command_encoder(&Default::default());
        old.vgeo.prepare(&mut encoder);
        old.vgeo.rasterize(&mut encoder, &mut old.view, &camera).unwrap();
        DOOMED.queue.submit([encoder.finish()]);
        let _ = DOOMED.device.poll(wgpu::PollType::Poll);
        std::thread::sleep(Duration::from_millis(5));
    }
    drop(old);

    let mut new = Rig::new(&PLAIN);
    place_row(&mut new, |rig| rig.open(&SCULPT));
    assert_eq!(before.depth, new.settle(&camera).depth);
}
