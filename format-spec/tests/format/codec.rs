//! Clusters through the disk encoding and back.

use crate::fixture::patch;
use glam::{IVec3, Vec2, Vec3};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vgeo_format::*;

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

fn round_trip(cluster: &Cluster) -> Page {
    EncodedPage::new(&[cluster]).unwrap().decode().unwrap()
}

fn stored_bytes(clusters: &[Cluster]) -> usize {
    EncodedPage::new(&Vec::from_iter(clusters)).unwrap().stored.len()
}

type Corner = ([i32; 3], Option<[u8; 4]>);

/// The triangles by the positions and colours of their corners, in no particular order or rotation.
fn faces(cluster: &Cluster) -> Vec<[Corner; 3]> {
    let corner =
        |v: u8| (cluster.positions[v as usize].into(), cluster.colors.get(v as usize).copied());
    let least = |&[a, b, c]: &[u8; 3]| {
        [[a, b, c], [b, c, a], [c, a, b]].map(|t| t.map(corner)).into_iter().min()
    };
    let mut faces: Vec<_> = cluster.triangles.iter().filter_map(least).collect();
    faces.sort();
    faces
}

/// Any indices at all, on boxes from a point to the whole lattice.
fn soup() -> impl Strategy<Value = Cluster> {
    (1..=128usize, prop::array::uniform3(0..=29u32), any::<bool>()).prop_flat_map(
        |(count, bits, colored)| {
            let point = bits.map(|bits| -(1 << bits) + 1..1 << bits).prop_map(IVec3::from);
            let triangles = vec(prop::array::uniform3(0..count as u8), 1..=128);
            let colors = vec(any::<[u8; 4]>(), if colored { count } else { 0 });
            (vec(point, count), triangles, colors).prop_map(
                move |(positions, triangles, colors)| Cluster {
                    positions,
                    triangles,
                    colors,
                    normals: vec![Vec3::Y; count],
                    ..Default::default()
                },
            )
        },
    )
}

/// A grid with holes and flipped faces, which takes every step of the walk.
fn torn_grid() -> impl Strategy<Value = Cluster> {
    vec(0..10, 128).prop_map(|fates| {
        let grid = patch(0, 8, Some(5));
        let kept = grid.triangles.iter().zip(fates).filter(|(_, fate)| *fate > 0);
        let triangles =
            kept.map(|(&[a, b, c], fate)| if fate == 1 { [a, c, b] } else { [a, b, c] });
        Cluster { triangles: triangles.collect(), material: 70_000, ..grid.clone() }
    })
}

fn direction() -> impl Strategy<Value = Vec3> {
    let coordinate = || prop_oneof![4 => -1.0..1.0f32, 1 => Just(0.0)];
    [coordinate(), coordinate(), coordinate()].prop_map(|v| Vec3::from(v).normalize_or(Vec3::NEG_Z))
}

