use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use paddock_protocol::{Annotations, HttpOptions, Load, ToolListing};
use serde_json::{Value, json};

use super::{Answer, Site, mirroring};
use crate::client::{VERSION, call, cancel, echo, initialize, modern, request, text};
use crate::service::{TestService, wait_until};

fn earlier(id: u64, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool}))
}

#[test]
fn a_modern_call_has_one_plain_reply_and_no_session() {
    let site = Site::new(|_| {});
    let answer = site.post(&(mirroring(&echo(1, "")) + "Mcp-Session-Id: stale\r\n"), &echo(1, "hi"));
    assert_eq!(
        (answer.status, answer.header("mcp-session-id"), answer.header("x-request-id").len()),
        (200, "", 16)
    );
    assert_eq!(text(&answer.json()), "hi");
}

#[test]
fn faults_have_the_statuses_that_the_specification_gives_them() {
    let (site, message) = (Site::new(|_| {}), echo(1, "hi"));
    let headers = mirroring(&message);
    let repeated = headers.clone() + "Mcp-Name: hold\r\n";
    let changes =
        [("echo", "hold"), ("tools/call", "ping"), ("2026-07-28", "2025-11-25"), ("echo", "=?base64?!?=")];
    let renames = ["Mcp-Name", "Mcp-Method", "MCP-Protocol"].map(|name| (name, "Other"));
    for wrong in changes.iter().chain(&renames).map(|(old, new)| headers.replace(old, new)).chain([repeated])
    {
        assert_eq!(site.post(&wrong, &message).outcome(), (400, json!(-32020)), "{wrong}");
    }
    assert_eq!(site.post(&headers.replace("echo", "=?base64?ZWNobw==?="), &message).status, 200);

    let mut future = message.clone();
    future["params"]["_meta"][VERSION] = json!("2099-01-01");
    assert_eq!(
        site.post(&headers.replace("2026-07-28", "2099-01-01"), &future).outcome(),
        (400, json!(-32022))
    );
    assert_eq!(site.post(&headers, &earlier(1, "echo")).outcome(), (400, json!(-32602)));
    assert_eq!(site.modern(&modern(1, "no/such", json!({}))).outcome(), (404, json!(-32601)));
    assert_eq!(site.modern(&call(1, "no_such")).outcome(), (200, json!(-32602)));
    assert_eq!(site.modern(&call(1, "panic")).outcome(), (200, json!(-32603)));
    for body in ["{", ""] {
        assert_eq!(Answer::on(site.begin("POST /mcp", "", body)).outcome(), (400, json!(-32700)));
    }
    assert_eq!(site.post(&(headers + "Accept: text/html\r\n"), &message).status, 406);
    let plain =
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\n{}";
    assert_eq!(Answer::on(site.dial(plain)).status, 415);
    for (line, status) in [("GET /mcp", 405), ("PUT /mcp", 405), ("POST /sse", 405), ("GET /other", 404)] {
        assert_eq!(Answer::on(site.begin(line, "", "")).status, status, "{line}");
    }
}

#[test]
fn an_argument_that_the_schema_mirrors_must_match_its_header() {
    let schema = json!({"properties": {"at": {"properties": {"zone": {"x-mcp-header": "Zone"}}}}});
    let hints = Annotations { read_only: true, destructive: false, idempotent: true, open_world: false };
    let mut service = TestService::new();
    service.tools = vec![ToolListing::new("echo", "", &schema, None, hints).with_load(Load::Instant)];
    let site = Site::of(Arc::default(), service, HttpOptions::default());
    for (zone, header, status) in [
        (json!("north"), "Mcp-Param-Zone: north\r\n", 200),
        (json!(42), "Mcp-Param-Zone: 42.0\r\n", 200),
        (json!(null), "", 200),
        (json!("north"), "Mcp-Param-Zone: south\r\n", 400),
        (json!(true), "Mcp-Param-Zone: false\r\n", 400),
        (json!("north"), "", 400),
    ] {
        let message = modern(1, "tools/call", json!({"name": "echo", "arguments": {"at": {"zone": zone}}}));
        assert_eq!(site.post(&(mirroring(&message) + header), &message).status, status, "{zone} {header}");
    }
}

