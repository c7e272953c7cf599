//! Paddock's auth crate
