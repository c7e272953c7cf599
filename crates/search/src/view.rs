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
        let stamps = needs == Needs::Content && catalog.index_folder().exists();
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

    pub fn entries(&self) -> impl Iterator<Item = EntryRef<'_>> {
        self.snapshot.beneath(&self.prefix)
    }
}

impl Skipped {
    /// `is_wanted` is the query's filter on paths.
    pub(crate) fn count(views: &[View], is_wanted: impl Fn(&View, &[u8]) -> bool) -> Self {
        let mut skipped = Self::default();
        for view in views {
            for entry in
                view.entries().filter(|entry| entry.kind == Kind::Folder || is_wanted(view, entry.path))
            {
                match (entry.standing, entry.kind) {
                    (Standing::Ignored, _) => skipped.ignored += 1,
                    (Standing::Denied, _) => skipped.denied += 1,
                    (Standing::Unreadable, _) => skipped.unreadable += 1,
                    (Standing::Served, Kind::File) => skipped.searched_files += 1,
                    (Standing::Served, Kind::Link) => skipped.links += 1,
                    (Standing::Served, Kind::Folder | Kind::Special) => {}
                }
            }
        }
        skipped
    }

    /// The same without a filter. A whole root's counts are kept, so an empty answer stays quick.
    pub(crate) fn count_all(views: &[View]) -> Self {
        let of = |view: &View| {
            let count = || Self::count(std::slice::from_ref(view), |_, _| true);
            if view.prefix.is_empty() { *view.snapshot.census.get_or_init(count) } else { count() }
        };
        views.iter().map(of).fold(Self::default(), |sum, next| Self {
            searched_files: sum.searched_files + next.searched_files,
            ignored: sum.ignored + next.ignored,
            denied: sum.denied + next.denied,
            links: sum.links + next.links,
            unreadable: sum.unreadable + next.unreadable,
        })
    }
}
