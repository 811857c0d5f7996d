//! The one path by which tables, pages and textures are loaded.
//!
//! A *load* reads a range of a [`Source`] and decodes it. Its owner asks through a [`Lane`], and finds
//! the answer there in a later frame. All loads wait in one queue, by priority, and one executor
//! works through it: threads of its own, or time that the host gives.

mod executor;
#[cfg(feature = "http")]
mod http;
mod lane;
mod polled;
mod queue;
mod source;
#[cfg(test)]
mod tests;

pub use executor::{Executor, Worker};
pub(crate) use executor::{Io, IoSettings, Spawner};
#[cfg(feature = "http")]
pub use http::HttpSource;
pub(crate) use lane::{Lane, Load, Loaded};
pub(crate) use queue::Priority;
pub(crate) use source::Source;
pub use source::{AsyncSource, Reply};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing that can panic runs under these locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
