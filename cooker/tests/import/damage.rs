//! Seeded mutations of valid files: each is refused, or gives a scene that keeps its invariants.

use vgeo_cook::Scene;
use vgeo_cook::format::TextureSlot;
use vgeo_cook::import::Format;
use vgeo_testdata::Random;

use crate::rig::{OBJ_VERTICES, TRIANGLE, try_load};
use crate::{fbx, gltf, ply, stl};

const MUTANTS: usize = 1500;
const WORDS: [&str; 10] =
    ["0", "1", "2", "5", "-1", "4294967295", "18446744073709551615", "1e308", "nan", "\\\n"];

fn mutate(original: &[u8], random: &mut Random) -> Vec<u8> {
    let mut below = |bound: usize| random.bits() as usize % bound;
    let mut bytes = original.to_vec();
    for _ in 0..1 + below(3) {
        let at = below(bytes.len());
        let digit = bytes[at..].iter().position(u8::is_ascii_digit).map_or(at, |after| at + after);
        match below(6) {
            0 => bytes[at] = below(256) as u8,
            1 => bytes.truncate(at + 1),
            2 => drop(
                bytes.splice(at..at, original[below(original.len())..].iter().copied().take(20)),
            ),
            3 => drop(bytes.splice(digit..=digit, WORDS[below(WORDS.len())].bytes())),
            _ => bytes[digit] = b'0' + below(10) as u8,
        }
    }
    bytes
}

fn assert_sound(scene: &Scene) {
    for mesh in &scene.meshes {
        let (vertices, triangles) = (mesh.positions.len(), mesh.triangles.len());
        assert!(
            mesh.origin.is_finite() && mesh.positions.iter().all(|position| position.is_finite())
        );
        assert!(mesh.triangles.as_flattened().iter().all(|&index| (index as usize) < vertices));
        let attributes = [
            mesh.normals.len(),
            mesh.tangents.len(),
            mesh.uvs[0].len(),
            mesh.uvs[1].len(),
            mesh.colors.len(),
        ];
        assert!(attributes.iter().all(|length| [0, vertices].contains(length)));
        assert!(
            [1, triangles].contains(&mesh.materials.len())
                && [0, triangles].contains(&mesh.smoothing_groups.len())
        );
        assert!(mesh.materials.iter().all(|&material| (material as usize) < scene.materials.len()));
    }
    for (index, node) in scene.nodes.iter().enumerate() {
        assert!(
            node.parent.is_none_or(|parent| (parent as usize) < index)
                && node.parent_from_node.is_finite()
        );
        assert!(node.mesh.is_none_or(|mesh| (mesh as usize) < scene.meshes.len()));
    }
    let mut slots = scene.materials.iter().flat_map(|material| material.record.textures);
    assert!(slots.all(|slot| slot.texture == TextureSlot::NO_TEXTURE
        || (slot.texture as usize) < scene.images.len()));
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_sound_scene() {
    let obj = format!(
        "{OBJ_VERTICES}v 2 2 0 1 0 0\nvn 0 0 1\no a\ns 1\nf 1/1/1 2/2/1 5 4 3/3/1\ng b\nusemtl m\nf -1 -2 -3\n"
    );
    let originals: [(Format, Vec<u8>); 11] = [
        (Format::Obj, obj.into()),
        (Format::Ply, ply::triangle().into()),
        (Format::Ply, ply::ribbon("ascii", 3, |square| square == 1)),
        (Format::Ply, ply::ribbon("binary_little_endian", 3, |square| square == 1)),
        (Format::Stl, stl::text("a", &[TRIANGLE]).repeat(2).into()),
        (Format::Stl, stl::binary(b"COLOR=", 2, &[TRIANGLE; 2], 9)),
        (Format::Gltf, gltf::File::new().glb()),
        (Format::Gltf, gltf::with_meshopt().glb()),
        (Format::Gltf, gltf::with_draco().glb()),
        (Format::Fbx, fbx::KIT.into()),
        (Format::Fbx, fbx::binary(&[])),
    ];
    for (seed, (format, original)) in (0..).zip(originals) {
        let mut random = Random::new(seed);
        let accepted =
            (0..MUTANTS).filter_map(|_| try_load(format, mutate(&original, &mut random)).ok());
        let accepted = accepted.inspect(|loaded| assert_sound(&loaded.scene)).count();
        assert!((1..MUTANTS).contains(&accepted), "{format:?}: {accepted} accepted");
    }
}
