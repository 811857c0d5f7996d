//! Links the shaders.

fn main() {}
