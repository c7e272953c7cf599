//! Binds the engine to the protocol: tools and their confirmations, prompts, resources and completions.

mod client;
mod prompts;
mod resources;
mod service;
mod ticket;
mod watcher;

pub use service::Server;
