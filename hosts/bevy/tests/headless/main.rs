//! Draws scenes twice, with a model as a Bevy mesh and as virtual geometry, and compares the pictures.
//! `VGEO_PICTURES` names a folder that keeps them.

mod assets;
mod entities;
mod lighting;
mod offscreen;
mod prepass;
mod stage;
mod twins;
