//! The least service for the transports to stand in front of.

use paddock_protocol::{
    Annotations, Description, Dispatcher, Options, Outcome, Request, RpcError, Service, ToolListing,
    ToolResult,
};
use serde_json::json;
use serde_json::value::RawValue;

/// What a modern request needs in its `params`.
pub const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

/// The reply of the one tool, `echo`.
pub const RAN: &str = "the tool ran";

pub struct Echo(ToolListing);

pub fn dispatcher() -> Dispatcher<Echo> {
    let hints = Annotations { read_only: true, destructive: false, idempotent: true, open_world: false };
    let listing = ToolListing::new("echo", "Echoes.", &json!({"type": "object"}), None, hints);
    Dispatcher::new(Echo(listing), Options::default())
}

impl Service for Echo {
    type Caller = ();

    fn describe(&self, (): &()) -> Description {
        Description { name: "fuzz".into(), version: "1".into(), instructions: String::new() }
    }

    fn tools(&self, (): &()) -> Vec<&ToolListing> {
        vec![&self.0]
    }

    fn call_tool(
        &self,
        (): &(),
        name: &str,
        arguments: Option<&RawValue>,
        _: &Request,
    ) -> Result<Outcome<ToolResult>, RpcError> {
        assert!(arguments.is_none_or(|arguments| arguments.get().starts_with('{')), "{arguments:?}");
        match name {
            "echo" => Ok(Outcome::Done(ToolResult::text(RAN))),
            _ => Err(RpcError::unknown_tool(name)),
        }
    }
}
