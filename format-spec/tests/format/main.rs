//! The format, through its public API and on files made without the cooker.

mod codec;
mod container;
mod cut;
mod fixture;
mod hostile;
mod manifest;
#[cfg(unix)]
mod mapping;
mod mutation;
mod reader;
mod textures;
mod version1;
