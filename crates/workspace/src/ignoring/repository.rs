//! The part of git's ignore rules that lives outside the walked folders, where no watcher sees it change.
#![expect(clippy::disallowed_methods, reason = "git's own files may lie above the root")]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use parking_lot::Mutex;

use super::layer::{self, Layer, Matchers};
use super::tracked::TrackedPaths;
use crate::handle::{Kind, Stamp, Stat};
use crate::{host, path};

pub struct Repository {
    work_tree: PathBuf,
    git_folder: PathBuf,
    /// Turn a path in the root into a path in the repository, as in [`Layer`].
    skip: usize,
    lead: Vec<u8>,
    outer_rules: Option<Arc<Layer>>,
    ignores_root: bool,
    sources: Vec<(PathBuf, Option<Stamp>)>,
    /// Read when an ignored entry first raises the question, with the index's stamp from before the read.
    tracked: Mutex<Option<(Option<Stamp>, TrackedPaths)>>,
}

impl Repository {
    /// The top of the repository that the folder `path` starts or, for the root itself, lies in.
    pub(super) fn work_tree_of(root: &Path, path: &[u8]) -> Option<PathBuf> {
        let folder = root.join(path::without_slash(path).to_path_lossy());
        folder.ancestors().find(|top| Stat::of_host_path(&top.join(".git")).is_ok()).map(Path::to_owned)
    }

    pub(super) fn open(root: &Path, path: &[u8], work_tree: PathBuf, matchers: &Matchers) -> Self {
        let mut sources = Vec::new();
        let mut read = |file: PathBuf| {
            let stamp = stamp_of(&file);
            let bytes = stamp
                .filter(|stamp| stamp.size <= layer::LARGEST_FILE as u64)
                .and_then(|_| std::fs::read(&file).ok());
            sources.push((file, stamp));
            bytes
        };
        // Worktrees and submodules have a file that names their git folder, which may name a shared one.
        let git_folder = match read(work_tree.join(".git")) {
            Some(pointer) => {
                work_tree.join(pointer.trim().strip_prefix(b"gitdir: ").unwrap_or_default().to_path_lossy())
            }
            None => work_tree.join(".git"),
        };
        let shared =
            git_folder.join(read(git_folder.join("commondir")).unwrap_or_default().trim().to_path_lossy());
        let lead =
            root.strip_prefix(&work_tree).map_or(Vec::new(), |way| path::with_slash(&host::bytes(way)));

        // Each file, weakest first, with the length of its folder's path in the repository.
        let excludes =
            ignore::gitignore::gitconfig_excludes_path().into_iter().chain([shared.join("info/exclude")]);
        let above_root = (!lead.is_empty()).then_some(&b""[..]).into_iter().chain(path::ancestors(&lead));
        let files = excludes.map(|file| (file, 0)).chain(
            above_root
                .map(|folder| (work_tree.join(folder.to_path_lossy()).join(".gitignore"), folder.len())),
        );
        let (mut outer_rules, mut from_top) = (None, Vec::new());
        for (file, depth) in files {
            let Some(matcher) = read(file).map(|bytes| matchers.compile(bytes)) else { continue };
            outer_rules = Some(Layer::new(matcher.clone(), path.len(), lead[depth..].to_vec(), outer_rules));
            from_top.push((matcher, depth));
        }
        let ignores_root = memchr::memchr_iter(b'/', &lead).any(|end| {
            let mut applicable = from_top.iter().rev().filter(|(_, depth)| *depth < end);
            applicable.find_map(|(matcher, depth)| layer::verdict(matcher, &lead[*depth..end], true))
                == Some(true)
        });
        let tracked = Mutex::new(None);
        Self { work_tree, git_folder, skip: path.len(), lead, outer_rules, ignores_root, sources, tracked }
    }

    /// Whether verdicts given with this value would be given again.
    pub fn is_current(&self) -> bool {
        if self.sources.iter().any(|(file, stamp)| stamp_of(file) != *stamp) {
            return false;
        }
        let mut tracked = self.tracked.lock();
        let Some((stamp, paths)) = &mut *tracked else { return true };
        if stamp_of(&self.git_folder.join("index")) == *stamp {
            return true;
        }
        // Git rewrites its index for many reasons that leave the set of paths alone.
        let (new_stamp, new_paths) = self.read_tracked();
        if new_paths == *paths {
            *stamp = new_stamp;
        }
        new_paths == *paths
    }

    pub(super) fn is_of(&self, work_tree: &Path) -> bool {
        self.work_tree == work_tree
    }

    pub(super) fn outer_rules(&self) -> Option<Arc<Layer>> {
        self.outer_rules.clone()
    }

    pub(super) fn ignores_root(&self) -> bool {
        self.ignores_root
    }

    /// Whether git tracks `path`, a path in the root, or anything beneath it.
    pub(super) fn tracks(&self, path: &[u8]) -> bool {
        let path = [&self.lead, &path[self.skip..]].concat();
        self.tracked.lock().get_or_insert_with(|| self.read_tracked()).1.covers(path::without_slash(&path))
    }

    fn read_tracked(&self) -> (Option<Stamp>, TrackedPaths) {
        let read = |name: &str| {
            let file = self.git_folder.join(name);
            stamp_of(&file).and_then(|_| std::fs::read(file).ok())
        };
        (stamp_of(&self.git_folder.join("index")), TrackedPaths::from_index(&read))
    }
}

/// `None` unless it is a regular file, so that a planted pipe is never opened.
fn stamp_of(file: &Path) -> Option<Stamp> {
    Stat::of_host_path(file).ok().filter(|stat| stat.kind == Kind::File).map(|stat| stat.stamp)
}
