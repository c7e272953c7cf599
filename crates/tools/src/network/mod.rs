//! The network tools.
