//! Any bytes on stdio, in reads of any size: each line out is a JSON-RPC response, each request is answered once
//! under its own id, even if it is not UTF-8, and the server is still in step for the line after.
#![no_main]

use std::io::{self, Cursor, Read, Write};
use std::sync::mpsc::{Sender, channel};

use bstr::ByteSlice;
use paddock_fuzz::service::{META, dispatcher};
use serde_json::Value;

const LAST: &str = "the last request";
const WORDS: &[&str] = &[
    r#"{"jsonrpc":"2.0","#,
    r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#,
    r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo","arguments":{"text":""#,
    r#""}},"id":"two"}"#,
    r#"{"jsonrpc":"2.0","id":3,"method":"tools/list","params":{"#,
    "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-03-26\",\"capabilities\":{},\"clientInfo\":{\"name\":\"\",\"version\":\"\"}}}\n",
    r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"#,
    r#"{"jsonrpc":"2.0","id":4,"result":{}}"#,
    META,
    r#""id":"#,
    r#""method":"#,
    r#""params":{"#,
    r#""cursor":"#,
    r#""_meta":{"progressToken":"#,
    r#""ping""#,
    r#""server/discover""#,
    "}}",
    "null",
    "1e999",
    "-0",
    r"\ud800",
    r#"\""#,
    "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
    "]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]",
    "\u{feff}",
    "\r\n",
    "\n",
];

struct Drip(Cursor<Vec<u8>>, usize);

impl Read for Drip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(self.1);
        self.0.read(&mut buffer[..most])
    }
}

struct Sink(Sender<Vec<u8>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The id of a line that serde takes for a request. A key that is repeated or escaped leaves it in doubt.
fn id_of_request(line: &[u8]) -> Option<Value> {
    let message: Value = serde_json::from_str(&line.to_str_lossy()).ok()?;
    let is_plain = line.find_iter(r#""id""#).count() == 1 && !line.contains_str(r"\u");
    let is_id = message["id"].as_u64().is_some()
        || message["id"].as_str().is_some_and(|id| id.is_ascii() && id.len() < 64);
    (is_plain && is_id && message["method"].is_string()).then(|| message["id"].clone())
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let mut sent = paddock_fuzz::spell(input.1, WORDS);
    sent.extend(format!("\n{{\"jsonrpc\":\"2.0\",\"id\":\"{LAST}\",\"method\":\"ping\"}}\n").bytes());
    let (sink, written) = channel();
    let drip = Drip(Cursor::new(sent.clone()), usize::from(input.0) + 1);
    paddock_protocol::serve_streams(dispatcher(), (), drip, Sink(sink)).unwrap();
    let written = String::from_utf8(written.try_iter().flatten().collect()).unwrap();
    let exchange = format!("{:?} gets {written:?}", sent.as_bstr());

    // An id may be any JSON number or string, and serde has no value for some of those.
    let (mut answered, mut is_readable) = (Vec::new(), true);
    for line in written.split_terminator('\n') {
        serde_json::from_str::<&serde_json::value::RawValue>(line).expect(&exchange);
        let Ok(reply) = serde_json::from_str::<Value>(line) else {
            is_readable = false;
            continue;
        };
        for reply in reply.as_array().map_or(std::slice::from_ref(&reply), Vec::as_slice) {
            let is_error = reply["error"]["code"].is_i64() && reply["error"]["message"].is_string();
            assert!(reply["jsonrpc"] == "2.0" && reply["result"].is_object() != is_error, "{exchange}");
            assert!(reply["error"]["code"] != -32603, "{exchange}");
        }
        answered.push(reply["id"].clone());
    }
    assert!(written.ends_with('\n') && answered.len() <= sent.lines().count(), "{exchange}");
    assert_eq!(answered.iter().filter(|id| **id == LAST).count(), 1, "{exchange}");
    if is_readable && !sent.contains_str("cancelled") {
        for id in sent.lines().filter_map(id_of_request) {
            let at = answered.iter().position(|answered| *answered == id);
            answered.swap_remove(at.unwrap_or_else(|| panic!("no reply to {id}: {exchange}")));
        }
    }
});
