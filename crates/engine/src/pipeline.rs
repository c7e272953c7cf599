//! Every call, from every transport: authorise, rate-limit, check arguments, run under a deadline with panics
//! caught, leave through the exit, audit.

use std::fmt;
use std::num::NonZeroU32;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use paddock_core::{Code, Failure, Result, byte_size};
use paddock_screen::{Syntax, redact};
use serde_json::Value;
use strum::VariantArray;

use crate::arguments::conform;
use crate::audit::AuditLog;
use crate::call::Call;
use crate::client::Client;
use crate::exit::{self, Reply, Verdict};
use crate::metrics::Metrics;
use crate::principal::Principal;
use crate::profile::{Profile, Toolset, Toolsets};
use crate::rate_limit::RateLimit;
use crate::registry::{RegisteredTool, Registry};
use crate::tool::Budget;

pub struct Limits {
    /// One size for all results, in place of each tool's own.
    pub result_bytes: Option<usize>,
    pub calls_per_second: NonZeroU32,
    pub call_time: Duration,
}

pub struct Engine {
    pub(crate) registry: Registry,
    pub(crate) limits: Limits,
    is_structured: bool,
    pub(crate) rate_limit: RateLimit,
    pub(crate) audit: AuditLog,
    /// Starts at random, so that servers which share a log do not share ids.
    pub(crate) next_request: AtomicU64,
}

