//! What each revision is sent, and how a request's revision is chosen.

use paddock_protocol::{Options, Revision};
use serde_json::{Value, json};

use crate::client::*;
use crate::service::TOOLS;

const ALL: [&str; 5] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[test]
fn discovery_needs_no_handshake() {
    let expected = json!({"jsonrpc": "2.0", "id": "d", "result": {
        "resultType": "complete",
        "_meta": {"io.modelcontextprotocol/serverInfo": {"name": "test", "version": "1.2"}},
        "supportedVersions": ALL,
        "capabilities": {"tools": {}},
        "instructions": "Hello, Ada.",
        "ttlMs": 60000,
        "cacheScope": "private",
    }});
    assert_eq!(Client::new().ask(modern("d", "server/discover", json!({}))), expected);
}

#[test]
fn initialize_offers_the_newest_handshake_revision_for_any_other() {
    let expected = json!({
        "protocolVersion": "2025-11-25",
        "serverInfo": {"name": "test", "version": "1.2"},
        "capabilities": {"tools": {}},
        "instructions": "Hello, Ada.",
    });
    for requested in ["2026-07-28", "1999-01-01"] {
        assert_eq!(Client::new().ask(initialize(requested))["result"], expected);
    }
    assert_eq!(Client::new().ask(request(1, "initialize", json!({})))["error"]["code"], -32602);
}

#[test]
fn the_era_is_chosen_for_each_request() {
    let mut client = Client::new();
    let legacy = request(1, "tools/call", json!({"name": "echo"}));
    client.ask(modern(1, "server/discover", json!({})));
    assert_eq!(client.ask(legacy.clone())["error"]["code"], -32602, "discovery must leave no state");

    let handshake = modern(2, "initialize", initialize("2025-06-18")["params"].clone());
    assert_eq!(client.ask(handshake)["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(client.ask(call(3, "echo"))["result"]["resultType"], "complete");
    assert_eq!(client.ask(legacy)["result"], json!({"content": [{"type": "text", "text": "nothing"}]}));
}

#[test]
fn meta_is_checked() {
    let mut client = Client::new();
    let mut error = |meta| client.ask(request(1, "tools/list", json!({"_meta": meta})))["error"].take();
    for meta in [
        json!({VERSION: "2026-07-28"}),
        json!({VERSION: "2026-07-28", CAPABILITIES: []}),
        json!({VERSION: 2026, CAPABILITIES: {}}),
        json!({CAPABILITIES: {}}),
        json!(["2026-07-28", {}, null]),
    ] {
        assert_eq!(error(meta.clone())["code"], -32602, "{meta}");
    }
    let unknown = error(json!({VERSION: "1900-01-01", CAPABILITIES: {}}));
    assert_eq!(unknown["code"], -32022);
    assert_eq!(unknown["data"], json!({"supported": ALL, "requested": "1900-01-01"}));
}

#[test]
fn a_modern_only_server_names_what_it_serves() {
    let mut client = Client::with(Options { modern_only: true, ..Options::default() });
    let older_meta = request(1, "tools/list", json!({"_meta": {VERSION: "2025-11-25", CAPABILITIES: {}}}));
    for message in [initialize("2025-11-25"), older_meta] {
        let error = client.ask(message)["error"].take();
        assert_eq!(error["code"], -32022);
        assert_eq!(error["data"], json!({"supported": ["2026-07-28"], "requested": "2025-11-25"}));
        assert!(error["message"].as_str().unwrap().contains("2026-07-28"));
    }
    assert_eq!(client.ask(request(1, "ping", json!({})))["error"]["code"], -32602);
    assert_eq!(text(&client.ask(echo(2, "hi"))), "hi");
}

#[test]
fn ping_and_initialize_are_gone_from_the_modern_era() {
    let mut client = Client::new();
    assert_eq!(client.ask(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}))["result"], json!({}));
    for method in ["ping", "initialize", "no/such"] {
        assert_eq!(client.ask(modern(1, method, json!({})))["error"]["code"], -32601, "{method}");
    }
}

#[test]
fn each_revision_gets_only_what_it_can_carry() {
    for revision in Revision::ALL {
        let name = revision.as_str();
        let mut client = if revision.is_modern() { Client::new() } else { Client::initialized(name) };
        let mut ask = |method, params| {
            let build = if revision.is_modern() { modern } else { request };
            client.ask(build(1, method, params))["result"].take()
        };
        let listed = ask("tools/list", json!({}));
        let picture = ask("tools/call", json!({"name": "picture"}));
        let list = ask("tools/call", json!({"name": "list"}));
        let since =
            |first: &str, value: &Value| assert_eq!(!value.is_null(), name >= first, "{name}: {value}");

        since("2025-03-26", &listed["tools"][0]["annotations"]);
        since("2025-06-18", &listed["tools"][3]["outputSchema"]);
        since("2025-06-18", &picture["structuredContent"]);
        since("2026-07-28", &listed["tools"][4]["outputSchema"]);
        since("2026-07-28", &list["structuredContent"]);
        for member in [&listed["ttlMs"], &listed["cacheScope"], &listed["resultType"], &picture["_meta"]] {
            since("2026-07-28", member);
        }
        assert_eq!(
            picture["content"][1],
            json!({"type": "image", "mimeType": "image/png", "data": "AP8QBw=="})
        );
        assert_eq!(picture["isError"], true);
    }
}

#[test]
fn the_idempotent_hint_is_given_only_where_it_says_something() {
    let tools = Client::new().ask(modern(1, "tools/list", json!({})))["result"]["tools"].take();
    let expected = json!({
        "name": "echo",
        "description": "A \"tool\".",
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": true, "destructiveHint": false, "openWorldHint": false},
    });
    assert_eq!(tools[0], expected);
    assert_eq!(tools[1]["annotations"]["idempotentHint"], true);
    assert_eq!(
        tools[5]["annotations"],
        json!({"readOnlyHint": false, "destructiveHint": true, "openWorldHint": false})
    );
}

#[test]
fn pages_cover_every_tool_once_in_order() {
    for page_size in 1..=TOOLS.len() + 1 {
        let mut client = Client::with(Options { page_size, ..Options::default() });
        let (mut pages, mut cursor) = (Vec::new(), json!(""));
        while !cursor.is_null() {
            let mut page = client.ask(modern(1, "tools/list", json!({"cursor": cursor})))["result"].take();
            pages.push(page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect());
            cursor = page["nextCursor"].take();
        }
        assert_eq!(Value::Array(pages), json!(TOOLS.chunks(page_size).collect::<Vec<_>>()));
    }
    for cursor in [json!("no such page"), json!(2)] {
        assert_eq!(
            Client::new().ask(modern(1, "tools/list", json!({"cursor": cursor})))["error"]["code"],
            -32602
        );
    }
}
