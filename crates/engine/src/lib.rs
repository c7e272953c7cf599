//! What a tool is, which tools a caller has, and the one pipeline that every call takes.
//!
//! The engine knows nothing of the protocol or of any particular tool.

mod arguments;
mod audit;
pub mod cache;
mod call;
mod client;
mod exit;
pub mod metrics;
mod other_requests;
mod pipeline;
pub mod pool;
mod principal;
mod profile;
mod rate_limit;
mod registry;
mod schema;
mod tool;
mod unknown_tool;

pub use audit::{AuditLine, AuditLog};
pub use call::{Call, NextCall};
pub use client::{Client, Consent, Question};
pub use exit::{Image, Reply, Verdict};
pub use pipeline::{Engine, Limits};
pub use principal::{Grant, Principal};
pub use profile::{Profile, Toolset, Toolsets};
pub use registry::{RegisteredTool, Registry};
pub use tool::{Budget, Effect, Load, Render, Rendered, Tool};
pub use unknown_tool::UnknownTool;