/// The decoded vertex that lies where each of the cluster's does.
fn matching(cluster: &Cluster, decoded: &Cluster) -> Vec<usize> {
    let find = |p| decoded.positions.iter().position(|q| q == p).unwrap();
    cluster.positions.iter().map(find).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_triangles_keep_their_corners_and_winding(clusters in vec(prop_oneof![soup(), torn_grid()], 1..5)) {
        let encoded = EncodedPage::new(&clusters.iter().collect::<Vec<_>>()).unwrap();
        let page = encoded.decode().unwrap();
        // What a thread has decoded before leaves no trace, even in the padding.
        prop_assert!(page == std::thread::spawn(move || encoded.decode().unwrap()).join().unwrap());
        let promised: usize = clusters.iter().map(Cluster::decoded_bytes).sum();
        prop_assert!(page.bytes().len() <= promised.next_multiple_of(16));
        prop_assert_eq!(page.records().len(), clusters.len());
        for (cluster, decoded) in clusters.iter().zip(page.clusters()) {
            prop_assert_eq!(faces(cluster), faces(&decoded));
            prop_assert_eq!((cluster.material, cluster.finer_group), (decoded.material, decoded.finer_group));
        }
    }

    #[test]
    fn neighbours_in_a_page_change_nothing_but_its_length(
        mut clusters in vec(torn_grid(), 2..5),
        stretch in prop_oneof![Just(1), Just(1 << 21)],
        seam in 0..81usize,
    ) {
        for cluster in &mut clusters {
            cluster.positions.iter_mut().for_each(|p| *p = (*p + IVec3::Z * p.x - 40) * stretch);
        }
        clusters[0].uvs[1][seam].x += 0.25;
        clusters[0].normals[80 - seam] = Vec3::NEG_X;
        if seam % 4 == 0 {
            clusters[1].colors.clear();
        }
        let together = EncodedPage::new(&clusters.iter().collect::<Vec<_>>()).unwrap();
        let mut apart = 0;
        for (cluster, decoded) in clusters.iter().zip(together.decode().unwrap().clusters()) {
            let alone = EncodedPage::new(&[cluster]).unwrap();
            prop_assert_eq!(alone.decode().unwrap().cluster(0), decoded);
            apart += alone.stored.len();
        }
        prop_assert!(together.stored.len() < apart);
    }

    #[test]
    fn rounded_normals_are_kept_exactly_in_fewer_bytes(normals in vec(direction(), 81), bits in 2..10u32) {
        let exact = Cluster { normals, ..patch(0, 8, None) };
        let mut rounded = exact.clone();
        rounded.normals.iter_mut().for_each(|normal| *normal = round_normal(*normal, bits));
        let decoded = round_trip(&rounded).cluster(0);
        for (v, w) in matching(&rounded, &decoded).into_iter().enumerate() {
            prop_assert!(rounded.normals[v].distance(decoded.normals[w]) < 1e-6);
            prop_assert!(rounded.normals[v].distance(exact.normals[v]) < 4.4 / (1 << bits) as f32 + 0.003);
        }
        prop_assert!(stored_bytes(&[rounded]) + 15 * (10 - bits as usize) < stored_bytes(&[exact]));
    }

    #[test]
    fn points_of_coarser_lattices_are_kept_exactly_in_fewer_bytes(
        jitters in vec((prop::array::uniform3(-4000..4000), 0..6), 81),
        shift in 4..10,
    ) {
        let mut fine = patch(0, 8, None);
        for (position, (jitter, _)) in fine.positions.iter_mut().zip(&jitters) {
            *position = *position * 4096 + IVec3::from(*jitter);
        }
        // As in a coarse level, where some vertices are still those of the finer ones.
        let mut coarse = fine.clone();
        for (position, &(_, kind)) in coarse.positions.iter_mut().zip(&jitters) {
            let shift = [0, shift - 1, shift, shift, shift, shift][kind as usize];
            *position = *position >> shift << shift;
        }
        prop_assert_eq!(faces(&coarse), faces(&round_trip(&coarse).cluster(0)));
        prop_assert!(stored_bytes(&[coarse]) + 10 * (shift as usize - 3) < stored_bytes(&[fine]));
    }

    #[test]
    fn coordinates_that_recur_are_kept_exactly_in_fewer_bytes(
        planes in vec(0..3000, 9 * 4),
        heights in vec(-9000..9000, 81 * 4),
        scale in prop_oneof![Just(1), Just(777)],
    ) {
        // A height field whose rows and columns are spaced unevenly.
        let field = |tile: usize, skew: i32| {
            let mut cluster = patch(0, 8, None);
            for (v, position) in cluster.positions.iter_mut().enumerate() {
                let [x, y] = [9 * tile + v % 9, v / 9].map(|at| at as i32 * 4000 + planes[at]);
                let height = heights[81 * tile + v];
                *position = IVec3::new(x + skew * (height % 700), y + skew * (height % 900), height) * scale;
            }
            cluster
        };
        let [even, skewed] = [0, 1].map(|skew| Vec::from_iter((0..4).map(|tile| field(tile, skew))));
        let page = EncodedPage::new(&Vec::from_iter(&even)).unwrap().decode().unwrap();
        prop_assert!(even.iter().zip(page.clusters()).all(|(a, b)| faces(a) == faces(&b)));
        prop_assert!(scale > 1 || stored_bytes(&even) + 300 < stored_bytes(&skewed));
    }

    #[test]
    fn frames_stay_within_half_a_degree(frames in vec((direction(), -4.0..4.0f32, any::<bool>()), 25)) {
        let mut cluster = patch(0, 4, None);
        for (v, &(normal, angle, flipped)) in frames.iter().enumerate() {
            let (x, y) = normal.any_orthonormal_pair();
            cluster.normals[v] = normal;
            cluster.tangents[v] = (x * angle.cos() + y * angle.sin()).extend(if flipped { -1.0 } else { 1.0 });
        }
        let decoded = round_trip(&cluster).cluster(0);
        for (v, w) in matching(&cluster, &decoded).into_iter().enumerate() {
            prop_assert!(cluster.normals[v].distance(decoded.normals[w]) < 0.13f32.to_radians());
            prop_assert!(cluster.tangents[v].distance(decoded.tangents[w]) < 0.4f32.to_radians());
        }
    }

    #[test]
    fn uvs_keep_a_quarter_of_a_16k_texel_or_what_their_size_allows(
        offsets in vec([-1.0..1.0f32, -1.0..1.0f32], 25),
        spread in -20..24,
        tiles in prop_oneof![Just(0.0), -1e6..1e6f32],
    ) {
        let mut cluster = patch(0, 4, None);
        cluster.uvs[1] = offsets.iter().map(|&uv| Vec2::from(uv) * 2f32.powi(spread) + tiles).collect();
        let largest = cluster.uvs[1].iter().map(|uv| uv.abs().max_element()).fold(0.0, f32::max);
        let tolerance = 2f32.powi((-16).min(spread - 6)).max(largest * 2f32.powi(-29));
        let decoded = round_trip(&cluster).cluster(0);
        for (v, w) in matching(&cluster, &decoded).into_iter().enumerate() {
            prop_assert!(cluster.uvs[0][v].abs_diff_eq(decoded.uvs[0][w], 2f32.powi(-16)));
            prop_assert!(cluster.uvs[1][v].abs_diff_eq(decoded.uvs[1][w], tolerance));
        }
    }

    #[test]
    fn the_cone_holds_every_face_and_is_narrow(heights in vec(0..4, 25), up in direction()) {
        let mut cluster = patch(0, 4, None);
        let (x, y) = up.any_orthonormal_pair();
        for (p, height) in cluster.positions.iter_mut().zip(heights) {
            *p = ((x * p.x as f32 + y * p.y as f32 + up * height as f32) * 100.0).as_ivec3();
        }
        let record = round_trip(&cluster).records()[0];
        let [x, y, z, sine] = record.cone.map(f32::from);
        prop_assert!(sine < 50.0);
        for triangle in &cluster.triangles {
            let [a, b, c] = triangle.map(|v| cluster.positions[v as usize].as_vec3());
            let (normal, axis) = ((b - a).cross(c - a).normalize(), Vec3::new(x, y, z).normalize());
            prop_assert!(normal.dot(axis) > 0.0 && normal.cross(axis).length() <= sine / 127.0 + 1e-5);
            prop_assert!(a.distance(b) <= record.longest_edge);
        }
    }
}

