//! Excerpts with their file's version.
//!
//! A version and a line total each take a pass over the whole file, which for a large one costs far more than the
//! page. They are kept for the last few such files, so that paging through one takes time in proportion to it.

use std::collections::VecDeque;
use std::time::SystemTime;

use paddock_core::{Control, Result};
use parking_lot::Mutex;

use super::excerpt::read_surveyed;
use super::{Excerpt, LARGEST_SURVEYED, Span, Survey};
use crate::file::{LARGEST_HELD, OpenFile};
use crate::handle::Stamp;
use crate::location::Location;
use crate::version::{Version, VersionKey};

const MOST_KEPT: usize = 32;

pub struct Pages {
    key: VersionKey,
    /// The newest first.
    kept: Mutex<VecDeque<(Identity, Version, Survey)>>,
}

/// With the path, since inodes are not unique on every network file system.
#[derive(PartialEq)]
struct Identity {
    path: Vec<u8>,
    device: u64,
    stamp: Stamp,
}

impl Pages {
    pub fn new(key: VersionKey) -> Self {
        Self { key, kept: Mutex::default() }
    }

    /// As [`read_excerpt`](super::read_excerpt). There is no version above [`LARGEST_SURVEYED`].
    pub fn read(
        &self,
        location: &Location,
        file: &OpenFile,
        span: Span,
        budget: usize,
        control: &dyn Control,
    ) -> Result<(Excerpt, Option<Version>)> {
        let stamp = file.stamp();
        let read = |survey| read_surveyed(location, file, survey, span, budget, control);
        if stamp.size > LARGEST_SURVEYED {
            return Ok((read(None)?, None));
        }
        let is_worth_keeping = stamp.size > LARGEST_HELD as u64 && stamp.is_settled_at(SystemTime::now());
        let identity = is_worth_keeping.then(|| Identity {
            path: location.path().to_vec(),
            device: file.stat().device,
            stamp,
        });
        if let Some((version, survey)) = identity.as_ref().and_then(|identity| self.recall(identity)) {
            return Ok((read(Some(survey))?, Some(version)));
        }
        // Before the text: if the file changes in between, an edit against this version is refused.
        let version = file.version(&self.key).map_err(|error| location.failure(&error))?;
        let excerpt = read(None)?;
        if let Some((identity, survey)) = identity.zip(excerpt.survey) {
            let mut kept = self.kept.lock();
            kept.truncate(MOST_KEPT - 1);
            kept.push_front((identity, version, survey));
        }
        Ok((excerpt, Some(version)))
    }

    fn recall(&self, wanted: &Identity) -> Option<(Version, Survey)> {
        let kept = self.kept.lock();
        kept.iter().find(|(identity, ..)| identity == wanted).map(|(_, version, survey)| (*version, *survey))
    }
}
