//! Cooked files: their cuts and layout, and the tools that audit them.

mod assemblies;
mod commands;
mod cooking;
mod cuts;
mod exporting;
mod layout;
mod rays;
mod scenes;
mod verifying;
mod version1;
mod versions;
