//! The batches of 2025-03-26.

use paddock_protocol::MAX_BATCH_MESSAGES;
use serde_json::{Value, json};

use crate::client::*;

fn tool(id: u64, name: &str) -> Value {
    request(id, "tools/call", json!({"name": name}))
}

#[test]
fn a_batch_gets_one_array_with_a_reply_for_each_request() {
    let mut client = Client::initialized("2025-03-26");
    let reply =
        client.ask(json!([tool(1, "echo"), cancel(9), request(2, "ping", json!({})), 5, initialize("x")]));
    let replies = reply.as_array().unwrap();
    let by_id = |id: Value| replies.iter().find(|reply| reply["id"] == id).unwrap();
    assert_eq!(replies.len(), 4);
    assert_eq!(text(by_id(json!(1))), "nothing");
    assert_eq!(by_id(json!(2))["result"], json!({}));
    assert_eq!(by_id(Value::Null)["error"]["code"], -32600);
    assert_eq!(by_id(json!("init"))["error"]["code"], -32600);

    client.send([json!([cancel(9)])]);
    assert_eq!(client.finish(), [] as [Value; 0]);
}

#[test]
fn the_calls_of_a_batch_run_together_and_are_cancelled_singly() {
    let mut client = Client::initialized("2025-03-26");
    client.send([json!([tool(1, "hold"), tool(2, "hold"), tool(3, "hold")])]);
    client.server.holds.wait_for_started(3);
    client.send([cancel(2)]);
    assert_eq!(client.ask(tool(4, "echo"))["id"], 4);
    client.server.holds.release();
    assert_eq!(sorted_ids(client.receive().as_array().unwrap()), [1, 3]);
}

#[test]
fn a_batch_is_neither_empty_nor_endless() {
    let mut client = Client::initialized("2025-03-26");
    let batch = |count| (0..count as u64).map(|id| tool(id, "echo")).collect();
    assert_eq!(client.ask(batch(0))["error"]["code"], -32600);
    assert_eq!(client.ask(batch(MAX_BATCH_MESSAGES + 1))["error"]["code"], -32600);
    assert_eq!(client.ask(batch(MAX_BATCH_MESSAGES)).as_array().unwrap().len(), MAX_BATCH_MESSAGES);
}

#[test]
fn later_revisions_have_no_batches() {
    for mut client in [Client::new(), Client::initialized("2025-06-18")] {
        assert_eq!(client.ask(json!([call(1, "echo")]))["error"]["code"], -32600);
    }
}

#[test]
fn the_replies_to_a_batch_are_bounded_together() {
    let calls = (0..20).map(|id| tool(id, "mebibyte"));
    let replies = Client::initialized("2025-03-26").ask(calls.collect());
    let replies = replies.as_array().unwrap();
    assert_eq!(sorted_ids(replies), Vec::from_iter(0..20));
    assert_eq!(replies.iter().filter(|reply| reply["error"]["code"] == -32603).count(), 4);
}
