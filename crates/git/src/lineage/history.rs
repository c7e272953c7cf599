//! One pass over a repository's commits, noting which blob became which and which had a denied name.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use paddock_core::{Code, Result};

use crate::diff::RawChange;
use crate::place::Place;
use crate::process::Process;

/// With either limit reached, older commits go unread, and replies say so.
const MOST_CHANGES: usize = 1_000_000;
const MOST_TIME: Duration = Duration::from_secs(4);

/// The first 64 bits of an object's id. A collision can only withhold too much.
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ShortId(u64);

impl ShortId {
    pub fn of(id: &str) -> Option<Self> {
        u64::from_str_radix(id.get(..16)?, 16).ok().filter(|id| *id != 0).map(Self)
    }
}

impl std::fmt::Display for ShortId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// One file's change in one commit.
pub struct Step {
    pub commit: usize,
    pub old: Option<ShortId>,
    pub new: Option<ShortId>,
    pub is_denied: bool,
}

impl Step {
    pub fn blobs(&self) -> impl Iterator<Item = ShortId> + use<> {
        self.old.into_iter().chain(self.new)
    }
}

#[derive(Default)]
pub struct History {
    /// Those of one commit stand together.
    pub steps: Vec<Step>,
    pub commits: Vec<ShortId>,
    pub is_cut_short: bool,
}

impl History {
    /// Reads the staged changes, then the commits that `revisions` select, one to a line.
    pub fn read(place: &Place, revisions: &str, staged_since: &str) -> Result<Self> {
        let raw = ["--raw", "-z", "--no-abbrev", "--no-renames"];
        let staged =
            place.start(&[&["diff-index", "--cached"], &raw[..], &[staged_since, "--"]].concat(), &[])?;
        // For a merge, `-c` lists the files that differ from every parent.
        let log = ["log", "--format=%H", "-c", "--root", "--ignore-missing", "--stdin"];
        let mut committed = place.start(&[&log[..], &raw].concat(), &[])?;
        committed.send(revisions.as_bytes());
        committed.end_input();
        let mut history = Self::default();
        history.take(place, staged)?;
        history.take(place, committed)?;
        Ok(history)
    }

    fn take(&mut self, place: &Place, mut process: Process) -> Result<()> {
        let (began, mut verdicts) = (Instant::now(), HashMap::new());
        while let Some(field) = process.field(0)? {
            let field = field.trim_start();
            if !field.starts_with(b":") {
                if self.steps.len() > MOST_CHANGES || began.elapsed() > MOST_TIME {
                    self.is_cut_short = true;
                    return Ok(());
                }
                self.commits.extend(ShortId::of(&field.to_str_lossy()));
                continue;
            }
            let change = RawChange::read(field, &mut process)?;
            let [old, new] = [&change.old, &change.new]
                .map(|side| ShortId::of(&side.id).filter(|_| side.is_regular_file()));
            let is_denied = *verdicts.entry(change.new.path).or_insert_with_key(|path| place.denies(path));
            self.steps.push(Step { commit: self.commits.len(), old, new, is_denied });
        }
        match process.finish() {
            // A clone that lacks older trees can tell no more.
            Err(failure) if failure.code == Code::GitFailed => self.is_cut_short = true,
            ended => ended?,
        }
        Ok(())
    }
}
