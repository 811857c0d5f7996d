//! Streams textures into shared arrays.
