//! Which changes were steps of one pipeline, so that an undo can say that it took back only a part.

use std::collections::VecDeque;
use std::sync::Mutex;

const MOST_REMEMBERED: usize = 1000;

/// Pairs of ids, the earlier first.
#[derive(Default)]
pub struct Sequences(Mutex<VecDeque<(String, String)>>);

impl Sequences {
    pub(super) fn add(&self, earlier: &str, later: &str) {
        let Ok(mut pairs) = self.0.lock() else { return };
        pairs.truncate(MOST_REMEMBERED - 1);
        pairs.push_front((earlier.to_owned(), later.to_owned()));
    }

    pub(super) fn before(&self, id: &str) -> Option<String> {
        self.0.lock().ok()?.iter().find(|(_, later)| later == id).map(|(earlier, _)| earlier.clone())
    }
}
