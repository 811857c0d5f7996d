//! The cut rule.

use crate::fixture::{file, file_with};
use glam::{DAffine3, DMat3, DVec3, Mat4, Vec4};
use proptest::prelude::*;
use vgeo_format::cut::*;
use vgeo_format::{GroupId, GroupRecord, PageId, Reader, Sphere};

/// 1,000 pixels a unit at a distance of one; the fixture's spheres start `distance` away.
fn viewpoint(distance: f64, scale: f64, perspective: bool) -> Viewpoint {
    let w = if perspective { -1.0 } else { 0.0 };
    let clip_from_view = Mat4::from_cols(Vec4::X, Vec4::Y * 2.0, Vec4::W * w, Vec4::Z);
    let view_from_mesh = DAffine3::from_translation(DVec3::NEG_Z * (distance + 100.0 * scale))
        * DAffine3::from_scale(DVec3::splat(scale))
        * DAffine3::from_translation(DVec3::new(-64.0, -32.0, 0.0));
    Viewpoint::new(view_from_mesh, clip_from_view, 1000, 0.5)
}

#[test]
fn an_error_projects_from_the_nearest_point_of_its_sphere() {
    let sphere = Sphere { center: [64.0, 32.0, 0.0], radius: 100.0 };
    assert_eq!(viewpoint(500.0, 3.0, true).error_px(&sphere, 2.0), 12.0);
    assert_eq!(viewpoint(-50.0, 1.0, true).error_px(&sphere, 2.0), 4000.0);
    assert_eq!(viewpoint(500.0, 3.0, false).error_px(&sphere, 2.0), 6000.0);
}

#[test]
fn a_group_opens_when_it_is_resident_and_its_error_exceeds_the_threshold() {
    let reader = Reader::new(file()).unwrap();
    let open = |distance, tau, pages| {
        let view = viewpoint(distance, 1.0, true);
        let cut = Cut::for_view(reader.tables(), 0, &view, tau, |page| page < PageId(pages));
        let triangles = cut.to_mesh(&reader).unwrap().triangles.len();
        ((0..4).filter(|&id| cut.is_open(GroupId(id))).count(), triangles)
    };
    assert_eq!(open(1000.0, f32::INFINITY, 3), (1, 2));
    assert_eq!(open(1000.0, 4.0, 3), (1, 2));
    assert_eq!(open(1000.0, 3.9, 3), (2, 16));
    assert_eq!(open(1000.0, 1.5, 3), (3, 40));
    assert_eq!(open(1e300, 0.0, 3), (4, 64));
    assert_eq!(open(1000.0, 0.0, 2), (2, 16));
}

#[test]
fn a_uniform_cut_has_one_error_in_world_space() {
    let reader = Reader::new(file()).unwrap();
    let cut = |detail| {
        let cut = SceneCut::new(reader.tables(), detail);
        assert_eq!(cut.to_mesh(&reader).unwrap().triangles.len() as u64, cut.triangles());
        (cut.triangles(), cut.error())
    };
    assert_eq!(cut(Detail::Full), (128, 0.5));
    assert_eq!(cut(Detail::Error(0.0)), (128, 0.5));
    assert_eq!(cut(Detail::Error(2.0)), (16 + 40, 2.0));
    assert_eq!(cut(Detail::Error(100.0)), (4, 8.0));
    assert_eq!(cut(Detail::Triangles(0)), (4, 8.0));
    assert_eq!(cut(Detail::Triangles(18)), (2 + 16, 4.0));
    assert_eq!(cut(Detail::Triangles(127)), (40 + 64, 1.0));

    let curve = error_curve(reader.tables());
    assert_eq!((curve[0].triangles, curve[curve.len() - 1].triangles), (4, 128));
    assert!(curve.is_sorted_by(|a, b| a.triangles < b.triangles && a.error >= b.error));
}

#[test]
fn a_cut_is_aggregate_only_while_such_a_group_is_closed() {
    let reader =
        Reader::new(file_with(|_| {}, |t| t.groups[1].flags = GroupRecord::AGGREGATE)).unwrap();
    assert!(SceneCut::new(reader.tables(), Detail::Error(4.0)).is_aggregate());
    assert!(!SceneCut::new(reader.tables(), Detail::Error(3.9)).is_aggregate());
}

#[test]
fn a_plain_mesh_is_welded_and_faces_outwards_when_mirrored() {
    let reader = Reader::new(file()).unwrap();
    let mesh = SceneCut::new(reader.tables(), Detail::Full).to_mesh(&reader).unwrap();
    // Two patches of 25 vertices share the 2 whose bumps agree.
    assert_eq!(mesh.positions.len(), 2 * 48);
    for triangle in mesh.triangles {
        let [a, b, c] = triangle.map(|v| mesh.positions[v as usize]);
        assert!((b - a).cross(c - a).z > 0.0);
    }
}

proptest! {
    #![proptest_config(crate::codec::seeded(256))]

    #[test]
    fn no_vector_stretches_more_than_the_scale_bound(
        matrix in prop::array::uniform9(-4.0..4.0),
        vector in prop::array::uniform3(-1.0..1.0),
    ) {
        let (matrix, vector) = (DMat3::from_cols_array(&matrix), DVec3::from(vector));
        prop_assert!((matrix * vector).length() <= scale_bound(matrix) * vector.length() + 1e-12);
        let turned = DMat3::from_rotation_y(vector.x * 3.0) * DMat3::from_diagonal(matrix.x_axis);
        prop_assert!((scale_bound(turned) - matrix.x_axis.abs().max_element()).abs() < 1e-9);
    }
}
