//! The service under test. Its tools wait for events, never for a length of time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use paddock_protocol::{
    Annotations, Content, Description, Outcome, Request, RpcError, Service, ToolListing, ToolResult,
};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const TOOLS: [&str; 6] = ["echo", "hold", "count", "picture", "list", "panic"];

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// What a test sees of the `hold` tool, which runs until it is released or cancelled.
#[derive(Default)]
pub struct Holds {
    pub started: AtomicUsize,
    pub cancelled: AtomicUsize,
    released: AtomicBool,
}

impl Holds {
    pub fn wait_for_started(&self, count: usize) {
        wait_until("calls have started", || self.started.load(SeqCst) >= count);
    }

    pub fn release(&self) {
        self.released.store(true, SeqCst);
    }
}

pub struct TestService {
    pub tools: Vec<ToolListing>,
    pub holds: Arc<Holds>,
}

impl TestService {
    pub fn new() -> Self {
        let object = json!({"type": "object"});
        let array = json!({"type": "array"});
        let listing = |name| {
            let output = match name {
                "picture" => Some(&object),
                "list" => Some(&array),
                _ => None,
            };
            let hints = Annotations {
                read_only: name == "echo",
                destructive: name == "panic",
                idempotent: name != "panic",
                open_world: false,
            };
            ToolListing::new(name, "A \"tool\".", &object, output, hints)
        };
        Self { tools: TOOLS.map(listing).into(), holds: Arc::default() }
    }

    fn hold(&self, request: &Request) -> ToolResult {
        self.holds.started.fetch_add(1, SeqCst);
        wait_until("released", || self.holds.released.load(SeqCst) || request.is_cancelled());
        if request.is_cancelled() {
            request.progress(1, Some(1), "too late");
            self.holds.cancelled.fetch_add(1, SeqCst);
        }
        ToolResult::text("released")
    }
}

/// Reports every step to 4,000, from four threads and out of order.
fn count(request: &Request) -> ToolResult {
    thread::scope(|scope| {
        for part in 0..4 {
            scope.spawn(move || {
                (1..=1000).for_each(|step| request.progress(part * 1000 + step, Some(4000), "counting"));
            });
        }
    });
    ToolResult::text(request.wants_progress().to_string())
}

impl Service for TestService {
    type Caller = &'static str;

    fn describe(&self, caller: &Self::Caller) -> Description {
        Description { name: "test".into(), version: "1.2".into(), instructions: format!("Hello, {caller}.") }
    }

    fn tools(&self, _: &Self::Caller) -> Vec<&ToolListing> {
        self.tools.iter().collect()
    }

    fn call_tool(
        &self,
        _: &Self::Caller,
        name: &str,
        arguments: Option<&RawValue>,
        request: &Request,
    ) -> Result<Outcome<ToolResult>, RpcError> {
        Ok(Outcome::Done(match name {
            "echo" => {
                let arguments: Value = serde_json::from_str(arguments.map_or("{}", RawValue::get)).unwrap();
                ToolResult::text(arguments["text"].as_str().unwrap_or("nothing"))
            }
            "mebibyte" => ToolResult::text("x".repeat(1 << 20)),
            "hold" => self.hold(request),
            "count" => count(request),
            "picture" => ToolResult {
                content: vec![
                    Content::Text("a picture".into()),
                    Content::Image { data: vec![0, 255, 16, 7], mime_type: "image/png".into() },
                ],
                structured: Some(json!({"width": 1})),
                is_error: true,
            },
            "list" => ToolResult { structured: Some(json!([1])), ..ToolResult::text("[1]") },
            "panic" => panic!("a private detail"),
            _ => return Err(RpcError::unknown_tool(name)),
        }))
    }
}
