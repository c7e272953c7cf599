//! Paddock's data crate
