use glam::Vec2;
use vgeo_cook::format::{MaterialRecord, TextureRole};
use vgeo_cook::import::Format::Ply;

use crate::rig::{Folder, TRIANGLE, assert_refused, load, png};

const XYZ: &str = "property float x\nproperty float y\nproperty float z\n";
const FACE: &str = "element face 1\nproperty list uchar int vertex_indices\n";

pub fn triangle() -> String {
    format!(
        "ply\nformat ascii 1.0\nelement vertex 3\n{XYZ}{FACE}end_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
    )
}

/// A strip of squares, each a quad or two triangles, with faces first and a list between elements.
pub fn ribbon(format: &str, squares: u32, is_quad: impl Fn(u32) -> bool) -> Vec<u8> {
    let faces: Vec<Vec<u32>> = (0..squares)
        .flat_map(|square| {
            let [a, b, c, d] = [0, 2, 3, 1].map(|corner| 2 * square + corner);
            if is_quad(square) {
                vec![vec![a, b, c, d]]
            } else {
                vec![vec![a, b, c], vec![a, c, d]]
            }
        })
        .collect();
    let mut file = format!(
        "ply\nformat {format} 1.0\nelement face {}\nproperty list uint32 uint32 vertex_index\n\
         element extra 1\nproperty list uint32 uint32 things\nelement vertex {}\n\
         property double x\nproperty double y\nproperty double z\nend_header\n",
        faces.len(),
        2 * squares + 2
    )
    .into_bytes();
    let mut record = |values: Vec<(String, Vec<u8>)>| {
        for (text, little_endian) in values {
            match format {
                "ascii" => file.extend(text.bytes().chain([b' '])),
                "binary_little_endian" => file.extend(little_endian),
                _ => file.extend(little_endian.iter().rev()),
            }
        }
        file.extend((format == "ascii").then_some(b'\n'));
    };
    for list in faces.iter().chain([&vec![7, 7]]) {
        let values = [list.len() as u32].into_iter().chain(list.iter().copied());
        record(values.map(|value| (value.to_string(), value.to_le_bytes().into())).collect());
    }
    for vertex in 0..2 * squares + 2 {
        let position = [f64::from(vertex / 2) * 0.25, f64::from(vertex % 2), 0.0];
        record(position.map(|value| (value.to_string(), value.to_le_bytes().into())).into());
    }
    file
}

#[test]
fn every_encoding_of_a_file_of_many_chunks_gives_the_same_triangles() {
    const SQUARES: u32 = 30_000;
    let square = |index: u32| {
        let (left, right) = (f64::from(index) * 0.25, f64::from(index + 1) * 0.25);
        let [a, b, c, d] =
            [[left, 0.0, 0.0], [right, 0.0, 0.0], [right, 1.0, 0.0], [left, 1.0, 0.0]];
        [[a, b, c], [a, c, d]]
    };
    let expected: Vec<_> = (0..SQUARES).flat_map(square).collect();
    for format in ["ascii", "binary_little_endian", "binary_big_endian"] {
        for first_quad in [10_000, SQUARES] {
            let loaded = load(
                Ply,
                ribbon(format, SQUARES, |square| square >= first_quad && square % 3 == 0),
            );
            assert!(loaded.triangles() == expected, "{format}, quads from {first_quad}");
            loaded.assert_warnings(&[]);
        }
    }
}

#[test]
fn line_ends_spacing_and_byte_order_marks_change_nothing() {
    let clean = triangle();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect()
    };
    let variants: [Vec<u8>; 11] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \n\n\t").into(),
        clean.replace(' ', " \t ").into(),
        clean.trim_end().into(),
        clean.replace("0\n1 0 0\n0", "0 1\n0 0 0").into(),
        clean.replace("1 0 0", "1,0 0.0e+000 -0").into(),
        format!("\u{feff}{clean}").into(),
        format!("{clean}\x1a").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for (index, variant) in variants.iter().enumerate() {
        let loaded = load(Ply, variant);
        assert_eq!(loaded.triangles(), [TRIANGLE], "variant {index}");
        loaded.assert_warnings(&[]);
    }
}

