//! Streams pages into the pool.
