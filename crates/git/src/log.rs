//! Commits and tags.

use bstr::ByteSlice;
use paddock_core::{Code, Result};
use paddock_workspace::Kind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::diff::{Comparison, Diff, DiffOptions};
use crate::objects::{LARGEST_OBJECT, Object, Objects};
use crate::place::Place;
use crate::process::Process;
use crate::revision::{Revision, Revisions};
use crate::text::{Text, prose};

const FORMAT: &str = "--format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%B";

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

#[derive(JsonSchema, Serialize)]
pub struct Tag {
    pub name: String,
    pub tagger: String,
    pub date: String,
    pub message: String,
}

pub enum Shown {
    /// `commit` is absent for a range, and for a commit that concerns only folders outside the root.
    Changes {
        tag: Option<Tag>,
        commit: Option<Box<Commit>>,
        diff: Diff,
    },
    File {
        commit: String,
        text: Text,
    },
}

impl Place<'_> {
    /// The commits that changed this place, newest first.
    pub fn log(&self, revisions: Option<&str>, skip: usize, count: usize) -> Result<Vec<Commit>> {
        let revisions = revisions.map_or(Ok(Revisions::One(Revision::HEAD)), Revisions::parse)?;
        let (ends, dots) = match revisions {
            Revisions::One(only) => (vec![only], ""),
            Revisions::Range { from, to, is_symmetric } => {
                (vec![from, to], if is_symmetric { "..." } else { ".." })
            }
        };
        let range = ends.iter().map(|end| end.peeled_to("commit")).collect::<Vec<_>>().join(dots);
        let [skip, count] = [skip, count].map(|number| number.min(i32::MAX as usize));
        let (skip, count) = (format!("--skip={skip}"), format!("--max-count={count}"));
        let arguments = ["log", "-z", FORMAT, &skip, &count, "--end-of-options", &range, "--"];
        match read_commits(self.start(&arguments, &[&self.path])?) {
            // Only now is it worth a second process to learn whether a revision was at fault.
            Err(failure) if failure.code == Code::GitFailed => {
                let mut objects = Objects::new(self)?;
                match ends.iter().try_for_each(|end| self.commit(&mut objects, *end).map(drop)) {
                    Err(_) if ends.iter().all(|end| end.is_head()) => Ok(Vec::new()),
                    unknown => unknown.and(Err(failure)),
                }
            }
            commits => commits,
        }
    }

    /// This file as it was, or what the commit changed in this folder. A merge is compared with its first parent.
    pub fn show_revision(&self, asked: &str, options: DiffOptions) -> Result<Shown> {
        let Revisions::One(revision) = Revisions::parse(asked)? else {
            let diff = self.diff(Comparison { base: Some(asked), head: None, is_staged: false }, options)?;
            return Ok(Shown::Changes { tag: None, commit: None, diff });
        };
        let mut objects = Objects::new(self)?;
        let is_folder = self.resolved.stat().is_some_and(|stat| stat.kind == Kind::Folder);
        let object = self.commit(&mut objects, revision)?;
        match self.content_in(&object, &mut objects) {
            Ok(Some(content)) => return Ok(Shown::File { commit: object.id, text: self.text(content)? }),
            Err(failure) if !(is_folder && failure.code == Code::NotFound) => return Err(failure),
            _ => {}
        }
        let heading = self.start(&["log", "-z", FORMAT, "--max-count=1", &object.id, "--"], &[])?;
        let parents: Vec<_> = object.headers("parent").map(|parent| parent.to_str_lossy()).collect();
        let command = match &parents[..] {
            [first, _, ..] if objects.find(first, 0)?.is_some() => ["diff-tree", first, &object.id],
            _ => ["diff-tree", "--root", &object.id],
        };
        let diff = self.read_diff(&command, &[&object.id], &mut objects, options)?;
        let mut commit = read_commits(heading)?.pop().map(Box::new);
        if !self.root_from_top.is_empty() && diff.files.is_empty() {
            commit = None;
        }
        let tag = objects.find(&revision.peeled_to("tag"), LARGEST_OBJECT)?.as_ref().map(parse_tag);
        Ok(Shown::Changes { tag, commit, diff })
    }
}

fn read_commits(process: Process) -> Result<Vec<Commit>> {
    let output = process.output()?;
    let fields: Vec<_> = output.split_str("\0").collect();
    let commits = fields.as_chunks().0.iter().map(|&[id, parents, author, email, date, message]| {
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
    });
    Ok(commits.collect())
}

fn parse_tag(tag: &Object) -> Tag {
    let header = |name| prose(tag.headers(name).next().unwrap_or_default());
    let tagger = header("tagger");
    let (tagger, time) = tagger.split_at(tagger.rfind('>').map_or(0, |end| end + 1));
    let message = prose(tag.content.split_once_str("\n\n").unwrap_or_default().1);
    let signature = ["PGP SIGNATURE", "SSH SIGNATURE", "SIGNED MESSAGE"]
        .iter()
        .find_map(|kind| message.rfind(&format!("-----BEGIN {kind}-----")));
    Tag {
        name: header("tag"),
        tagger: tagger.to_owned(),
        date: iso_date(time),
        message: message[..signature.unwrap_or(message.len())].trim_end().to_owned(),
    }
}

/// From git's `1700000000 +0100`, spelled as `git log` spells it. Empty if that is malformed.
pub fn iso_date(time: &str) -> String {
    let Ok(time) = jiff::Zoned::strptime("%s %z", time.trim()) else { return String::new() };
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string().replace("+00:00", "Z")
}
