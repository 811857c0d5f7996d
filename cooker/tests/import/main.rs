//! Importing: small files written as exporters write them, and the corpus.

mod corpus;
mod damage;
mod fbx;
mod files;
mod geometry;
mod gltf;
mod obj;
mod ply;
mod rig;
mod stl;
mod strays;
