use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only so that a hang fails instead of lasting for ever.
const PATIENCE: Duration = Duration::from_secs(120);

/// Speaks over the server's standard streams, in the current revision unless it is initialized.
pub struct Client {
    pub server: Child,
    messages: Receiver<Value>,
    log: std::fs::File,
    next_id: u64,
    is_initialized: bool,
    /// What arrived while a response was awaited.
    pub notifications: Vec<Value>,
}

pub struct Answer {
    pub text: String,
    pub result: Value,
}

impl Client {
    pub fn start(command: &mut Command) -> Self {
        let log = tempfile::tempfile().unwrap();
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone().unwrap())
            .spawn()
            .unwrap();
        let (lines, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| {
                sender.send(serde_json::from_str(&line).expect("stdout carries only messages"))
            })
        });
        Self { server, messages, log, next_id: 0, is_initialized: false, notifications: Vec::new() }
    }

    pub fn send(&mut self, message: &Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        self.messages
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|error| panic!("{error}; the log: {}", self.log()))
    }

    /// Goes over to an earlier revision, and gives the handshake's result.
    pub fn initialize(&mut self, revision: &str, capabilities: Value) -> Value {
        self.is_initialized = true;
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client});
        let mut response = self.request("initialize", params);
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        response["result"].take()
    }

    /// Sends a request without waiting, and gives its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.next_id += 1;
        if !self.is_initialized {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
            let capabilities = &mut params["_meta"]["io.modelcontextprotocol/clientCapabilities"];
            if capabilities.is_null() {
                *capabilities = json!({});
            }
        }
        self.send(&json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params}));
        self.next_id
    }

    /// The whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        loop {
            match self.receive() {
                response if response["id"] == id && response["method"].is_null() => return response,
                other => self.notifications.push(other),
            }
        }
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let mut response = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = response["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{response}"))
            .to_owned();
        Answer { text, result: response["result"].take() }
    }

    /// A call that must succeed.
    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Answer {
        let answer = self.call(tool, arguments);
        assert!(answer.result["isError"] != true, "{}", answer.text);
        answer
    }

    /// A call that must fail with `code`. Gives the message.
    #[track_caller]
    pub fn fails(&mut self, code: &str, tool: &str, arguments: Value) -> String {
        let answer = self.call(tool, arguments);
        assert!(
            answer.result["isError"] == true && answer.text.starts_with(&format!("{code}: ")),
            "{}",
            answer.text
        );
        answer.text
    }

    /// Makes the call on an answer's last line, if there is one.
    pub fn follow(&mut self, answer: &Answer) -> Option<Answer> {
        let (tool, arguments) = answer.text.lines().last()?.strip_prefix("Next: ")?.split_once(' ')?;
        Some(self.ok(tool, serde_json::from_str(arguments).unwrap()))
    }

    pub fn wait_for_index(&mut self) {
        let began = Instant::now();
        while self.ok("workspace_roots", json!({})).text.contains("index building") {
            assert!(began.elapsed() < PATIENCE, "the index never became ready");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// All that the server has written to standard error.
    pub fn log(&self) -> String {
        let mut text = String::new();
        (&self.log).rewind().and_then(|()| (&self.log).read_to_string(&mut text)).unwrap();
        text
    }
}

impl Drop for Client {
    /// Closes the connection, as a host does, and kills a server that does not take the hint.
    fn drop(&mut self) {
        self.server.stdin.take();
        while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Answer {
    pub fn summary(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// The lines inside the fence.
    pub fn body(&self) -> Vec<&str> {
        let mut lines = self.text.split('\n').skip_while(|line| !line.starts_with("<untrusted "));
        let end = lines.next().unwrap_or_default().replace('<', "</");
        lines.take_while(|line| *line != end).collect()
    }

    #[track_caller]
    pub fn assert_has(&self, text: &str) -> &Self {
        assert!(self.text.contains(text), "no `{text}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn assert_lacks(&self, text: &str) -> &Self {
        assert!(!self.result.to_string().contains(text), "`{text}` in:\n{}", self.result);
        self
    }
}
