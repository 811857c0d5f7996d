//! The instance and node at each pixel.

use super::stage::*;
use crate::assets::{BOX, cook_scene, scene};
use crate::rig::PLAIN;
use glam::UVec2;
use vgeo::Camera;
use vgeo::format::MaterialRecord;
use vgeo::shade::{DepthTarget, IdTarget};
use vgeo_cook::{Material, Node};
use wgpu::TextureFormat::{Depth32Float, R32Uint, Rg32Uint, Rgba8Unorm};

#[test]
fn ids_name_the_instance_and_node_and_lead_back_to_the_handle() {
    let mut stage = Stage::new();
    let mut pair = scene(&BOX.model);
    let node = |x| Node { mesh: Some(0), parent_from_node: at(x, 0.0, 0.0), ..Node::default() };
    pair.nodes = vec![node(-1.0), node(1.0)];
    let pair = cook_scene(pair);
    let [left, right] = [-3.0, 1.0].map(|x| stage.add(&pair, at(x, 0.0, 0.0)));
    let mut glass = scene(&BOX.model);
    let record =
        MaterialRecord { flags: MaterialRecord::BLENDED, transmission: 1.0, ..Default::default() };
    glass.materials = vec![Material { name: "glass".into(), record }];
    let glass = stage.add(&cook_scene(glass), at(2.0, 0.0, 3.0));
    // A pixel for each box, and one for none.
    let projection = glam::camera::rh::proj::directx::orthographic(-5.0, 5.0, -1.0, 1.0, 1.0, 9.0);
    let camera = Camera::new(at(0.0, 0.0, 6.0), projection, UVec2::new(5, 1));
    stage.view.settings.tau = 0.0;
    stage.settle(&camera);

    let (both, attached) = (storage(camera.size, Rg32Uint), attachment(camera.size, R32Uint));
    let (depth, color) = (attachment(camera.size, Depth32Float), storage(camera.size, Rgba8Unorm));
    stage.frame(&camera, |vgeo, encoder, view| {
        vgeo.write_ids(encoder, view, &IdTarget::cleared(&both)).unwrap();
        vgeo.write_depth(encoder, view, &DepthTarget::cleared(&depth)).unwrap();
        let (depth, cleared) = (Some((&depth).into()), IdTarget::cleared(&attached));
        vgeo.write_ids(
            encoder,
            view,
            &IdTarget { depth, clear: false, with_blended: true, ..cleared },
        )
        .unwrap();
        let refusal = vgeo.write_ids(encoder, view, &IdTarget::cleared(&color)).unwrap_err();
        assert!(refusal.to_string().contains("Rg32Uint"), "{refusal}");
    });
    let [a, b] = [left, right].map(|instance| instance.number());
    assert_eq!(PLAIN.read_texture::<[u32; 2]>(&both), [[a, 1], [a, 2], [b, 1], [b, 2], [0, 0]]);
    stage.vgeo.remove(left).unwrap();
    let numbers = PLAIN.read_texture::<u32>(&attached);
    let handles =
        Vec::from_iter(numbers.iter().map(|&number| stage.vgeo.instance_numbered(number)));
    assert_eq!((numbers[0], &handles[..]), (a, &[None, None, Some(right), Some(glass), None][..]));
}
