//! The ways to reach a server. A link reports what came back, and neither judges nor mends it.

mod http;
mod lines;

use std::io;

pub use http::HttpLink;
pub use lines::{check_program, in_process};
use serde_json::Value;

/// The most that is read in reply to one message.
const MOST_REPLY_BYTES: u64 = 32 << 20;

pub trait Link {
    fn is_http(&self) -> bool;

    fn exchange(&mut self, outgoing: &Outgoing) -> Result<Reply, LinkError>;

    /// Closes the server's input, if it has one, and gives what it writes until its output ends.
    fn close(&mut self) -> Result<Reply, LinkError> {
        Ok(Reply::default())
    }
}

#[derive(Clone, Debug)]
pub struct Outgoing {
    /// A string is sent as it is, so that it need not be JSON.
    pub message: Value,
    /// Only HTTP sends them.
    pub headers: Vec<(&'static str, String)>,
    pub awaited: Awaited,
}

/// What ends an exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Response,
    /// The stream that it begins is then cancelled.
    FirstMessage,
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// Present over HTTP.
    pub status: Option<u16>,
    /// In lower case, without parameters.
    pub media_type: String,
    pub messages: Vec<Value>,
    /// Lines, events or a body that are not JSON-RPC.
    pub noise: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("no answer came in time")]
    TimedOut,
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl Outgoing {
    fn text(&self) -> String {
        self.message.as_str().map_or_else(|| self.message.to_string(), str::to_owned)
    }

    /// Replaces a header, or with `None` leaves it out.
    pub fn set_header(&mut self, name: &'static str, value: Option<&str>) {
        self.headers.retain(|(known, _)| *known != name);
        self.headers.extend(value.map(|value| (name, value.to_owned())));
    }
}

impl Reply {
    /// The result or error, if one came.
    pub fn response(&self) -> Option<&Value> {
        self.messages.last().filter(|message| message.get("method").is_none())
    }

    fn add(&mut self, bytes: &[u8]) {
        let is_message =
            |value: &Value| ["jsonrpc", "method", "result", "id"].iter().any(|key| value.get(key).is_some());
        match serde_json::from_slice(bytes).ok().filter(is_message) {
            Some(message) => self.messages.push(message),
            None if bytes.trim_ascii().is_empty() => {}
            None => self.noise.push(String::from_utf8_lossy(bytes.trim_ascii()).into_owned()),
        }
    }

    fn holds(&self, awaited: Awaited) -> bool {
        match awaited {
            Awaited::FirstMessage => !self.messages.is_empty(),
            Awaited::Response | Awaited::Nothing => self.response().is_some(),
        }
    }
}
