//! Inspects, verifies and exports cooked files.
