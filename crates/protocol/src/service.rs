//! What a server supplies to the protocol.

use serde_json::value::RawValue;

use crate::{Request, RpcError, ToolListing, ToolResult};

/// The tools behind a server. Methods are called from several threads at once.
pub trait Service: Send + Sync + 'static {
    /// Who is asking, as the transport established it.
    type Caller: Send + Sync + 'static;

    /// Must not block. Only the instructions may depend on the caller.
    fn describe(&self, caller: &Self::Caller) -> Description;

    /// The tools that this caller may use, always in the same order. Must not block.
    fn tools(&self, caller: &Self::Caller) -> Vec<&ToolListing>;

    /// Runs a tool, blocking for as long as that takes. `arguments` is an object, if present.
    fn call_tool(
        &self,
        caller: &Self::Caller,
        name: &str,
        arguments: Option<&RawValue>,
        request: &Request,
    ) -> Result<ToolResult, RpcError>;
}

/// How a server introduces itself.
#[derive(Clone, Debug)]
pub struct Description {
    pub name: String,
    pub version: String,
    /// Guidance for the model; left out of replies when empty.
    pub instructions: String,
}
