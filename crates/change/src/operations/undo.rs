//! Plans the reverse of a change that the journal holds. An undo is a change like any other.

use std::collections::{HashMap, HashSet};

use paddock_core::{Code, Failure, Result, first_few};
use paddock_workspace::{Kind, path};

use crate::disk::Spot;
use crate::journal::{Name, kept_names};
use crate::place::Place;
use crate::plan::{Action, Content, Outcome, Plan};
use crate::record::{Step, Summary};
use crate::text::Document;
use crate::tree::Item;

const MOST_CANDIDATES: usize = 10;
const MOST_PATHS_NAMED: usize = 10;

impl Plan<'_> {
    /// Without an id: the author's newest change that is in force and is not itself an undo.
    pub fn undo(&mut self, id: Option<&str>) -> Result<()> {
        // The caller has seen these lines in their places already.
        self.context_lines = 0;
        let (asked, name) = self.choose(id)?;
        let record = self.journal.record(&name).map_err(|_| forgotten(&asked))?;
        let (mut changed, mut vacated) = (Vec::new(), HashSet::new());
        for (index, step) in record.steps.iter().enumerate().rev() {
            self.go_on()?;
            let place = Place::recorded(self.workspace, &step.place)?;
            let is_absent = |place: &Place| {
                Ok::<_, Failure>(vacated.contains(&place.host_path()) || place.stat()?.is_none())
            };
            step.after.kind().map_or(Ok(()), |kind| self.guard.check(&place, kind))?;
            let items = if is_absent(&place)? { Vec::new() } else { self.list(&place)? };
            let origin =
                step.moved_from.as_ref().map(|from| Place::recorded(self.workspace, from)).transpose()?;
            changed.extend(self.changed_since(&place, step, &items)?);
            if let Some(origin) = &origin
                && !is_absent(origin)?
            {
                changed.push(origin.shown());
            }
            if !changed.is_empty() {
                continue;
            }
            match origin {
                Some(origin) => {
                    let stat = items.first().ok_or_else(|| forgotten(&asked))?.stat;
                    self.guard.check(&origin, stat.kind)?;
                    self.report.outcomes.push(Outcome::of_tree(Action::Move, &origin, Some(&place), &items));
                    self.put(&origin, &[], Content::Moved { from: place.clone(), stat })?;
                }
                None if step.displaces => {
                    self.restore(&place, &items, &name, index)?.ok_or_else(|| forgotten(&asked))?
                }
                None => {
                    self.report.outcomes.push(Outcome::of_tree(Action::Delete, &place, None, &items));
                    self.put(&place, &items, Content::Nothing)?;
                }
            }
            if !step.displaces {
                vacated.insert(place.host_path());
            }
        }
        if !changed.is_empty() {
            changed.sort();
            changed.dedup();
            return Err(Code::ContentConflict.because(format!(
                "change {asked} was not undone, because these have changed since: {}. Undo the later changes first, or edit the files back.",
                first_few(&changed, MOST_PATHS_NAMED)
            )));
        }
        for folder in &record.made_folders {
            self.pruned_folders.push(Place::recorded(self.workspace, folder)?);
        }
        self.report.outcomes.reverse();
        self.report.undoes = Some(name.id);
        Ok(())
    }

    /// Returns the id as the caller knows it, and the change to reverse. They differ for a change that was undone and
    /// then redone, since it is the redo that holds what the change displaced.
    fn choose(&self, id: Option<&str>) -> Result<(String, Name)> {
        // An undo is newer than what it undoes, so it has been seen by the time that is reached.
        let (mut undone_by, mut candidates) = (HashMap::<String, Name>::new(), Vec::new());
        for (name, summary) in self.journal.history() {
            let chain: Vec<_> = std::iter::successors(Some(&name), |last| undone_by.get(&last.id)).collect();
            let (is_in_force, last) = (chain.len() % 2 == 1, chain[chain.len() - 1].clone());
            match id {
                Some(id) if id == summary.id && is_in_force => return Ok((summary.id, last)),
                Some(id) if id == summary.id => {
                    let message =
                        format!("change {id} is undone already. To bring it back, undo change {}.", last.id);
                    return Err(Code::ContentConflict.because(message));
                }
                None if is_in_force && summary.undoes.is_none() && summary.author == self.author => {
                    return Ok((summary.id, last));
                }
                _ if is_in_force && candidates.len() < MOST_CANDIDATES => {
                    candidates.extend(self.candidate(&summary))
                }
                _ => {}
            }
            undone_by.extend(summary.undoes.map(|undone| (undone, name)));
        }
        let problem = if id.is_some() {
            "the journal holds no change with that id"
        } else {
            "this connection has made no change that is left to undo"
        };
        Err(Code::NotFound.because(match candidates.is_empty() {
            true => format!("{problem}, and no other in these roots."),
            false => {
                format!("{problem}. Give one of these as change, newest first:\n{}", candidates.join("\n"))
            }
        }))
    }

    /// `None` for a change in roots that this server does not serve, or to files that it denies.
    fn candidate(&self, summary: &Summary) -> Option<String> {
        let places = summary.paths.iter().map(|path| Place::recorded(self.workspace, path).ok());
        let places = places
            .collect::<Option<Vec<_>>>()
            .filter(|places| !places.iter().any(|place| place.root.denies(&place.path, true)))?;
        Some(summary.describe(places.iter().map(Place::shown)))
    }

    fn changed_since(&self, place: &Place, step: &Step, items: &[Item]) -> Result<Vec<String>> {
        if items.is_empty() || step.after.kind().is_none() {
            let is_as_left = items.is_empty() && step.after.kind().is_none();
            return Ok(if is_as_left { Vec::new() } else { vec![place.shown()] });
        }
        let differences =
            step.after.differences(&place.spot()?, items, self.workspace.version_key(), self.journal);
        let shown = differences.iter().map(|inner| {
            // Names inside a denied folder are not for the caller.
            let path = place.join(inner).path;
            place
                .root
                .show(path::ancestors(&path).find(|folder| place.root.denies(folder, true)).unwrap_or(&path))
        });
        Ok(shown.collect())
    }

    /// `None` if the journal no longer has what the step displaced.
    fn restore(
        &mut self,
        place: &Place,
        displaced: &[Item],
        change: &Name,
        step: usize,
    ) -> Result<Option<()>> {
        let kept = kept_names(step).into_iter().find_map(|name| {
            let path = format!("{change}/{name}");
            let spot = Spot::beneath(&self.journal.open().ok()?, path.as_bytes()).ok()?;
            Some((spot.stat().ok()??.kind, spot, path))
        });
        let Some((kind, spot, path)) = kept else { return Ok(None) };
        self.guard.check(place, kind)?;
        let mut outcome = Outcome::new(Action::Restore, place);
        if let Some(restored) = (kind == Kind::File).then(|| Document::load(place, &spot).ok()).flatten() {
            outcome.set_version(self.workspace.version_key(), place, restored.original_bytes());
            let current = place.spot().and_then(|spot| Document::load(place, &spot)?.require_text()).ok();
            let current = current.filter(|_| restored.encoding.is_some() && !displaced.is_empty());
            outcome.diff = current.map(|current| self.diff(place, current.text(), restored.text()));
        }
        self.report.outcomes.push(outcome);
        self.put(place, displaced, Content::Kept(path)).map(Some)
    }
}

fn forgotten(id: &str) -> Failure {
    Code::NotFound
        .because(format!("the journal no longer holds all of change {id}. Restore the files another way."))
}
