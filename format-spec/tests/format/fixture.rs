//! A small file with every kind of table.

use glam::{DAffine3, DVec3, IVec3, Vec3};
use std::io::Cursor;
use vgeo_format::*;

/// A bumpy grid of `cells`² quads, 64 steps wide, with every attribute.
pub fn patch(x: i32, cells: i32, finer: Option<u32>) -> Cluster {
    let points = (0..=cells).flat_map(|j| (0..=cells).map(move |i| (i, j)));
    let positions: Vec<_> =
        points.map(|(i, j)| IVec3::new(x + i * 64 / cells, j * 64 / cells, i * j % 3)).collect();
    let quads = (0..cells * cells).map(|quad| (quad / cells * (cells + 1) + quad % cells) as u8);
    let row = cells as u8 + 1;
    let uvs: Vec<_> = positions.iter().map(|p| p.as_vec3().truncate() / 100.0).collect();
    Cluster {
        triangles: quads
            .flat_map(|v| [[v, v + 1, v + row], [v + 1, v + row + 1, v + row]])
            .collect(),
        normals: positions.iter().map(|p| (p.as_vec3() + Vec3::Z * 200.0).normalize()).collect(),
        tangents: vec![Vec3::X.extend(1.0); positions.len()],
        uvs: [uvs.clone(), uvs],
        colors: positions.iter().map(|p| [p.x as u8, p.y as u8, 7, 255]).collect(),
        positions,
        material: 0,
        mixed_materials: false,
        finer_group: finer.map(GroupId),
    }
}

/// Four groups in three pages: a root of 2 triangles, one group of 16 with error 4, and two of 32
/// with errors 2 and 1. Two nodes show the mesh, the second mirrored and twice as large.
pub fn file() -> Vec<u8> {
    file_with(|_| {}, |_| {})
}

/// The same, with the clusters of its groups and its tables edited before they are written.
pub fn file_with(
    edit_clusters: impl FnOnce(&mut [Vec<Cluster>; 4]),
    edit_tables: impl FnOnce(&mut Tables),
) -> Vec<u8> {
    write(&texture(), edit_clusters, edit_tables, |_, _| {})
}

/// The same, with each page in a band of its own, and tables that can be edited in place.
pub fn banded_file() -> Vec<u8> {
    file_by(|writer, page| if page == 0 { writer.keep_tables_plain() } else { writer.begin_band() })
}

pub type VecWriter<'a> = Writer<&'a mut Cursor<Vec<u8>>>;

/// The same, from a writer that is handed over before each page.
pub fn file_by(before_page: impl Fn(&mut VecWriter, u32)) -> Vec<u8> {
    write(&texture(), |_| {}, |_| {}, before_page)
}

/// The same, with another texture.
pub fn file_with_texture(texture: &Texture) -> Vec<u8> {
    write(texture, |_| {}, |tables| tables.materials[0].textures = Default::default(), |_, _| {})
}

fn texture() -> Texture {
    crate::textures::signed(TextureShape { kind: TextureKind::Color, width: 33, height: 2 })
}

fn write(
    texture: &Texture,
    edit_clusters: impl FnOnce(&mut [Vec<Cluster>; 4]),
    edit_tables: impl FnOnce(&mut Tables),
    before_page: impl Fn(&mut VecWriter, u32),
) -> Vec<u8> {
    let mut clusters = [
        vec![patch(0, 1, Some(1))],
        vec![patch(0, 2, Some(2)), patch(64, 2, Some(3))],
        vec![patch(0, 4, None)],
        vec![patch(64, 4, None)],
    ];
    edit_clusters(&mut clusters);
    let mut tables = tables(&clusters);
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = Writer::new(&mut bytes).unwrap();
    tables.textures.push(writer.write_texture(texture).unwrap());
    for (page, groups) in (0u32..).zip([&clusters[..1], &clusters[1..2], &clusters[2..]]) {
        before_page(&mut writer, page);
        let encoded = EncodedPage::new(&groups.iter().flatten().collect::<Vec<_>>()).unwrap();
        let (first_dependency, dependency_count) = (page.saturating_sub(1), page.min(1));
        let record = writer.write_page(&encoded).unwrap();
        tables.pages.push(PageRecord { first_dependency, dependency_count, ..record });
    }
    edit_tables(&mut tables);
    writer.finish(&tables).unwrap();
    bytes.into_inner()
}

fn tables(clusters: &[Vec<Cluster>; 4]) -> Tables {
    let lod_sphere = Sphere { center: [64.0, 32.0, 0.0], radius: 100.0 };
    let (min, max) = ([0.0; 3], [128.0, 64.0, 2.0]);
    let errors = [ROOT_ERROR, 4.0, 2.0, 1.0];
    let groups = (0..4).map(|id| GroupRecord {
        lod_sphere,
        min,
        lod_error: errors[id],
        max,
        deviation: errors[id],
        page: PageId(id.min(2) as u32),
        first_cluster: (id == 3).into(),
        cluster_count: clusters[id].len() as u16,
        triangles: clusters[id].iter().map(|cluster| cluster.triangles.len() as u32).sum(),
        level: [2, 1, 0, 0][id],
        flags: 0,
    });
    let node = |lod_error, children| TreeNode { lod_sphere, min, lod_error, max, children };
    let leaves = (0..4).map(|id| node(errors[id as usize], id << 6));
    let counts = [0, 2, 8, 8]
        .map(|coarser_triangles| GroupCounts { coarser_triangles, ..Default::default() });
    let mut material = MaterialRecord::default();
    material.textures[TextureRole::BaseColor as usize].texture = 0;
    let survey = DAffine3::from_translation(DVec3::new(5447439.535584584, 0.0, 0.0));
    let mirror = DAffine3::from_scale(DVec3::new(-2.0, 2.0, 2.0));
    Tables {
        bounds: [DVec3::ZERO, DVec3::ONE],
        meshes: vec![MeshRecord {
            origin: [0.0, 8.0, 0.0],
            source_triangles: 64,
            step: 1.0,
            quantization_error: 0.25,
            first_group: 0,
            group_count: 4,
            root_groups: 1,
            first_tree_node: 0,
            tree_node_count: 5,
            tree_depth: 1,
        }],
        mesh_names: vec!["wall".into()],
        nodes: vec![
            Node { name: "site ❤".into(), parent: None, parent_from_node: survey, mesh: Some(0) },
            Node { name: String::new(), parent: Some(0), parent_from_node: mirror, mesh: Some(0) },
        ],
        materials: vec![material],
        material_names: vec!["brick".into()],
        groups: groups.collect(),
        group_counts: counts.into(),
        tree: [node(ROOT_ERROR, 1 << 6 | 4)].into_iter().chain(leaves).collect(),
        dependencies: vec![PageId(0), PageId(1)],
        root_pages: 1,
        scene_triangles: 128,
        ..Default::default()
    }
}
