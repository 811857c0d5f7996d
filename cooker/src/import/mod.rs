//! Reads source files into a [`Scene`](crate::Scene).
