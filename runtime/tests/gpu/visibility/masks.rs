//! Alpha masks and two-sided faces in every rasterizer.

use super::*;
use crate::rig::{FAST, Rig, camera, covered};
use vgeo::{InstanceOptions, MaterialOverride, ViewDescriptor, ViewKind};
use vgeo_testdata::{Material, Model};

/// A square from -1 to 1 that keeps the left quarter of each of `stripes` upright bands.
pub fn striped(cells: u32, stripes: u32, two_sided: bool) -> Cooked {
    let band = 256 / stripes;
    let texel = |x: u32, _| image::Rgba([255, 255, 255, if x % band < band / 4 { 255 } else { 0 }]);
    let material = Material {
        base_color_image: Some(0),
        masked: true,
        two_sided,
        ..Material::matte("stripes", [1.0; 3])
    };
    let images = vec![image::RgbaImage::from_fn(256, 256, texel)];
    cook(Model { mesh: vgeo_testdata::plane(cells), materials: vec![material], images })
}

#[test]
fn every_rasterizer_and_shadow_views_cut_out_the_same_pixels() {
    let mut rig = Rig::new(&FAST);
    // Two large triangles above, and many small ones below.
    for (y, cells) in [(1.0, 1), (-1.0, 24)] {
        let asset = rig.open(&striped(cells, 4, false));
        rig.vgeo.place(asset, at([0.0, y, 0.0])).unwrap();
    }
    let projection = glam::camera::rh::proj::directx::orthographic(-1.0, 1.0, -2.0, 2.0, 1.0, 9.0);
    let camera = vgeo::Camera::new(at([0.0, 0.0, 5.0]), projection, [128, 256].into());
    let expected: Vec<bool> = (0..128 * 256).map(|pixel| pixel % 32 < 8).collect();
    for (kind, portable) in
        [(ViewKind::Color, false), (ViewKind::Color, true), (ViewKind::Shadow, false)]
    {
        for settings in &rasterizers()[..2] {
            let settings = ViewSettings { portable, tau: 0.0, ..*settings };
            rig.view =
                rig.vgeo.create_view(&ViewDescriptor { kind, settings, ..Default::default() });
            let mask: Vec<bool> =
                rig.settle(&camera).depth.iter().map(|&depth| depth > 0.0).collect();
            assert!(mask == expected, "{kind:?}, {settings:?}");
        }
    }
}

#[test]
fn only_two_sided_faces_show_from_behind_and_an_override_brings_its_mask() {
    let mut rig = Rig::new(&FAST);
    let [one_sided, two_sided] = [false, true].map(|two_sided| rig.open(&striped(8, 4, two_sided)));
    let opaque = rig.open(&cook(vgeo_testdata::plane(8)));
    let [front, back] = [3.0, -3.0].map(|z| camera([0.0, 0.0, z], [0.0; 3], [128, 128]));
    for settings in &rasterizers()[..2] {
        rig.view.settings = *settings;
        let mut coverage = |asset, material: Option<_>| {
            let instance = rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
            let material = material.map(|asset| MaterialOverride { asset, material: 0 });
            rig.vgeo
                .set_options(instance, InstanceOptions { material, ..Default::default() })
                .unwrap();
            let seen = [front, back].map(|camera| covered(&rig.settle(&camera)));
            rig.vgeo.remove(instance).unwrap();
            seen
        };
        let [whole, none] = coverage(opaque, None);
        let [stripes, _] = coverage(two_sided, None);
        assert!(none == 0 && (whole / 5..whole / 3).contains(&stripes), "{stripes} of {whole}");
        assert_eq!(coverage(one_sided, None), [stripes, 0]);
        assert_eq!(coverage(two_sided, None), [stripes, stripes]);
        assert_eq!(coverage(opaque, Some(two_sided)), [stripes, stripes]);
    }
}
