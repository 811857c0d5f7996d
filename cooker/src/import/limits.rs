//! The most that one source may hold.

use super::error::{ImportError, Result};

/// Triangles, counting each mesh once. Every corner keeps a 32-bit number.
pub const MAX_TRIANGLES: usize = 1_000_000_000;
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
