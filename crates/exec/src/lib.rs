//! Paddock's exec crate
