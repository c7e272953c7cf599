//! The checks, in tables by subject. A new one needs a fault of the same name in `tests/conform/faults.rs`.

mod features;
mod messages;
mod requests;
mod transports;

use serde_json::Value;

use crate::probe::{Finding, Miss, Probe};
use crate::{Level, Link, LinkError, REVISION, Report, Row, Verdict};

struct Check {
    name: &'static str,
    level: Level,
    page: &'static str,
    rule: &'static str,
    run: fn(&mut Probe) -> Finding,
}

const DISCOVER: Check = Check {
    name: "discover",
    level: Level::Must,
    page: "server/discover",
    rule: "server/discover gives capabilities, and this revision among its versions",
    run: |probe| {
        let reply = &probe.record[0].reply;
        let versions = probe.discovery["supportedVersions"].as_array();
        let has_revision = versions.is_some_and(|versions| versions.contains(&Value::from(REVISION)));
        reply.require(has_revision && probe.discovery["capabilities"].is_object())
    },
};

/// Runs every check that fits the link's transport. An error means that the server could not be reached.
pub fn check(link: &mut dyn Link) -> Result<Report, LinkError> {
    let is_http = link.is_http();
    let mut probe = Probe::new(link);
    let request = probe.discover_request();
    let opening = probe.send(request)?;
    if let Some(status @ (401 | 403)) = opening.status {
        return Err(LinkError::Failed(format!("it answered HTTP {status}, so it needs a valid token")));
    }
    probe.discovery = opening.result().cloned().unwrap_or_default();

    let mut rows = vec![row(&DISCOVER, (DISCOVER.run)(&mut probe))];
    let speaks_revision = rows[0].verdict == Verdict::Pass;
    // Bad input comes late, since a server may not outlive it. `messages` judges all that went before.
    let transport = if is_http { transports::HTTP } else { transports::STDIO };
    for check in [features::CHECKS, requests::CHECKS, transport, messages::CHECKS].into_iter().flatten() {
        let skip = || Err(Miss::Skipped(format!("the server may not speak {REVISION}")));
        rows.push(row(check, if speaks_revision { (check.run)(&mut probe) } else { skip() }));
    }
    Ok(Report { rows })
}

fn row(&Check { name, level, page, rule, .. }: &Check, finding: Finding) -> Row {
    let (verdict, detail) = match finding {
        Ok(()) => (Verdict::Pass, None),
        Err(Miss::Skipped(reason)) => (Verdict::Skip, Some(reason)),
        Err(Miss::Broken(seen)) if level == Level::Must => (Verdict::Fail, Some(seen)),
        Err(Miss::Broken(seen)) => (Verdict::Warn, Some(seen)),
    };
    Row { name, verdict, level, rule, page, detail }
}
