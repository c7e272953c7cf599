//! Checks any MCP server against the 2026-07-28 specification.
//!
//! A [`Link`] carries messages to the server. [`check`] runs the tables in `checks` over one, and gives a
//! [`Report`]. No check calls a tool that the server lists, so checking changes nothing. The crate shares no
//! code with Paddock's own protocol layer, which it would otherwise agree with by construction.

mod checks;
mod link;
mod probe;
mod report;

pub use checks::check;
pub use link::{Awaited, HttpLink, Link, LinkError, Outgoing, Reply, check_program, in_process};
pub use report::{Level, Report, Row, Verdict};

const REVISION: &str = "2026-07-28";
