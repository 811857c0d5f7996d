//! Binary little-endian PLY.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rayon::prelude::*;

use crate::Mesh;

/// Writes a mesh, without its materials, to a new PLY file.
pub fn save_ply(mesh: &Mesh, path: impl AsRef<Path>) -> io::Result<()> {
    write_ply(mesh, BufWriter::new(File::create(path)?))
}

/// Streams a mesh, without its materials, as a PLY of any size.
pub fn write_ply(mesh: &Mesh, mut out: impl Write) -> io::Result<()> {
    writeln!(out, "ply\nformat binary_little_endian 1.0\nelement vertex {}", mesh.positions.len())?;
    for (absent, kind, names) in [
        (false, "float", "x y z"),
        (mesh.normals.is_empty(), "float", "nx ny nz"),
        (mesh.uvs.is_empty(), "float", "s t"),
        (mesh.colors.is_empty(), "uchar", "red green blue"),
    ] {
        for name in names.split(' ').filter(|_| !absent) {
            writeln!(out, "property {kind} {name}")?;
        }
    }
    writeln!(out, "element face {}", mesh.triangles.len())?;
    writeln!(out, "property list uchar int vertex_indices\nend_header")?;

    write_records(&mut out, mesh.positions.len(), |vertex, bytes| {
        let mut floats = |values: &[f32]| bytes.extend(values.iter().flat_map(|v| v.to_le_bytes()));
        floats(&mesh.positions[vertex].to_array());
        if let Some(normal) = mesh.normals.get(vertex) {
            floats(&normal.to_array());
        }
        if let Some(uv) = mesh.uvs.get(vertex) {
            floats(&[uv.x, 1.0 - uv.y]);
        }
        if let Some(color) = mesh.colors.get(vertex) {
            bytes.extend(&color[..3]);
        }
    })?;
    write_records(&mut out, mesh.triangles.len(), |triangle, bytes| {
        bytes.push(3);
        bytes.extend(mesh.triangles[triangle].map(u32::to_le_bytes).as_flattened());
    })?;
    out.flush()
}

/// Encodes a batch of records at a time on all cores, so that memory stays flat.
fn write_records(
    out: &mut impl Write,
    count: usize,
    encode: impl Fn(usize, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    const BATCH: usize = 1 << 21;
    for first in (0..count).step_by(BATCH) {
        let runs: Vec<Vec<u8>> = (first..count.min(first + BATCH))
            .into_par_iter()
            .fold(Vec::new, |mut bytes, record| {
                encode(record, &mut bytes);
                bytes
            })
            .collect();
        runs.iter().try_for_each(|bytes| out.write_all(bytes))?;
    }
    Ok(())
}
