use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};
use paddock_core::counted;
use paddock_engine::AuditLine;
use paddock_store::LogReader;

use crate::settings::Flags;
use crate::{terminal, wiring};

#[derive(clap::Args)]
pub struct Audit {
    /// From this time: an age such as 30m or 2d, or a date or time such as 2027-01-02T09:00
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Only this principal's calls
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Only this tool's calls
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// ok, error for any failure, or a code such as access_denied
    #[arg(long)]
    outcome: Option<String>,
    /// Goes on printing calls as they are made
    #[arg(long, short, conflicts_with = "summary")]
    follow: bool,
    /// Counts the calls by principal, tool and outcome
    #[arg(long)]
    summary: bool,
    /// Prints JSON lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Audit {
    pub fn run(mut self, before: Flags) -> Result<ExitCode> {
        let path =
            wiring::audit_path(&super::configure(before.followed_by(std::mem::take(&mut self.flags)))?)?;
        let (mut reader, mut totals, mut shown) = (LogReader::new(&path), BTreeMap::new(), 0);
        loop {
            let take = |bytes: &[u8]| {
                // A line that a full disk cut short must not hide the rest.
                let Some(line) =
                    serde_json::from_slice::<AuditLine>(bytes).ok().filter(|line| self.admits(line))
                else {
                    return true;
                };
                shown += 1;
                if !self.summary {
                    return terminal::print_on(if self.json {
                        String::from_utf8_lossy(bytes).into_owned()
                    } else {
                        describe(&line)
                    });
                }
                let total: &mut (u64, u64) =
                    totals.entry([line.principal, line.tool, line.outcome].map(String::from)).or_default();
                *total = (total.0 + 1, total.1 + line.duration_us);
                true
            };
            if !reader.read_new(take).with_context(|| format!("cannot read {}", path.display()))?
                || !self.follow
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        for ([principal, tool, outcome], (calls, duration_us)) in totals {
            terminal::print(match self.json {
                true => serde_json::json!({"principal": principal, "tool": tool, "outcome": outcome, "calls": calls, "duration_us": duration_us}).to_string(),
                false => format!("{principal:12} {tool:20} {outcome:20} {:>14}, mean {}", counted(calls, "call"), milliseconds(duration_us / calls)),
            });
        }
        if shown == 0 {
            terminal::tell(format_args!("No call in {} matches.", path.display()));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn admits(&self, line: &AuditLine) -> bool {
        let is = |wanted: &Option<String>, found: &str| wanted.as_ref().is_none_or(|wanted| wanted == found);
        self.since.is_none_or(|since| line.time >= since)
            && self.until.is_none_or(|until| line.time <= until)
            && is(&self.principal, &line.principal)
            && is(&self.tool, &line.tool)
            && (is(&self.outcome, &line.outcome) || line.outcome != "ok" && is(&self.outcome, "error"))
    }
}

/// A principal's name may come from an outside issuer, so it is not trusted with the terminal.
fn describe(line: &AuditLine) -> String {
    let (time, principal) =
        (line.time.to_zoned(TimeZone::system()).strftime("%F %T"), line.principal.escape_debug().to_string());
    format!(
        "{time}  {principal:12} {:20} {:20} {:>10}",
        line.tool,
        line.outcome,
        milliseconds(line.duration_us)
    )
}

fn milliseconds(microseconds: u64) -> String {
    format!("{:.1} ms", microseconds as f64 / 1000.0)
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let age = || Zoned::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let local = || text.parse::<DateTime>().ok()?.to_zoned(TimeZone::system()).ok();
    let time = text.parse().ok().or_else(|| local().or_else(age).map(|time| time.timestamp()));
    time.ok_or("give an age such as 30m, 12h or 2d, or a date or time such as 2027-01-02T09:00")
}
