//! Textures on a real device.
