//! Outbound HTTP, and the only crate that dials.
//!
//! [`PlainClient`] is for addresses that the operator names, and is never handed to a tool.

mod plain;
mod settings;

pub use plain::{PlainClient, PlainError, PlainRequest, PlainResponse};
