//! A caller's glob, matched against paths in a scope.

use std::borrow::Cow;

use bstr::ByteSlice;
use globset::{GlobBuilder, GlobSet};
use paddock_core::{Code, Result};
use paddock_workspace::path;
use unicode_normalization::UnicodeNormalization;

use crate::view::View;

pub fn looks_like_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[']) || pattern.split_once('{').is_some_and(|(_, rest)| rest.contains(','))
}

/// A name as it is typed. Files that come from macOS often spell `é` as two characters.
pub fn composed(name: &[u8]) -> Cow<'_, [u8]> {
    match (!name.is_ascii()).then(|| name.to_str()) {
        Some(Ok(text)) => text.nfc().collect::<String>().into_bytes().into(),
        _ => name.into(),
    }
}

/// Without a slash it matches names at any depth; with one, the path from the scope or from the top.
/// A leading `!` excludes what it matches, with all beneath it.
pub struct PathGlob {
    set: GlobSet,
    has_slash: bool,
    is_negated: bool,
    required: String,
}

impl PathGlob {
    pub fn new(glob: &str, case_sensitive: bool) -> Result<Self> {
        let (is_negated, glob) = glob.strip_prefix('!').map_or((false, glob), |rest| (true, rest));
        let has_slash = glob.contains('/');
        let glob = glob.trim_start_matches("./").trim_start_matches('/');
        let glob = if glob.ends_with('/') { format!("{glob}**") } else { glob.to_owned() };
        let glob = composed(glob.as_bytes()).to_str_lossy().into_owned();
        let build = |glob: &str| {
            let mut builder = GlobBuilder::new(glob);
            builder.literal_separator(true).backslash_escape(true).case_insensitive(!case_sensitive).build()
        };
        // Web frameworks name files `[id].tsx`, so brackets also stand for themselves.
        let plain = glob.contains('[').then(|| build(&glob.replace('[', "\\["))).and_then(|built| built.ok());
        let set = build(&glob).and_then(|usual| GlobSet::new([usual].into_iter().chain(plain))).map_err(
            |error| Code::BadPattern.because(format!("{}. Write a glob such as src/**/*.rs.", error.kind())),
        )?;
        // Only the last component: the first may be a root's id, and `**/` may stand for nothing.
        let plain = glob
            .split(['[', '{', '\\'])
            .next()
            .and_then(|plain| plain.rsplit('/').next())
            .unwrap_or_default();
        let pieces = plain.split(['*', '?']).filter(|piece| piece.is_ascii() && !is_negated);
        let required = pieces.max_by_key(|piece| piece.len()).unwrap_or_default().to_ascii_lowercase();
        Ok(Self { set, has_slash, is_negated, required })
    }

    /// Text, in lower case, that every matching path holds. May be empty.
    pub(crate) fn required(&self) -> &str {
        &self.required
    }

    pub(crate) fn admits(&self, view: &View, path: &[u8]) -> bool {
        if self.is_negated {
            let in_scope = path::ancestors(path).filter(|folder| folder.len() > view.prefix.len());
            !in_scope.chain([path]).any(|path| self.matches(view, path))
        } else {
            self.matches(view, path)
        }
    }

    fn matches(&self, view: &View, path: &[u8]) -> bool {
        let is_match = |path: &[u8]| self.set.is_match(composed(path::without_slash(path)).to_path_lossy());
        let root_prefix = view.scope.root().prefix().as_bytes();
        if !self.has_slash {
            return is_match(path::name(path));
        }
        is_match(path)
            || !view.prefix.is_empty() && is_match(&path[view.prefix.len()..])
            || !root_prefix.is_empty() && is_match(&[root_prefix, path].concat())
    }
}
