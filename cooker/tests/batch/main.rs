//! `vgeo-cook build` and its kin, run as a user runs them.

mod build_tools;
mod caching;
mod interruptions;
mod naming;
#[cfg(all(any(target_os = "linux", target_os = "macos"), target_pointer_width = "64"))]
mod paging;
mod policies;
mod project;
#[cfg(feature = "remote-cache")]
mod remote;
mod report;
mod settings;
mod shards;
mod watching;