#[derive(Debug)]
pub enum UnknownTool {
    NoSuchName,
    OutsideProfile(&'static str, Toolset),
    OutsideScopes(&'static str, Toolset),
}

impl Engine {
    pub fn new(registry: Registry, limits: Limits, is_structured: bool, audit: AuditLog) -> Self {
        let next_request = u64::from_le_bytes(paddock_store::random_bytes()).into();
        Self {
            rate_limit: RateLimit::new(limits.calls_per_second),
            registry,
            limits,
            is_structured,
            audit,
            next_request,
        }
    }

    pub fn tools(&self) -> &[RegisteredTool] {
        &self.registry.tools
    }

    /// Records calls from now on, even if no tool reports them.
    pub fn start_metrics(&mut self) -> Arc<Metrics> {
        if !self.tools().iter().any(|tool| tool.toolset == Toolset::Diagnostics) {
            self.registry.metrics = Arc::new(Metrics::new(true));
        }
        self.registry.metrics()
    }

    /// Whether results carry their structured form.
    pub fn is_structured(&self) -> bool {
        self.is_structured
    }

    pub fn instructions(&self, principal: &Principal) -> String {
        self.tools()
            .iter()
            .filter(|tool| principal.may_call(tool))
            .map(|tool| tool.toolset)
            .collect::<Toolsets>()
            .instructions()
    }

    /// `arguments` is JSON text. `client` says whether the call was cancelled, and takes its progress.
    pub fn call(
        &self,
        principal: &Principal,
        name: &str,
        arguments: &str,
        client: &dyn Client,
    ) -> Result<Reply, UnknownTool> {
        self.call_or_step(principal, name, arguments, client, None)
    }

    pub(crate) fn tool_named(&self, principal: &Principal, name: &str) -> Option<&RegisteredTool> {
        self.tools().iter().find(|tool| tool.name == name && principal.may_call(tool))
    }

    pub(crate) fn request_id(&self, principal: &Principal) -> String {
        format!(
            "{:016x}",
            principal.request().unwrap_or_else(|| self.next_request.fetch_add(1, Ordering::Relaxed))
        )
    }

    /// `step_bytes` is present for a call that a tool makes, and bounds its reply.
    pub(crate) fn call_or_step(
        &self,
        principal: &Principal,
        name: &str,
        arguments: &str,
        client: &dyn Client,
        step_bytes: Option<usize>,
    ) -> Result<Reply, UnknownTool> {
        let began = Instant::now();
        let request = self.request_id(principal);
        let audit =
            |tool, outcome| self.audit.record(&request, principal.name(), tool, outcome, began.elapsed());
        let Some(tool) = self.tool_named(principal, name) else {
            if let Some(tool) = self.tools().iter().find(|tool| tool.name == name) {
                audit(tool.name, Code::AccessDenied.name());
                return Err(UnknownTool::OutsideScopes(tool.name, tool.toolset));
            }
            // A name that is not one of ours is the caller's text, which stays out of the log.
            let inactive = self.registry.inactive.iter().find(|(known, _)| *known == name).copied();
            audit(inactive.map_or("", |(known, _)| known), "unknown_tool");
            return Err(inactive
                .map_or(UnknownTool::NoSuchName, |(name, set)| UnknownTool::OutsideProfile(name, set)));
        };
        let budget = self.limits.result_bytes.unwrap_or(match tool.budget {
            Budget::Usual => 12 << 10,
            Budget::Reading => 32 << 10,
        });
        let budget = budget.min(step_bytes.unwrap_or(usize::MAX));
        let attempt = || {
            match principal.grant() {
                Some(grant) if step_bytes.is_some() => grant.admit_step()?,
                _ => self.rate_limit.admit(principal, client)?,
            }
            let argument_bytes = arguments.len();
            let arguments = &match checked_arguments(tool, arguments) {
                Ok(checked) => checked,
                Err(failure) => return Ok(exit::failure(Verdict::Malformed(failure.code), &failure, budget)),
            };
            let deadline = Instant::now() + self.limits.call_time;
            self.run(
                tool,
                &Call {
                    engine: self,
                    principal,
                    tool: tool.name,
                    arguments,
                    argument_bytes,
                    budget,
                    deadline,
                    client,
                },
            )
        };
        let result = catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or_else(|_| Err(Failure::internal("the tool panicked")));
        let reply = result.unwrap_or_else(|mut failure| {
            if failure.code == Code::InternalError {
                tracing::error!(
                    request,
                    tool = tool.name,
                    details = &*redact(&failure.message, Syntax::Text),
                    "a call failed"
                );
                failure.message =
                    format!("Paddock failed on request {request}. Its log has the details; try another way.");
            }
            exit::failure(Verdict::Failed(failure.code), &failure, budget)
        });
        let outcome = match reply.verdict {
            _ if client.should_stop() => Code::Cancelled.name(),
            Verdict::Done => "ok",
            Verdict::Malformed(code) | Verdict::Failed(code) => code.name(),
        };
        self.registry.metrics.record(tool.name, reply.verdict != Verdict::Done, began);
        audit(tool.name, outcome);
        Ok(reply)
    }

    fn run(&self, tool: &RegisteredTool, call: &Call) -> Result<Reply> {
        let (rendered, mut structured) = (tool.run)(call, self.is_structured)?;
        if let Some(structured) = &mut structured {
            conform(structured, &tool.output_schema, &|| "result".to_owned()).map_err(Failure::internal)?;
        }
        Ok(exit::success(rendered, structured, call.budget))
    }
}

fn checked_arguments(tool: &RegisteredTool, text: &str) -> Result<Value> {
    if text.len() > tool.most_argument_bytes {
        let most = byte_size(tool.most_argument_bytes as u64);
        return Err(Code::TooLarge
            .because(format!("{} takes at most {most} of arguments. Send less at once.", tool.name)));
    }
    let arguments = serde_json::from_str(text).map_err(|error| {
        Code::InvalidArgument.because(format!("the arguments are not JSON: {error}. Send a JSON object."))
    })?;
    tool.conformed(arguments)
}

impl fmt::Display for UnknownTool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, toolset) = match *self {
            Self::NoSuchName => {
                return formatter.write_str("Unknown tool. List the tools to see their names.");
            }
            Self::OutsideScopes(name, toolset) => {
                let scope = <&str>::from(toolset);
                return write!(
                    formatter,
                    "Unknown tool: {name} is outside this token's scopes. It needs {scope} or {scope}:{name}."
                );
            }
            Self::OutsideProfile(name, toolset) => (name, toolset),
        };
        let profile = Profile::VARIANTS
            .iter()
            .find(|profile| profile.toolsets().contains(&toolset))
            .unwrap_or(&Profile::All);
        let root = if profile.toolsets().contains(&Toolset::Read) { " and a --root" } else { "" };
        write!(
            formatter,
            "Unknown tool: {name} is not in the active profile. It needs --profile {}{root}.",
            <&str>::from(profile)
        )
    }
}

impl std::error::Error for UnknownTool {}
