//! A faulty message gets the right error, under its id where there is one, and the connection goes on.

use paddock_protocol::{MAX_MESSAGE_BYTES, MAX_NESTING};
use serde_json::{Value, json};

use crate::client::*;

#[test]
fn each_fault_has_its_code() {
    let cases: [(&[u8], i32, Value); 14] = [
        (b"hello", -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","id":1,"method":"#, -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping"} x"#, -32700, Value::Null),
        (b"[1,", -32700, Value::Null),
        (b"{\"jsonrpc\":\"2.0\",\"method\":\"caf\xe9\", \"id\" : \"a,b}\"}", -32700, json!("a,b}")),
        (b"17", -32600, Value::Null),
        (br#"{"jsonrpc":"1.0","id":2,"method":"ping"}"#, -32600, json!(2)),
        (br#"{"jsonrpc":"2.0","id":3}"#, -32600, json!(3)),
        (br#"{"jsonrpc":"2.0","id":4,"method":7}"#, -32600, json!(4)),
        (br#"{"jsonrpc":"2.0","id":5,"method":"ping","method":"ping"}"#, -32600, json!(5)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":6,"method":"ping","params":[]}"#, -32602, json!(6)),
    ];
    let mut client = Client::new();
    for (line, code, id) in cases {
        let reply = client.ask_bytes(line);
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{}", line.escape_ascii());
    }
    assert_eq!(text(&client.ask(echo(1, "alive"))), "alive");
}

#[test]
fn an_unreadable_id_is_null_until_the_schema_forbids_it() {
    assert_eq!(Client::initialized("2025-06-18").ask_bytes("x").get("id"), Some(&Value::Null));
    assert_eq!(Client::initialized("2025-11-25").ask_bytes("x").get("id"), None);
    assert_eq!(Client::new().ask_bytes("x").get("id"), None);
}

#[test]
fn notifications_and_responses_are_never_answered() {
    let mut client = Client::new();
    client.send([
        json!({"jsonrpc": "2.0", "method": "no/such"}),
        json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "echo"}}),
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 4}),
        cancel(99),
        json!({"jsonrpc": "2.0", "id": 1, "result": null}),
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "no"}}),
    ]);
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn a_malformed_call_is_invalid_params() {
    let mut client = Client::new();
    let long_name = "é".repeat(10_000);
    for params in
        [json!({}), json!({"name": 1}), json!({"name": "echo", "arguments": []}), json!({"name": long_name})]
    {
        let reply = client.ask(modern(1, "tools/call", params));
        assert_eq!(reply["error"]["code"], -32602);
        assert!(reply.to_string().len() < 300, "{reply}");
    }
    let null_arguments = modern(1, "tools/call", json!({"name": "echo", "arguments": null}));
    assert_eq!(text(&client.ask(null_arguments)), "nothing");
}

#[test]
fn escaped_names_are_understood() {
    let line = echo(1, "hi").to_string().replace('/', r"\/").replace("echo", r"\u0065cho");
    assert_eq!(text(&Client::new().ask_bytes(line)), "hi");
}

#[test]
fn a_panic_is_an_internal_error_without_its_details() {
    let mut client = Client::new();
    let reply = client.ask(call(1, "panic"));
    assert_eq!(reply["error"]["code"], -32603);
    assert!(!reply.to_string().contains("private"));
    assert_eq!(text(&client.ask(echo(2, "alive"))), "alive");
}

#[test]
fn length_is_limited_exactly() {
    let ping = |length: usize| {
        let (start, end) = (r#"{"jsonrpc":"2.0","method":"ping","params":{"id":0,"pad":""#, r#""},"id":7}"#);
        [start, &"x".repeat(length - start.len() - end.len()), end].concat()
    };
    let mut client = Client::new();
    assert_eq!(client.ask_bytes(ping(MAX_MESSAGE_BYTES) + "\r")["result"], json!({}));
    for length in [MAX_MESSAGE_BYTES + 1, MAX_MESSAGE_BYTES + 8, 2 * MAX_MESSAGE_BYTES + 100] {
        let reply = client.ask_bytes(ping(length));
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(-32600), &json!(7)));
    }
    assert_eq!(text(&client.ask(echo(1, "alive"))), "alive");
}

#[test]
fn nesting_is_limited_exactly() {
    let ping = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 2), "]".repeat(depth - 2));
        format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{{"a":{open}{close},"b":[]}},"id":7}}"#)
    };
    let mut client = Client::new();
    assert_eq!(client.ask_bytes(ping(MAX_NESTING))["result"], json!({}));
    for depth in [MAX_NESTING + 1, 200_000] {
        let reply = client.ask_bytes(ping(depth));
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(-32600), &json!(7)));
    }
    let brackets = "\\\"[{".repeat(500);
    assert_eq!(text(&client.ask(echo(1, &brackets))), brackets, "brackets in a string are not nesting");
}
