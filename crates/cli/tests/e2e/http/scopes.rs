//! What a token's scopes leave of the server, and what principals keep apart.

use serde_json::json;

use super::{Site, json_of, token};
use crate::support::Project;

const PROFILES: [&str; 2] = ["--profile", "workspace_write,safe"];

#[test]
fn scopes_narrow_tools_instructions_prompts_resources_and_steps() {
    let project = Project::with(&[("a.txt", "the content")]);
    let (narrow, reader) =
        (token(&project, "ada", "edit:execute_pipeline,utility:echo"), token(&project, "bob", "read"));
    let site = Site::new(&project, &PROFILES);
    let result = |token: &str, method: &str| json_of(site.request(token, method, json!({})))["result"].take();

    let tools = result(&narrow, "tools/list");
    let names: Vec<_> = tools["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["execute_pipeline", "echo"]);
    assert_eq!(site.call(&narrow, "echo", json!({"text": "hi"})), "hi");
    let read = json!({"path": "a.txt"});
    let steps = json!({"steps": [{"tool": "read_file", "arguments": read}]});
    for text in [site.call(&narrow, "read_file", read.clone()), site.call(&narrow, "execute_pipeline", steps)]
    {
        assert!(text.contains("outside this token's scopes") && !text.contains("the content"), "{text}");
    }

    let [to_narrow, to_reader] = [&narrow, &reader].map(|token| result(token, "server/discover"));
    assert_eq!(to_narrow["capabilities"], json!({"tools": {}}));
    assert!(!to_narrow.to_string().contains("search_text") && to_reader.to_string().contains("search_text"));
    assert!(!to_reader.to_string().contains("edit_files"));
    let uri = "workspace:///ws/a.txt";
    let completing = json!({"ref": {"type": "ref/prompt", "name": "review_file"}, "argument": {"name": "rootId", "value": ""}});
    for (method, params) in [
        ("prompts/list", json!({})),
        ("resources/read", json!({"uri": uri})),
        ("completion/complete", completing),
    ] {
        assert_eq!(
            [&narrow, &reader].map(|token| site.request(token, method, params.clone()).status),
            [404, 200],
            "{method}"
        );
    }
    let listening = site.request(
        &narrow,
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": [uri]}}),
    );
    assert_eq!(super::messages(listening).next().unwrap()["params"]["notifications"], json!({}));
}

#[test]
fn key_value_data_is_a_principals_own_and_each_half_has_a_scope() {
    let project = Project::new();
    let [writer, reader, other] = [("ada", "kv:write"), ("ada", "kv:read"), ("bob", "utility")]
        .map(|(name, scopes)| token(&project, name, scopes));
    let site = Site::new(&project, &PROFILES);
    let set = json!({"action": "set", "key": "k", "value": "kept"});
    let [get, list, delete] = ["get", "list", "delete"].map(|action| json!({"action": action, "key": "k"}));
    assert_eq!(site.call(&writer, "kv_store", set.clone()), "stored k");
    for (token, arguments) in [(&writer, get.clone()), (&writer, list), (&reader, set), (&reader, delete)] {
        assert!(site.call(token, "kv_store", arguments).starts_with("access_denied: "));
    }
    assert!(site.call(&reader, "kv_store", get.clone()).contains("kept"));
    assert_eq!(site.call(&other, "kv_store", get), "no key k");
}

#[test]
fn undo_takes_back_the_callers_own_change() {
    let project = Project::new();
    let (ada, bob, site) =
        (token(&project, "ada", "all"), token(&project, "bob", "all"), Site::new(&project, &PROFILES));
    site.call(&ada, "write_file", json!({"path": "ada.txt", "content": "a"}));
    site.call(&bob, "write_file", json!({"path": "bob.txt", "content": "b"}));
    assert!(site.call(&ada, "undo", json!({})).starts_with("change "));
    assert_eq!(["ada.txt", "bob.txt"].map(|name| project.path(name).exists()), [false, true]);
}
