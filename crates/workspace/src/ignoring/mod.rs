//! Which entries a walk passes over. Unlike deny rules these guard nothing: an ignored file can be read.
//!
//! In order of precedence: `--ignore`, `.ignore` files, then git's rules, which spare tracked files. Outside a
//! repository the usual dependency and build folders are ignored too; inside one they may be source.

mod layer;
mod repository;
mod tracked;

use std::collections::HashMap;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use self::layer::{Layer, Matchers, is_ignored_by};
pub use self::repository::Repository;
use crate::file::OpenFile;
use crate::handle::Folder;
use crate::path;
use crate::root::Root;

const GENERATED_FOLDERS: &[&str] = &[
    ".gradle",
    ".hg",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".terraform",
    ".tox",
    ".venv",
    "__pycache__",
    "bower_components",
    "build",
    "dist",
    "node_modules",
    "target",
    "venv",
];

/// Whether a change to an entry of this name can change what is ignored beside and beneath it.
pub fn changes_ignore_rules(name: &[u8]) -> bool {
    matches!(name, b".gitignore" | b".ignore" | b".git")
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Verdict {
    Served,
    /// A folder that git ignores but that holds tracked files. Only those are served.
    TrackedOnly,
    Ignored,
}

/// The rules in force in one folder. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct IgnoreRules {
    dot_ignore: Option<Arc<Layer>>,
    gitignore: Option<Arc<Layer>>,
    repository: Option<Arc<Repository>>,
    is_tracked_only: bool,
}

impl IgnoreRules {
    pub(crate) fn repository_if_not_that_of(&self, parent: &Self) -> Option<Arc<Repository>> {
        self.repository
            .clone()
            .filter(|own| !parent.repository.as_ref().is_some_and(|its| Arc::ptr_eq(own, its)))
    }
}

/// A root's `--ignore` patterns, and what it remembers so as not to compile the same rules for each call.
#[derive(Default)]
pub(crate) struct Ignoring {
    operator: Option<Gitignore>,
    matchers: Matchers,
    repositories: Mutex<HashMap<Vec<u8>, Arc<Repository>>>,
}

impl Ignoring {
    pub(crate) fn new(patterns: &[String]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            builder.add_line(None, pattern)?;
        }
        Ok(Self { operator: (!patterns.is_empty()).then(|| builder.build()).transpose()?, ..Self::default() })
    }

    /// The rules inside the folder `path`. `may_hold` spares a look for names that a listing has ruled out.
    pub(crate) fn enter(
        &self,
        root: &Root,
        above: &IgnoreRules,
        path: &[u8],
        verdict: Verdict,
        folder: &Folder,
        may_hold: &dyn Fn(&[u8]) -> bool,
    ) -> IgnoreRules {
        let mut rules = IgnoreRules { is_tracked_only: verdict == Verdict::TrackedOnly, ..above.clone() };
        if (path.is_empty() || may_hold(b".git") && folder.stat(b".git").is_ok())
            && let Some(repository) = self.repository(root, path)
        {
            rules.gitignore = repository.outer_rules();
            rules.is_tracked_only = repository.ignores_root();
            rules.repository = Some(repository);
        }
        for (name, chain) in [(&b".ignore"[..], &mut rules.dot_ignore), (b".gitignore", &mut rules.gitignore)]
        {
            if may_hold(name)
                && let Ok(text) =
                    OpenFile::open(folder, name).and_then(|file| file.read_start(layer::LARGEST_FILE))
            {
                *chain = Some(Layer::new(self.matchers.compile(text), path.len(), Vec::new(), chain.take()));
            }
        }
        rules
    }

    pub(crate) fn judge(&self, rules: &IgnoreRules, path: &[u8], is_folder: bool) -> Verdict {
        let path = path::without_slash(path);
        let decided = (self.operator.as_ref().and_then(|operator| layer::verdict(operator, path, is_folder)))
            .or_else(|| is_ignored_by(&rules.dot_ignore, path, is_folder));
        let by_git = || {
            rules.is_tracked_only.then_some(true).or_else(|| is_ignored_by(&rules.gitignore, path, is_folder))
        };
        let is_generated =
            || is_folder && GENERATED_FOLDERS.iter().any(|name| name.as_bytes() == path::name(path));
        match (decided, &rules.repository) {
            (Some(true), _) => Verdict::Ignored,
            (Some(false), _) => Verdict::Served,
            (None, None) if by_git().unwrap_or_else(is_generated) => Verdict::Ignored,
            (None, Some(repository)) if by_git() == Some(true) => match repository.tracks(path) {
                true => Verdict::TrackedOnly,
                false => Verdict::Ignored,
            },
            (None, _) => Verdict::Served,
        }
    }

    fn repository(&self, root: &Root, path: &[u8]) -> Option<Arc<Repository>> {
        let mut known = self.repositories.lock();
        let work_tree = Repository::work_tree_of(root.host_path(), path)?;
        let repository = match known.get(path) {
            Some(repository) if repository.is_of(&work_tree) && repository.is_current() => repository.clone(),
            _ => Arc::new(Repository::open(root.host_path(), path, work_tree, &self.matchers)),
        };
        known.insert(path.to_vec(), repository.clone());
        // A home folder kept in git often ignores everything. A project in it is not part of that repository.
        (!repository.ignores_root() || repository.tracks(b"")).then_some(repository)
    }
}
