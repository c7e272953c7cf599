//! Paddock's compute crate
