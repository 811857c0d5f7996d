//! The WGSL of streaming.
