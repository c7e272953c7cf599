//! One line of JSON for each call: who, which tool, how it ended, and when. Never arguments or results.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::time::Duration;

use paddock_store::LogFile;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u8 = 1;
const ROTATES_AT: u64 = 16 << 20;
const MOST_GATHERED_BYTES: usize = 32 << 10;

pub struct AuditLog {
    file: Option<LogFile>,
    /// Whether lines may wait, so that replies which leave together cost one write.
    pub(crate) gathers: bool,
    /// Locked during a write, so that whoever finds it empty knows that their line is in the file.
    gathered: Mutex<Vec<u8>>,
}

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

impl<'a> AuditLine<'a> {
    pub(crate) fn new(
        request: &'a str,
        principal: &'a str,
        tool: &'a str,
        outcome: &'a str,
        took: Duration,
    ) -> Self {
        let [request, principal, tool, outcome] = [request, principal, tool, outcome].map(Cow::from);
        let (time, duration_us) = (jiff::Timestamp::now(), took.as_micros() as u64);
        Self { version: FORMAT_VERSION, time, request, principal, tool, outcome, duration_us }
    }

    fn put_in_the_log(&self) {
        let Self { request, principal, tool, outcome, duration_us, .. } = self;
        let [request, principal, tool, outcome]: [&str; 4] = [request, principal, tool, outcome];
        tracing::warn!(target: "audit", request, principal, tool, outcome, duration_us, "call not in the audit log");
    }
}

impl AuditLog {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: Some(LogFile::open(path, ROTATES_AT)?), ..Self::in_the_log() })
    }

    /// For a server with nowhere to write: the lines join its log.
    pub fn in_the_log() -> Self {
        Self { file: None, gathers: false, gathered: Mutex::default() }
    }

    pub(crate) fn record(&self, line: &AuditLine, may_wait: bool) {
        let mut lines = self.gathered.lock();
        serde_json::to_writer(&mut *lines, line).expect("strings and numbers serialise");
        lines.push(b'\n');
        if !(self.gathers && may_wait) || lines.len() >= MOST_GATHERED_BYTES {
            self.write(&mut lines);
        }
    }

    pub(crate) fn write_gathered(&self) {
        self.write(&mut self.gathered.lock());
    }

    fn write(&self, lines: &mut Vec<u8>) {
        if !lines.is_empty() && self.file.as_ref().is_none_or(|file| file.append(lines).is_err()) {
            let unwritten = serde_json::Deserializer::from_slice(lines).into_iter::<AuditLine>();
            unwritten.flatten().for_each(|line| line.put_in_the_log());
        }
        lines.clear();
    }
}
