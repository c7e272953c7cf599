//! Requests other than tool calls, which share their limits, exit and audit.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use paddock_core::{Code, Control, Failure, Result};
use paddock_screen::{Syntax, redact};
use serde_json::Value;

use crate::exit;
use crate::pipeline::Engine;
use crate::principal::Principal;
use crate::tool::Rendered;

const LONGEST_MESSAGE: usize = 8 << 10;
/// Callers bound a prompt's values, so that it is never cut, however many of their bytes need escapes.
const PROMPT_BUDGET: usize = 128 << 10;

struct Deadline<'a> {
    at: Instant,
    client: &'a dyn Control,
}

impl Control for Deadline<'_> {
    fn should_stop(&self) -> bool {
        self.client.should_stop() || Instant::now() >= self.at
    }
}

impl Engine {
    /// Does `work` as a tool's would be done: within the rate limit, under the deadline, with panics caught,
    /// a failure redacted, and a line in the audit log that has `method` for its tool.
    pub fn attend<T>(
        &self,
        principal: &Principal,
        method: &'static str,
        client: &dyn Control,
        work: impl FnOnce(&dyn Control) -> Result<T>,
    ) -> Result<T> {
        let began = Instant::now();
        let request = self.request_id(principal);
        let attempt = || {
            self.rate_limit.admit(principal, client)?;
            work(&Deadline { at: Instant::now() + self.limits.call_time, client })
        };
        let result = catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or_else(|_| Err(Failure::internal("the request panicked")));
        let outcome = match &result {
            _ if client.should_stop() => Code::Cancelled.name(),
            Ok(_) => "ok",
            Err(failure) => failure.code.name(),
        };
        self.audit.record(&request, principal.name(), method, outcome, began.elapsed());
        result.map_err(|Failure { code, message }| {
            let message = redact(&message, Syntax::Text);
            if code == Code::InternalError {
                tracing::error!(request, method, details = &*message, "a request failed");
                return code
                    .because(format!("Paddock failed on request {request}. Its log has the details."));
            }
            code.because(&message[..message.floor_char_boundary(LONGEST_MESSAGE)])
        })
    }

    /// A prompt: our own `instructions`, then the caller's `values` as data, one a line inside a fence.
    pub fn prompt_text(&self, instructions: &str, values: &[(&str, String)]) -> String {
        let mut body = String::new();
        for (name, value) in values {
            // Redacted before it is quoted, since escapes would hide a secret's shape.
            _ = writeln!(body, "{name}: {}", Value::from(redact(value, Syntax::Text)));
        }
        exit::success(Rendered::summary(instructions).untrusted(body), None, PROMPT_BUDGET).text
    }
}
