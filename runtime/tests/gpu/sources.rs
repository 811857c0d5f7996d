//! Assets that are not files, and rays at them, as docs/integration.md describes both.

use crate::rig::{PLAIN, Rig, camera, covered};
use glam::{DAffine3, DVec3, Vec3};
use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use vgeo::asset::{PageSource, Ray};
use vgeo::format::Manifest;
use vgeo_cook::{Mesh, Settings, batch, cook_to_vec};

/// Files stored one after another.
struct Archive {
    bytes: Arc<[u8]>,
    places: HashMap<String, Range<u64>>,
}

struct ArchiveEntry {
    archive: Arc<[u8]>,
    place: Range<u64>,
}

impl Archive {
    /// Cooks a folder with one model, and packs the result.
    fn of_cooked(name: &str, model: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join(name), folder.path().join("cache"));
        std::fs::write(&input, model).unwrap();
        let options = batch::Options { inputs: vec![input], output, ..Default::default() };
        let cooked = batch::build(&options, &()).unwrap().assets.remove(0).file.unwrap();
        let (mut bytes, mut places) = (Vec::new(), HashMap::new());
        for file in ["cache/manifest.json".into(), format!("cache/{cooked}")] {
            let start = bytes.len() as u64;
            bytes.extend(std::fs::read(folder.path().join(&file)).unwrap());
            places.insert(file, start..bytes.len() as u64);
        }
        Self { bytes: bytes.into(), places }
    }

    fn entry(&self, name: &str) -> ArchiveEntry {
        ArchiveEntry { archive: self.bytes.clone(), place: self.places[name].clone() }
    }

    fn read_whole(&self, name: &str) -> Vec<u8> {
        let entry = self.entry(name);
        entry.read(0, entry.size() as usize).unwrap().into()
    }
}

impl PageSource for ArchiveEntry {
    fn size(&self) -> u64 {
        self.place.end - self.place.start
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        self.archive.read(self.place.start + offset, length)
    }
}

#[test]
fn an_archive_and_a_mesh_in_memory_draw_alike_and_where_rays_hit() {
    let mut rig = Rig::new(&PLAIN);
    let eye = DVec3::new(5.4, 0.4, 3.0);
    let camera = camera(eye, eye.with_z(0.0), [32, 32]);
    let moved = DAffine3::from_translation(DVec3::X * 5.0);

    let archive = Archive::of_cooked("sail.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    let manifest = Manifest::from_json(&archive.read_whole("cache/manifest.json")).unwrap();
    let source = archive.entry(&format!("cache/{}", manifest.find("sail.obj").unwrap().file));
    let packed = rig.vgeo.assets_mut().open_source("sail.obj", source);
    let placed = rig.vgeo.place(packed, moved).unwrap();
    let from_archive = rig.settle(&camera);
    rig.vgeo.remove(placed).unwrap();

    let (positions, triangles) = (vec![Vec3::ZERO, Vec3::X, Vec3::Y], vec![[0, 1, 2]]);
    let mesh = Mesh { positions, triangles, ..Default::default() };
    let bytes = cook_to_vec(mesh.into(), &Settings::default(), &()).unwrap();
    let built = rig.vgeo.assets_mut().open_source("sail", bytes);
    let placed = rig.vgeo.place(built, moved).unwrap();
    let from_memory = rig.settle(&camera);
    assert!(covered(&from_memory) > 30);
    assert_eq!(from_archive.depth, from_memory.depth);

    let (sail, transform) =
        (rig.vgeo.assets_mut().ray_caster(packed).unwrap(), rig.vgeo.transform(placed).unwrap());
    let cast = move || sail.cast_placed(transform, Ray::new(eye, DVec3::NEG_Z), 0.01, |_| true);
    let hit = std::thread::spawn(cast).join().unwrap().unwrap().unwrap();
    assert_eq!((hit.position, hit.normal), (eye.with_z(0.0), Vec3::Z));
}
