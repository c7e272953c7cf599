//! One ignore file, chained to those above it.

use std::collections::HashMap;
use std::sync::Arc;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

/// Far more than any real ignore file holds. The rest of a longer one is not applied.
pub(super) const LARGEST_FILE: usize = 1 << 20;

const MOST_REMEMBERED: usize = 64;

pub(super) struct Layer {
    matcher: Arc<Gitignore>,
    /// For a file inside the root: the length of its folder's path.
    skip: usize,
    /// For a file above the root: the way from its folder to the root.
    lead: Vec<u8>,
    above: Option<Arc<Layer>>,
}

impl Layer {
    pub(super) fn new(
        matcher: Arc<Gitignore>,
        skip: usize,
        lead: Vec<u8>,
        above: Option<Arc<Self>>,
    ) -> Arc<Self> {
        Arc::new(Self { matcher, skip, lead, above })
    }
}

/// The word of the deepest file that has one.
pub(super) fn is_ignored_by(chain: &Option<Arc<Layer>>, path: &[u8], is_folder: bool) -> Option<bool> {
    std::iter::successors(chain.as_deref(), |layer| layer.above.as_deref()).find_map(|layer| {
        match &layer.lead[..] {
            [] => verdict(&layer.matcher, &path[layer.skip..], is_folder),
            lead => verdict(&layer.matcher, &[lead, path].concat(), is_folder),
        }
    })
}

pub(super) fn verdict(matcher: &Gitignore, path: &[u8], is_folder: bool) -> Option<bool> {
    let matched = matcher.matched(path.to_path_lossy(), is_folder);
    (!matched.is_none()).then(|| matched.is_ignore())
}

/// Recently compiled files, by their content, which cannot go stale.
#[derive(Default)]
pub(super) struct Matchers(Mutex<HashMap<Vec<u8>, Arc<Gitignore>>>);

impl Matchers {
    pub(super) fn compile(&self, bytes: Vec<u8>) -> Arc<Gitignore> {
        if let Some(known) = self.0.lock().get(&bytes) {
            return known.clone();
        }
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
            // Like git, pass over a pattern that makes no sense and keep the others.
            let _ = builder.add_line(None, &in_globsets_dialect(line));
        }
        let matcher = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        let mut known = self.0.lock();
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(bytes, matcher.clone());
        matcher
    }
}

/// To git a brace is a plain character, and a class may hold named ones. The glob library differs in both.
fn in_globsets_dialect(pattern: &str) -> String {
    const NAMED_CLASSES: [(&str, &str); 7] = [
        ("[:alnum:]", "0-9A-Za-z"),
        ("[:alpha:]", "A-Za-z"),
        ("[:digit:]", "0-9"),
        ("[:lower:]", "a-z"),
        ("[:space:]", " \t"),
        ("[:upper:]", "A-Z"),
        ("[:xdigit:]", "0-9A-Fa-f"),
    ];
    let mut pattern = pattern.to_owned();
    if pattern.contains("[:") {
        pattern = NAMED_CLASSES.iter().fold(pattern, |text, (name, ranges)| text.replace(name, ranges));
    }
    let (mut escaped, mut is_escaped) = (String::new(), false);
    for character in pattern.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            escaped.push('\\');
        }
        is_escaped = character == '\\' && !is_escaped;
        escaped.push(character);
    }
    escaped
}
