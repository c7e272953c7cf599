//! A root at one moment: the table, what the index covers of it, and what has changed since.
//!
//! A change costs a bit and a map entry, never a new table. Changed files are read directly until the
//! keeper folds them in.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use itertools::{EitherOrBoth, Itertools};
use memchr::memmem::Finder;
use paddock_workspace::Entry;

use super::table::{EntryRef, FileTable};
use crate::index::Coverage;
use crate::view::Skipped;

#[derive(Clone, Default)]
pub struct Snapshot {
    pub table: Arc<FileTable>,
    pub coverage: Arc<Coverage>,
    /// A bit for each of the table's entries that is gone or superseded by one in `recent`.
    outdated: Vec<u64>,
    recent: BTreeMap<Box<[u8]>, Entry>,
    pub census: OnceLock<Skipped>,
}

impl Snapshot {
    pub fn of(entries: &[Entry]) -> Self {
        Self::of_table(entries.iter().map(EntryRef::from).collect())
    }

    /// The same entries with none of them recent, and none covered by the index.
    pub fn compacted(&self) -> Self {
        Self::of_table(self.beneath(b"").collect())
    }

    fn of_table(table: FileTable) -> Self {
        let outdated = vec![0; table.ids().len().div_ceil(64)];
        Self {
            coverage: Arc::new(Coverage::none(&table)),
            table: Arc::new(table),
            outdated,
            ..Self::default()
        }
    }

    pub fn is_current(&self, id: u32) -> bool {
        self.outdated[id as usize / 64] >> (id % 64) & 1 == 0
    }

    pub fn outdated_count(&self) -> usize {
        self.outdated.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn get(&self, path: &[u8]) -> Option<EntryRef<'_>> {
        let in_table =
            || self.table.find(path).filter(|id| self.is_current(*id)).map(|id| self.table.entry(id));
        self.recent.get(path).map(EntryRef::from).or_else(in_table)
    }

    /// Replaces or removes what stands at `path`.
    pub fn set(&mut self, path: &[u8], entry: Option<Entry>) {
        let class = |entry: EntryRef| (entry.kind, entry.standing);
        if self.get(path).map(class) != entry.as_ref().map(|entry| class(entry.into())) {
            self.census.take();
        }
        if let Some(id) = self.table.find(path) {
            self.outdated[id as usize / 64] |= 1 << (id % 64);
        }
        match entry {
            Some(entry) => self.recent.insert(path.into(), entry),
            None => self.recent.remove(path),
        };
    }

    pub fn recent_beneath<'a>(&'a self, prefix: &'a [u8]) -> impl Iterator<Item = EntryRef<'a>> {
        let after = self.recent.range::<[u8], _>((Bound::Excluded(prefix), Bound::Unbounded));
        after.map(|(_, entry)| EntryRef::from(entry)).take_while(move |entry| entry.path.starts_with(prefix))
    }

    /// All that the folder `prefix` holds, in path order.
    pub fn beneath<'a>(&'a self, prefix: &'a [u8]) -> impl Iterator<Item = EntryRef<'a>> {
        self.with_recent(self.table.beneath(prefix), prefix)
    }

    /// At least those entries of [`Self::beneath`] whose lower-cased path holds `text`.
    pub fn beneath_holding<'a>(
        &'a self,
        prefix: &'a [u8],
        text: &[u8],
    ) -> impl Iterator<Item = EntryRef<'a>> + use<'a> {
        self.with_recent(
            self.table.holding(self.table.beneath(prefix), Finder::new(text).into_owned()),
            prefix,
        )
    }

    /// What to [`set`](Self::set) so that the folder `prefix` holds `entries`, which are in path order.
    pub fn differences<'a>(
        &'a self,
        prefix: &'a [u8],
        entries: impl IntoIterator<Item = Entry>,
    ) -> impl Iterator<Item = (Box<[u8]>, Option<Entry>)> {
        let pairs = self.beneath(prefix).merge_join_by(entries, |old, new| old.path.cmp(&new.path));
        pairs.filter_map(|pair| match pair {
            EitherOrBoth::Both(old, new) if old == (&new).into() => None,
            EitherOrBoth::Both(_, new) | EitherOrBoth::Right(new) => Some((new.path.clone(), Some(new))),
            EitherOrBoth::Left(old) => Some((old.path.into(), None)),
        })
    }

    fn with_recent<'a>(
        &'a self,
        ids: impl Iterator<Item = u32>,
        prefix: &'a [u8],
    ) -> impl Iterator<Item = EntryRef<'a>> {
        let current = ids.filter(|id| self.is_current(*id)).map(|id| self.table.entry(id));
        current.merge_by(self.recent_beneath(prefix), |left, right| left.path <= right.path)
    }
}
