//! Makes an imported mesh fit for clustering.
