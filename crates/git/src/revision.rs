//! Revisions that a caller names. Only commits pass: a blob or a tree has no path for the deny rules to judge.

use paddock_core::{Code, Failure, Result};

use crate::objects::{LARGEST_OBJECT, Object, Objects};
use crate::place::Place;
use crate::process::MISSING_OBJECTS;

/// One revision that is neither an option nor a path.
#[derive(Clone, Copy)]
pub struct Revision<'a>(&'a str);

#[derive(Clone, Copy)]
pub enum Revisions<'a> {
    One(Revision<'a>),
    /// `commit^!`: that commit without its ancestors.
    Alone(Revision<'a>),
    /// `from..to`, or `from...to` if symmetric.
    Range {
        from: Revision<'a>,
        to: Revision<'a>,
        is_symmetric: bool,
    },
}

impl<'a> Revision<'a> {
    pub const HEAD: Self = Self("HEAD");

    pub fn parse(text: &'a str) -> Result<Self> {
        let text = text.trim();
        // Git reads a colon as the start of a path, except within braces, as in `main@{10:30}`.
        let mut depth = 0_usize;
        let names_a_path = text.chars().any(|character| {
            depth = (depth + usize::from(character == '{')).saturating_sub(usize::from(character == '}'));
            character == ':' && depth == 0
        });
        let fault = match text {
            "" => "is empty",
            _ if text.starts_with(['-', '^']) => "cannot begin with `-` or `^`",
            _ if names_a_path => "cannot hold `:`; a file goes in `path`",
            // The pattern would run on secrets in commit messages.
            _ if text.contains("^{/") => "cannot be a search; git_log takes `message`",
            _ if text.contains(char::is_control) => "cannot hold control characters",
            _ if text.contains("..") => "cannot be a range here",
            _ if depth > 0 => "has an unclosed brace",
            _ => return Ok(Self(text)),
        };
        Err(Code::InvalidArgument
            .because(format!("the revision {fault}. Give a branch, tag or commit, such as main or HEAD~2.")))
    }

    pub fn peeled_to(self, kind: &str) -> String {
        format!("{}^{{{kind}}}", self.0)
    }

    pub fn is_head(self) -> bool {
        self.0 == "HEAD"
    }
}

impl<'a> Revisions<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let Some((from, rest)) = text.trim().split_once("..") else {
            return match text.trim().strip_suffix("^!") {
                Some(commit) => Revision::parse(commit).map(Self::Alone),
                None => Revision::parse(text).map(Self::One),
            };
        };
        let to = rest.strip_prefix('.');
        let end = |text: &'a str| if text.is_empty() { Ok(Revision::HEAD) } else { Revision::parse(text) };
        Ok(Self::Range { from: end(from)?, to: end(to.unwrap_or(rest))?, is_symmetric: to.is_some() })
    }
}

impl Place<'_> {
    pub(crate) fn commit(&self, objects: &mut Objects, revision: Revision) -> Result<Object> {
        objects.find(&revision.peeled_to("commit"), LARGEST_OBJECT)?.ok_or_else(|| self.unknown(revision))
    }

    /// The same whether or not a blob has that id, so that a guess at a file's content cannot be tested.
    fn unknown(&self, revision: Revision) -> Failure {
        let advice = match revision {
            _ if revision.is_head() => "There are no commits yet.",
            _ => self.shallow_advice().unwrap_or("git_branches and git_log list what there is."),
        };
        Code::UnknownRevision
            .because(format!("`{}` names no commit in this repository. {advice}", revision.0))
    }

    /// `None` for the first commit, and for the oldest of a shallow clone.
    pub(crate) fn first_parent(&self, objects: &mut Objects, commit: &Object) -> Result<Option<Object>> {
        match objects.find(&format!("{}^1", commit.id), LARGEST_OBJECT)? {
            None if commit.headers("parent").next().is_some() && !self.repository.is_shallow() => {
                Err(Code::GitFailed.because(MISSING_OBJECTS))
            }
            parent => Ok(parent),
        }
    }

    pub(crate) fn merge_base(&self, objects: &mut Objects, one: &Object, other: &Object) -> Result<Object> {
        match String::from_utf8_lossy(&self.output(&["merge-base", &one.id, &other.id], &[])?).trim() {
            "" => Err(Code::UnknownRevision.because(format!(
                "the two revisions have no common ancestor here. {}",
                self.shallow_advice().unwrap_or("Compare them with two dots.")
            ))),
            id => self.commit(objects, Revision(id)),
        }
    }

    fn shallow_advice(&self) -> Option<&'static str> {
        let advice =
            "This is a shallow clone and Paddock never fetches; the user can run `git fetch --unshallow`.";
        self.repository.is_shallow().then_some(advice)
    }
}
