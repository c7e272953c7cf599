//! The utility, diagnostic, admin and benchmark tools.

use serde_json::{Value, json};

use crate::support::{Client, Project, noise};

fn serve(project: &Project, options: &[&str]) -> Client {
    Client::start(project.paddock().args(["serve", "--structured-output"]).args(options))
}

fn structured(client: &mut Client, tool: &str, arguments: Value) -> Value {
    client.ok(tool, arguments).result["structuredContent"].take()
}

fn begin_counting(client: &mut Client, arguments: Value) -> u64 {
    client.begin("tools/call", json!({"name": "count_primes", "arguments": arguments}))
}

fn wait_for_pool(client: &mut Client, count: &str, expected: u64) {
    let is_so = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        structured(client, "worker_pool_stats", json!({}))[count] == expected
    });
    assert!(is_so, "{count} never became {expected}");
}

#[test]
fn each_profile_has_its_tools() {
    let project = Project::new();
    let diagnostics = "server_metrics system_stats cache_stats worker_pool_stats";
    for (profile, expected) in [
        ("network", "fetch_url url_metadata"),
        ("diagnostics", diagnostics),
        ("admin", &format!("{diagnostics} reset_cache reset_metrics")),
        ("benchmark", "count_primes"),
    ] {
        let list = serve(&project, &["--profile", profile]).request("tools/list", json!({}));
        let names =
            list["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
        assert_eq!(Vec::from_iter(names).join(" "), expected);
    }
}

/// From RFC 1321 and FIPS 180-4's examples.
#[test]
fn hashes_match_the_published_vectors() {
    let project = Project::new();
    let mut client = serve(&project, &[]);
    for (algorithm, digest) in [
        (json!("md5"), "md5 900150983cd24fb0d6963f7d28e17f72"),
        (json!("sha1"), "sha1 a9993e364706816aba3e25717850c26c9cd0d89d"),
        (json!(null), "sha256 ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (
            json!("sha512"),
            "sha512 ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a8",
        ),
    ] {
        client.ok("hash_text", json!({"text": "abc", "algorithm": algorithm})).assert_has(digest);
    }
    client
        .ok("hash_text", json!({"text": "a".repeat(1_000_000)}))
        .assert_has("cdc76e5c9914fb9281a1c7e284d73e67");
}

#[test]
fn time_follows_the_zone_database_and_uuids_their_version() {
    let project = Project::new();
    let mut client = serve(&project, &[]);
    for (zone, offset) in [
        ("asia/kathmandu", "+05:45"),
        ("Pacific/Honolulu", "-10:00"),
        ("-03:30", "-03:30"),
        ("UTC", "+00:00"),
    ] {
        let time = structured(&mut client, "get_time", json!({"timezone": zone}));
        assert!(time["time"].as_str().unwrap().ends_with(offset), "{time}");
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        assert!(time["unix_secs"].as_u64().unwrap().abs_diff(now) < 600);
    }
    for zone in ["Mars/Olympus", "../../etc/passwd", "localtime", "UTC+2", ""] {
        client.fails("invalid_argument", "get_time", json!({"timezone": zone}));
    }
    for version in [4, 7] {
        let made = structured(&mut client, "uuid_generate", json!({"version": version, "count": 100}));
        let mut uuids: Vec<String> = serde_json::from_value(made["uuids"].clone()).unwrap();
        assert!(
            uuids.iter().all(|uuid| uuid[14..15] == version.to_string() && "89ab".contains(&uuid[19..20]))
        );
        assert_eq!(uuids.is_sorted(), version == 7);
        uuids.dedup();
        assert_eq!(uuids.len(), 100);
    }
    client.fails("invalid_argument", "uuid_generate", json!({"version": 5}));
}

#[test]
fn the_computing_tools_answer_in_a_line_or_two() {
    let project = Project::new();
    let mut client = serve(&project, &[]);
    assert_eq!(client.ok("math_eval", json!({"expression": "1/8 + 2^10"})).text, "1024.125");
    assert_eq!(client.ok("math_eval", json!({"expression": "10^9999"})).text.len(), 10_000);
    assert_eq!(
        client.ok("unit_convert", json!({"value": "100", "from": "F", "to": "C"})).text,
        "≈ 37.7777777777778 C"
    );
    let found = client.ok("regex_test", json!({"pattern": "(?<n>\\d+)(x)?", "text": "a 12"}));
    assert_eq!((found.summary(), found.body()), ("1 match", vec![r#"2..4: "12" n="12" 2=null"#]));
    client
        .ok("regex_test", json!({"pattern": "a", "text": "a".repeat(500)}))
        .assert_has("500 matches, the first 100 shown");
    let verdict =
        client.ok("json_validate", json!({"json": "[1]", "schema": r#"{"items": {"type": "string"}}"#}));
    assert_eq!(
        (verdict.summary(), verdict.body()),
        ("invalid: 1 problem", vec!["/0: want string, but got number"])
    );
    client
        .ok("text_summarize_stats", json!({"text": "Go on. Go!"}))
        .assert_has("3 words (2 unique), 2 sentences");
}

#[test]
fn a_password_reaches_no_reply_and_no_log() {
    let project = Project::new();
    let audit = project.top().join("audit.jsonl");
    let mut client = serve(&project, &["--log-level", "trace", "--audit-log", audit.to_str().unwrap()]);
    let password = noise(3, 24);
    client.ok("password_strength", json!({"password": "password1"})).assert_has("score 0 of 4");
    client.ok("password_strength", json!({"password": ""})).assert_has("score 0 of 4");
    client
        .ok("password_strength", json!({"password": password}))
        .assert_has("score 4 of 4")
        .assert_lacks(&password);
    let refusal =
        client.fails("too_large", "password_strength", json!({"password": password.repeat(44_000)}));
    let written = refusal + &client.log() + &std::fs::read_to_string(audit).unwrap();
    assert!(written.contains("password_strength") && !written.contains(&password));
}

#[test]
fn the_worst_inputs_are_refused_and_leave_no_worker_behind() {
    let project = Project::new();
    let mut client = serve(&project, &["--profile", "safe,diagnostics"]);
    client.fails("too_large", "math_eval", json!({"expression": "9^9^9^9"}));
    client.fails("too_large", "math_eval", json!({"expression": "99999999!"}));
    client.fails("invalid_argument", "json_validate", json!({"json": "1", "schema": r##"{"$ref": "#"}"##}));
    let doubling = r##"{"items": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]}}"##;
    client.fails(
        "too_large",
        "json_validate",
        json!({"json": "[".repeat(99) + &"]".repeat(99), "schema": doubling}),
    );
    client.ok("regex_test", json!({"pattern": "(a+)+b", "text": "a".repeat(1 << 20)})).assert_has("no match");
    client.ok("worker_pool_stats", json!({})).assert_has("0 of ").assert_has("submitted 5, completed 5,");
    assert!(!client.log().contains("panicked"));
}

#[test]
fn a_hundred_calls_for_one_key_compute_once() {
    let project = Project::new();
    let mut client = serve(&project, &["--profile", "benchmark,admin"]);
    let arguments = json!({"limit": 10_000_000, "cached": true});
    (0..100).for_each(|_| _ = begin_counting(&mut client, arguments.clone()));
    for _ in 0..100 {
        assert_eq!(client.receive()["result"]["structuredContent"]["count"], 664_579);
    }
    client.ok("worker_pool_stats", json!({})).assert_has("submitted 1,");
    let cache = structured(&mut client, "cache_stats", json!({}))["caches"][0].take();
    assert_eq!(
        (cache["misses"].as_u64(), cache["hits"].as_u64().unwrap() + cache["shared"].as_u64().unwrap()),
        (Some(1), 99)
    );

    assert_eq!(client.ok("reset_cache", json!({})).text, "dropped 1 entry");
    assert_eq!(client.ok("count_primes", arguments).text, "664579 primes up to 10000000");
}

#[test]
fn a_busy_pool_lets_other_calls_through_and_can_be_cancelled() {
    let project = Project::new();
    let options = ["--profile", "benchmark,diagnostics,safe", "--worker-count", "1", "--call-timeout", "600"];
    let mut client = serve(&project, &options);
    let calls =
        Vec::from_iter((0..33).map(|_| begin_counting(&mut client, json!({"limit": 10_000_000_000u64}))));
    wait_for_pool(&mut client, "queued", 32);
    client.fails("busy", "math_eval", json!({"expression": "1"}));
    client.ok("ping", json!({}));
    for id in calls {
        client.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
        );
    }
    wait_for_pool(&mut client, "cancelled", 33);

    let counting =
        json!({"name": "count_primes", "arguments": {"limit": 1_000_000}, "_meta": {"progressToken": "p"}});
    client.request("tools/call", counting);
    assert_eq!(client.notifications.last().unwrap()["params"]["progress"], 1_000_000);
}

#[test]
fn metrics_count_each_tool_until_they_are_reset() {
    let project = Project::new();
    let mut client = serve(&project, &["--profile", "safe,admin"]);
    (0..3).for_each(|_| _ = client.ok("echo", json!({"text": "a"})));
    client.fails("invalid_argument", "echo", json!({}));
    client.ok("server_metrics", json!({})).assert_has("echo: 4 calls, 1 error; µs p50 ");
    client.ok("reset_metrics", json!({})).assert_has("5 calls");
    client.ok("server_metrics", json!({})).assert_lacks("echo");
    let machine = structured(&mut client, "system_stats", json!({}));
    assert!(
        (1 << 20..machine["memory_bytes"].as_u64().unwrap())
            .contains(&machine["process_memory_bytes"].as_u64().unwrap())
    );
}
