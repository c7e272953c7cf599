//! One search by `paddock call`, from the start of the process to its end, with an index on disk.

use anyhow::Result;

use crate::bench::Bench;
use crate::contenders::{Ask, Question, paddock, ripgrep, start_all};
use crate::queries;
use crate::race::{BRIEF, Race};
use crate::report::{Report, Rival, Target};

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut searchers = start_all(bench, paddock::start_one_shot, &[ripgrep::start])?;
    let patterns = queries::a_few_listed(bench);
    for (ask, what) in [(Ask::Page, "first 50 hits"), (Ask::Totals, "exact totals")] {
        let race =
            Race::of_searchers(bench, &mut searchers, &Question::literals(bench, ask, &patterns), BRIEF)?;
        report.race(&format!("From the command line, {what}"), &race, Rival::FastestPeer, Target::None);
    }
    Ok(())
}
