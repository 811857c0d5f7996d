//! A cache is only fresh if the builder's version changes whenever its bytes do.

use vgeo_cook::glam::Vec3;
use vgeo_cook::import::{self, Format};
use vgeo_cook::{BUILDER_VERSION, Settings, cook};
use vgeo_testdata::{Material, Model, Random, brick_wall, cuboid, plane, soup};

/// The builder's version, and the hash of what it makes of [`sources`].
const PINNED: (&str, &str) =
    ("0.1.0+14", "b8bc6e04b5ad0e25e43d54a20aced39cbb99df17a3cc7d2c8ac97a689b2868fc");

/// A scan, loose pieces and a masked picture. None is made with sines, which differ between systems.
fn sources() -> [(Format, Vec<u8>); 3] {
    let mut random = Random::new(1);
    let mut rock = cuboid(Vec3::ONE, 20);
    rock.positions.iter_mut().for_each(|at| *at = at.normalize() * random.range(1.0, 1.02));
    let mut ply = Vec::new();
    vgeo_testdata::write_ply(&soup(&rock, 1e-6, 1).with_colors(|at| at.abs()), &mut ply).unwrap();

    let texel = |x: u32, y: u32| [4 * x, 4 * y, x * y, if (x ^ y) & 8 == 0 { 255 } else { 0 }];
    let picture = image::RgbaImage::from_fn(64, 64, |x, y| texel(x, y).map(|c| c as u8).into());
    let cloth =
        Material { base_color_image: Some(0), masked: true, ..Material::matte("", [1.0; 3]) };
    let mut sheet = Model { mesh: plane(20), materials: vec![cloth], images: vec![picture] };
    sheet.mesh.positions.iter_mut().for_each(|at| at.z = at.x * at.y * at.y);
    let [wall, sheet] = [brick_wall(2_500, 1), sheet].map(|model| {
        let mut glb = Vec::new();
        vgeo_testdata::write_glb(&model, &mut glb).unwrap();
        (Format::Gltf, glb)
    });
    [(Format::Ply, ply), wall, sheet]
}

#[test]
fn the_cooked_bytes_are_those_of_this_builder_version() {
    let settings = Settings::default();
    let load = |(format, bytes): (_, Vec<u8>)| import::load_bytes(&bytes, format, &settings, &());
    let scene = import::merge(sources().map(|source| load(source).unwrap()));
    let cooked = cook(scene, &settings, &(), std::io::Cursor::new(Vec::new())).unwrap();
    let hash = cooked.content_hash.to_string();
    assert!(
        BUILDER_VERSION != PINNED.0 || hash == PINNED.1,
        "the cooked bytes have changed, so caches would go stale: raise BUILDER_VERSION in \
         cooker/src/cook.rs, then set PINNED in this file to the new version and {hash:?}"
    );
    assert!(
        BUILDER_VERSION == PINNED.0,
        "BUILDER_VERSION has changed: set PINNED in this file to ({BUILDER_VERSION:?}, {hash:?})"
    );
}