#[test]
fn progress_comes_on_a_stream_if_the_client_takes_one() {
    let (site, mut message) = (Site::new(|_| {}), call(1, "count"));
    message["params"]["_meta"]["progressToken"] = json!("p");
    let mut answer = site.modern(&message);
    let messages: Vec<_> = std::iter::from_fn(|| answer.message()).collect();
    assert_eq!(
        (&messages[0]["params"]["progressToken"], &messages[messages.len() - 1]["id"]),
        (&json!("p"), &json!(1))
    );
    assert_eq!(site.post(&(mirroring(&message) + "Accept: application/json\r\n"), &message).json()["id"], 1);
}

#[test]
fn a_modern_client_cancels_by_hanging_up_and_an_earlier_one_by_saying_so() {
    let site = Site::new(|_| {});
    let session = site.session("2025-11-25");
    let streams = [
        site.begin_post(&mirroring(&call(1, "hold")), &call(1, "hold")),
        site.begin_post(&session, &earlier(7, "hold")),
    ];
    site.holds.wait_for_started(2);
    drop(streams);
    wait_until("a call is cancelled", || site.holds.cancelled.load(SeqCst) == 1);
    assert_eq!(site.post(&session, &earlier(8, "echo")).status, 200);
    assert_eq!(site.holds.cancelled.load(SeqCst), 1);
    assert_eq!(site.post(&session, &cancel(7)).status, 202);
    wait_until("both are cancelled", || site.holds.cancelled.load(SeqCst) == 2);
}

#[test]
fn a_session_is_its_principals_until_it_is_deleted() {
    let site = Site::new(|_| {});
    let session = site.session("2025-06-18");
    let as_bob = format!("{session}Bob: yes\r\n");
    assert_eq!(site.post(&as_bob, &earlier(1, "echo")).status, 404);
    assert_eq!(Answer::on(site.begin("DELETE /mcp", &as_bob, "")).status, 404);
    assert_eq!(site.post("", &earlier(1, "echo")).status, 400);
    assert_eq!(
        site.post(&format!("{session}MCP-Protocol-Version: 1999\r\n"), &earlier(1, "echo")).status,
        400
    );
    assert_eq!(site.post(&session, &request(1, "no/such", json!({}))).outcome(), (200, json!(-32601)));

    let mut standing = Answer::on(site.begin("GET /mcp", &session, ""));
    assert_eq!(standing.header("content-type"), "text/event-stream");
    assert_eq!(Answer::on(site.begin("DELETE /mcp", &session, "")).status, 200);
    assert_eq!((standing.message(), site.post(&session, &earlier(1, "echo")).status), (None, 404));
}

#[test]
fn a_batch_is_answered_as_one_in_the_revision_that_has_them() {
    let site = Site::new(|_| {});
    let batch = json!([earlier(1, "echo"), cancel(9), request(2, "ping", json!({})), earlier(3, "list")]);
    let replies = site.post(&site.session("2025-03-26"), &batch).json();
    assert_eq!(crate::client::sorted_ids(replies.as_array().unwrap()), [1, 2, 3]);
    assert_eq!(site.post(&site.session("2025-06-18"), &batch).status, 400);
}

#[test]
fn http_with_sse_replies_on_its_stream_and_ends_with_it() {
    let site = Site::new(|options| options.path_prefix = "/under".to_owned());
    let mut stream = Answer::on(site.begin("GET /sse", "", ""));
    let address = stream.next("data: ").unwrap();
    assert!(address.starts_with("/under/messages?"), "{address}");
    let post = |headers, message: Value| {
        Answer::on(site.begin(&format!("POST {address}"), headers, &message.to_string())).status
    };
    assert_eq!(post("", initialize("2024-11-05")), 202);
    assert_eq!(stream.message().unwrap()["result"]["protocolVersion"], "2024-11-05");
    assert_eq!(
        [post("", earlier(2, "hold")), post("", earlier(3, "echo")), post("Bob: 1\r\n", earlier(4, "echo"))],
        [202, 202, 404]
    );
    assert_eq!(stream.message().unwrap()["id"], 3);
    site.holds.wait_for_started(1);
    drop(stream);
    wait_until("the call is cancelled", || site.holds.cancelled.load(SeqCst) == 1);
    assert_eq!(post("", earlier(5, "echo")), 404);
}
