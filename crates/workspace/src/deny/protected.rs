//! Files that may be read but not written, because a host or an editor runs what they say.

use crate::handle::Kind;
use crate::host::fold;
use crate::path;

/// Protected at any depth, with all beneath them. So is any other `.claude/settings*.json`.
pub const PROTECTED_PATHS: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".mcp.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".vscode/tasks.json",
];

const CLAUDE_SETTINGS: &str = ".claude/settings*.json";

#[derive(Default)]
pub struct ProtectedRules {
    /// The root's own folder name, which is the parent of its top entries.
    root_name: Vec<u8>,
    lifted: Vec<Vec<u8>>,
}

impl ProtectedRules {
    /// Each of `lifted` is a rule's name, or the end of a protected path. Fails with one that is neither.
    pub fn new<'a>(root_name: &[u8], lifted: &'a [String]) -> Result<Self, &'a str> {
        if let Some(name) = lifted.iter().find(|name| !Self::default().cover(name.as_bytes(), Kind::File)) {
            return Err(name);
        }
        let lifted =
            lifted.iter().map(|name| fold(name.trim_start_matches("./").trim_end_matches('/').as_bytes()));
        Ok(Self { root_name: fold(root_name), lifted: lifted.collect() })
    }

    pub fn cover(&self, path: &[u8], kind: Kind) -> bool {
        // Every rule has a name that begins with a dot. Most paths have none, and are spared the rest.
        let has_dot_name = path.starts_with(b".") || path.array_windows().any(|pair| pair == b"/.");
        if !has_dot_name && path.is_ascii() && !self.root_name.starts_with(b".") {
            return false;
        }
        let folded = [&self.root_name, &b"/"[..], &fold(path::without_slash(path))].concat();
        let is_lifted = |path: &[u8]| self.lifted.iter().any(|lifted| ends_with(path, lifted));
        let names = || path::ancestors(&folded).map(path::without_slash).chain([&folded[..]]);
        let is_covered = names().filter_map(rule_for).any(|rule| !is_lifted(rule.as_bytes()));
        // A link named `.vscode` would make any folder's `tasks.json` the editor's.
        let redirects = kind == Kind::Link
            && PROTECTED_PATHS
                .iter()
                .any(|rule| path::without_slash(path::parent(rule.as_bytes())) == path::name(&folded));
        is_covered && !names().any(is_lifted) || redirects
    }
}

fn rule_for(folded: &[u8]) -> Option<&'static str> {
    let name = path::name(folded);
    if path::name(path::parent(folded)) == b".claude"
        && name.starts_with(b"settings")
        && name.ends_with(b".json")
    {
        return Some(CLAUDE_SETTINGS);
    }
    PROTECTED_PATHS.iter().copied().find(|rule| ends_with(folded, rule.as_bytes()))
}

/// Compares whole components.
fn ends_with(path: &[u8], end: &[u8]) -> bool {
    path.strip_suffix(end).is_some_and(|rest| matches!(rest, [] | [.., b'/']))
}
