//! `elicitation/create`, and the call that waits for it.

use std::time::Duration;

use paddock_protocol::MAX_WAITING_CALLS;
use serde_json::{Value, json};

use crate::host::{Host, KEY, all_but_yes, shipment, text, yes};

fn opened(mut host: Host, revision: &str, capabilities: Value) -> Host {
    let params = json!({"protocolVersion": revision, "capabilities": capabilities});
    host.exchange(json!({"id": 0, "method": "initialize", "params": params}));
    host
}

fn able() -> Host {
    opened(Host::new(), "2025-11-25", json!({"elicitation": {}}))
}

fn call(host: &mut Host, id: usize, params: Value) -> Value {
    host.exchange(json!({"id": id, "method": "tools/call", "params": params}))
}

#[track_caller]
fn answer(asked: &Value, result: Value) -> Value {
    assert_eq!(asked["method"], "elicitation/create", "{asked}");
    json!({"id": asked["id"], "result": result})
}

#[test]
fn a_yes_runs_the_call_again_and_only_once() {
    for revision in ["2025-06-18", "2025-11-25"] {
        let mut host = opened(Host::new(), revision, json!({"elicitation": {}}));
        let asked = call(&mut host, 5, shipment(1));
        assert_eq!(asked["params"]["message"], "Ship parcel 1 to Oslo?");
        assert_eq!(host.shipped(), 0);
        let response = host.exchange(answer(&asked, yes()));
        assert_eq!((&response["id"], text(&response)), (&json!(5), "shipped"));
        host.send(answer(&asked, yes()));
        assert_eq!((host.finish(), host.shipped()), (vec![], 1));
    }
}

#[test]
fn all_but_yes_is_a_refusal_and_an_error_cannot_ask() {
    let mut host = able();
    for result in all_but_yes() {
        let asked = call(&mut host, 1, shipment(1));
        assert_eq!(text(&host.exchange(answer(&asked, result))), "confirmation_declined: refused");
    }
    let asked = call(&mut host, 1, shipment(1));
    let error = json!({"id": asked["id"], "error": {"code": -32601, "message": "no"}});
    assert_eq!(text(&host.exchange(error)), "confirmation_required: cannot ask");
    assert_eq!(host.shipped(), 0);
}

#[test]
fn a_changed_proposal_asks_again() {
    let mut host = able();
    let first = call(&mut host, 1, shipment(1));
    host.change_stock();
    let second = host.exchange(answer(&first, yes()));
    assert_ne!(first["id"], second["id"]);
    assert_eq!(host.shipped(), 0);
    assert_eq!(text(&host.exchange(answer(&second, yes()))), "shipped");
}

#[test]
fn a_client_or_revision_without_elicitation_is_not_asked() {
    for (revision, capabilities) in [("2025-11-25", json!({})), ("2025-03-26", json!({"elicitation": {}}))] {
        let mut host = opened(Host::new(), revision, capabilities);
        assert_eq!(text(&call(&mut host, 1, shipment(1))), "confirmation_required: cannot ask");
    }
}

#[test]
fn cancelling_withdraws_the_question_and_a_late_yes_does_nothing() {
    let mut host = able();
    let asked = call(&mut host, 1, shipment(1));
    let withdrawn = host.exchange(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(withdrawn["method"], "notifications/cancelled");
    assert_eq!(withdrawn["params"]["requestId"], asked["id"]);
    host.send(answer(&asked, yes()));
    assert_eq!((host.finish(), host.shipped()), (vec![], 0));
}

#[test]
fn waiting_calls_hold_no_worker_are_bounded_and_fail_when_the_input_ends() {
    let mut host = able();
    let asked: Vec<_> = (0..MAX_WAITING_CALLS).map(|id| call(&mut host, id, shipment(1))).collect();
    assert_eq!(text(&call(&mut host, 100, shipment(0))), "shipped");
    assert_eq!(call(&mut host, 101, shipment(1))["error"]["code"], -32603);
    assert_eq!(host.exchange(answer(&asked[9], yes()))["id"], 9);
    let rest = host.finish();
    assert_eq!(rest.len(), MAX_WAITING_CALLS - 1);
    assert!(rest.iter().all(|response| response["error"]["code"] == -32603));
    assert_eq!(host.shipped(), 1);
}

#[test]
fn the_wait_does_not_count_towards_the_deadline() {
    let call_time = Duration::from_secs(1);
    let mut host = opened(Host::with(KEY, call_time), "2025-11-25", json!({"elicitation": {}}));
    let asked = call(&mut host, 1, shipment(1));
    std::thread::sleep(call_time);
    assert_eq!(text(&host.exchange(answer(&asked, yes()))), "shipped");
}

#[test]
fn progress_does_not_start_over() {
    let (mut host, mut params) = (able(), shipment(1));
    params["_meta"] = json!({"progressToken": "token"});
    assert_eq!(call(&mut host, 1, params)["method"], "notifications/progress");
    let asked = host.receive();
    assert_eq!(text(&host.exchange(answer(&asked, yes()))), "shipped");
}
