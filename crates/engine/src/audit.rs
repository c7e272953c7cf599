//! One line of JSON for each call: who, which tool, how it ended, and when. Never arguments or results.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::time::Duration;

use paddock_store::LogFile;
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u8 = 1;
const ROTATES_AT: u64 = 16 << 20;

pub struct AuditLog(Option<LogFile>);

#[derive(Deserialize, Serialize)]
pub struct AuditLine<'a> {
    pub version: u8,
    pub time: jiff::Timestamp,
    pub request: Cow<'a, str>,
    pub principal: Cow<'a, str>,
    pub tool: Cow<'a, str>,
    pub outcome: Cow<'a, str>,
    pub duration_us: u64,
}

impl AuditLog {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Some(LogFile::open(path, ROTATES_AT)?)))
    }

    /// For a server with nowhere to write: the lines join its log.
    pub fn in_the_log() -> Self {
        Self(None)
    }

    pub(crate) fn record(
        &self,
        request: &str,
        principal: &str,
        tool: &str,
        outcome: &str,
        duration: Duration,
    ) {
        let duration_us = duration.as_micros() as u64;
        let line = AuditLine {
            version: FORMAT_VERSION,
            time: jiff::Timestamp::now(),
            request: request.into(),
            principal: principal.into(),
            tool: tool.into(),
            outcome: outcome.into(),
            duration_us,
        };
        let mut bytes = Vec::with_capacity(192);
        serde_json::to_writer(&mut bytes, &line).expect("strings and numbers serialise");
        bytes.push(b'\n');
        if self.0.as_ref().is_none_or(|file| file.append(&bytes).is_err()) {
            tracing::warn!(target: "audit", request, principal, tool, outcome, duration_us, "call not in the audit log");
        }
    }
}
