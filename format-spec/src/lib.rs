//! The .vgeo virtual geometry file: records, page codec, reader, writer and cut rule.

mod cluster;
mod material;
mod records;

pub use cluster::*;
pub use material::*;
pub use records::*;
