//! What the checks work with: well-formed requests to spoil, a record of every exchange, and words for a miss.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Awaited, Link, LinkError, Outgoing, REVISION, Reply};

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const VERSION_HEADER: &str = "MCP-Protocol-Version";
pub const METHOD_HEADER: &str = "Mcp-Method";
pub const NAME_HEADER: &str = "Mcp-Name";

pub const INVALID_PARAMS: i64 = -32602;
pub const METHOD_NOT_FOUND: i64 = -32601;

/// The name of a tool, prompt or method that no server has.
pub const ABSENT: &str = "paddock_conform_absent";

const MOST_PAGES: usize = 1000;

pub enum Miss {
    Broken(String),
    Skipped(String),
}

pub type Finding<T = ()> = Result<T, Miss>;

impl From<LinkError> for Miss {
    fn from(error: LinkError) -> Self {
        Self::Broken(error.to_string())
    }
}

pub fn require(holds: bool, seen: impl FnOnce() -> String) -> Finding {
    if holds { Ok(()) } else { Err(Miss::Broken(seen())) }
}

/// A server's value, cut short and safe to print.
pub fn shown(value: &Value) -> String {
    let text = value.to_string().replace(char::is_control, "\u{fffd}");
    let kept = &text[..text.floor_char_boundary(240)];
    if kept.len() < text.len() { format!("{kept}…") } else { text }
}

pub fn in_base64(name: &str) -> String {
    format!("=?base64?{}?=", STANDARD.encode(name))
}

impl Reply {
    /// What came, in words that follow "got".
    pub(crate) fn described(&self) -> String {
        let body = match (self.messages.last(), self.noise.first()) {
            (Some(message), _) => shown(message.get("error").or(message.get("result")).unwrap_or(message)),
            (None, Some(noise)) => shown(&json!(noise)),
            (None, None) => "no message".to_owned(),
        };
        self.status.map(|status| format!("HTTP {status} with ")).unwrap_or_default() + &body
    }

    pub(crate) fn require(&self, holds: bool) -> Finding {
        require(holds, || format!("got {}", self.described()))
    }

    pub(crate) fn result(&self) -> Option<&Value> {
        self.response()?.get("result")
    }

    pub(crate) fn error(&self) -> &Value {
        self.response().map_or(&Value::Null, |response| &response["error"])
    }

    pub(crate) fn require_error(&self, code: i64) -> Finding {
        self.require(self.error()["code"] == code)
    }
}

pub struct Exchange {
    pub sent: Value,
    pub reply: Reply,
}

pub struct Probe<'a> {
    pub link: &'a mut dyn Link,
    pub record: Vec<Exchange>,
    /// The result of `server/discover`.
    pub discovery: Value,
    requests_made: u64,
}

impl<'a> Probe<'a> {
    pub fn new(link: &'a mut dyn Link) -> Self {
        Self { link, record: Vec::new(), discovery: Value::Null, requests_made: 0 }
    }

    /// A request with all the `_meta` and headers that the revision asks for.
    pub fn request(&mut self, method: &str, mut params: Value) -> Outgoing {
        self.requests_made += 1;
        let mut headers = vec![(VERSION_HEADER, REVISION.to_owned()), (METHOD_HEADER, method.to_owned())];
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_graphic()) && !name.starts_with("=?");
            headers.push((NAME_HEADER, if is_plain { name.to_owned() } else { in_base64(name) }));
        }
        let client = json!({"name": "paddock-conform", "version": env!("CARGO_PKG_VERSION")});
        params["_meta"] = json!({VERSION: REVISION, CAPABILITIES: {}, CLIENT_INFO: client});
        let message = json!({"jsonrpc": "2.0", "id": self.requests_made, "method": method, "params": params});
        Outgoing { message, headers, awaited: Awaited::Response }
    }

    /// The one request that every server must answer.
    pub fn discover_request(&mut self) -> Outgoing {
        self.request("server/discover", json!({}))
    }

    pub fn send(&mut self, outgoing: Outgoing) -> Result<Reply, LinkError> {
        let reply = self.link.exchange(&outgoing)?;
        self.record.push(Exchange { sent: outgoing.message, reply: reply.clone() });
        Ok(reply)
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Reply, LinkError> {
        let outgoing = self.request(method, params);
        self.send(outgoing)
    }

    pub fn declares(&self, capability: &str) -> bool {
        self.discovery["capabilities"][capability].is_object()
    }

    pub fn needs(&self, capability: &str) -> Finding {
        let skipped = || Miss::Skipped(format!("the server does not declare {capability}"));
        self.declares(capability).then_some(()).ok_or_else(skipped)
    }

    /// The entries under `member` on every page of a list.
    pub fn list(&mut self, method: &str, member: &str) -> Finding<Vec<Value>> {
        self.needs(method.split('/').next().unwrap_or_default())?;
        let (mut entries, mut params) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let reply = self.ask(method, params.clone())?;
            let page = reply.result().unwrap_or(&Value::Null);
            require(page[member].is_array(), || format!("{method} gave {}", reply.described()))?;
            entries.extend(page[member].as_array().into_iter().flatten().cloned());
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(entries) };
            require(params["cursor"] != cursor, || {
                format!("{method} gave back the cursor that it was sent")
            })?;
            params = json!({ "cursor": cursor });
        }
        Err(Miss::Broken(format!("{method} had not ended after {MOST_PAGES} pages")))
    }

    /// For a check that builds on a list. If the list is broken, its own check says so.
    pub fn listed(&mut self, method: &str, member: &str) -> Finding<Vec<Value>> {
        self.list(method, member).map_err(|miss| match miss {
            Miss::Broken(_) => Miss::Skipped(format!("{method} failed")),
            skipped => skipped,
        })
    }
}
