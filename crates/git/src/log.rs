//! Lists and searches commits.

use bstr::ByteSlice;
use paddock_core::{Code, Result};
use paddock_screen::Syntax;
use paddock_workspace::Kind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::RawChange;
use crate::objects::{LARGEST_OBJECT, Objects};
use crate::place::Place;
use crate::process::Process;
use crate::revision::{Revision, Revisions};
use crate::standby::END;
use crate::text::{Text, prose, visible_count};

pub const FORMAT: &str = "--format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%B";

#[derive(JsonSchema, Serialize)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub author: String,
    pub email: String,
    pub date: String,
    pub subject: String,
    pub body: String,
}

/// A commit must pass all that are given. None of them sees a secret or a withheld file.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LogFilter<'a> {
    /// Part of the message, in any case.
    pub message: Option<&'a str>,
    /// Part of the author's name or address, in any case.
    pub author: Option<&'a str>,
    /// Text that a file holds more or less often after the commit than before.
    pub text: Option<&'a str>,
}

/// The fields of [`FORMAT`], not redacted.
pub struct Record([Vec<u8>; 6]);

impl Record {
    /// `None` after the last.
    pub fn read(process: &mut Process) -> Result<Option<Self>> {
        if process.peek()?.is_none_or(|first| first == END[0]) {
            return Ok(None);
        }
        let mut fields: [Vec<u8>; 6] = Default::default();
        for field in &mut fields {
            *field = process.field(0)?.unwrap_or_default();
        }
        Ok(Some(Self(fields)))
    }

    pub fn redacted(&self) -> Commit {
        let [id, parents, author, email, date, message] = &self.0;
        // Redacted whole, since a secret may run from the subject into the body.
        let message = prose(message);
        let message = message.trim_start_matches('\n').trim_end();
        let (subject, body) = message.split_once("\n\n").unwrap_or((message, ""));
        Commit {
            id: id.to_str_lossy().into_owned(),
            parents: parents.to_str_lossy().split_whitespace().map(str::to_owned).collect(),
            author: prose(author),
            email: prose(email),
            date: date.to_str_lossy().into_owned(),
            subject: subject.lines().map(str::trim_end).collect::<Vec<_>>().join(" "),
            body: body.trim_start_matches('\n').to_owned(),
        }
    }

    fn passes(&self, filter: LogFilter) -> bool {
        let [_, _, author, email, _, message] = &self.0;
        let holds = |field: &[u8], words: &str| {
            let words = words.to_lowercase();
            visible_count(field, Syntax::Text, |part| part.to_lowercase().contains_str(&words).into()) > 0
        };
        filter.message.is_none_or(|words| holds(message, words))
            && filter.author.is_none_or(|words| holds(author, words) || holds(email, words))
    }
}

impl Place<'_> {
    /// The commits that changed this place, newest first.
    pub fn log(
        &self,
        revisions: Option<&str>,
        filter: LogFilter,
        skip: usize,
        count: usize,
    ) -> Result<Vec<Commit>> {
        let (ends, dots, suffix) =
            match revisions.map_or(Ok(Revisions::One(Revision::HEAD)), Revisions::parse)? {
                Revisions::One(only) => (vec![only], "", ""),
                Revisions::Alone(only) => (vec![only], "", "^!"),
                Revisions::Range { from, to, is_symmetric } => {
                    (vec![from, to], if is_symmetric { "..." } else { ".." }, "")
                }
            };
        let range = ends.iter().map(|end| end.peeled_to("commit")).collect::<Vec<_>>().join(dots) + suffix;
        // A file may have come from a folder that is not served.
        let follows =
            self.root_from_top.is_empty() && self.resolved.stat().is_some_and(|stat| stat.kind == Kind::File);
        match self.read_log(&range, follows, filter, skip, count) {
            // Only now is it worth another process to learn whether a revision was at fault.
            Err(failure) if failure.code == Code::GitFailed => {
                let mut objects = Objects::new(self)?;
                match ends.iter().try_for_each(|end| self.commit(&mut objects, *end).map(drop)) {
                    Err(_) if ends.iter().all(|end| end.is_head()) => Ok(Vec::new()),
                    // A partial clone lacks the blobs by which a rename is known.
                    Ok(()) if follows => self.read_log(&range, false, filter, skip, count),
                    unknown => unknown.and(Err(failure)),
                }
            }
            commits => commits,
        }
    }

    /// Git's own filters and `--skip` would count what they find in secrets, and lose track of renames.
    fn read_log(
        &self,
        range: &str,
        follows: bool,
        filter: LogFilter,
        mut skip: usize,
        count: usize,
    ) -> Result<Vec<Commit>> {
        if filter.text.is_some_and(|text| text.contains('\0')) {
            return Err(Code::InvalidArgument.because("`text` cannot hold a NUL. Give a part without one."));
        }
        let most = format!("--max-count={}", skip.saturating_add(count).min(i32::MAX as usize));
        let pickaxe = filter.text.map(|text| format!("-S{text}"));
        let mut arguments = vec!["log", "-z", FORMAT, "--no-textconv", "--no-ext-diff"];
        arguments.extend(follows.then_some("--follow"));
        arguments.extend((filter == LogFilter::default()).then_some(&*most));
        arguments.extend(pickaxe.iter().flat_map(|pickaxe| [pickaxe, "--raw", "--no-abbrev", "--root"]));
        arguments.extend(["--end-of-options", range, "--"]);
        let mut process = self.start(&arguments, &[&self.path])?;
        let mut objects = filter.text.map(|_| Objects::new(self)).transpose()?;
        let mut commits = Vec::new();
        while commits.len() < count {
            let Some(record) = Record::read(&mut process)? else { return process.finish().map(|()| commits) };
            if process.peek()? == Some(b'\n') {
                process.field(b'\n')?;
            }
            let changes = RawChange::read_all(&mut process)?;
            let mut passes = record.passes(filter);
            if let Some((text, objects)) = filter.text.zip(objects.as_mut()).filter(|_| passes) {
                passes = self.visibly_changes(&record.0[0].to_str_lossy(), &changes, text, objects)?;
            }
            match skip {
                _ if !passes => {}
                0 => commits.push(record.redacted()),
                _ => skip -= 1,
            }
        }
        Ok(commits)
    }

    /// Whether what may be shown of the files that git names bears its verdict out.
    fn visibly_changes(
        &self,
        commit: &str,
        changes: &[RawChange],
        text: &str,
        objects: &mut Objects,
    ) -> Result<bool> {
        let lineage = self.lineage(objects, &[commit])?;
        'files: for change in changes {
            let syntax = Syntax::of_path(&change.old.path).max(Syntax::of_path(&change.new.path));
            let mut counts = [0; 2];
            for (side, count) in [&change.old, &change.new].into_iter().zip(&mut counts) {
                if self.denies(&side.path) || lineage.holds(&side.id) {
                    continue 'files;
                }
                let blob =
                    side.is_blob().then(|| objects.find(&side.id, LARGEST_OBJECT)).transpose()?.flatten();
                let Some(blob) = blob else { continue };
                let is_served = blob.is_whole() && !lineage.resembles(&blob.content);
                let Some(version) = is_served.then(|| Text::new(blob.content, syntax)).flatten() else {
                    continue 'files;
                };
                *count = visible_count(version.bytes(), syntax, |part| part.find_iter(text).count());
            }
            if counts[0] != counts[1] {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