#[test]
fn normals_and_uvs_that_follow_the_shape_cost_next_to_nothing() {
    let mut bare = Cluster { tangents: Vec::new(), colors: Vec::new(), ..patch(0, 8, None) };
    for (v, position) in (0..).zip(&mut bare.positions) {
        *position = (*position * 100 + IVec3::new(v * v * 37 % 500, v * v * v % 500, 0)).with_z(0);
    }
    let uvs = Vec::from_iter(bare.positions.iter().map(|p| p.as_vec3().truncate() / 32768.0));
    bare.uvs = Default::default();
    bare.normals.fill(Vec3::Z);
    let mapped = Cluster { uvs: [uvs, Vec::new()], ..bare.clone() };
    assert!(stored_bytes(&[mapped]) < stored_bytes(&[bare.clone()]) + 81);

    (0..).zip(&mut bare.positions).for_each(|(v, position)| position.z = v * v * 91 % 600);
    let mut sums = vec![Vec3::ZERO; 81];
    for triangle in &bare.triangles {
        let [a, b, c] = triangle.map(|v| bare.positions[v as usize].as_vec3());
        triangle.iter().for_each(|&v| sums[v as usize] += (b - a).cross(c - a));
    }
    let shaded =
        Cluster { normals: sums.into_iter().map(Vec3::normalize).collect(), ..bare.clone() };
    assert!(stored_bytes(&[shaded]) < stored_bytes(&[bare]) + 81);
}

#[test]
fn opposite_faces_have_no_cone() {
    let mut cluster = patch(0, 1, None);
    cluster.triangles.push([0, 2, 1]);
    assert_eq!(round_trip(&cluster).records()[0].cone[3], 127);
}

#[test]
fn a_cluster_that_cannot_be_stored_is_an_error() {
    let edits: [fn(&mut Cluster); 5] = [
        |cluster| cluster.triangles.clear(),
        |cluster| cluster.triangles[0][0] = 200,
        |cluster| cluster.normals.clear(),
        |cluster| cluster.uvs[0][0].x = f32::NAN,
        |cluster| cluster.positions[0].x = i32::MIN,
    ];
    for edit in edits {
        let mut cluster = patch(0, 2, None);
        edit(&mut cluster);
        assert!(matches!(EncodedPage::new(&[&cluster]), Err(FormatError::InvalidCluster(_))));
    }
    assert!(EncodedPage::new(&[&patch(0, 8, None); 200]).is_err());
}

#[test]
fn a_decompression_bomb_is_not_inflated() {
    let frame = zstd::bulk::compress(&vec![0; 1 << 22], 1).unwrap();
    // Thirteen lengths of 0, then the frame's.
    let bits = frame.len().ilog2();
    let lengths = u128::from(bits + 1) << 78 | (frame.len() as u128 - (1 << bits)) << 84;
    let stored = [&lengths.to_le_bytes()[..(84 + bits as usize).div_ceil(8)], &frame].concat();
    let page = EncodedPage { stored, decoded_bytes: 1024, cluster_count: 1 };
    assert!(page.decode().unwrap_err().contains("zstd frame"));
}
