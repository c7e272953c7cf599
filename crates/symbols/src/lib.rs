//! Paddock's symbols crate
