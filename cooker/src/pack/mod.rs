//! Lays hierarchies out in pages and tables.
