//! Binary little-endian PLY.

use super::ExportError;
use super::primitive::Primitive;
use bytemuck::bytes_of;
use std::io::Write;

pub fn write(primitives: &[Primitive], output: &mut dyn Write) -> Result<(), ExportError> {
    let vertices: u64 = primitives.iter().map(Primitive::vertex_count).sum();
    let faces: u64 = primitives.iter().map(Primitive::triangle_count).sum();
    if vertices > i32::MAX as u64 {
        return Err(ExportError::TooLarge("the 2^31 vertices of a PLY file"));
    }
    let has_uvs = primitives.iter().any(|primitive| primitive.uvs(0).is_some());
    let has_colors = primitives.iter().any(|primitive| primitive.colors().is_some());

    writeln!(output, "ply\nformat binary_little_endian 1.0\nelement vertex {vertices}")?;
    let floats = ["x", "y", "z", "nx", "ny", "nz"].into_iter();
    for name in floats.chain(["s", "t"].into_iter().filter(|_| has_uvs)) {
        writeln!(output, "property float {name}")?;
    }
    for name in ["red", "green", "blue", "alpha"].into_iter().filter(|_| has_colors) {
        writeln!(output, "property uchar {name}")?;
    }
    writeln!(output, "element face {faces}\nproperty list uchar int vertex_indices\nend_header")?;

    for primitive in primitives {
        let mut uvs = primitive.uvs(0).into_iter().flatten();
        let mut colors = primitive.colors().into_iter().flatten();
        for (position, normal) in primitive.positions().zip(primitive.normals()) {
            output.write_all(bytes_of(&[position.as_vec3(), normal]))?;
            if has_uvs {
                // In PLY, t runs up.
                output
                    .write_all(bytes_of(&uvs.next().map_or([0.0; 2], |uv| [uv.x, 1.0 - uv.y])))?;
            }
            if has_colors {
                output.write_all(&colors.next().unwrap_or([255; 4]))?;
            }
        }
    }
    let mut base = 0;
    for primitive in primitives {
        for triangle in primitive.triangles() {
            let mut face = [3; 13];
            face[1..].copy_from_slice(bytes_of(&triangle.map(|v| base + v)));
            output.write_all(&face)?;
        }
        base += primitive.vertex_count() as u32;
    }
    Ok(())
}
