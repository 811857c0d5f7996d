//! `vgeo-cook build` and its kin, run as a user runs them.

mod build_tools;
mod caching;
mod interruptions;
mod naming;
mod policies;
mod project;
#[cfg(feature = "remote-cache")]
mod remote;
mod report;
mod settings;
mod shards;
mod watching;
