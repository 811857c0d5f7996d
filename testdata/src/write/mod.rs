//! Model files.

mod glb;
mod ply;

pub use glb::{save_glb, save_kit, write_glb};
pub use ply::{save_ply, write_ply};
