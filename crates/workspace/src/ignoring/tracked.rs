//! The paths in git's index.

use std::panic::catch_unwind;

use gix_index::State;

use crate::path;

/// Sorted, in one allocation: a large repository has a hundred thousand of them.
#[derive(Default, PartialEq)]
pub(super) struct TrackedPaths {
    bytes: Vec<u8>,
    spans: Vec<(u32, u32)>,
}

impl TrackedPaths {
    /// `read` gives a file of the git folder. An index that cannot be read tracks nothing.
    pub(super) fn from_index(read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Self {
        let own = read("index").and_then(|bytes| decode(&bytes));
        // A split index keeps most of its entries in a second file.
        let shared = (own.as_ref().and_then(State::link))
            .and_then(|link| decode(&read(&format!("sharedindex.{}", link.shared_index_checksum))?));
        let mut paths: Vec<&[u8]> = own
            .iter()
            .chain(&shared)
            .flat_map(|state| state.entries().iter().map(|entry| &**entry.path(state)))
            .collect();
        paths.sort();
        let bytes = paths.concat();
        let spans = paths.iter().scan(0, |end, path| {
            *end += path.len() as u32;
            Some((*end - path.len() as u32, *end))
        });
        Self { spans: spans.collect(), bytes }
    }

    /// Whether `wanted` is tracked, or is a folder that holds a tracked path.
    pub(super) fn covers(&self, wanted: &[u8]) -> bool {
        let path = |&(start, end): &(u32, u32)| &self.bytes[start as usize..end as usize];
        let first_from =
            |bound: &[u8]| self.spans.get(self.spans.partition_point(|span| path(span) < bound)).map(path);
        let folder = path::with_slash(wanted);
        first_from(wanted) == Some(wanted)
            || first_from(&folder).is_some_and(|found| found.starts_with(&folder))
    }
}

fn decode(bytes: &[u8]) -> Option<State> {
    // The file does not say which hash its repository uses, and the decoder panics on some damage.
    [gix_hash::Kind::Sha1, gix_hash::Kind::Sha256].into_iter().find_map(|hash| {
        let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let decoded =
            catch_unwind(|| State::from_bytes(bytes, filetime::FileTime::zero(), hash, options).ok());
        Some(decoded.ok()??.0)
    })
}
