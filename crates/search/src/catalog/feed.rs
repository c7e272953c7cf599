//! The last paths that changed in a root, for those who keep an answer and need to know whether it still holds.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const REMEMBERED: usize = 2048;

/// A moment in a root's history.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct ChangeMark {
    feed: u64,
    position: usize,
}

pub struct ChangesSince {
    pub now: ChangeMark,
    /// Files and folders, without trailing slashes; anything beneath a folder may have changed too. `None` if
    /// there was no mark, or too much has happened since.
    pub paths: Option<BTreeSet<Box<[u8]>>>,
}

pub struct Feed {
    end: ChangeMark,
    paths: VecDeque<Box<[u8]>>,
}

impl Feed {
    /// No earlier mark means anything to a new feed.
    pub fn new() -> Self {
        static FEEDS: AtomicU64 = AtomicU64::new(0);
        Self { end: ChangeMark { feed: FEEDS.fetch_add(1, Relaxed), position: 0 }, paths: VecDeque::new() }
    }

    pub fn push(&mut self, path: &[u8]) {
        if self.paths.len() == REMEMBERED {
            self.paths.pop_front();
        }
        self.paths.push_back(path.into());
        self.end.position += 1;
    }

    pub fn since(&self, mark: Option<ChangeMark>) -> ChangesSince {
        let count =
            mark.filter(|mark| mark.feed == self.end.feed).map(|mark| self.end.position - mark.position);
        let first = count.and_then(|count| self.paths.len().checked_sub(count));
        ChangesSince { now: self.end, paths: first.map(|first| self.paths.range(first..).cloned().collect()) }
    }
}
