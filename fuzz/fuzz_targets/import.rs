//! Any bytes through each parser that is ours, so that any small model file is a seed.

#![no_main]

use vgeo_cook::Settings;
use vgeo_cook::import::{Format, load_bytes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for format in [Format::Gltf, Format::Obj, Format::Ply, Format::Stl] {
        let Ok(scene) = load_bytes(bytes, format, &Settings::default(), &()) else { continue };
        for mesh in &scene.meshes {
            let count = mesh.positions.len();
            assert!(mesh.positions.iter().all(|position| position.is_finite()));
            assert!(mesh.triangles.as_flattened().iter().all(|&v| (v as usize) < count));
            let [uv0, uv1] = &mesh.uvs;
            let lengths = [mesh.normals.len(), uv0.len(), uv1.len(), mesh.colors.len()];
            assert!(lengths.iter().all(|&length| length == 0 || length == count));
        }
    }
});
