//! Streaming, under pressure and with faults.
