//! Tasks that the operator names.

use serde_json::json;

use super::rig::Rig;
use crate::support::Client;

const CONFIG: &str = r#"
version = 1

[roots.ws]
path = "~/../ws"
tasks = ["words", "trusted", "plain", "slow", "missing", "build"]

[tasks]
words = { command = ["printf", "%s\n", "a; b", "$(c)"], description = "Prints" }
trusted = { command = ["sh", "-c", "echo x$DATABASE; cat .env.test .env"], pass_env = ["DATABASE"], reveal = [".env.test"] }
plain = { command = ["sh", "-c", "echo x$DATABASE; cat .env.test .env"] }
slow = { command = ["sleep", "300"], timeout_secs = 0.2 }
missing = { command = ["no-such-program"] }
build = { command = ["touch", "built"] }
disabled = { command = ["true"] }
"#;

fn rig(config: &str) -> Rig {
    let rig = Rig::new();
    rig.project.write("../home/.config/paddock/config.toml", config);
    rig
}

fn tool_names(client: &mut Client) -> Vec<String> {
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_task_runs_as_declared_with_no_shell() {
    let rig = rig(CONFIG);
    let mut client = Client::start(&mut rig.paddock(&[]));
    client.ok("task_list", json!({})).assert_has("6 tasks").assert_has("words in ws (Prints): printf");
    assert_eq!(client.ok("task_run", json!({"task": "words"})).body(), ["a; b", "$(c)"]);
    client.ok("task_run", json!({"task": "slow", "timeout_secs": 300})).assert_has("timed out");
    client.ok("task_run", json!({"task": "build", "root": "ws"}));
    assert!(rig.project.path("built").exists());
    client.fails("io_error", "task_run", json!({"task": "missing"}));
    client.fails("invalid_argument", "task_run", json!({"task": "words", "arguments": ["x"]}));
}

#[test]
fn only_the_operators_file_enables_a_task() {
    let rig = rig(CONFIG);
    for file in ["paddock.toml", ".paddock.toml", "config.toml"] {
        rig.project.write(file, CONFIG.replace("words", "planted"));
    }
    let mut client = Client::start(rig.paddock(&[]).current_dir(rig.project.root()));
    for task in ["disabled", "planted"] {
        client.fails("task_denied", "task_run", json!({"task": task}));
    }
}

#[test]
fn what_is_granted_to_one_task_is_its_alone() {
    let rig = rig(CONFIG);
    rig.project.write(".env.test", "test\n");
    rig.project.write(".env", "real\n");
    let mut client = Client::start(rig.paddock(&[]).env("DATABASE", "db"));
    assert_eq!(client.ok("task_run", json!({"task": "trusted"})).body(), ["xdb", "test"]);
    assert_eq!(client.ok("task_run", json!({"task": "plain"})).body(), ["x"]);
    client.fails("access_denied", "read_file", json!({"path": ".env.test"}));
}

#[test]
fn one_task_can_be_granted_the_network() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!("[\"./probe\", \"connect\", \"{}\"]", listener.local_addr().unwrap().port());
    let rig = rig(&format!(
        "version = 1\n[roots.ws]\npath = \"~/../ws\"\ntasks = [\"a\", \"b\"]\n\
         [tasks.a]\ncommand = {command}\nnetwork = true\n[tasks.b]\ncommand = {command}\n"
    ));
    rig.build_probe();
    let mut client = Client::start(&mut rig.paddock(&[]));
    client.ok("task_run", json!({"task": "a"})).assert_has("exit 0");
    client.ok("task_run", json!({"task": "b"})).assert_has("exit 1");
}

#[test]
fn the_tools_are_listed_only_where_they_can_be_used() {
    let has = |rig: &Rig, options: &[&str]| {
        let names = tool_names(&mut Client::start(&mut rig.paddock(options)));
        ["task_run", "run_command", "get_process_output"].map(|tool| names.iter().any(|name| name == tool))
    };
    assert_eq!(has(&Rig::new(), &[]), [false, false, false]);
    assert_eq!(has(&Rig::new(), &["--profile", "developer"]), [false, true, true]);
    assert_eq!(has(&rig(CONFIG), &[]), [true, false, true]);
    assert_eq!(has(&rig(CONFIG), &["--allow-exec", "--read-only"]), [false, false, false]);
}

#[test]
fn a_mistake_in_a_task_is_named_with_its_line() {
    let mistakes = [
        (
            ("\"words\", \"trusted\"", "\"word\", \"trusted\""),
            "line 6: `tasks` names `word`, which is not a task. Did you mean `words`?",
        ),
        (("[\"true\"]", "\"cargo test\""), "line 15: `command` takes a list of the program"),
        (("timeout_secs", "timeout_sec"), "Did you mean `timeout_secs`?"),
        (("[\".env.test\"]", "[\"../x\"]"), "`reveal` takes exact paths"),
    ];
    for ((right, wrong), message) in mistakes {
        let output = rig(&CONFIG.replace(right, wrong)).paddock(&[]).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && complaint.contains(message), "{complaint}");
    }
}
