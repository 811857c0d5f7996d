//! Opening files, sound and not.

use crate::fixture::{banded_file, file, file_with};
use vgeo_format::*;

#[test]
fn tables_and_textures_come_back_as_written() {
    let mut written = Tables::default();
    let bytes = file_with(|_| {}, |tables| written = tables.clone());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("wall.vgeo"), bytes).unwrap();
    let reader = Reader::open(folder.path().join("wall.vgeo")).unwrap();
    let pages = written.pages.iter_mut().map(|page| &mut page.stored);
    let TextureStorage::Tiles(blobs) = &mut written.textures[0].storage else { panic!() };
    for blob in pages.chain(blobs) {
        *blob = reader.index().regions().locate(*blob).unwrap();
    }
    assert_eq!(reader.tables(), &written);
    assert_eq!(reader.read_texels(0, 6).unwrap().rgba, [44, 6, 0, 255]);
    assert!(matches!(reader.read_texels(1, 0), Err(FormatError::Missing(_))));
    assert!(matches!(reader.read_page(PageId(3)), Err(FormatError::Missing(_))));
    let origin = written.instances()[1].world_from_mesh.translation;
    assert_eq!(origin.to_array(), [5447439.535584584, 16.0, 0.0]);
}

#[test]
fn a_file_cut_short_anywhere_is_called_truncated() {
    let whole = file();
    for length in 0..whole.len() {
        let error = Reader::new(whole[..length].to_vec()).unwrap_err();
        assert!(matches!(error, FormatError::Truncated { .. }), "{length}: {error}");
    }
}

#[test]
fn other_products_and_versions_are_named() {
    assert!(matches!(Reader::new(&b"VGEO\x01\0\0\0"[..]), Err(FormatError::Foreign)));
    let mut newer = file();
    newer[12] += 1;
    let error = Reader::new(newer).unwrap_err();
    assert!(matches!(error, FormatError::Version { found: 3 }));
    assert!(error.to_string().contains("newer"));
}

#[test]
fn every_byte_is_under_a_checksum() {
    let sound = banded_file();
    for at in 0..sound.len() {
        let mut damaged = sound.clone();
        damaged[at] ^= 4;
        assert!(Reader::new(damaged).and_then(|reader| reader.check_integrity()).is_err(), "{at}");
    }
    assert!(Reader::new([sound, vec![0]].concat()).is_err());
}

#[test]
fn a_damaged_page_spoils_no_other() {
    let mut bytes = file();
    let offset = Reader::new(file()).unwrap().tables().pages[2].stored.offset;
    bytes[offset as usize + 9] ^= 1;
    let reader = Reader::new(bytes).unwrap();
    assert!(reader.read_page(PageId(1)).is_ok());
    let error = reader.read_page(PageId(2)).unwrap_err();
    assert_eq!(error.to_string(), "page 2 fails its checksum; cook it again");
}

#[test]
fn absurd_tables_are_refused_on_opening() {
    type Edit = fn(&mut Tables);
    let cases: [(Edit, &str); 15] = [
        (|t| t.dependencies[0] = PageId(2), "earlier pages"),
        (|t| t.tree[1].children = 1, "children of tree node 1"),
        (|t| t.tree[4].children = 0, "no group of its own"),
        (|t| t.meshes[0].tree_depth = 5, "1 deep"),
        (|t| t.nodes[0].parent = Some(1), "precedes its parent"),
        (|t| t.nodes[0].mesh = Some(1), "missing or empty mesh"),
        (|t| t.pages[1].decoded_bytes = 1 << 30, "impossible size"),
        (|t| t.pages[1].stored.offset = u64::MAX, "leaves the file"),
        (|t| t.pages[2].stored = t.pages[1].stored, "overlaps"),
        (|t| t.groups[3].first_cluster = 0, "fill page 2"),
        (|t| t.groups[3].lod_error = 3.0, "out of order"),
        (|t| t.groups[1].lod_sphere.radius = f32::NAN, "impossible bounds"),
        (|t| t.meshes[0].group_count = u32::MAX, "out of place"),
        (|t| t.materials[0].textures[5].texture = 0, "as its Mask"),
        (|t| t.textures[0].shape.width = 60000, "size of 60000×2"),
    ];
    for (edit, cause) in cases {
        let error = Reader::new(file_with(|_| {}, edit)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error} lacks {cause:?}");
    }
}

#[test]
fn a_page_that_disagrees_with_the_tables_is_refused() {
    let rule = |bytes: Vec<u8>| match Reader::new(bytes).unwrap().read_page(PageId(1)) {
        Err(FormatError::InvalidPage { rule, .. }) => rule,
        other => panic!("{other:?}"),
    };
    let with_finer = |id| file_with(|groups| groups[1][0].finer_group = Some(GroupId(id)), |_| {});
    for id in [0, 1, 4] {
        assert!(rule(with_finer(id)).contains("missing or not finer"));
    }
    assert!(rule(file_with(|groups| groups[1][1].material = 1, |_| {})).contains("material"));
    assert!(rule(file_with(|g| g[1][1].mixed_materials = true, |_| {})).contains("material"));
    assert!(rule(file_with(|_| {}, |t| t.dependencies[1] = PageId(0))).contains("does not depend"));
    assert!(rule(file_with(|_| {}, |t| t.pages[1].decoded_bytes += 16)).contains("size"));
}

#[test]
fn a_texture_has_one_hash_wherever_it_lies() {
    let texture = Reader::new(file()).unwrap().tables().textures[0].clone();
    let mut moved = texture.clone();
    let TextureStorage::Tiles([root, _]) = &mut moved.storage else { panic!() };
    root.offset += 100;
    assert_eq!(moved.content_hash(), texture.content_hash());
    moved.shape.kind = TextureKind::Data;
    assert_ne!(moved.content_hash(), texture.content_hash());
}
