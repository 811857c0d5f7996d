//! Bakes on disk. A file is named by the hash of all that went into it, and holds the hash of its
//! own content and then the arrays of a [`Traced`], in this machine's byte order.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytemuck::{Pod, cast_slice};

use super::{Baked, Lattice, Request, StaticScene, Traced, occlusion};

/// Raise it with any change to what a bake gives, the sky's model included.
const VERSION: u32 = 1;

pub fn path(folder: &Path, scene: &StaticScene, request: &Request) -> io::Result<PathBuf> {
    let mut hasher = blake3::Hasher::new();
    let Request { lattice, bounces, paths, baked_for, .. } = request;
    // A float prints exactly.
    write!(
        hasher,
        "{:?}",
        (VERSION, lattice, bounces, paths, baked_for, &scene.meshes, &scene.lights)
    )?;
    for model in &scene.models {
        write!(
            hasher,
            "{:?}",
            (model.file.reader().content_hash(), &model.part, &model.placements)
        )?;
    }
    Ok(folder.join("baked").join(format!("{}.probes", &hasher.finalize().to_hex()[..32])))
}

/// `None` if the file is missing or damaged.
pub fn load(path: &Path, lattice: &Lattice) -> Option<Traced> {
    let file = std::fs::read(path).ok()?;
    let (hash, mut rest) = file.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    (blake3::hash(rest) == *hash).then_some(())?;
    let texels = occlusion::size(lattice).element_product() as usize;
    Some(Traced {
        walls: take(&mut rest, lattice.probes() * (1 + 8))?,
        faces: take(&mut rest, lattice.probes())?,
        baked: Some(Baked {
            cubes: take(&mut rest, lattice.probes())?,
            occlusion: take(&mut rest, texels)?,
        }),
    })
}

fn take<T: Pod>(bytes: &mut &[u8], count: usize) -> Option<Vec<T>> {
    bytes.split_off(..count * size_of::<T>()).map(bytemuck::pod_collect_to_vec)
}

pub fn save(path: &Path, Traced { walls, faces, baked }: &Traced) -> io::Result<()> {
    let Some((Baked { cubes, occlusion }, folder)) = baked.as_ref().zip(path.parent()) else {
        return Ok(());
    };
    let content: Vec<u8> =
        [cast_slice::<_, u8>(walls), cast_slice(faces), cast_slice(cubes), cast_slice(occlusion)]
            .concat();
    std::fs::create_dir_all(folder)?;
    // A reader that meets a part of the file finds that its hash is wrong.
    std::fs::write(path, [&blake3::hash(&content).as_bytes()[..], &content].concat())
}
