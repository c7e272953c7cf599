//! What the checks found, as a table or as JSON.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::{Value, json};

use crate::REVISION;

/// How strongly the specification asks for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Must,
    Should,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// A [`Level::Must`] is broken.
    Fail,
    /// A [`Level::Should`] is broken.
    Warn,
    /// The server lacks what the check is about.
    Skip,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: &'static str,
    pub verdict: Verdict,
    pub level: Level,
    pub rule: &'static str,
    /// The page of the specification that has the rule.
    pub page: &'static str,
    /// What was seen, or why the check was skipped. The server's words in it are escaped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub rows: Vec<Row>,
}

impl Report {
    pub fn has_failures(&self) -> bool {
        self.count(Verdict::Fail) > 0
    }

    pub fn to_json(&self) -> Value {
        json!({
            "revision": REVISION,
            "passed": self.count(Verdict::Pass),
            "failed": self.count(Verdict::Fail),
            "warned": self.count(Verdict::Warn),
            "skipped": self.count(Verdict::Skip),
            "checks": self.rows,
        })
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.rows.iter().filter(|row| row.verdict == verdict).count()
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.len()).max().unwrap_or_default();
        for Row { name, verdict, rule, page, detail, .. } in &self.rows {
            write!(out, "{}  {name:width$}  ", format!("{verdict:?}").to_uppercase())?;
            match (verdict, detail) {
                (_, None) => writeln!(out, "{rule}")?,
                (Verdict::Skip, Some(reason)) => writeln!(out, "({reason})")?,
                (_, Some(seen)) => writeln!(out, "{rule} ({page})\n      {seen}")?,
            }
        }
        let [passed, failed, warned, skipped] =
            [Verdict::Pass, Verdict::Fail, Verdict::Warn, Verdict::Skip].map(|verdict| self.count(verdict));
        write!(out, "\nMCP {REVISION}: {passed} passed, {failed} failed, {warned} warned, {skipped} skipped")
    }
}
