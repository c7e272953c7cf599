//! The Model Context Protocol, server side. This crate knows nothing of workspaces.
//!
//! A [`Service`] supplies the tools. A [`Dispatcher`] turns a client's bytes into [`Action`]s for
//! any [`Revision`], and has no transport or thread in it. [`serve_stdio`] carries those actions
//! out over the standard streams.

mod dispatcher;
mod error;
mod json;
mod message;
mod outline;
mod reply;
mod request;
mod revision;
mod service;
mod session;
mod stdio;
mod tool;

pub use dispatcher::{Action, Call, Dispatcher, Options, Received};
pub use error::RpcError;
pub use message::{MAX_BATCH_MESSAGES, MAX_MESSAGE_BYTES, MAX_NESTING, RequestId};
pub use reply::Reply;
pub use request::{Cancellation, Notifier, Request};
pub use revision::Revision;
pub use service::{Description, Service};
pub use session::Session;
pub use stdio::{Blocking, MAX_RUNNING_CALLS, serve_stdio, serve_streams};
pub use tool::{Annotations, Content, ToolListing, ToolResult};
