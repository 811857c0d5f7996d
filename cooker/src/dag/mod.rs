//! The cluster hierarchy.

mod output;

pub use output::{Dag, Group};