#[test]
fn strips_keep_their_winding_and_restart() {
    let strips = "element tristrips 1\nproperty list int int vertex_indices\n";
    let body = "0 0 0\n1 0 0\n0 1 0\n1 1 0\n8 0 1 2 3 -1 0 1 2\n";
    let loaded = load(
        Ply,
        format!("ply\nformat ascii 1.0\nelement vertex 4\n{XYZ}{strips}end_header\n{body}"),
    );
    assert_eq!(loaded.scene.meshes[0].triangles, [[0, 1, 2], [2, 1, 3], [0, 1, 2]]);
}

#[test]
fn colours_of_any_range_are_srgb_bytes_under_a_white_material() {
    for (kind, full, part) in [
        ("uchar", "255", "51"),
        ("ushort", "65535", "13107"),
        ("float", "1", "0.2"),
        ("float", "255", "51"),
    ] {
        let colors =
            ["red", "green", "blue"].map(|name| format!("property {kind} {name}\n")).concat();
        let body = ["0 0 0", "1 0 0", "0 1 0"].map(|at| format!("{at} {full} {part} 0\n")).concat();
        let loaded = load(
            Ply,
            format!(
                "ply\nformat ascii 1.0\nelement vertex 3\n{XYZ}{colors}{FACE}end_header\n{body}3 0 1 2"
            ),
        );
        assert_eq!(loaded.scene.meshes[0].colors, [[255, 51, 0, 255]; 3], "{kind}");
        assert_eq!(loaded.material(0).base_color, [1.0; 4]);
        assert_eq!(loaded.material(0).flags, MaterialRecord::TWO_SIDED);
    }
}

#[test]
fn faces_choose_their_texture_which_wins_over_their_colour() {
    let folder = Folder::new();
    let file = format!(
        "ply\nformat ascii 1.0\ncomment TextureFile first one.png \ncomment TextureFile second.png\n\
         element vertex 4\n{XYZ}element face 2\nproperty list uchar int vertex_indices\n\
         property list uchar float texcoord\nproperty int texnumber\n\
         property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n\
         0 0 0\n1 0 0\n0 1 0\n1 1 0\n3 0 1 2 6 0 0 1 0 0 1 1 9 9 9\n3 2 1 3 6 0 1 0.5 0.25 1 1 0 9 9 9\n"
    );
    folder
        .write("scan.PLY", file)
        .write("first one.png", png(&[[1; 4]]))
        .write("second.png", png(&[[2; 4]]));
    let loaded = folder.load("scan.PLY");
    let mesh = &loaded.scene.meshes[0];
    let uvs = [[0.0, 1.0], [1.0, 1.0], [0.0, 0.0], [0.0, 0.0], [0.5, 0.75], [1.0, 0.0]];
    assert_eq!(loaded.at_corners(|mesh| &mesh.uvs[0]), uvs.map(Vec2::from));
    assert_eq!((mesh.positions.len(), mesh.colors.len()), (5, 0));
    let texture =
        |triangle| loaded.image_name(mesh.material_of(triangle) as usize, TextureRole::BaseColor);
    assert_eq!([texture(0), texture(1)], [Some("second.png"), Some("first one.png")]);
}

#[test]
fn faults_are_refused_with_their_cause() {
    let clean = triangle();
    assert_refused(Ply, clean.replace("3 0 1 2", "3 0 1 3"), "bad index: face 0 uses vertex 3");
    assert_refused(Ply, clean.replace("3 0 1 2", "3 0 1 -1"), "bad index");
    assert_refused(Ply, clean.replace("1 0 0", "nan 0 0"), "non-finite coordinate");
    assert_refused(Ply, clean.replace("1 0 0", "1 x 0"), "line 11: expected a number");
    assert_refused(Ply, clean.replace("vertex 3", "vertex 4000000000000"), "truncated");
    assert_refused(Ply, clean.replace(" 2\n", ""), "truncated");
    assert_refused(Ply, clean.replace("face 1", "face 0"), "point cloud");
    assert_refused(Ply, "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
    assert_refused(Ply, "", "empty");
    let binary = ribbon("binary_big_endian", 3, |_| false);
    assert_refused(Ply, &binary[..binary.len() - 1], "truncated");
}

#[test]
fn records_that_the_header_does_not_count_are_named() {
    load(Ply, triangle() + "3 2 1 0\n").assert_warnings(&[&["after the last record"]]);
}
