//! The WGSL of the vgeo runtime, and its composition.
//!
//! A shader is modules joined end to end, and a variant swaps one module for another with the same
//! functions. Every binding is in group 0, with one number in all shaders.

pub mod shading;
pub mod streaming;
pub mod texturing;
pub mod visibility;

/// The name and whole source of every shader that the runtime can compile.
pub fn variants() -> Vec<(String, String)> {
    [streaming::variants(), visibility::variants(), texturing::variants(), shading::variants()]
        .concat()
}
