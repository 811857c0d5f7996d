//! The WGSL that reads materials and samples their textures.

/// Material records. Needs the tables.
pub const MATERIAL: &str = include_str!("../wgsl/material.wgsl");

/// `mask_level` and `sample_mask_level`, on bindings 20 and 21. Needs [`MATERIAL`].
pub const MASK: &str =
    concat!(include_str!("../wgsl/tiles.wgsl"), include_str!("../wgsl/mask.wgsl"));

/// `sample_texture`, on bindings 22 to 25. Needs [`MATERIAL`] and [`MASK`].
pub const TEXTURES: &str = include_str!("../wgsl/textures.wgsl");

/// The name and whole source of each shader that these modules make.
pub fn variants() -> Vec<(String, String)> {
    let tables = include_str!("../wgsl/tables.wgsl");
    vec![("textures".into(), [tables, MATERIAL, MASK, TEXTURES].concat())]
}
