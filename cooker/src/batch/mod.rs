//! Cooks folders into a cache.
