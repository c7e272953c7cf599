//! A root's entries in byte order of path, which makes a folder a range of ids. Never changed once built.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem::Finder;
use paddock_workspace::{Entry, Kind, Stamp, Standing};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct EntryRef<'a> {
    pub path: &'a [u8],
    pub kind: Kind,
    pub standing: Standing,
    pub stamp: &'a Stamp,
}

impl EntryRef<'_> {
    pub fn is_served_file(&self) -> bool {
        self.kind == Kind::File && self.standing == Standing::Served
    }

    pub fn to_entry(self) -> Entry {
        Entry { path: self.path.into(), kind: self.kind, standing: self.standing, stamp: *self.stamp }
    }
}

impl<'a> From<&'a Entry> for EntryRef<'a> {
    fn from(entry: &'a Entry) -> Self {
        Self { path: &entry.path, kind: entry.kind, standing: entry.standing, stamp: &entry.stamp }
    }
}

#[derive(Default)]
pub struct FileTable {
    /// Each path ends with a NUL, so that no match spans two.
    paths: Vec<u8>,
    /// The same bytes with ASCII letters in lower case.
    lowered_paths: OnceLock<Vec<u8>>,
    ends: Vec<usize>,
    classes: Vec<(Kind, Standing)>,
    stamps: Vec<Stamp>,
}

impl<'a> FromIterator<EntryRef<'a>> for FileTable {
    fn from_iter<I: IntoIterator<Item = EntryRef<'a>>>(entries: I) -> Self {
        let mut table = Self::default();
        for entry in entries {
            table.paths.extend_from_slice(entry.path);
            table.paths.push(0);
            table.ends.push(table.paths.len());
            table.classes.push((entry.kind, entry.standing));
            table.stamps.push(*entry.stamp);
        }
        table
    }
}

impl FileTable {
    pub fn ids(&self) -> Range<u32> {
        0..self.ends.len() as u32
    }

    pub fn entry(&self, id: u32) -> EntryRef<'_> {
        let (kind, standing) = self.classes[id as usize];
        let path = &self.paths[self.start(id)..self.ends[id as usize] - 1];
        EntryRef { path, kind, standing, stamp: &self.stamps[id as usize] }
    }

    pub fn find(&self, path: &[u8]) -> Option<u32> {
        let id = self.partition_point(|other| other < path);
        (id < self.ids().end && self.entry(id).path == path).then_some(id)
    }

    /// All that the folder `prefix` holds, without the folder itself.
    pub fn beneath(&self, prefix: &[u8]) -> Range<u32> {
        self.partition_point(|path| path <= prefix)
            ..self.partition_point(|path| path < prefix || path.starts_with(prefix))
    }

    /// Those of `ids` whose lower-cased path holds what `finder` looks for.
    pub fn holding(&self, mut ids: Range<u32>, finder: Finder<'static>) -> impl Iterator<Item = u32> {
        let lowered = self.lowered_paths.get_or_init(|| self.paths.to_ascii_lowercase());
        let lowered = &lowered[..self.start(ids.end)];
        std::iter::from_fn(move || {
            let from = self.start(ids.start);
            let found = from + finder.find(&lowered[from..])?;
            ids.find(|id| self.ends[*id as usize] > found)
        })
    }

    fn start(&self, id: u32) -> usize {
        id.checked_sub(1).map_or(0, |previous| self.ends[previous as usize])
    }

    fn partition_point(&self, is_before: impl Fn(&[u8]) -> bool) -> u32 {
        let mut rest = self.ids();
        while !rest.is_empty() {
            let middle = rest.start.midpoint(rest.end);
            rest = if is_before(self.entry(middle).path) { middle + 1..rest.end } else { rest.start..middle };
        }
        rest.start
    }
}
