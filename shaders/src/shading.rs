//! The WGSL of shading.
