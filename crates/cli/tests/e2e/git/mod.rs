//! The git tools, on real repositories.

mod hardening;
mod history;
mod secrets;
mod status;

use serde_json::{Value, json};

use crate::support::{Answer, Client};

/// One call of each tool. `file` is tracked.
fn every_tool(file: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("git_status", json!({})),
        ("git_branches", json!({})),
        ("git_branches", json!({"tags": true})),
        ("git_log", json!({})),
        ("git_log", json!({"path": file, "text": "o"})),
        ("git_diff", json!({})),
        ("git_diff", json!({"staged": true})),
        ("git_diff", json!({"base": "HEAD~1", "stat": true})),
        ("git_diff", json!({"base": "HEAD~1..HEAD"})),
        ("git_show", json!({"revision": "HEAD"})),
        ("git_show", json!({"revision": "HEAD", "path": file})),
        ("git_blame", json!({"path": file})),
        ("git_blame", json!({"path": file, "revision": "HEAD"})),
    ]
}

fn all_pages(client: &mut Client, tool: &str, arguments: Value) -> Vec<Answer> {
    let first = client.ok(tool, arguments);
    let pages: Vec<_> = std::iter::successors(Some(first), |page| client.follow(page)).collect();
    pages.iter().for_each(|page| _ = page.assert_lacks("cut at the result limit"));
    pages
}

fn numbered_lines(word: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{word} number {number}\n")).collect()
}

/// Long enough for the stamps of git's files to be trusted, so that what the next call learns is kept.
fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(40));
}
