use vgeo_cook::import::Format::Stl;

use crate::rig::{TRIANGLE, assert_refused, load};

pub fn text(name: &str, triangles: &[[[f64; 3]; 3]]) -> String {
    let facet = |corners: &[[f64; 3]; 3]| {
        let corners = corners.map(|[x, y, z]| format!("  vertex {x:e} {y:e} {z:e}\n")).concat();
        format!("facet normal 0 0 0\n outer loop\n{corners} endloop\nendfacet\n")
    };
    format!("solid {name}\n{}endsolid {name}\n", triangles.iter().map(facet).collect::<String>())
}

pub fn binary(header: &[u8], count: u32, triangles: &[[[f64; 3]; 3]], attribute: u16) -> Vec<u8> {
    let mut file = header.to_vec();
    file.resize(80, b' ');
    file.extend(count.to_le_bytes());
    for corners in triangles {
        file.extend(
            [0.0; 3]
                .iter()
                .chain(corners.as_flattened())
                .flat_map(|&value| (value as f32).to_le_bytes()),
        );
        file.extend(attribute.to_le_bytes());
    }
    file
}

fn moved(x: f64) -> [[f64; 3]; 3] {
    TRIANGLE.map(|corner| [corner[0] + x, corner[1], corner[2]])
}

#[test]
fn text_and_binary_files_of_many_chunks_give_the_same_triangles() {
    let triangles: Vec<_> = (0..20_000).map(|index| moved(index.into())).collect();
    let files = [
        text("", &triangles).into(),
        binary(b"solid too", 20_000, &triangles, 0),
        binary(b"", 0, &triangles, 0),
    ];
    for file in files {
        let loaded = load(Stl, file);
        assert!(loaded.triangles() == triangles);
        assert!(loaded.scene.meshes[0].positions.len() < 41_000, "equal corners are one vertex");
        loaded.assert_warnings(&[]);
    }
}

#[test]
fn letter_case_and_line_ends_change_nothing() {
    let clean = text("vertex of a facet", &[TRIANGLE]);
    let variants = [
        clean.to_uppercase(),
        clean.replace('\n', "\r"),
        clean.replace('\n', " "),
        format!("\u{feff}{clean}"),
    ];
    for variant in variants {
        assert_eq!(load(Stl, variant).triangles(), [TRIANGLE]);
    }
}

#[test]
fn solids_are_named_meshes_unless_they_touch() {
    let loaded = load(
        Stl,
        text("hull", &[moved(0.0)]) + &text("bolt", &[moved(5.0)]) + &text("deck", &[moved(1.0)]),
    );
    assert_eq!(loaded.node_names(), ["hull, deck", "bolt"]);
    assert_eq!(loaded.scene.meshes[0].triangles.len(), 2);
}

#[test]
fn facet_colours_follow_the_convention_that_the_header_shows() {
    let color = |header: &[u8], bits| {
        load(Stl, binary(header, 1, &[TRIANGLE], bits)).scene.meshes[0].colors.first().copied()
    };
    assert_eq!(color(b"", 0x801f), Some([0, 0, 255, 255]));
    assert_eq!(color(b"COLOR=\x10\x20\x30\xff", 0x001f), Some([255, 0, 0, 255]));
    assert_eq!(color(b"COLOR=\x10\x20\x30\xff", 0x8000), Some([16, 32, 48, 255]));
    assert_eq!(color(b"", 0x2020), None);
}

#[test]
fn faults_are_refused_with_their_cause() {
    assert_refused(
        Stl,
        binary(b"solid", u32::MAX, &[TRIANGLE], 0),
        "promises 4294967295 triangles, but the file holds 1",
    );
    assert_refused(Stl, binary(b"", 1, &[moved(f64::INFINITY)], 0), "non-finite");
    assert_refused(
        Stl,
        text("", &[moved(f64::NAN)]),
        "non-finite coordinate (NaN or infinity) in every triangle",
    );
    assert_refused(Stl, &text("", &[TRIANGLE])[..70], "truncated");
    assert_refused(Stl, text("", &[]), "no triangles");
}
