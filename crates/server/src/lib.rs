//! Binds the engine to the protocol.

mod service;

pub use service::Server;
