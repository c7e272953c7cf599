//! What one query sees of one scope.

use std::sync::Arc;

use paddock_core::Control;
use paddock_workspace::{Entry, Kind, Location, Standing, Walk, path};

use crate::catalog::{Catalog, EntryRef, Snapshot};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Needs {
    Names,
    Content,
}

pub struct View {
    pub scope: Location,
    /// What the paths in scope begin with.
    pub prefix: Vec<u8>,
    pub snapshot: Arc<Snapshot>,
    pub is_cut_short: bool,
}

/// What a search that found nothing looked at and passed over. A folder counts as one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skipped {
    pub searched_files: u64,
    pub ignored: u64,
    pub denied: u64,
    pub links: u64,
    pub unreadable: u64,
}

impl View {
    pub fn of(
        scope: &Location,
        catalog: &Catalog,
        needs: Needs,
        include_ignored: bool,
        control: &dyn Control,
    ) -> Self {
        let view =
            |prefix, (snapshot, is_cut_short)| Self { scope: scope.clone(), prefix, snapshot, is_cut_short };
        if !scope.is_folder() {
            let (kind, stamp) = (scope.stat().kind, scope.stat().stamp);
            let entry = Entry { path: scope.path().into(), kind, standing: Standing::Served, stamp };
            return view(path::parent(scope.path()).to_vec(), (Arc::new(Snapshot::of(&[entry])), false));
        }
        let prefix = path::with_slash(scope.path());
        if !include_ignored && let Some(fresh) = catalog.fresh_snapshot(scope.root_folder(), &prefix, control)
        {
            return view(prefix, fresh);
        }
        let stamps = needs == Needs::Content && catalog.index_folder().has_segments();
        let listing = scope.root().walk(
            scope.root_folder(),
            &prefix,
            &Walk { include_ignored, stamps, ..Walk::new(control) },
        );
        let mut snapshot = Snapshot::of(&listing.entries);
        if stamps {
            catalog.cover(&mut snapshot);
        }
        view(prefix, (Arc::new(snapshot), listing.is_cut_short))
    }

    /// Of a folder that is yet to be listed.
    pub fn empty(scope: &Location) -> Self {
        Self {
            scope: scope.clone(),
            prefix: path::with_slash(scope.path()),
            snapshot: Arc::default(),
            is_cut_short: false,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = EntryRef<'_>> {
        self.snapshot.beneath(&self.prefix)
    }

    /// `is_wanted` is the query's filter on paths.
    pub fn count(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Skipped {
        let mut skipped = Skipped::default();
        self.entries().for_each(|entry| _ = skipped.note(entry, &is_wanted));
        skipped
    }

    /// The same without a filter. A whole root's counts are kept, so an empty answer stays quick.
    pub fn count_all(&self) -> Skipped {
        let count = || self.count(|_| true);
        if self.prefix.is_empty() { *self.snapshot.census.get_or_init(count) } else { count() }
    }
}

impl Skipped {
    /// Counts `entry` if it is a folder or is wanted, and returns whether it did.
    pub(crate) fn note(&mut self, entry: EntryRef, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        if entry.kind != Kind::Folder && !is_wanted(entry.path) {
            return false;
        }
        match (entry.standing, entry.kind) {
            (Standing::Ignored, _) => self.ignored += 1,
            (Standing::Denied, _) => self.denied += 1,
            (Standing::Unreadable, _) => self.unreadable += 1,
            (Standing::Served, Kind::File) => self.searched_files += 1,
            (Standing::Served, Kind::Link) => self.links += 1,
            (Standing::Served, Kind::Folder | Kind::Special) => {}
        }
        true
    }
}

impl std::iter::Sum for Skipped {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, next| Self {
            searched_files: sum.searched_files + next.searched_files,
            ignored: sum.ignored + next.ignored,
            denied: sum.denied + next.denied,
            links: sum.links + next.links,
            unreadable: sum.unreadable + next.unreadable,
        })
    }
}
