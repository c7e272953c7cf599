//! Differences between commits, the index and the working tree.
//!
//! Only git's plumbing is used, since `git diff` rewrites the index after a file is touched. All of its output is
//! counted, and only the files on the page are read and redacted.

mod page;
mod patch;
mod raw;

use paddock_core::{Code, Result};
use schemars::JsonSchema;
use serde::Serialize;

use self::page::Page;
use self::patch::Patches;
pub use self::raw::{Change, RawChange, unquote};
use crate::objects::Objects;
use crate::place::Place;
use crate::process::Process;
use crate::revision::{Revision, Revisions};

const MOST_FILES_AHEAD: usize = 16;
const MOST_PATCH_BYTES_AHEAD: u64 = 4 << 20;

/// Dirty submodules are passed over because git would run in them under their own configuration.
const OPTIONS: &[&str] = &[
    "-r",
    "-z",
    "--raw",
    "--patch",
    "--no-abbrev",
    "--no-commit-id",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--submodule=short",
    "--ignore-submodules=dirty",
    "--ita-invisible-in-index",
];

pub struct Comparison<'a> {
    /// A revision or a range; HEAD if absent.
    pub base: Option<&'a str>,
    /// The working tree if absent.
    pub head: Option<&'a str>,
    pub is_staged: bool,
}

/// A diff is a series of rows: for each file a heading, then the lines of its hunks.
#[derive(Clone, Copy)]
pub struct DiffOptions {
    pub context: usize,
    /// How many rows to pass over.
    pub offset: usize,
    /// Rows are given until they exceed this many bytes. With 0 there are none.
    pub room: usize,
}

#[derive(JsonSchema, Serialize)]
pub struct FileDiff {
    pub change: Change,
    pub path: String,
    pub from: Option<String>,
    /// Both are absent if `note` says why.
    pub added: Option<usize>,
    pub deleted: Option<usize>,
    pub note: Option<String>,
}

pub struct Row {
    /// The offset that a page beginning here has.
    pub offset: usize,
    /// A position in [`Diff::files`].
    pub file: usize,
    /// Redacted. `None` for the file's heading.
    pub text: Option<String>,
}

#[derive(Default)]
pub struct Diff {
    /// All of them, whatever the page.
    pub files: Vec<FileDiff>,
    pub rows: Vec<Row>,
    /// The offset after the last of `rows`, unless the diff ends there.
    pub next_offset: Option<usize>,
    /// How many commits were searched for denied files' other names, if that was not all of them.
    pub traced_commits: Option<usize>,
}

impl Place<'_> {
    pub fn diff(&self, comparison: Comparison, options: DiffOptions) -> Result<Diff> {
        let base = comparison.base.map_or(Ok(Revisions::One(Revision::HEAD)), Revisions::parse)?;
        let (base, head, from_merge_base) = match (base, comparison.head) {
            (Revisions::One(base), head) => (base, head.map(Revision::parse).transpose()?, false),
            (Revisions::Range { from, to, is_symmetric }, None) => (from, Some(to), is_symmetric),
            (Revisions::Range { .. }, Some(_)) => {
                return Err(
                    Code::InvalidArgument.because("`base` is a range, which has its own end. Omit `head`.")
                );
            }
        };
        if head.is_some() && comparison.is_staged {
            let message =
                "`staged` compares the index with one revision. Omit it, or omit `head` and any range.";
            return Err(Code::InvalidArgument.because(message));
        }
        let mut objects = Objects::new(self)?;
        let base = match self.commit(&mut objects, base) {
            Err(failure) if failure.code == Code::UnknownRevision && base.is_head() && head.is_none() => None,
            commit => Some(commit?.id),
        };
        let head = head.map(|head| self.commit(&mut objects, head)).transpose()?.map(|head| head.id);
        let commits: Vec<_> = base.iter().chain(&head).map(String::as_str).collect();
        let base = base.as_deref().unwrap_or(self.repository.empty_tree);
        let command: &[&str] = match &head {
            Some(head) if from_merge_base => &["diff-tree", &self.merge_base(base, head)?, head],
            Some(head) => &["diff-tree", base, head],
            None if comparison.is_staged => &["diff-index", "--cached", base],
            None => &["diff-index", base],
        };
        self.read_diff(command, &commits, &mut objects, options)
    }

    pub(crate) fn read_diff(
        &self,
        command: &[&str],
        commits: &[&str],
        objects: &mut Objects,
        options: DiffOptions,
    ) -> Result<Diff> {
        let context = format!("--unified={}", options.context);
        let arguments = [&command[..1], OPTIONS, &[&context], &command[1..], &["--"]].concat();
        let mut process = self.start(&arguments, &[&self.path])?;
        let lineage = self.lineage(commits)?;
        if command[0] == "diff-tree" && options.offset == 0 && options.room > 0 {
            self.read_old_versions_meanwhile(command, &mut process, objects)?;
        }
        let mut changes = Vec::new();
        while process.peek()? == Some(b':') {
            let heading = process.field(0)?.unwrap_or_default();
            changes.push(RawChange::read(&heading, &mut process)?);
        }
        if process.peek()? == Some(0) {
            process.field(0)?;
        }
        let in_working_tree = changes.iter().filter(|raw| raw.new.is_regular_file() && !raw.new.is_blob());
        let filtered =
            self.repository.filtered(in_working_tree.map(|raw| &raw.new.path[..]), self.control)?;
        let mut patches = Patches::new(process)?;
        let mut page = Page::new(self, objects, &lineage, options);
        for raw in &changes {
            let patch = patches.take(&raw.patch_heading(), page.is_open())?;
            if let Some(patch) = patch.or_else(|| (raw.change == Change::Unmerged).then(Default::default)) {
                page.add(raw, patch, filtered.contains(&raw.new.path))?;
            }
        }
        patches.finish()?;
        Ok(page.finish())
    }

    /// Unpacking an old blob takes about as long as diffing it, and git names none until it has diffed them.
    /// A second git that only lists the files lets the two jobs overlap.
    fn read_old_versions_meanwhile(
        &self,
        command: &[&str],
        diffing: &mut Process,
        objects: &mut Objects,
    ) -> Result<()> {
        let options = ["-r", "-z", "--no-commit-id", "--no-renames", "--diff-filter=M"];
        let mut listing =
            self.start(&[&command[..1], &options, &command[1..], &["--"]].concat(), &[&self.path])?;
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| diffing.read_ahead(MOST_PATCH_BYTES_AHEAD));
            for _ in 0..MOST_FILES_AHEAD {
                let Some(heading) = listing.field(0)?.filter(|_| !reader.is_finished()) else { break };
                let old = RawChange::read(&heading, &mut listing)?.old;
                if old.is_blob() {
                    objects.read_ahead(&old.id)?;
                }
            }
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
