//! What a token may do. From broad to narrow: `all`, a toolset, `toolset:tool`; and below
//! `utility:kv_store`, `kv:read` and `kv:write`.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

const ALL: &str = "all";

/// The scopes that have a name of their own, and what the consent page says of each.
const NAMED: [(&str, &str); 14] = [
    (ALL, "Use every tool"),
    ("read", "Read and search your files"),
    ("git", "Read git history and status"),
    ("edit", "Create and change files"),
    ("manage", "Move, copy and delete files"),
    ("tasks", "Run the tasks that you configured"),
    ("exec", "Run any command"),
    ("network", "Fetch web pages"),
    ("utility", "Use small helpers and keep notes"),
    ("diagnostics", "See the server's statistics"),
    ("admin", "Reset the server's cache and statistics"),
    ("benchmark", "Run load probes"),
    ("kv:read", "Read stored notes"),
    ("kv:write", "Write and delete stored notes"),
];

/// Those that change nothing, run nothing and send nothing out.
const READING: [&str; 4] = ["read", "git", "diagnostics", "kv:read"];

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Scopes(BTreeSet<String>);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a scope. Use TOOLSET:TOOL, or one of: {names}", names = NAMED.map(|(name, _)| name).join(", "))]
pub struct UnknownScope(String);

impl Scopes {
    pub fn all() -> Self {
        Self([ALL.to_owned()].into())
    }

    pub fn parse<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, UnknownScope> {
        let check =
            |name: &str| is_scope(name).then(|| name.to_owned()).ok_or_else(|| UnknownScope(name.to_owned()));
        names.into_iter().map(check).collect::<Result<_, _>>().map(Self)
    }

    /// Passes over other names: clients and issuers add their own, such as `openid`.
    pub fn among<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().filter(|name| is_scope(name)).map(str::to_owned).collect())
    }

    /// Whether `scope`, or a broader one, is here.
    pub fn covers(&self, scope: &str) -> bool {
        std::iter::successors(Some(scope), |scope| broader(scope)).any(|scope| self.0.contains(scope))
    }

    /// What both allow.
    pub fn within(&self, other: &Self) -> Self {
        let (ours, theirs) =
            (self.iter().filter(|s| other.covers(s)), other.iter().filter(|s| self.covers(s)));
        Self::among(ours.chain(theirs))
    }

    /// The part of these that only reads.
    pub(crate) fn reading(&self) -> Self {
        self.within(&Self::among(READING))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Separated by spaces, as OAuth has them.
impl fmt::Display for Scopes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.iter().collect::<Vec<_>>().join(" "))
    }
}

/// The place of a named scope in the list, from mild to strong, and its meaning.
pub fn describe(scope: &str) -> Option<(usize, &'static str)> {
    NAMED
        .iter()
        .enumerate()
        .find(|(_, (name, _))| *name == scope)
        .map(|(place, (_, meaning))| (place, *meaning))
}

fn broader(scope: &str) -> Option<&str> {
    match scope.split_once(':') {
        Some(("kv", _)) => Some("utility:kv_store"),
        Some((toolset, _)) => Some(toolset),
        None => (scope != ALL).then_some(ALL),
    }
}

fn is_scope(name: &str) -> bool {
    let is_tool = |tool: &str| {
        (1..=64).contains(&tool.len())
            && tool.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    describe(name).is_some()
        || name
            .split_once(':')
            .is_some_and(|(set, tool)| set != ALL && describe(set).is_some() && is_tool(tool))
}
