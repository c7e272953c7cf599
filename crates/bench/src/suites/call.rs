//! One search by `paddock call`, from the start of the process to its end, with an index on disk.

use anyhow::Result;

use crate::bench::Bench;
use crate::contenders::{Ask, Question, paddock, ripgrep, start_all};
use crate::queries;
use crate::race::Race;
use crate::report::{Report, Rival, Target};

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut searchers = start_all(bench, paddock::start_one_shot, &[ripgrep::start])?;
    // ripgrep reads the whole tree for each, so every other query is enough.
    let patterns: Vec<_> = queries::listed(bench).patterns.into_iter().step_by(2).collect();
    for (ask, what) in [(Ask::Page, "first 50 hits"), (Ask::Totals, "exact totals")] {
        let race = Race::of_searchers(bench, &mut searchers, &Question::literals(bench, ask, &patterns))?;
        report.race(&format!("From the command line, {what}"), &race, Rival::FastestPeer, Target::None);
    }
    Ok(())
}
