//! The exec tools.
