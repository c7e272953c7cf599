//! What one pass over a project's paths tells of it. No file is opened.

use std::cmp::Reverse;
use std::collections::HashMap;

use bstr::ByteSlice;
use paddock_search::EntryRef;
use paddock_workspace::{Kind, Standing, path};

use super::names::{self, Role};

#[derive(Default)]
pub struct Census {
    prefix_length: usize,
    pub files: usize,
    pub top_files: Vec<Vec<u8>>,
    pub top_folders: Vec<Counted<Vec<Counted<()>>>>,
    pub guides: Nearest,
    pub manifests: Nearest,
    pub entry_points: Nearest,
    /// Test files that lie in no test folder.
    pub loose_tests: usize,
    by_language: HashMap<&'static str, usize>,
    tests: Vec<Counted<()>>,
    /// The outermost test or third-party folder seen last. Entries come in path order.
    aside: Option<Vec<u8>>,
}

/// A folder, with the number of files beneath it.
pub struct Counted<Within> {
    pub path: Vec<u8>,
    pub files: usize,
    pub within: Within,
}

/// The paths of one kind that lie nearest the top.
#[derive(Default)]
pub struct Nearest {
    pub count: usize,
    paths: Vec<Vec<u8>>,
}

impl Census {
    pub fn new(scope: &[u8]) -> Self {
        Self { prefix_length: path::with_slash(scope).len(), ..Self::default() }
    }

    pub fn note(&mut self, entry: EntryRef) {
        if entry.standing != Standing::Served {
            return;
        }
        let (inner, name) = (&entry.path[self.prefix_length..], path::name(entry.path));
        self.aside.take_if(|folder| !entry.path.starts_with(folder));
        if entry.kind == Kind::Folder {
            return self.note_folder(entry.path, depth(inner), name);
        }
        self.files += 1;
        match self.top_folders.last_mut().filter(|_| inner.contains(&b'/')) {
            Some(top) => {
                top.files += 1;
                count_in_last(&mut top.within, entry.path);
            }
            None => self.top_files.push(entry.path.to_vec()),
        }
        let (stem, extension) = name.rsplit_once_str(".").unwrap_or((name, b""));
        let language = names::language(extension);
        language.inspect(|language| *self.by_language.entry(language).or_default() += 1);
        count_in_last(&mut self.tests, entry.path);
        match names::role(inner, name, stem, language.is_some()).filter(|_| self.aside.is_none()) {
            Some(Role::Guide) => self.guides.add(entry.path),
            Some(Role::Manifest) => self.manifests.add(entry.path),
            Some(Role::EntryPoint) => self.entry_points.add(entry.path),
            Some(Role::Test) => self.loose_tests += 1,
            None => {}
        }
    }

    /// The most used first.
    pub fn languages(&self) -> Vec<(&'static str, usize)> {
        let mut languages: Vec<_> =
            self.by_language.iter().map(|(language, count)| (*language, *count)).collect();
        languages.sort_by_key(|(language, count)| (Reverse(*count), *language));
        languages
    }

    /// The largest first.
    pub fn test_folders(&self) -> Vec<(&[u8], usize)> {
        let mut folders: Vec<_> = self.tests.iter().map(|folder| (&folder.path[..], folder.files)).collect();
        folders.sort_by_key(|(_, files)| Reverse(*files));
        folders
    }

    fn note_folder(&mut self, path: &[u8], depth: usize, name: &[u8]) {
        match (depth, self.top_folders.last_mut()) {
            (0, _) => self.top_folders.push(Counted::new(path)),
            (1, Some(top)) => top.within.push(Counted::new(path)),
            _ => {}
        }
        if self.aside.is_none() && names::holds_tests(name) {
            self.tests.push(Counted::new(path));
        }
        if names::holds_tests(name) || names::holds_others_work(name) {
            self.aside.get_or_insert_with(|| path.to_vec());
        }
    }
}

impl<Within: Default> Counted<Within> {
    fn new(path: &[u8]) -> Self {
        Self { path: path.to_vec(), files: 0, within: Within::default() }
    }
}

impl Nearest {
    const KEPT: usize = 60;

    pub fn nearest(&self) -> &[Vec<u8>] {
        &self.paths
    }

    fn add(&mut self, path: &[u8]) {
        self.count += 1;
        let position = self.paths.partition_point(|kept| depth(kept) <= depth(path));
        if position < Self::KEPT {
            self.paths.insert(position, path.to_vec());
            self.paths.truncate(Self::KEPT);
        }
    }
}

fn count_in_last(folders: &mut [Counted<()>], path: &[u8]) {
    if let Some(folder) = folders.last_mut().filter(|folder| path.starts_with(&folder.path)) {
        folder.files += 1;
    }
}

fn depth(path: &[u8]) -> usize {
    path::ancestors(path).count()
}
