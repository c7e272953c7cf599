//! Paddock's git crate
