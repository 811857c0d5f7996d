//! A viewer and capture tool for .vgeo virtual geometry.
