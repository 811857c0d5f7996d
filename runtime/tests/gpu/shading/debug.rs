//! The debug views.

use super::stage::*;
use crate::assets::BOX;
use crate::rig::{PLAIN, camera};
use glam::{DAffine3, Vec3};
use std::collections::HashSet;
use vgeo::Camera;
use vgeo::shade::{DebugView, ShadeError, Targets};

fn show(stage: &mut Stage, camera: &Camera, debug: DebugView) -> Result<Vec<[u8; 4]>, ShadeError> {
    let color = attachment(SIZE, wgpu::TextureFormat::Rgba8UnormSrgb);
    stage.frame(camera, |vgeo, encoder, view| {
        vgeo.shade_debug(encoder, view, debug, &Targets::color(&color))
    })?;
    Ok(PLAIN.read_texture(&color))
}

/// The label that a pixel has in a view's legend, whatever its shading.
fn label(debug: DebugView, pixel: [u8; 4]) -> &'static str {
    let hue = |[r, g, b]: [u8; 3]| Vec3::new(r.into(), g.into(), b.into()).normalize();
    let likeness = |color| hue(color).dot(hue([pixel[0], pixel[1], pixel[2]]));
    debug
        .legend()
        .iter()
        .max_by(|a, b| likeness(a.color).total_cmp(&likeness(b.color)))
        .unwrap()
        .label
}

#[test]
fn each_of_the_seventeen_views_shows_what_its_name_says() {
    use DebugView::*;
    let mut stage = Stage::new();
    // The centre pixel sees through both, and the far one shows around the near one.
    stage.add(&BALL.bytes, DAffine3::IDENTITY);
    stage.add(&BOX.bytes, at(0.0, 0.0, -7.0) * DAffine3::from_scale([3.5; 3].into()));
    let camera = camera([0.0, 0.0, 3.4], [0.0; 3], SIZE);
    (stage.view.settings.tau, stage.view.settings.occlusion) = (0.0, false);
    let visible = stage.settle(&camera);
    assert!(matches!(show(&mut stage, &camera, Overdraw), Err(ShadeError::NoCounters(_))));
    let count = |picture: &[[u8; 4]]| HashSet::<_>::from_iter(picture).len() - 1;
    let triangles = HashSet::<_>::from_iter(
        visible
            .triangles
            .iter()
            .flatten()
            .map(|(cluster, triangle)| ((cluster.page, cluster.index), *triangle)),
    );
    let clusters = HashSet::<_>::from_iter(triangles.iter().map(|triangle| triangle.0));
    let centre = visible.depth.len() / 2;

    let (mut labels, mut expected_labels) = (Vec::new(), Vec::new());
    for debug in DebugView::ALL {
        assert_eq!(debug.to_string().parse(), Ok(debug));
        stage.view.set_debug(Some(debug));
        let picture = show(&mut stage, &camera, debug).unwrap();
        assert!(
            picture
                .iter()
                .zip(&visible.depth)
                .all(|(color, depth)| (color[3] == 255) == (*depth > 0.0))
        );
        let expected = match debug {
            Level | Error => "0",
            Detail => "source",
            TriangleSize => "1 px",
            Rasterizer => "compute",
            Overdraw | TileOverlap => "2",
            DenseTiles => "plain",
            Residency => "as wanted",
            Culling => "first",
            Normal => "+Z",
            Triangle | Cluster | Instance | Material | Mask => {
                let colors =
                    [(Triangle, triangles.len()), (Cluster, clusters.len()), (Instance, 2)];
                let colors =
                    colors.iter().find(|entry| entry.0 == debug).map_or(1, |entry| entry.1);
                assert!(
                    count(&picture).abs_diff(colors) <= colors / 100,
                    "{debug}: {} of {colors}",
                    count(&picture)
                );
                assert!(debug != Mask || picture[centre] == [255; 4]);
                continue;
            }
            Barycentrics => {
                let sum =
                    |color: &[u8; 4]| color[..3].iter().map(|&byte| u32::from(byte)).sum::<u32>();
                assert!(picture.iter().all(|color| color[3] == 0 || sum(color).abs_diff(255) <= 3));
                continue;
            }
        };
        expected_labels.push((debug, expected));
        labels.push((debug, label(debug, picture[centre])));
    }
    assert_eq!(labels, expected_labels);

    stage.view.settings.tau = 1.0;
    stage.settle(&camera);
    let pixel = 2.4 * 2.0 / (camera.clip_from_view.y_axis.y * SIZE.y as f32);
    let ball = vgeo::format::Reader::new(BALL.bytes.to_vec()).unwrap();
    let coarsest = ball.tables().groups.iter().find(|group| group.lod_error <= pixel).unwrap();
    let level = label(Level, show(&mut stage, &camera, Level).unwrap()[centre]);
    assert!(level.parse::<u16>().unwrap().abs_diff(coarsest.level + 1) <= 1, "level {level}");
    for (debug, labels) in [(Detail, ["0.1%", "1%"]), (Error, ["1/2", "threshold"])] {
        let found = label(debug, show(&mut stage, &camera, debug).unwrap()[centre]);
        assert!(labels.contains(&found), "{debug}: {found}");
    }
    assert!("wire".parse::<DebugView>().unwrap_err().to_string().contains("triangle-size"));
}
