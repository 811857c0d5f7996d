//! The WGSL of texturing.
