//! Seeded generators of meshes and scenes for tests, benchmarks and the demo.
