//! The engine's tools as an MCP service.

use paddock_core::Control;
use paddock_engine::{Effect, Engine, Principal, RegisteredTool, Verdict};
use paddock_protocol::{
    Annotations, Content, Description, Request, RpcError, Service, ToolListing, ToolResult,
};
use serde_json::value::RawValue;

pub struct Server {
    engine: Engine,
    listings: Vec<ToolListing>,
}

impl Server {
    pub fn new(engine: Engine) -> Self {
        let listing = |tool: &RegisteredTool| {
            let Effect { read_only, destructive, idempotent, open_world } = tool.effect;
            let output_schema = engine.is_structured().then(|| &*tool.output_schema);
            let annotations = Annotations { read_only, destructive, idempotent, open_world };
            ToolListing::new(tool.name, tool.description, &tool.input_schema, output_schema, annotations)
        };
        Self { listings: engine.tools().iter().map(listing).collect(), engine }
    }
}

impl Service for Server {
    type Caller = Principal;

    fn describe(&self, _caller: &Principal) -> Description {
        let (name, version) = ("paddock".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        Description { name, version, instructions: self.engine.instructions() }
    }

    fn tools(&self, _caller: &Principal) -> Vec<&ToolListing> {
        self.listings.iter().collect()
    }

    fn call_tool(
        &self,
        caller: &Principal,
        name: &str,
        arguments: Option<&RawValue>,
        request: &Request,
    ) -> Result<ToolResult, RpcError> {
        let reply = (self.engine.call(caller, name, arguments.map_or("{}", RawValue::get), &Client(request)))
            .map_err(|unknown| RpcError::invalid_params(unknown.to_string()))?;
        let image =
            reply.image.map(|image| Content::Image { data: image.bytes, mime_type: image.mime_type.into() });
        Ok(ToolResult {
            content: std::iter::once(Content::Text(reply.text)).chain(image).collect(),
            structured: reply.structured,
            is_error: reply.verdict != Verdict::Done,
        })
    }
}

struct Client<'a>(&'a Request);

impl paddock_engine::Client for Client<'_> {
    fn consent(&self, _question: &paddock_engine::Question) -> paddock_engine::Consent {
        paddock_engine::Consent::CannotAsk
    }
}

impl Control for Client<'_> {
    fn should_stop(&self) -> bool {
        self.0.is_cancelled()
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        self.0.progress(done, total, "");
    }
}
