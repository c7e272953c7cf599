//! Paddock's net crate
