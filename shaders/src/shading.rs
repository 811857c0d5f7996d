//! The WGSL of shading.

/// The name and whole source of every shader of this module.
pub fn variants() -> Vec<(String, String)> {
    Vec::new()
}
