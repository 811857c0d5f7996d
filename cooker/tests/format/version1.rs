//! Files that vgeo 0.1.0 cooked, with the figures that it gave for them.

use vgeo_cook::audit::{inspect, verify};
use vgeo_cook::export::{ExportFormat, ExportOptions, export};
use vgeo_cook::format::cut::Detail;
use vgeo_cook::format::{Manifest, Reader};

fn open(source: &str) -> Reader {
    let folder = vgeo_testdata::version1_folder().join("cooked");
    let manifest = Manifest::load(&folder).unwrap();
    let entry = manifest.find(source).unwrap();
    let reader = Reader::open(folder.join(&entry.file)).unwrap();
    assert_eq!(reader.content_hash(), entry.content_hash);
    reader
}

#[test]
fn version_1_files_open_through_their_manifest_and_verify() {
    let [sculpt, yard] = ["sculpt.ply", "yard.glb"].map(open);
    for reader in [&sculpt, &yard] {
        assert_eq!(verify(reader, None).problems, [""; 0]);
    }
    let file = inspect(&yard);
    assert_eq!((file.format_version, file.meshes.len(), file.instances), (1, 3, 4));
    assert_eq!((file.materials.len(), file.textures, file.pages), (5, 4, 8));
    assert_eq!(yard.tables().nodes[2].name, "mirrored boulder");
}

#[test]
fn version_1_files_export_the_same_cuts() {
    let cases = [
        ("sculpt.ply", Detail::Full, (3072, 1538), 6.297535037447233e-6),
        ("sculpt.ply", Detail::Triangles(800), (768, 386), 0.05731521174311638),
        ("yard.glb", Detail::Full, (4772, 3884), 1.1496655770448783e-5),
        ("yard.glb", Detail::Triangles(800), (734, 950), 0.06459000448189688),
    ];
    for (source, detail, counts, error) in cases {
        let reader = open(source);
        let ply = export(
            &reader,
            &ExportOptions { detail, ..ExportOptions::new(ExportFormat::Ply) },
            &mut Vec::new(),
        )
        .unwrap();
        assert_eq!((ply.triangles, ply.vertices), counts, "{source}");
        assert!((ply.error / error - 1.0).abs() < 1e-6, "{source}: {}", ply.error);
        let glb = export(
            &reader,
            &ExportOptions { detail, ..ExportOptions::new(ExportFormat::Glb) },
            &mut Vec::new(),
        )
        .unwrap();
        assert_eq!(glb.triangles, ply.triangles);
    }
}
