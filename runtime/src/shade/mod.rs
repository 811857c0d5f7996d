//! Turns a visibility buffer into what the host asks for.
