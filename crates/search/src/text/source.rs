//! Where a search of one scope gets its files from.

use std::sync::Arc;

use itertools::Either;
use paddock_core::Control;
use paddock_workspace::{Location, Stamp, Walk};
use parking_lot::Mutex;

use super::TextQuery;
use crate::catalog::Catalog;
use crate::index::{IndexedBlocks, candidates};
use crate::view::{Needs, Skipped, View};

pub struct Source {
    pub view: View,
    /// With no index to narrow the search, listing the whole scope first would only delay it. The view is then
    /// empty, and folders are listed as the search reaches them.
    walk: Option<LazyWalk>,
}

struct LazyWalk {
    seen: Mutex<Skipped>,
    _holds_back_keeper: Arc<()>,
}

pub struct FileToScan<'a> {
    pub path: std::borrow::Cow<'a, [u8]>,
    /// What to read, as long as the file still has this stamp.
    pub blocks: Option<(&'a Stamp, IndexedBlocks<'a>)>,
}

impl Source {
    pub fn of(scope: &Location, catalog: &Catalog, query: &TextQuery, control: &dyn Control) -> Self {
        if scope.is_folder() && (query.include_ignored || catalog.is_cold()) {
            let walk = LazyWalk { seen: Mutex::default(), _holds_back_keeper: catalog.hold_back_keeper() };
            return Self { view: View::empty(scope), walk: Some(walk) };
        }
        Self { view: View::of(scope, catalog, Needs::Content, false, control), walk: None }
    }

    /// In path order.
    pub fn files<'a>(
        &'a self,
        query: &'a TextQuery,
        control: &'a dyn Control,
    ) -> impl Iterator<Item = FileToScan<'a>> {
        let View { scope, prefix, snapshot, .. } = &self.view;
        let Some(walk) = &self.walk else {
            let all = candidates(snapshot, prefix, &query.pattern.plan);
            return Either::Left(all.filter(|candidate| query.admits(&self.view, candidate.entry.path)).map(
                |candidate| FileToScan {
                    path: candidate.entry.path.into(),
                    blocks: Some(candidate.entry.stamp).zip(candidate.blocks),
                },
            ));
        };
        let options = Walk { include_ignored: query.include_ignored, ..Walk::new(control) };
        Either::Right(scope.root().walk_lazily(scope.root_folder(), prefix, options).filter_map(|entry| {
            let is_wanted = walk.seen.lock().note((&entry).into(), |path| query.admits(&self.view, path));
            (is_wanted && entry.is_served_file())
                .then(|| FileToScan { path: entry.path.into_vec().into(), blocks: None })
        }))
    }

    /// Once [`Self::files`] has run to its end.
    pub fn skipped(&self, query: &TextQuery) -> Skipped {
        match (&self.walk, &query.glob) {
            (Some(walk), _) => *walk.seen.lock(),
            (None, Some(glob)) => self.view.count(|path| glob.admits(&self.view, path)),
            (None, None) => self.view.count_all(),
        }
    }
}
