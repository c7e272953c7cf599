//! Real programs, started through the crate's public surface.

mod output;
mod program;
mod seatbelt;
