//! The first guarantee: no cracks and no holes.

use crate::scenes::SCULPT;
use std::collections::{BTreeSet, HashMap};
use vgeo_cook::format::cut::{Cut, Viewpoint};
use vgeo_cook::format::{ClusterRecord, GroupId, PageId};
use vgeo_cook::glam::{DAffine3, DQuat, IVec3, Mat4, Vec4};
use vgeo_testdata::Random;

/// The edges of a cluster that it does not close itself, as numbers whose sign is their direction.
type Border = Vec<i32>;

fn clusters() -> (Vec<(ClusterRecord, Border)>, usize) {
    let mut numbers: HashMap<[[i32; 3]; 2], i32> = HashMap::new();
    let mut number = |from: IVec3, to: IVec3| {
        let (from, to, next) = (from.to_array(), to.to_array(), numbers.len() as i32 + 1);
        *numbers.entry([from.min(to), from.max(to)]).or_insert(next) * from.cmp(&to) as i32
    };
    let mut clusters = Vec::new();
    for page in 0..SCULPT.tables().pages.len() as u32 {
        let page = SCULPT.read_page(PageId(page)).unwrap();
        for (record, cluster) in page.records().iter().zip(page.clusters()) {
            let mut border = Border::new();
            for triangle in &cluster.triangles {
                let [a, b, c] = triangle.map(|v| cluster.positions[usize::from(v)]);
                for edge in [number(a, b), number(b, c), number(c, a)] {
                    match border.iter().position(|&other| other == -edge) {
                        Some(twin) => _ = border.swap_remove(twin),
                        None => border.push(edge),
                    }
                }
            }
            clusters.push((*record, border));
        }
    }
    (clusters, numbers.len() + 1)
}

fn random_cut(random: &mut Random) -> Cut {
    let tables = SCULPT.tables();
    let (mut resident, share) = (Vec::new(), random.range(0.6, 1.3));
    for page in 0..tables.pages.len() as u32 {
        let has_parents =
            tables.dependencies_of(PageId(page)).iter().all(|p| resident[p.0 as usize]);
        resident.push(page < tables.root_pages || (has_parents && random.unit() < share));
    }
    let size = random.range(-6.0, 6.0).exp2();
    let stretch = random.direction() * 0.9 + 1.0;
    let mirror = if random.unit() < 0.3 { -1.0 } else { 1.0 };
    let view_from_mesh = DAffine3::from_scale_rotation_translation(
        (stretch * size * mirror).as_dvec3(),
        DQuat::from_scaled_axis(random.direction().as_dvec3() * 3.0),
        (random.direction() * size * random.range(-2.0, 6.0).exp2()).as_dvec3(),
    );
    let (zoom, w) = if random.unit() < 0.1 { (0.1 / size, 0.0) } else { (1.7, -1.0) };
    let clip_from_view = Mat4::from_cols(Vec4::X * zoom, Vec4::Y * zoom, Vec4::W * w, Vec4::Z);
    let viewpoint = Viewpoint::new(view_from_mesh, clip_from_view, 1080, 0.05);
    let tau = if random.unit() < 0.05 { 0.0 } else { random.range(-1.0, 6.0).exp2() };
    Cut::for_view(tables, 0, &viewpoint, tau, |page| resident[page.0 as usize])
}

#[test]
fn every_view_draws_one_cluster_on_each_path_and_leaves_no_open_edge() {
    let (clusters, edge_count) = clusters();
    let groups = SCULPT.tables().groups.len();
    let mut falling: Vec<_> = clusters.iter().map(|(record, _)| record).collect();
    falling.sort_by_key(|record| std::cmp::Reverse(record.group));
    let mut distinct = BTreeSet::new();
    for seed in 0..1500 {
        let cut = random_cut(&mut Random::new(seed));

        // The fewest and the most drawn clusters on any path from a leaf up through each group.
        let mut drawn = vec![(u32::MAX, 0); groups];
        for record in &falling {
            let below = Some(record.finer_group).filter(|&finer| finer != GroupId::NONE);
            let (fewest, most) = below.map_or((0, 0), |finer| drawn[finer.0 as usize]);
            let (own, group) = (u32::from(cut.draws(record)), &mut drawn[record.group.0 as usize]);
            *group = (group.0.min(fewest + own), group.1.max(most + own));
        }
        let roots = &drawn[..SCULPT.tables().meshes[0].root_groups as usize];
        assert!(roots.iter().all(|&counts| counts == (1, 1)), "seed {seed}");

        let mut balance = vec![0i8; edge_count];
        let selected = || clusters.iter().enumerate().filter(|(_, (record, _))| cut.draws(record));
        for edge in selected().flat_map(|(_, (_, border))| border) {
            balance[edge.unsigned_abs() as usize] += edge.signum() as i8;
        }
        assert!(balance == vec![0; edge_count], "seed {seed} has an open edge");
        distinct.insert(selected().map(|(index, _)| index).collect::<Vec<_>>());
    }
    assert!(distinct.len() > 100, "only {} distinct cuts", distinct.len());
}
