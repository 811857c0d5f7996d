//! Shading, materials and the conventions of the host.
