//! The most that one source may hold.

use super::error::{ImportError, Result};

/// Triangles of one mesh, or of an OBJ, PLY or STL file, which is read as one.
pub const MAX_TRIANGLES: usize = crate::Mesh::MAX_TRIANGLES;
/// Triangles of all the meshes in a glTF or FBX file, counting each mesh once.
pub const MAX_SCENE_TRIANGLES: usize = MAX_TRIANGLES.saturating_mul(4);
/// Vertices.
pub const MAX_VERTICES: usize = 3 * MAX_TRIANGLES;
/// Corners of one polygon. Cutting a concave one takes up to quadratic time.
pub const MAX_POLYGON_CORNERS: usize = 1 << 17;
/// Nodes, GPU instances included.
pub const MAX_NODES: usize = 1 << 24;
/// Nodes on a path from a root.
pub const MAX_DEPTH: usize = 4096;

pub(super) fn check(what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit { Err(ImportError::OverLimit { what, count, limit }) } else { Ok(()) }
}

/// Takes the triangles of each mesh.
pub(super) fn check_meshes(meshes: Vec<usize>) -> Result<()> {
    check("triangles", meshes.iter().copied().fold(0, usize::saturating_add), MAX_SCENE_TRIANGLES)?;
    meshes.into_iter().try_for_each(|count| check("triangles in one mesh", count, MAX_TRIANGLES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_meshes_may_have_more_triangles_than_one() {
        let refusal = |meshes| check_meshes(meshes).unwrap_err().to_string();
        assert!(check_meshes(vec![800_000_000; 2]).is_ok());
        assert!(refusal(vec![1, 1_600_000_000]).starts_with("1600000000 triangles in one mesh"));
        assert!(refusal(vec![800_000_000; 6]).starts_with("4800000000 triangles exceed"));
    }
}
