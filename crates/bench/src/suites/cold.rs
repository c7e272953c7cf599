//! The first search of a server that was just started with an empty cache. The files are in the page cache.

use anyhow::Result;

use crate::bench::Bench;
use crate::contenders::{Ask, Question, paddock, ripgrep, start_all};
use crate::queries;
use crate::race::{Race, THOROUGH};
use crate::report::{Report, Rival, Target};

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut searchers = start_all(bench, paddock::start_without_index, &[ripgrep::start])?;
    let patterns = queries::a_few_listed(bench);
    for (ask, what) in [(Ask::Page, "first 50 hits"), (Ask::Totals, "exact totals")] {
        let race =
            Race::of_searchers(bench, &mut searchers, &Question::literals(bench, ask, &patterns), THOROUGH)?;
        let title = format!("Before the index is ready, {what}");
        report.race(&title, &race, Rival::Named(ripgrep::NAME), Target::Within(1.2));
    }
    Ok(())
}
