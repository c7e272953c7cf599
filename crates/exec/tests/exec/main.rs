//! Real programs, started through the crate's public surface.

mod program;
